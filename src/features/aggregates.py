"""What surrounds a node: its degrees, and the mean, maximum and minimum of its neighbours' features.

Both are measured afresh on any graph, so they do not tie a model to its training graph.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..graph import Graph, Matrix, dense
from ..system.chunks import row_chunks
from .kinds import is_of_kind
from .lookup import CELLS_PER_CHUNK
from .paths import NEIGHBOURS, SOURCES, TARGETS, Path, Steps, in_words
from .scaling import Scale
from .subspace import leading_directions
from .summaries import sample_rows

MOST_NUMBERS, MOST_MIXTURES, LEAST_COLUMNS = 64, 32, 8
CELLS = 2**24  # nodes × columns that are aggregated; larger graphs get fewer columns
OTHERS_SIZE = 0.25  # categories and words give many features, most of which are noise, so they start out smaller
DEGREE_NAMES = {NEIGHBOURS: "degree", TARGETS: "degree out", SOURCES: "degree in"}


@dataclass(frozen=True, eq=False)
class Degrees:
    """For the nodes of one kind, the logarithm of how many nodes each step reaches.

    Attributes:
        shares: The steps along one direction. Each also gives its share of the neighbours in both directions.
        weighted: The steps whose edges have weights. Each also gives their sum.
    """

    kind: str
    steps: list[str]
    shares: list[str]
    weighted: list[str]
    scale: Scale | None = None

    @classmethod
    def fit(cls, graph: Graph, kind: str, directed: bool) -> "Degrees":
        steps = Steps(graph)
        names = [name for name in steps.usual(directed) if steps[name].start == kind]
        shares = [name for name in names if name not in steps.between and not name.startswith(NEIGHBOURS)]
        names += dict.fromkeys(map(_both_ways, shares))
        degrees = cls(kind, names, shares, [name for name in names if (steps[name].edges.data != 1).any()])
        connected = is_of_kind(graph, kind) & (graph.degrees > 0)
        return replace(degrees, scale=Scale.of(degrees._measure(steps), connected))

    @property
    def names(self) -> list[str]:
        return [
            *(DEGREE_NAMES.get(name, f"number of {name}") for name in self.steps),
            *(f"share of {name} among the neighbours" for name in self.shares),
            *(f"total edge weight to {name}" for name in self.weighted),
        ]

    @property
    def filled(self) -> float:
        return len(self.names)

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        assert self.scale
        yield self.scale.apply(self._measure(Steps(graph)), is_of_kind(graph, self.kind))

    def _measure(self, steps: Steps) -> np.ndarray:
        count = {name: np.diff(steps[name].edges.indptr) for name in self.steps}
        columns = [np.log1p(count[name]) for name in self.steps]
        columns += [count[name] / np.maximum(count[_both_ways(name)], 1) for name in self.shares]
        columns += [np.log1p(steps[name].weight) for name in self.weighted]
        return np.array(columns, np.float32).reshape(-1, steps.graph.num_nodes).T


@dataclass(frozen=True, eq=False)
class Aggregates:
    """Summaries of the features at the ends of some paths, which all end at one kind of node.

    Attributes:
        numbers: The places of the features that get a mean and, over one step, a maximum and a minimum.
        others: The places of those that get only a mean, such as categories and words.
        mixing: (others, mixtures). Where the others are too many, their principal components stand for them.
        sources: The names of the numbers, then of the others or their mixtures.
    """

    paths: list[Path]
    numbers: np.ndarray
    others: np.ndarray
    mixing: np.ndarray
    sources: list[str]
    scale: Scale | None = None

    @classmethod
    def fit(
        cls, graph: Graph, own: Matrix, names: Sequence[str], paths: list[Path], numbers: list[int], others: list[int]
    ) -> "Aggregates":
        """`own` holds the features, which have these `names`."""
        steps, room = Steps(graph), max(LEAST_COLUMNS, CELLS // graph.num_nodes)
        numbers, others = numbers[: min(room, MOST_NUMBERS)], others + numbers[min(room, MOST_NUMBERS) :]
        mixing, sources = np.eye(min(len(others), room, MOST_MIXTURES), dtype=np.float32), [names[at] for at in others]
        if len(others) > len(mixing):
            nodes = np.flatnonzero(is_of_kind(graph, steps[paths[0][-1]].end))
            mixing = _principal_directions(
                own[nodes[sample_rows(len(nodes), own.size / len(nodes))]][:, others], len(mixing)
            )
            strongest = np.argsort(-np.abs(mixing), axis=0, kind="stable")[:2].T
            sources = [f"mixture {at + 1} ({sources[a]}, {sources[b]}, ...)" for at, (a, b) in enumerate(strongest)]
        sources = [names[at] for at in numbers] + sources
        unscaled = cls(paths, np.array(numbers, int), np.array(others, int), mixing, sources)
        scales = [Scale.of(values, reaches) for values, reaches in unscaled._measure(steps, own)]
        for scale in scales:
            scale.spread[len(numbers) :] /= OTHERS_SIZE
        return replace(unscaled, scale=Scale.joined(scales))

    @property
    def names(self) -> list[str]:
        numbers = self.sources[: len(self.numbers)]
        parts = [("mean", self.sources), ("maximum", numbers), ("minimum", numbers)]
        return [
            f"{summary} {source} of {in_words(path)}"
            for path in self.paths
            for summary, sources in (parts if len(path) == 1 else parts[:1])
            for source in sources
        ]

    @property
    def filled(self) -> float:
        return len(self.names)

    def derive(self, graph: Graph, own: Matrix) -> np.ndarray:
        assert self.scale
        return self.scale.apply_to_blocks(self._measure(Steps(graph), own), graph.num_nodes)

    def _measure(self, steps: Steps, own: Matrix) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of features in the order of their names, each with the nodes that have any such neighbours."""
        from ..ops.cpu.extremes import extremes  # numba is slow to load

        chunks = (chunk for _, chunk in row_chunks(own, 32 * CELLS_PER_CHUNK))
        values = np.vstack([np.hstack([dense(x[:, self.numbers]), x[:, self.others] @ self.mixing]) for x in chunks])
        numbers = np.ascontiguousarray(values[:, : len(self.numbers)])
        for path in self.paths:
            first = steps[path[0]]
            yield steps.means([path], values)[0], first.weight > 0
            if len(path) == 1:
                for extreme in extremes(first.edges.indptr, first.edges.indices, numbers):
                    yield extreme, first.weight > 0


def _both_ways(step: str) -> str:
    return NEIGHBOURS + step.removeprefix(TARGETS).removeprefix(SOURCES)


def _principal_directions(sample: Matrix, count: int) -> np.ndarray:
    mean, start = sample.mean(axis=0), np.random.default_rng(0).standard_normal((sample.shape[1], count), np.float32)
    return leading_directions(lambda each: sample.T @ (sample @ each - mean @ each), start, 6).astype(np.float32)
