"""Drawing pairs of nodes that have no edge, as the negative examples of link prediction."""

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.kinds import kind_names
from ..graph import Graph

ROUNDS = 200


class NonEdges:
    """Draws uniformly among all nodes, those without edges too. `order` is the nodes in any fixed order."""

    def __init__(self, graph: Graph, order: np.ndarray | None = None) -> None:
        order = np.arange(graph.num_nodes) if order is None else order
        self.name, self.kinds = graph.name, kind_numbers(graph)
        self.by_kind = order[np.argsort(self.kinds[order], kind="stable")].astype(np.int32)
        self.sizes = np.bincount(self.kinds)
        self.starts = self.sizes.cumsum() - self.sizes

    def like(self, edges: np.ndarray, avoided: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
        """For each edge, a pair of the same two kinds of node that is not stored in `avoided`."""
        pairs, pending = np.empty(edges.shape, np.int32), np.arange(len(edges))
        for _ in range(ROUNDS):
            if not len(pending):
                return pairs
            kinds = self.kinds[edges[pending]]
            pairs[pending] = drawn = self.by_kind[self.starts[kinds] + random.integers(self.sizes[kinds])]
            pending = pending[(drawn[:, 0] == drawn[:, 1]) | has_edges(avoided, drawn)]
        if len(pending) == len(edges):
            raise MindGCNError(f"{self.name}: nearly all pairs of its nodes are linked, so no links are left to find.")
        pairs[pending] = np.resize(np.delete(pairs, pending, axis=0), (len(pending), 2))
        return pairs


def has_edges(adjacency: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.ravel(adjacency[pairs[:, 0], pairs[:, 1]]) != 0 if len(pairs) else np.zeros(0, bool)


def kind_numbers(graph: Graph) -> np.ndarray:
    """(N,) places in `kind_names`, which do not depend on the order of the tables."""
    if graph.kinds is None:
        return np.zeros(graph.num_nodes, np.int32)
    return np.array([kind_names(graph).index(name) for name in graph.kinds.names], np.int32)[graph.kinds.of_node]
