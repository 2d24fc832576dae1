"""Blocks: per layer, the rows and columns of Â that some wanted nodes need.

The whole graph, the exact receptive field of the training nodes and a sampled mini-batch are all blocks, so the model
cannot tell them apart. A block's rows are the first of its columns, in the same order.
"""

import numpy as np
from scipy import sparse

from .compiling import kernel

ABSENT = -1


def degree_scale(degrees: np.ndarray, self_loop_weight: float) -> np.ndarray:
    """s = (d + λ)^-½, with which Â = diag(s) (A + λI) diag(s)."""
    return ((degrees + self_loop_weight) ** -0.5).astype(np.float32)


class BlockCutter:
    """Cuts blocks out of Â without ever building all of it. One thread at a time may use it.

    Row i of `adjacency` lists the nodes that i aggregates from. With `self_loop_weight` None the blocks are of A
    itself, for a model that learns λ and so has to normalise them on its own. `random_walk` makes each row a mean.
    """

    def __init__(self, adjacency: sparse.csr_array, self_loop_weight: float | None, random_walk: bool = False) -> None:
        self.adjacency = adjacency
        self.degrees = adjacency @ np.ones(adjacency.shape[0], np.float32)
        self.loop = self_loop_weight or 0.0
        scale = degree_scale(self.degrees, self.loop) if self.loop else np.ones_like(self.degrees)
        self.scales = (scale * scale, np.ones_like(scale)) if random_walk else (scale, scale)  # of rows, of columns
        self._column_of = np.full(adjacency.shape[0], ABSENT, np.int32)

    def cut(
        self, wanted: np.ndarray, layers: int, fanout: int = 0, seed: int = 0
    ) -> tuple[np.ndarray, list[sparse.csr_array]]:
        """The nodes whose features are needed, and a block per layer, first layer first. A fanout of 0 is exact."""
        nodes = np.array(wanted, np.int32)
        blocks: list[sparse.csr_array] = []
        for layer in range(layers):
            if blocks and not fanout and blocks[-1].shape[0] == len(nodes):
                blocks.append(blocks[-1])  # the receptive field has stopped growing
                continue
            rows = self.rows(nodes, fanout, seed, layer)
            columns, nodes = _renumber(rows.indices, nodes, self._column_of)
            blocks.append(sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(nodes))))
        return nodes, blocks[::-1]

    def rows(self, nodes: np.ndarray, fanout: int = 0, seed: int = 0, layer: int = 0) -> sparse.csr_array:
        """These nodes' rows of Â, with a column for every node. `layer` counts back from the last."""
        edges, stream = self.adjacency, np.uint64(seed * 256 + layer)
        nodes = nodes.astype(np.int32, copy=False)
        arrays = _rows(edges.indptr, edges.indices, edges.data, self.scales, self.loop, nodes, fanout, stream)
        return sparse.csr_array(arrays, (len(nodes), edges.shape[0]))


@kernel
def _rows(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    scales: tuple,
    loop: float,
    rows: np.ndarray,
    fanout: int,
    seed: np.uint64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR values, columns and offsets. Each row starts with its self-loop."""
    scale, column_scale = scales
    starts = np.zeros(len(rows) + 1, np.int32)
    for row, node in enumerate(rows):
        degree = offsets[node + 1] - offsets[node]
        starts[row + 1] = starts[row] + 1 + (min(degree, fanout) if fanout else degree)
    values, columns = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)

    for row, node in enumerate(rows):
        first, degree, taken = offsets[node], offsets[node + 1] - offsets[node], starts[row + 1] - starts[row] - 1
        columns[starts[row]], values[starts[row]] = node, loop * scale[node]
        for draw in range(taken):
            edge, stands_for = first + draw, 1
            if taken < degree:
                # One neighbour from each of `taken` runs of the list, weighted by its run's length: no neighbour
                # repeats, and the expected sum is the exact one.
                low = draw * degree // taken
                stands_for = (draw + 1) * degree // taken - low
                edge = first + low + _random_below(stands_for, seed, first + draw)
            columns[starts[row] + 1 + draw] = neighbours[edge]
            values[starts[row] + 1 + draw] = weights[edge] * stands_for * scale[node]

    # A separate pass, so that the cache misses of the one above overlap.
    for entry, node in enumerate(columns):
        values[entry] *= column_scale[node]
    return values, columns, starts


@kernel
def _renumber(columns: np.ndarray, rows: np.ndarray, column_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns, counted among only the nodes that occur, and those nodes, with `rows` first."""
    nodes, count = np.empty(min(len(rows) + len(columns), len(column_of)), np.int32), len(rows)
    for row, node in enumerate(rows):
        nodes[row], column_of[node] = node, row
    for entry, node in enumerate(columns):
        if column_of[node] == ABSENT:
            nodes[count], column_of[node] = node, count
            count += 1
        columns[entry] = column_of[node]
    for node in nodes[:count]:
        column_of[node] = ABSENT
    return columns, nodes[:count]


@kernel
def _random_below(bound: int, seed: np.uint64, counter: int) -> np.int64:
    """SplitMix64 of a seed and a counter, so that a draw depends on nothing drawn before it."""
    mixed = seed * np.uint64(0xD1342543DE82EF95) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((mixed >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))
