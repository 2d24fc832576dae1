"""Ways to walk from a node to others: along which relation, in which direction, and for how many steps."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..graph import Graph, ends_of, without_self_loops
from .kinds import ONE_KIND
from .lookup import mismatch
from .summaries import sample_rows

NEIGHBOURS, TARGETS, SOURCES = "neighbours", "targets", "sources"
MOST_PATHS = 12
MOST_TRIED = 1000  # paths of one length, among which those that end at the wanted kind are sought

Path = list[str]  # the names of its steps


@dataclass(frozen=True, eq=False)
class Step:
    """From nodes of the kind `start` to nodes of the kind `end`."""

    start: str
    end: str
    build: Callable[[], sparse.csr_array]

    @cached_property
    def edges(self) -> sparse.csr_array:
        """(N, N), with the nodes that each node reaches in its row. There are no self-loops."""
        return self.build()

    @cached_property
    def weight(self) -> np.ndarray:
        return self.edges @ np.ones(self.edges.shape[1], np.float32)

    def mean(self, values: np.ndarray) -> np.ndarray:
        sums = self.edges @ values
        sums /= np.where(self.weight > 0, self.weight, 1)[:, None]
        return sums


class Steps(dict[str, Step]):
    """Every step that a graph offers, by name. Each is built when it is first taken."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.within: dict[str, sparse.csr_array] = {}  # relations within one kind, by the suffix of their steps' names
        self.between: list[str] = []
        self[NEIGHBOURS] = Step(ONE_KIND, ONE_KIND, lambda: graph.undirected)
        if not graph.relations and graph.kinds is None:
            self._add("", ONE_KIND, ONE_KIND, graph.adjacency)
        uses = Counter(relation.name for relation in graph.relations)
        for relation in graph.relations:
            start, end = relation.source or ONE_KIND, relation.target or ONE_KIND
            name = relation.name if uses[relation.name] == 1 else f"{start} {relation.name} {end}"
            self._add(f" ({name})", start, end, relation.adjacency)

    def __missing__(self, name: str) -> Step:
        raise mismatch(self.graph, f"edges to {name}, which this graph lacks")

    def _add(self, suffix: str, start: str, end: str, edges: sparse.csr_array) -> None:
        forward = Step(start, end, lambda: without_self_loops(edges))
        backward = Step(end, start, lambda: without_self_loops(sparse.csr_array(edges.T)))
        if start != end:
            self.update({end + suffix: forward, start + suffix: backward})
            self.between += [end + suffix, start + suffix]
            return
        self.update({TARGETS + suffix: forward, SOURCES + suffix: backward})
        self.setdefault(NEIGHBOURS + suffix, Step(start, end, lambda: forward.edges.maximum(backward.edges)))
        self.within[suffix] = edges

    def usual(self, directed: bool) -> list[str]:
        """One step for each end of each relation, or one for both ends where its direction means nothing."""
        names = list(self.between)
        for suffix, edges in self.within.items():
            ways = (TARGETS, SOURCES) if directed or _has_direction(edges) else (NEIGHBOURS,)
            names += [way + suffix for way in ways]
        return sorted(names)

    def paths(self, start: str, lengths: Sequence[int], directed: bool, end: str | None = None) -> list[Path]:
        """The shortest paths from one kind of node, if wanted only those that end at the kind `end`."""
        usual = self.usual(directed)
        if self.graph.kinds is None:
            far = [[NEIGHBOURS] * length for length in lengths if length > 1]
            return [[name] for name in usual[: MOST_PATHS - len(far)]] + far
        found: list[Path] = []
        reached: list[tuple[Path, str]] = [([], start)]
        for _ in range(max(lengths)):
            longer = [
                ([*path, name], self[name].end) for path, at in reached for name in usual if self[name].start == at
            ]
            reached = longer[:MOST_TRIED]
            found += [path for path, at in reached if end in (None, at)]
        return found[:MOST_PATHS]

    def means(self, paths: Sequence[Path], values: np.ndarray) -> list[np.ndarray]:
        """For each path, the mean of the values at its ends. Paths that end alike share that work."""
        known: dict[tuple[str, ...], np.ndarray] = {(): values}
        for path in map(tuple, paths):
            for first in reversed(range(len(path))):
                if path[first:] not in known:
                    known[path[first:]] = self[path[first]].mean(known[path[first + 1 :]])
        return [known[tuple(path)] for path in paths]


def in_words(path: Path) -> str:
    return f"nodes {len(path)} steps away" if len(path) > 1 and set(path) == {NEIGHBOURS} else " > ".join(path)


def _has_direction(edges: sparse.csr_array) -> bool:
    """Whether some edges are returned and others are not. An undirected list has each pair once, or each both ways."""
    entries = sample_rows(edges.nnz)
    sources, targets = ends_of(edges, entries)
    apart = sources != targets
    return bool(apart.any() and 0.02 < np.mean(edges[targets[apart], sources[apart]] != 0) < 0.98)
