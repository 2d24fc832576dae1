"""Rows of the matrix that a convolution over several hops applies, cut down to their largest entries.

With them, a step needs only its own nodes' rows, however far the convolution reaches (Feng et al. 2022).
"""

import numpy as np
from scipy import sparse

from ...graph import Matrix
from . import packed
from .blocks import BlockCutter
from .compiling import kernel
from .largest import insert
from .threads import on_threads, parts_for, share

LEAST_PUSH = 1e-4  # of a random walk's probability per edge, so that a hop visits at most the inverse in edges
WORK_PER_ROW = 1 << 14


def hop_weights(hops: int, teleport: float) -> np.ndarray:
    """Those of Â⁰ to Âᴷ. They add up to 1."""
    weights = (1 - teleport) ** np.arange(hops + 1)
    return weights / weights.sum()


class Diffusion:
    """Π = Σ wₖ Âᵏ. A row is computed when it is first asked for, and scaled to keep the sum of the exact one."""

    def __init__(self, cutter: BlockCutter, weights: np.ndarray, kept: int) -> None:
        self.cutter, self.weights, nodes = cutter, weights, len(cutter.degrees)
        self.columns, self.values = np.zeros((nodes, kept), np.int32), np.zeros((nodes, kept), np.float32)
        self.row_sums = np.zeros(nodes, np.float32)
        for weight in weights[::-1].astype(np.float32):  # Horner's rule
            scaled = cutter.scales[1] * self.row_sums
            self.row_sums = cutter.scales[0] * (cutter.adjacency @ scaled + np.float32(cutter.loop) * scaled) + weight
        self._scratch = np.zeros((0, 0, 0), np.float32), np.empty((0, 0, 0), np.int32)  # of each thread

    def rows(self, nodes: np.ndarray) -> sparse.csr_array:
        """With a column for every node. Each row stores equally many values, some of which may be zero."""
        if (missing := np.unique(nodes[self.values[nodes, 0] == 0])).size:
            self._fill(missing, parts_for(WORK_PER_ROW * len(missing)))
            self.values[missing] *= (self.row_sums[missing] / self.values[missing].sum(axis=1))[:, None]
        values, columns = self.values[nodes].ravel(), self.columns[nodes].ravel()
        starts = np.arange(0, len(values) + 1, self.values.shape[1], dtype=np.int32)
        return sparse.csr_array((values, columns, starts), (len(nodes), len(self.values)))

    def _fill(self, nodes: np.ndarray, parts: int) -> None:
        cutter, edges, count = self.cutter, self.cutter.adjacency, len(self.values)
        if len(self._scratch[0]) < parts:
            self._scratch = np.zeros((parts, count, 2), np.float32), np.empty((parts, 3, count + 1), np.int32)
        graph = edges.indptr, edges.indices, edges.data, *cutter.scales, cutter.loop
        _push_all(parts, (graph, self.weights, nodes, self.columns, self.values, *self._scratch))


def propagate(rows: sparse.csr_array, features: Matrix) -> np.ndarray:
    """rows · features, dense. SciPy's product of two sparse matrices is far slower."""
    if isinstance(features, np.ndarray):
        return packed.product(rows, features)
    out = np.zeros((rows.shape[0], features.shape[1]), np.float32)
    _add_rows(rows.indptr, rows.indices, rows.data, (features.indptr, features.indices, features.data), out)
    return out


@kernel
def _add_rows(starts: np.ndarray, nodes: np.ndarray, weights: np.ndarray, features: tuple, out: np.ndarray) -> None:
    offsets, columns, values = features
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            node, weight = nodes[entry], weights[entry]
            for stored in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1] if weight else 0)):
                out[row, np.uint32(columns[stored])] += weight * values[stored]


@kernel
def _push_all(parts: int, arguments: tuple) -> None:
    on_threads(_push, parts, arguments)


@kernel
def _push(
    graph: tuple,
    weights: np.ndarray,
    nodes: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    masses: np.ndarray,
    lists: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Spread each node's unit vector hop by hop. `mass` holds the next hop's and the total, and is left at zero."""
    offsets, neighbours, edge_weights, scale, column_scale, loop = graph
    mass, front, arrived, touched = masses[part], lists[part, 0], lists[part, 1], lists[part, 2]
    for place in share(len(nodes), part, parts):
        source = nodes[place]
        arrived[0], mass[source, 0], arrivals, seen = source, 1, 1, 0
        for hop in range(len(weights)):
            front, arrived, size, arrivals = arrived, front, arrivals, 0
            amounts = np.empty(size, np.float32)
            for at in range(size):
                node = front[at]
                amounts[at], mass[node, 0] = mass[node, 0], 0
                touched[seen] = node
                seen += mass[node, 1] == 0
                mass[node, 1] += max(weights[hop] * amounts[at], 1e-30)
            for at in range(size if hop + 1 < len(weights) else 0):
                node, amount = front[at], amounts[at] * scale[front[at]]
                if hop and amount * column_scale[source] < LEAST_PUSH:
                    continue
                for edge in range(offsets[node] - 1, offsets[node + 1]):  # the first turn is the self-loop's
                    is_loop = edge < offsets[node]
                    other, weight = (node, loop) if is_loop else (neighbours[edge], edge_weights[edge])
                    arrived[arrivals] = other
                    arrivals += mass[other, 0] == 0
                    mass[other, 0] += max(amount * weight * column_scale[other], 1e-30)

        largest, largest_at = values[source], columns[source]
        for node in touched[:seen]:  # near nodes come first and weigh most, so few of the others are inserted
            total, mass[node, 1] = mass[node, 1], 0
            if total > largest[-1]:
                insert(largest, largest_at, total, node)
