"""Exact predictions for every node. They run eagerly, so a new graph costs no compile and leaves nothing behind."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.prepared import PreparedGraph
from ..framework import Tensor
from ..gcn import GCN
from ..graph import Matrix
from ..ops.cpu import packed
from ..ops.layer_faults import failures_of
from ..ops.product import Stored, as_tensor, is_dense, portable_bytes, row_count
from ..ops.turns import exclusive
from ..ops.weights import Weights, load_weights
from ..system import interrupts
from ..system.chunks import GrowingArray, release
from ..system.progress import progress_bar
from .device import card_bytes

WHOLE_BYTES = 1 << 30  # a graph that takes more than this to predict whole is worked through in chunks
CHUNK_BYTES = 1 << 28
BAND_BYTES = 1 << 24  # small enough that the next band gets the same memory again
OWN_LAYER_BYTES = 88  # for each edge and output of a user's layer, as measured for examples/attention.py
EDGE_BYTES = 32  # for each edge of a chunk, if its neighbours' rows are not copied


class Outputs(NamedTuple):
    logits: np.ndarray  # (N, C)
    embeddings: np.ndarray  # (N, H): what the last layer reads, or the logits if it is the only one


def bytes_to_predict_whole(prepared: PreparedGraph, output_dim: int) -> float | None:
    """About what one pass over the whole graph takes on the device, or None if it goes in chunks instead."""
    config, nodes, features = prepared.config, prepared.num_nodes, prepared.features
    edges, row_bytes = prepared.cutter.adjacency.nnz * bool(config.hops), _row_bytes(prepared, output_dim)
    needed = 24 * edges + 5 * nodes * row_bytes
    if config.layer is not None:
        needed += OWN_LAYER_BYTES * (edges + 2 * nodes) * max(config.hidden1, output_dim)
    elif config.aggregation == "portable":
        stored_features = 0 if isinstance(features, np.ndarray) else features.nnz
        needed += portable_bytes(nodes, max(edges + nodes, stored_features), max(config.hidden1, output_dim))
    elif config.aggregation == "dense":
        needed += (2 if config.precision == "fp16" else 4) * nodes * (nodes + features.shape[1])
    has_chunks = config.hops <= 1 or (config.has_one_long_convolution and isinstance(features, np.ndarray))
    return None if has_chunks and needed > _within_card(WHOLE_BYTES) else needed


def _within_card(size: float) -> float:
    return min(size, (card_bytes() or np.inf) / 2)


def _row_bytes(prepared: PreparedGraph, output_dim: int) -> int:
    is_dense = isinstance(prepared.features, np.ndarray) or prepared.config.input_norm or prepared.config.layer
    dense_input = prepared.features.shape[1] if is_dense else 0
    return 4 * max(prepared.config.hidden1, output_dim, dense_input)


class Predictor:
    """Runs any weights of one shape on one graph."""

    @exclusive()
    def __init__(self, prepared: PreparedGraph, output_dim: int) -> None:
        self.prepared, self.output_dim = prepared, output_dim
        self.network = GCN(prepared.config, prepared.features.shape[1], output_dim)
        self._inputs: tuple | None = None
        self._band_rows = max(1, BAND_BYTES // _row_bytes(prepared, output_dim))

    @exclusive()
    def __call__(self, weights: Weights) -> Outputs:
        needed, card = bytes_to_predict_whole(self.prepared, self.output_dim), card_bytes()
        if needed is None:
            load_weights(self.network.get_parameters(), weights)
            return self._layer_by_layer()
        if card is not None and needed > card:
            raise MindGCNError(
                f"With its --hops, this model predicts the whole graph at once, which needs about {needed / 1e9:,.1f} "
                f"GB, and the card has {card / 1e9:,.1f} GB. Use --device_target CPU."
            )
        if self._inputs is None:
            everyone = self.prepared.receptive_field(np.arange(self.prepared.num_nodes))
            self._inputs = self.prepared.fixed_inputs(everyone, for_gradient=False)
        return self.on_receptive_field(weights, self._inputs)

    @exclusive()
    def on_receptive_field(self, weights: Weights, inputs: tuple) -> Outputs:
        """The outputs for the first rows of any receptive field."""
        load_weights(self.network.get_parameters(), weights)
        blocks, written, *degrees = inputs
        for index in range(self.network.depth):
            read = written
            has_block = blocks is not None and index < len(blocks) and blocks[index] is not None
            if not has_block and self._is_worth_bands(read):
                written = self._in_bands(index, read)
            else:
                written = self._layer(index, blocks, read, *degrees)
        logits = written.float().asnumpy()
        return Outputs(logits, read.float().asnumpy() if self.network.depth > 1 else logits)

    def _layer(self, index: int, *arguments: Any) -> Tensor:
        with failures_of(self.prepared.config.layer):
            return self.network.layer(index, *arguments)

    def _is_worth_bands(self, read: Stored) -> bool:
        on_cpu = self.prepared.config.device_target == "CPU"
        return on_cpu and is_dense(read) and row_count(read) > 4 * self._band_rows

    def _in_bands(self, index: int, read: Tensor) -> Tensor:
        """A layer that looks at each node on its own. Only its result then needs fresh memory, and not each step's."""
        rows, whole = read.asnumpy(), None
        for top in range(0, len(rows), self._band_rows):
            span = slice(top, top + self._band_rows)
            band = self._layer(index, None, as_tensor(rows[span], rows.dtype)).asnumpy()
            whole = np.empty((len(rows), band.shape[1]), band.dtype) if whole is None else whole
            whole[span] = band
        return Tensor.from_numpy(whole)

    def _layer_by_layer(self) -> Outputs:
        """Each layer is finished for all nodes before the next begins, so no node is computed twice."""
        depth = self.network.depth
        written = self.prepared.features if self.prepared.config.hops <= 1 else self.prepared.propagated_features()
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
        if config.aggregation == "dense":  # a dense block would grow with the square of its chunk
            prepared = replace(prepared, config=replace(config, aggregation="portable"))
        convolves = index < self.network.convolutions and config.hops == 1  # more hops have been taken already
        can_sum = isinstance(read, np.ndarray) and not (config.learn_self_loop or config.layer)
        for rows in self._runs_of_nodes(can_sum):
            interrupts.check()
            if convolves and can_sum:
                nodes, (blocks, inputs) = rows, self._with_neighbours_summed(rows, read)
            else:
                nodes, blocks = prepared.cutter.cut(rows, int(convolves))
                inputs = read[nodes]
            release(prepared.cutter.adjacency)
            block = prepared.store(blocks[0], False) if convolves else None
            written = self._layer(index, block, prepared.store(inputs, False), *prepared.degrees(nodes))
            yield written.float().asnumpy()

    def _with_neighbours_summed(self, rows: np.ndarray, read: np.ndarray) -> tuple[list[sparse.csr_array], np.ndarray]:
        """A block and inputs with the same product, in which each node has one neighbour: the sum of its real ones.

        The sums are taken where the rows lie, which spares copying out a row for every edge.
        """
        count, sums = len(rows), packed.product(self.prepared.cutter.rows(rows), read)
        return [sparse.csr_array(sparse.eye(count, 2 * count, count, np.float32))], np.vstack([read[rows], sums])

    def _runs_of_nodes(self, can_sum: bool) -> list[np.ndarray]:
        """Each run takes about CHUNK_BYTES, for its edges and for the copies of its rows that a layer makes."""
        nodes, row_bytes = np.arange(self.prepared.num_nodes), _row_bytes(self.prepared, self.output_dim)
        edge_bytes = EDGE_BYTES if can_sum else row_bytes
        if self.prepared.config.layer is not None:
            edge_bytes += OWN_LAYER_BYTES * max(self.prepared.config.hidden1, self.output_dim)
        before = self.prepared.cutter.adjacency.indptr[:-1].astype(np.int64) * edge_bytes + nodes * 8 * row_bytes
        return np.split(nodes, np.flatnonzero(np.diff(before // int(_within_card(CHUNK_BYTES)))) + 1)
