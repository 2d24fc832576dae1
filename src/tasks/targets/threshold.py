"""Turning a probability into a yes or a no."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...system.amounts import chance
from .classification import Classification
from .scores import RankingCurve

Self = TypeVar("Self", bound="Thresholded")


@dataclass(frozen=True)
class Thresholded(Classification):
    """A class is given where its probability exceeds `threshold`.

    Attributes:
        chooses_threshold: Whether calibration sets it, to the value with the best F1 on the validation examples.
    """

    threshold: float = 0.5
    chooses_threshold: bool = False

    def with_threshold(self: Self, threshold: float) -> Self:
        return replace(self, threshold=threshold, chooses_threshold=False)

    @property
    def calibration(self) -> dict[str, float]:
        return super().calibration | {"threshold": self.threshold}

    def rule(self, example: str) -> str:
        """The threshold in words, given one such as "node"."""
        return f"Each {example} is given {self._thresholded} where its probability exceeds {chance(self.threshold)}"

    @property
    def _thresholded(self) -> str:
        return "a label"

    def _certainties(self, probabilities: np.ndarray) -> np.ndarray:
        """The confidence in each yes or no, once the odds are scaled so that the threshold lies at one half."""
        above, below = probabilities * (1 - self.threshold), (1 - probabilities) * self.threshold
        return np.maximum(above, below) / np.maximum(above + below, 1e-30)

    def _with_best_threshold(self: Self, ranking: RankingCurve) -> Self:
        if not self.chooses_threshold or not ranking.scores():
            return self
        last = (ranking.positives / (ranking.positives + ranking.negatives + ranking.positives[-1])).argmax()
        next_lower = ranking.thresholds[last + 1] if last + 1 < len(ranking.thresholds) else 0
        return replace(self, threshold=(float(ranking.thresholds[last]) + float(next_lower)) / 2)
