"""The steps of an epoch of links: some edges, twice as many non-edges, and the graph as the step may see it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import cast

import numpy as np

from ....features.prepared import PreparedGraph, cutter_of
from ....framework import Tensor
from ....ops.product import as_tensor
from ....splits.edges import EdgeSplit, linked
from ....splits.non_edges import NonEdges
from ...targets import Target
from ..results import Draw, TrainingData
from .inputs import PairInputs
from .linkable import Linkable
from .neighbours import without_edges
from .schedule import MOST_EDGES, Schedule

NON_EDGES_PER_EDGE = 2
RIVALS = 256  # random nodes from which each end of an edge has to tell the other end
LEAST_NON_EDGES = 2048  # for validation, since a few would pick the best epoch by luck
MOMENTS, NEXT_SHARE = (0.6, 0.9), 0.15  # of the training edges in order of time: those known to a view, and the next

Views = Iterator[tuple[np.ndarray, np.ndarray]]  # the edges that each hides, and its steps' (steps, workers, edges)


class _Steps:
    def __init__(self, data: TrainingData, linkable: Linkable, target: Target, rank: int, workers: int) -> None:
        self.prepared, self.graph, self.split = data.prepared, data.graph, cast(EdgeSplit, data.split)
        self.inputs = PairInputs.of(linkable, data.graph, data.preparation, data.prepared.features)
        self.target, self.rank, self.workers = target, rank, workers
        self.schedule = Schedule.of(len(data.split.train), data.prepared.config.batch_size, workers)

    def _non_edges(self, inputs: PairInputs, askable: np.ndarray, held_out: np.ndarray) -> NonEdges:
        seen = inputs.neighbours
        degrees = seen.summary[:, 1:].astype(int) if inputs.linkable.directed else None
        return NonEdges(self.graph, np.flatnonzero(askable), held_out, seen.matrix, degrees)

    def _draw(
        self, prepared: PreparedGraph, inputs: PairInputs, edges: np.ndarray, others: np.ndarray, steps: int, seed: int
    ) -> Draw:
        pairs = np.concatenate([edges, others])
        nodes, rows = np.arange(prepared.num_nodes), pairs
        if prepared.config.batch_size:
            nodes, rows = np.unique(pairs, return_inverse=True)
        weights = self.target.targets(np.arange(len(pairs)) < len(edges), 1 / (len(pairs) * self.workers))
        for_readout = cache(partial(self._for_readout, inputs, pairs, rows.reshape(-1, 2), len(edges)))
        return Draw(prepared, nodes, lambda _: as_tensor(weights, np.float32), 1 / steps, seed, for_readout)

    def _for_readout(self, inputs: PairInputs, pairs: np.ndarray, rows: np.ndarray, edges: int) -> dict[str, Tensor]:
        """`rows` are the places of the pairs' nodes among the GCN's rows."""
        groups = {"": rows[:edges], "other_": rows[edges:], "rival_": rows[edges : edges + RIVALS]}
        places = {
            prefix + name: as_tensor(column, np.int32)
            for prefix, group in groups.items()
            for name, column in zip(("starts", "ends"), group.T, strict=True)
        }
        numbers = {
            "inputs": inputs(pairs),
            "vector_scale": np.array([inputs.vector_scale]),
            "edge_weight": np.array([0.5 / edges / self.workers]),  # the half averages over both directions
        }
        return places | {name: as_tensor(values, np.float32) for name, values in numbers.items()}


class TrainingSteps(_Steps):
    """A step's own edges are hidden from Â and from the pairs' inputs, just as the edges to be found will be absent.

    As in the test, it learns only from pairs that could be asked about in the graph that it sees.
    """

    def __len__(self) -> int:
        return self.schedule.steps

    def epoch(self, seed: int) -> Iterator[Draw]:
        times, shared, random = (
            self.split.train_times,
            np.random.default_rng(seed),
            np.random.default_rng([seed, self.rank + 1]),
        )
        views = self._at_random(shared) if times is None or times.min() == times.max() else self._in_time(times, shared)
        for hidden, places in views:
            prepared, inputs = self._without(self.split.train[hidden])
            askable, edges = self.split.listed | (inputs.neighbours.degrees > 0), self.split.train[places.ravel()]
            if not askable[edges].all(axis=1).any():  # on a tiny graph; a step cannot go without edges
                askable = self.split.askable
            edges = edges[askable[edges].all(axis=1)]
            non_edges = self._non_edges(inputs, askable, edges)
            for own in np.resize(edges, (*places.shape, 2))[:, self.rank]:
                others = non_edges.like(np.tile(own, (NON_EDGES_PER_EDGE, 1)), self.graph.undirected, random)
                yield self._draw(prepared, inputs, own, others, len(self), int(random.integers(2**31)))

    def _at_random(self, random: np.random.Generator) -> Views:
        (size, steps, per_view), count = self.schedule, len(self.split.train)
        edges = _sample(count, (steps, self.workers, size), random)
        for first in range(0, steps, per_view):
            yield edges[first : first + per_view].ravel(), edges[first : first + per_view]

    def _in_time(self, times: np.ndarray, random: np.random.Generator) -> Views:
        """Each view is the graph at some earlier moment, and its steps have to find the edges that came next."""
        size, steps, per_view = self.schedule
        order = np.argsort(times, kind="stable")
        rising = times[order]
        moments = np.flatnonzero(rising[1:] > rising[:-1]) + 1
        for first in range(0, steps, per_view):
            start = moments[np.abs(moments - random.uniform(*MOMENTS) * len(times)).argmin()]
            end = np.searchsorted(rising, rising[min(start + int(NEXT_SHARE * len(times)), len(times) - 1)], "right")
            shape = min(per_view, steps - first), self.workers, size
            yield order[start:], order[start + _sample(end - start, shape, random)]

    def _without(self, edges: np.ndarray) -> tuple[PreparedGraph, PairInputs]:
        cutter = cutter_of(without_edges(self.prepared.cutter.adjacency, edges), self.prepared.config)
        return replace(self.prepared, cutter=cutter), self.inputs.without(edges)


class ValidationSteps(_Steps):
    """The same sample of the validation edges in every epoch. Its non-edges may include test edges."""

    def __init__(self, data: TrainingData, linkable: Linkable, target: Target, rank: int, workers: int) -> None:
        super().__init__(data, linkable, target, rank, workers)
        prepared, inputs, split = self.prepared, self.inputs, self.split
        sample = np.random.default_rng(0).permutation(split.scored("val"))[: 2 * MOST_EDGES]
        non_edges = self._non_edges(inputs, split.askable, sample)
        steps = -(-len(sample) // (workers * (prepared.config.batch_size or len(sample))))
        size = max(len(sample) // (steps * workers), 1)
        seen = linked(np.concatenate([split.train, split.val]), prepared.num_nodes)
        random, self.draws = np.random.default_rng([0, rank + 1]), list[Draw]()
        others = max(NON_EDGES_PER_EDGE * size, LEAST_NON_EDGES // (steps * workers))
        for own in np.resize(sample, (steps, workers, size, 2))[:, rank]:
            drawn = non_edges.like(np.resize(own, (others, 2)), seen, random)
            self.draws.append(self._draw(prepared, inputs, own, drawn, steps, 0))

    def __len__(self) -> int:
        return len(self.draws)

    def epoch(self, seed: int) -> Iterator[Draw]:
        return iter(self.draws)


def _sample(count: int, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Numbers below `count`, which repeat only if there are too few."""
    return np.resize(random.choice(count, min(math.prod(shape), count), replace=False), shape)
