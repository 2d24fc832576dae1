"""Ways to walk from a node to others: along which relation, in which direction, and for how many steps."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..graph import Graph, Matrix, ends_of, without_self_loops
from . import fingerprints
from .kinds import ONE_KIND
from .summaries import SAMPLE_ROWS, sample_rows

NEIGHBOURS, TARGETS, SOURCES = "neighbours", "targets", "sources"
MOST_PATHS = 12
MOST_TRIED = 1000  # paths of one length, among which those that end at the wanted kind are sought
MOST_RANKED = 200  # paths of several steps, each of which costs a pass over the edges to rank
MIXTURES = 32  # of the features, and the most classes, by which paths are ranked

Path = list[str]  # the names of its steps


class TrainingLabels(NamedTuple):
    """`values` has a row for each of the `nodes`, and a column for each of the `names`: a class, or the number."""

    nodes: np.ndarray
    values: np.ndarray
    names: tuple[str, ...]

    def shuffled(self, graph: Graph) -> "TrainingLabels":
        """In an order that is as good as random, and the same in any order of the rows."""
        order = np.argsort(fingerprints.of_ids(graph)[0][self.nodes])
        return TrainingLabels(self.nodes[order], self.values[order], self.names)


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
        """A part of the training graph may lack a relation."""
        return Step(ONE_KIND, ONE_KIND, lambda: sparse.csr_array(self.graph.adjacency.shape, dtype=np.float32))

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
        """One step for each end of each relation, or one for both ends where its direction means nothing.

        The largest come first. Names and the order of relations play no part, so they cannot change a model.
        """
        names = list(self.between)
        for suffix, edges in self.within.items():
            ways = (SOURCES, TARGETS) if directed or _has_direction(edges) else (NEIGHBOURS,)
            names += [way + suffix for way in ways]
        if len(self.graph.relations) < 2:
            return sorted(names)
        keys = fingerprints.of_ids(self.graph)[0]
        rows, columns = (keys >> np.uint64(32)).astype(np.uint32), keys.astype(np.uint32)

        def content(name: str) -> tuple[int, int]:
            edges = self[name].edges
            return -edges.nnz, int(np.repeat(rows, np.diff(edges.indptr)) @ columns[edges.indices])

        return sorted(names, key=content)

    def paths(self, start: str, lengths: Sequence[int], directed: bool, end: str | None = None) -> list[Path]:
        """The paths from one kind of node, the shortest first, and if wanted only those that end at the kind `end`."""
        usual = self.usual(directed)
        if self.graph.kinds is None:
            return [[name] for name in usual] + [[NEIGHBOURS] * length for length in lengths if length > 1]
        found: list[Path] = []
        reached: list[tuple[Path, str]] = [([], start)]
        for _ in range(max(lengths)):
            longer = (
                ([*path, name], self[name].end) for path, at in reached for name in usual if self[name].start == at
            )
            reached = list(islice(longer, MOST_TRIED))
            found += [path for path, at in reached if end in (None, at)]
        return found

    def most_telling(self, paths: list[Path], labels: TrainingLabels | None, features: Matrix | None) -> list[Path]:
        """Of too many paths, those whose ends say most about the training labels, in their old order.

        Given `features`, that is what some mixtures of those say, or the number of first steps. Otherwise it is what
        the labels of one half of the training nodes say about the other half.
        """
        if len(paths) <= MOST_PATHS or labels is None:
            return paths[:MOST_PATHS]
        nodes, targets, _ = labels.shuffled(self.graph)
        targets = targets[:, np.argsort(-targets.std(axis=0), kind="stable")[:MIXTURES]]
        targets = targets - targets.mean(axis=0)
        if features is None:
            values = np.zeros((self.graph.num_nodes, targets.shape[1]), np.float32)
            values[nodes[::2]] = targets[::2]
            nodes, targets = nodes[1::2], targets[1::2]
        else:
            width = features.shape[1]
            mixing = np.eye(width) if width <= MIXTURES else np.random.default_rng(0).normal(size=(width, MIXTURES))
            values = features @ mixing.astype(np.float32)
        nodes, targets = nodes[:SAMPLE_ROWS], _standardised(targets[:SAMPLE_ROWS])

        def strength(path: Path) -> float:
            edges = self[path[0]].edges[nodes]
            weight = edges @ np.ones((edges.shape[1], 1), np.float32)
            said = edges @ self.means([path[1:]], values)[0] / np.where(weight > 0, weight, 1)
            said = said if features is None else np.hstack([said, np.log1p(weight)])
            return float(np.square(_standardised(said).T @ targets).max())

        ranked = sum(len(path) == 1 for path in paths) + MOST_RANKED
        strongest = np.argsort([-strength(path) for path in paths[:ranked]], kind="stable")[:MOST_PATHS]
        return [paths[place] for place in sorted(strongest)]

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


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0, dtype=np.float64)
    return (values - values.mean(axis=0, dtype=np.float64)) / np.where(spread > 1e-6, spread, np.inf)


def _has_direction(edges: sparse.csr_array) -> bool:
    """Whether some edges are returned and others are not. An undirected list has each pair once, or each both ways."""
    entries = sample_rows(edges.nnz)
    sources, targets = ends_of(edges, entries)
    apart = sources != targets
    return bool(apart.any() and 0.02 < np.mean(edges[targets[apart], sources[apart]] != 0) < 0.98)
