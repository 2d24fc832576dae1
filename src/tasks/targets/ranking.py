"""A score that only ranks the examples, such as edges above other pairs. Labels are (n,) true and false."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..labels import Labels
from .base import Columns, Objective, Target
from .scores import RankingCurve

HITS = 100


@dataclass(frozen=True)
class Ranking(Target):
    name: ClassVar[str] = "links"
    metrics: ClassVar[tuple[str, ...]] = "auc", "average_precision"

    @staticmethod
    def suits(labels: Labels) -> bool:
        return labels.are_ranked

    def __str__(self) -> str:
        return "missing links"

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """Each row's weight, negative for a false label. True and false count for half each, whatever their numbers."""
        signed = np.where(labels, 1 / max(labels.sum(), 1), -1 / max((~labels).sum(), 1))
        return signed[:, None] * (weight * len(labels) / 2)

    def objective(self) -> Objective:
        from .objectives import BinaryLoss, ScoreHistogram

        return BinaryLoss(), ScoreHistogram()

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        negatives, positives = statistics.reshape(-1, 2).T
        return {self.metric: RankingCurve.of_bins(positives, negatives).scores().get(self.metric, 0.0)}

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        scores, bar = RankingCurve.of(estimates, labels).scores(), score_of_a_hit(estimates, labels)
        return scores if bar is None else scores | {"hits_at_100": float(np.mean(estimates[labels] > bar))}

    @property
    def headline(self) -> Sequence[str]:
        return *super().headline, "hits_at_100", "recall_at_10"

    def columns(self, estimates: np.ndarray) -> Columns:
        return {"score": estimates}


def score_of_a_hit(estimates: np.ndarray, labels: np.ndarray) -> float | None:
    """What a true example must exceed to count in Hits@100: the 100th best false one, if there are that many."""
    others = np.sort(estimates[~labels])
    return float(others[-HITS]) if len(others) >= HITS else None
