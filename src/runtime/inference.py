"""Exact predictions for every node. They run eagerly, so a new graph costs no compile and leaves nothing behind."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..features.prepared import PreparedGraph
from ..framework import Tensor
from ..gcn import GCN, Weights
from ..graph import Matrix
from ..ops.cpu import packed
from ..system import interrupts
from ..system.chunks import GrowingArray, release
from ..system.progress import progress_bar

WHOLE_BYTES = 1 << 30  # a graph that takes more than this to predict whole is worked through in chunks
CHUNK_BYTES = 1 << 28
EDGE_BYTES = 32  # for each edge of a chunk, if its neighbours' rows are not copied


class Outputs(NamedTuple):
    logits: np.ndarray  # (N, C)
    embeddings: np.ndarray  # (N, H): what the last layer reads, or the logits if it is the only one


def bytes_to_predict_whole(prepared: PreparedGraph, classes: int) -> float | None:
    """About what one pass over the whole graph takes, or None if it goes in chunks instead."""
    config, edges = prepared.config, prepared.cutter.adjacency.nnz
    needed = 24 * edges * bool(config.hops) + 5 * prepared.num_nodes * _row_bytes(prepared, classes)
    return needed if needed <= WHOLE_BYTES or config.hops > 1 else None


def _row_bytes(prepared: PreparedGraph, classes: int) -> int:
    dense_input = prepared.features.shape[1] if isinstance(prepared.features, np.ndarray) else 0
    return 4 * max(prepared.config.hidden1, classes, dense_input)


class Predictor:
    """Runs any weights of one shape on one graph."""

    def __init__(self, prepared: PreparedGraph, classes: int) -> None:
        self.prepared, self.classes = prepared, classes
        self.network = GCN(prepared.config, prepared.features.shape[1], classes)
        self._inputs: tuple | None = None

    def __call__(self, weights: Weights) -> Outputs:
        self._load(weights)
        if bytes_to_predict_whole(self.prepared, self.classes) is None:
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
        depth = self.network.depth
        written = self.prepared.features
        for index in range(depth):
            with progress_bar(f"Predicting, layer {index + 1} of {depth}", self.prepared.num_nodes, "node") as bar:
                read, chunks = written, GrowingArray(on_disk=True)
                for chunk in self._chunks_of_layer(index, read):
                    chunks.append(chunk)
                    bar.update(len(chunk))
                written = chunks.finish()
            release(read)
        return Outputs(written, read if depth > 1 else written)

    def _chunks_of_layer(self, index: int, read: Matrix) -> Iterator[np.ndarray]:
        prepared, config = self.prepared, self.prepared.config
        convolves = index < self.network.convolutions and config.hops > 0
        can_sum = isinstance(read, np.ndarray) and not config.learn_self_loop
        for rows in self._runs_of_nodes(can_sum):
            interrupts.check()
            if convolves and can_sum:
                blocks, inputs, degrees = *self._with_neighbours_summed(rows, read), None
            else:
                nodes, blocks = prepared.cutter.cut(rows, int(convolves))
                inputs, (degrees,) = read[nodes], prepared.degrees(nodes) or (None,)
            release(prepared.cutter.adjacency)
            block = prepared.store(blocks[0], False) if convolves else None
            yield self.network.layer(index, block, prepared.store(inputs, False), degrees, None).float().asnumpy()

    def _with_neighbours_summed(self, rows: np.ndarray, read: np.ndarray) -> tuple[list[sparse.csr_array], np.ndarray]:
        """A block and inputs with the same product, in which each node has one neighbour: the sum of its real ones.

        The sums are taken where the rows lie, which spares copying out a row for every edge.
        """
        count, sums = len(rows), packed.product(self.prepared.cutter.rows(rows), read)
        return [sparse.csr_array(sparse.eye(count, 2 * count, count, np.float32))], np.vstack([read[rows], sums])

    def _runs_of_nodes(self, can_sum: bool) -> list[np.ndarray]:
        """Each run takes about CHUNK_BYTES, for its edges and for the copies of its rows that a layer makes."""
        nodes, row_bytes = np.arange(self.prepared.num_nodes), _row_bytes(self.prepared, self.classes)
        edge_bytes = EDGE_BYTES if can_sum else row_bytes
        before = self.prepared.cutter.adjacency.indptr[:-1].astype(np.int64) * edge_bytes + nodes * 8 * row_bytes
        return np.split(nodes, np.flatnonzero(np.diff(before // CHUNK_BYTES)) + 1)
