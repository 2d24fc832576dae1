"""Turning a probability into a yes or a no."""

from dataclasses import dataclass, replace
from typing import TypeVar

from .classification import Classification
from .scores import Ranking

Self = TypeVar("Self", bound="Thresholded")


@dataclass(frozen=True)
class Thresholded(Classification):
    """A class is given where its probability exceeds `threshold`.

    Attributes:
        chooses_threshold: Whether calibration sets it, to the value with the best F1 on the validation nodes.
    """

    threshold: float = 0.5
    chooses_threshold: bool = False

    def with_threshold(self: Self, threshold: float) -> Self:
        return replace(self, threshold=threshold, chooses_threshold=False)

    @property
    def calibration(self) -> dict[str, float]:
        return super().calibration | {"threshold": self.threshold}

    def _with_best_threshold(self: Self, ranking: Ranking) -> Self:
        if not self.chooses_threshold or not ranking.scores():
            return self
        last = (ranking.positives / (ranking.positives + ranking.negatives + ranking.positives[-1])).argmax()
        next_lower = ranking.thresholds[last + 1] if last + 1 < len(ranking.thresholds) else 0
        return replace(self, threshold=(float(ranking.thresholds[last]) + float(next_lower)) / 2)
