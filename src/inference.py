"""Exact predictions for every node. They run eagerly, so a new graph costs no compile and leaves nothing behind."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from . import interrupts
from .dataset import PreparedGraph
from .framework import Tensor
from .gcn import GCN, Weights
from .graph import Matrix
from .progress import progress_bar

LAYER_BYTES = 1 << 29  # a graph whose layers are larger than this is worked through in chunks
CHUNK_BYTES = 1 << 28


class Outputs(NamedTuple):
    logits: np.ndarray  # (N, C)
    embeddings: np.ndarray  # (N, H): what the last layer reads, or the logits if it is the only one


class Predictor:
    """Runs any weights of one shape on one graph."""

    def __init__(self, prepared: PreparedGraph, classes: int) -> None:
        self.prepared = prepared
        self.network = GCN(prepared.config, prepared.features.shape[1], classes)
        dense_input = prepared.features.shape[1] if isinstance(prepared.features, np.ndarray) else 0
        self._row_bytes = 4 * max(prepared.config.hidden1, classes, dense_input)
        self._inputs: tuple | None = None

    def __call__(self, weights: Weights) -> Outputs:
        self._load(weights)
        if self.prepared.num_nodes * self._row_bytes > LAYER_BYTES and self.prepared.config.hops <= 1:
            return self._layer_by_layer()
        if self._inputs is None:
            everyone = self.prepared.field(np.arange(self.prepared.num_nodes))
            self._inputs = self.prepared.fixed_inputs(everyone, for_gradient=False)
        return self.on_field(weights, self._inputs)

    def on_field(self, weights: Weights, inputs: tuple) -> Outputs:
        """The outputs for the first rows of any field."""
        self._load(weights)
        blocks, hidden, *degrees = inputs
        last = self.network.depth - 1
        if last:
            hidden = self.network.through(0, last, blocks, hidden, *degrees)
        logits = self.network.through(last, last + 1, blocks, hidden, *degrees).asnumpy()
        return Outputs(logits, hidden.asnumpy() if last else logits)

    def _load(self, weights: Weights) -> None:
        for parameter in self.network.get_parameters():
            parameter.set_data(Tensor(weights[parameter.name]))  # safe only because this network is never compiled

    def _layer_by_layer(self) -> Outputs:
        """Each layer is finished for all nodes before the next begins, so no node is computed twice."""
        prepared, depth = self.prepared, self.network.depth
        read: Matrix = prepared.features
        for index in range(depth):
            written = _OnDisk(prepared.num_nodes, self.network.layers[index].out_dim)
            convolves = index < self.network.convolutions and prepared.config.hops > 0
            with progress_bar(f"Predicting, layer {index + 1} of {depth}", prepared.num_nodes, "node") as bar:
                for rows in self._chunks():
                    interrupts.check()
                    nodes, blocks = prepared.cutter.cut(rows, int(convolves))
                    block = prepared.store(blocks[0], False) if convolves else None
                    (degrees,) = prepared.degrees(nodes) or (None,)
                    output = self.network.layer(index, block, prepared.store(read[nodes], False), degrees, None)
                    written.array[rows[0] : rows[-1] + 1] = output.asnumpy()
                    written.release()
                    bar.update(len(rows))
            if index == depth - 1:
                return Outputs(written.array, read if index else written.array)
            read = written.array
        raise AssertionError("a network has at least one layer")

    def _chunks(self) -> Iterator[np.ndarray]:
        """Runs of nodes whose neighbours' rows together fit CHUNK_BYTES."""
        offsets = self.prepared.cutter.adjacency.indptr
        rows_read = offsets[:-1] + np.arange(len(offsets) - 1)
        chunk_of = rows_read // max(CHUNK_BYTES // self._row_bytes, 1)
        yield from np.split(np.arange(len(chunk_of)), np.flatnonzero(np.diff(chunk_of)) + 1)


class _OnDisk:
    """A float32 matrix in a temporary file, which goes when the array does."""

    def __init__(self, rows: int, columns: int) -> None:
        with tempfile.TemporaryFile() as file:
            file.truncate(4 * rows * columns)
            self._map = mmap.mmap(file.fileno(), 0)
        self.array: np.ndarray = np.ndarray((rows, columns), np.float32, self._map)

    def release(self) -> None:
        """Hand the written pages over to the system's cache."""
        self._map.madvise(mmap.MADV_DONTNEED)
