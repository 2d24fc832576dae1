"""A graph as sorted lists of neighbours, which is how the kernels of this package walk it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ....graph import Graph, without_self_loops
from ....ops.cpu.compiling import kernel

OUTGOING, INCOMING = 1, 2
MOST_FOLLOWED = 64  # a walk follows this many of a node's neighbours, evenly spaced, and weights them up


class Neighbours(NamedTuple):
    """An edge is listed at both of its ends, whatever its direction. Weights play no part."""

    offsets: np.ndarray  # (N + 1,)
    nodes: np.ndarray
    ways: np.ndarray  # for each entry OUTGOING, INCOMING, or their sum
    summary: np.ndarray  # (N, 3) the mean log-degree of a node's neighbours, and its outgoing and incoming edges

    @classmethod
    def of(cls, graph: Graph, directed: bool) -> "Neighbours":
        if not directed:
            return cls._from(sparse.csr_array(graph.undirected != 0).astype(np.int8) * (OUTGOING + INCOMING))
        outgoing = (without_self_loops(graph.adjacency) != 0).astype(np.int8)
        return cls._from(sparse.csr_array(outgoing * OUTGOING + outgoing.T * INCOMING))

    @classmethod
    def _from(cls, ways: sparse.csr_array) -> "Neighbours":
        ways.sort_indices()
        arrays = ways.indptr.astype(np.int64), ways.indices.astype(np.int32, copy=False), ways.data.astype(np.int8)
        return cls(*arrays, _summary(*arrays, np.log1p(np.diff(ways.indptr), dtype=np.float32)))

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def matrix(self) -> sparse.csr_array:
        """(N, N) the `ways`."""
        size = len(self.summary)
        return sparse.csr_array((self.ways, self.nodes, self.offsets), (size, size))

    def around(self, node: int) -> np.ndarray:
        return self.nodes[self.offsets[node] : self.offsets[node + 1]]

    def without(self, edges: np.ndarray) -> "Neighbours":
        return self._from(without_edges(self.matrix, edges))


def without_edges(matrix: sparse.csr_array, edges: np.ndarray) -> sparse.csr_array:
    """A copy that lacks these edges in both directions."""
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    pairs = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32)
    found = _find_all(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), pairs)
    removed, kept = np.unique(found[found >= 0]), np.ones(matrix.nnz, bool)
    kept[removed] = False
    offsets = (matrix.indptr - np.searchsorted(removed, matrix.indptr)).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], offsets), matrix.shape)


@kernel
def find(offsets: np.ndarray, nodes: np.ndarray, row: int, node: int) -> int:
    """The entry of `node` in that row's list, or -1."""
    low, size = np.uint64(offsets[row]), np.uint64(offsets[row + 1] - offsets[row])
    while size > 1:  # without a branch on the comparison, which no processor can foresee
        half = size >> np.uint64(1)
        low, size = low + half * np.uint64(nodes[low + half] <= node), size - half
    return int(np.int64(low)) if size and nodes[low] == node else -1


@kernel
def spaced(step: int, degree: int, most: int) -> int:
    """The place of one of at most so many evenly spaced neighbours."""
    return step if degree <= most else step * degree // most


@kernel
def _find_all(offsets: np.ndarray, nodes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    entries = np.empty(len(pairs), np.int64)
    for pair in range(len(pairs)):
        entries[pair] = find(offsets, nodes, pairs[pair, 0], pairs[pair, 1])
    return entries


@kernel
def _summary(offsets: np.ndarray, nodes: np.ndarray, ways: np.ndarray, log_degrees: np.ndarray) -> np.ndarray:
    summary = np.empty((len(log_degrees), 3), np.float32)
    for node in range(len(log_degrees)):
        total, outgoing, incoming = 0.0, 0, 0
        for entry in range(offsets[node], offsets[node + 1]):
            total += log_degrees[nodes[entry]]
            outgoing += ways[entry] & OUTGOING != 0
            incoming += ways[entry] & INCOMING != 0
        summary[node, 0] = total / max(offsets[node + 1] - offsets[node], 1)
        summary[node, 1], summary[node, 2] = outgoing, incoming
    return summary
