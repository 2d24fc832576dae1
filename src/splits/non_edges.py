"""Drawing pairs of nodes that have no edge, as the negative examples of link prediction."""

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.kinds import kind_names
from ..graph import Graph

ROUNDS, MATCHED_ROUNDS = 200, 20
CLEAR_EXCESS = 1.2  # the one-sided Kolmogorov-Smirnov statistic that chance passes about once in 20 times


class NonEdges:
    """Draws pairs to set against some held-out edges.

    An end is drawn uniformly among the nodes of its kind, unless the way in which the file was made gives edges away.
    If it has five items for each user, or none with fewer, a user with four must own a held-out edge. If it is one
    connected component, so must a fragment. So where the lowest degrees or the smallest components own more than their
    share of the held-out edges, an end of that sort is matched by a node of the same sort.

    Args:
        nodes: Those to draw from, in any fixed order. They include the ends of `held_out`.
        seen: (N, N) with an entry for each edge that is not held out, in both directions.
        degrees: (N, 2) the edges from and to each node among those, if they have a direction.
    """

    def __init__(
        self, graph: Graph, nodes: np.ndarray, held_out: np.ndarray, seen: sparse.csr_array, degrees: np.ndarray | None
    ) -> None:
        from scipy.sparse.csgraph import connected_components  # slow to load

        self.name, kinds = graph.name, kind_numbers(graph)
        component = connected_components(seen, connection="strong")[1]  # the same as weak here, without a transpose
        sizes = (2 * np.log2(np.bincount(component))).astype(int)[component]  # in steps of √2

        def groups(degrees: np.ndarray, ends: np.ndarray) -> _Groups:
            degree, size = (_capped(measure, kinds, nodes, ends) for measure in (degrees, sizes))
            return _Groups(nodes, (degree * (size.max() + 1) + size) * (kinds.max() + 1) + kinds)

        if degrees is None:
            self.matched = [groups(np.diff(seen.indptr), held_out.ravel())] * 2
        else:
            self.matched = [groups(degrees[:, end], held_out[:, end]) for end in (0, 1)]
        self.by_kind = [_Groups(nodes, kinds)] * 2

    def like(self, edges: np.ndarray, avoided: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
        """For each of these held-out edges, a pair of the same two kinds of node that is not stored in `avoided`."""
        pairs, pending = np.empty(edges.shape, np.int32), np.arange(len(edges))
        for attempt in range(ROUNDS):
            if not len(pending):
                return pairs
            groups = self.matched if attempt < MATCHED_ROUNDS else self.by_kind  # a small group may offer no free pair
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


def _capped(measure: np.ndarray, kinds: np.ndarray, nodes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(N,) whole numbers, capped within each kind so that only the values which give an edge away stay apart."""
    limits = np.zeros(kinds.max() + 1, int)
    for kind in np.unique(kinds[ends]):
        limits[kind] = _telltale_below(measure[nodes[kinds[nodes] == kind]], measure[ends[kinds[ends] == kind]])
    return np.minimum(measure, limits[kinds])


def _telltale_below(of_nodes: np.ndarray, of_ends: np.ndarray) -> int:
    """The value from which on the ends of the held-out edges no longer have clearly lower values than the nodes.

    It is 0 if each node gains edges at a rate of its own, since the better connected then never gain fewer.
    """
    nodes, ends, limit = np.bincount(of_nodes), np.bincount(of_ends, minlength=of_nodes.max() + 1), 0
    while count := ends[limit:].sum():
        excess = ends[limit:].cumsum() / count - nodes[limit:].cumsum() / nodes[limit:].sum()
        if excess.max() * count**0.5 < CLEAR_EXCESS:
            break
        limit += int(excess.argmax()) + 1
    return limit


def has_edges(adjacency: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    return np.ravel(adjacency[pairs[:, 0], pairs[:, 1]]) != 0 if len(pairs) else np.zeros(0, bool)


def kind_numbers(graph: Graph) -> np.ndarray:
    """(N,) places in `kind_names`, which do not depend on the order of the tables."""
    if graph.kinds is None:
        return np.zeros(graph.num_nodes, np.int32)
    return np.array([kind_names(graph).index(name) for name in graph.kinds.names], np.int32)[graph.kinds.of_node]
