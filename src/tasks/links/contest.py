"""The baselines for links: scores that need no training, on the same training edges and test pairs as the model."""

import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import cast

import numpy as np

from ...features import fit_preparation
from ...graph import Graph
from ...splits.edges import EdgeSplit
from ..baselines.contest import Contest, Method
from ..reviews import Outcome
from ..sampling import at_most
from .heuristics import HEURISTICS, untrained_cosine

MOST_COMMON = 10_000  # pairs on which the gap between two methods is tested


class LinkContest(Contest):
    @cached_property
    def tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs, and which of them are edges."""
        return cast(EdgeSplit, self.split).labelled_pairs("test")

    @cached_property
    def common(self) -> np.ndarray:
        return at_most(MOST_COMMON, np.arange(len(self.tested[1])))

    @property
    def labels(self) -> np.ndarray:
        return self.tested[1][self.common]

    def estimates(self, outcome: Outcome) -> np.ndarray:
        return self.task.pair_scores(outcome.scored)(self.tested[0][self.common])

    def baselines(self) -> list[Method]:
        features = fit_preparation(self.graph, row_normalize=False).apply(self.graph)
        scorers = HEURISTICS | {"untrained cosine": partial(untrained_cosine, features=features)}
        return [self._run(name[0].upper() + name[1:], scorer) for name, scorer in scorers.items()]

    def notes(self) -> list[str]:
        train, val, test = map(len, self.split.parts().values())
        return [
            f"{self.graph.name}: {train:,} training, {val:,} validation and {test:,} test edges.",
            "Every method sees the training edges, and ranks the test edges among as many pairs that have no edge.",
        ]

    def _run(self, name: str, scorer: Callable[[Graph, np.ndarray], np.ndarray]) -> Method:
        started, (pairs, is_edge) = time.perf_counter(), self.tested
        scores = scorer(self.graph, pairs)
        seconds = time.perf_counter() - started
        return Method(name, True, self.task, [self.task.scores(scores, is_edge)], scores[self.common], seconds)
