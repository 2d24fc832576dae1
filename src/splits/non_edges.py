"""Drawing pairs of nodes that have no edge, as the negative examples of link prediction."""

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.kinds import kind_names
from ..graph import Graph

ROUNDS, MATCHED_ROUNDS = 200, 20
CLEAR_EXCESS = 1.2  # the one-sided Kolmogorov-Smirnov statistic that chance passes about once in 20 times


class NonEdges:
    """Draws pairs that nothing but their structure and features tells from some held-out edges.

    An end is drawn uniformly among the nodes of its kind, with one exception. If a file gives each user five items, or
    leaves out those with fewer, then a user with four must own a held-out edge. So where the nodes with the lowest
    degrees own more than their share of the held-out edges, such an end is matched by a node of the same degree.

    Args:
        nodes: Those to draw from, in any fixed order. They include the ends of `held_out`.
        degrees: (N, 2) as `degrees_of` gives them, without the held-out edges.
    """

    def __init__(
        self, graph: Graph, nodes: np.ndarray, degrees: np.ndarray, held_out: np.ndarray, directed: bool
    ) -> None:
        self.name, kinds = graph.name, kind_numbers(graph)
        if directed:
            self.matched = [_Groups(nodes, _classes(kinds, nodes, degrees[:, at], held_out[:, at])) for at in (0, 1)]
        else:
            self.matched = [_Groups(nodes, _classes(kinds, nodes, degrees[:, 0], held_out.ravel()))] * 2
        self.by_kind = [_Groups(nodes, kinds)] * 2

    def like(self, edges: np.ndarray, avoided: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
        """For each of these held-out edges, a pair of the same two kinds of node that is not stored in `avoided`."""
        pairs, pending = np.empty(edges.shape, np.int32), np.arange(len(edges))
        for attempt in range(ROUNDS):
            if not len(pending):
                return pairs
            groups = self.matched if attempt < MATCHED_ROUNDS else self.by_kind  # a rare degree may offer no free pair
            drawn = np.column_stack([each.draw(edges[pending, at], random) for at, each in enumerate(groups)])
            pairs[pending] = drawn
            pending = pending[(drawn[:, 0] == drawn[:, 1]) | has_edges(avoided, drawn)]
        if len(pending) == len(edges):
            raise MindGCNError(f"{self.name}: nearly all pairs of its nodes are linked, so no links are left to find.")
        pairs[pending] = np.resize(np.delete(pairs, pending, axis=0), (len(pending), 2))
        return pairs


class _Groups:
    """Some nodes, sorted by the (N,) numbers of their groups."""

    def __init__(self, nodes: np.ndarray, numbers: np.ndarray) -> None:
        self.numbers, self.members = numbers, nodes[np.argsort(numbers[nodes], kind="stable")]
        self.sizes = np.bincount(numbers[nodes])
        self.starts = self.sizes.cumsum() - self.sizes

    def draw(self, like: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """For each of these nodes, one of the same group."""
        groups = self.numbers[like]
        return self.members[self.starts[groups] + random.integers(self.sizes[groups])]


def _classes(kinds: np.ndarray, nodes: np.ndarray, degrees: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(N,) numbers that two nodes share if they are of one kind, and neither has a telltale degree or both the same."""
    limits = np.zeros(kinds.max() + 1, int)
    for kind in np.unique(kinds[ends]):
        limits[kind] = _telltale_below(degrees[nodes[kinds[nodes] == kind]], degrees[ends[kinds[ends] == kind]])
    return np.minimum(degrees, limits[kinds]) * len(limits) + kinds


def _telltale_below(of_nodes: np.ndarray, of_ends: np.ndarray) -> int:
    """The least degree from which on the ends of the held-out edges do not have clearly lower degrees than all nodes.

    That is 0 if each node gains edges at a rate of its own, for then a higher degree never promises fewer.
    """
    nodes, ends, limit = np.bincount(of_nodes), np.bincount(of_ends, minlength=of_nodes.max() + 1), 0
    while count := ends[limit:].sum():
        excess = ends[limit:].cumsum() / count - nodes[limit:].cumsum() / nodes[limit:].sum()
        if excess.max() * count**0.5 < CLEAR_EXCESS:
            break
        limit += int(excess.argmax()) + 1
    return limit


def degrees_of(edges: np.ndarray, nodes: int, directed: bool) -> np.ndarray:
    """(N, 2) each node's edges as a source and as a target. Without direction, an edge counts as both."""
    ends = edges.T if directed else [edges.ravel()] * 2
    return np.column_stack([np.bincount(each, minlength=nodes) for each in ends])


def has_edges(adjacency: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.ravel(adjacency[pairs[:, 0], pairs[:, 1]]) != 0 if len(pairs) else np.zeros(0, bool)


def kind_numbers(graph: Graph) -> np.ndarray:
    """(N,) places in `kind_names`, which do not depend on the order of the tables."""
    if graph.kinds is None:
        return np.zeros(graph.num_nodes, np.int32)
    return np.array([kind_names(graph).index(name) for name in graph.kinds.names], np.int32)[graph.kinds.of_node]
