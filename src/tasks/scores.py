"""How good a ranking is, and how well confidences are calibrated.

scikit-learn has the first too, but loading it takes a fifth of a short run. The tests compare the two.
"""

from typing import NamedTuple

import numpy as np

CALIBRATION_BINS = 15


class Ranking(NamedTuple):
    """For each distinct score, the highest first: how many positives and negatives have at least that score."""

    thresholds: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray) -> "Ranking":
        lowered, places = np.unique(-scores, return_inverse=True)
        return cls(-lowered, np.bincount(places, is_positive).cumsum(), np.bincount(places, ~is_positive).cumsum())

    @classmethod
    def of_bins(cls, positives: np.ndarray, negatives: np.ndarray) -> "Ranking":
        """From their numbers in bins of rising scores."""
        return cls(-np.arange(len(positives)), positives[::-1].cumsum(), negatives[::-1].cumsum())

    @property
    def precision(self) -> np.ndarray:
        return self.positives / np.maximum(self.positives + self.negatives, 1e-30)

    @property
    def recall(self) -> np.ndarray:
        return self.positives / self.positives[-1]

    def scores(self) -> dict[str, float]:
        """Average precision and ROC AUC, in which a tie counts half. Empty unless both classes occur."""
        if not (self.positives[-1] > 0 and self.negatives[-1] > 0):
            return {}
        gained, lost = np.diff(self.recall, prepend=0), np.diff(self.negatives, prepend=0) / self.negatives[-1]
        return {"average_precision": float(gained @ self.precision), "auc": float(lost @ (self.recall - gained / 2))}


def calibration_bins(confidence: np.ndarray, is_right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Size, mean confidence and share right of each bin of confidence that is not empty."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    sizes = np.bincount(bins)
    used = sizes > 0
    confidences, right = np.bincount(bins, confidence), np.bincount(bins, is_right)
    return sizes[used], confidences[used] / sizes[used], right[used] / sizes[used]


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width weighted by their size."""
    sizes, confidences, accuracies = calibration_bins(confidence, is_right)
    return float(sizes @ np.abs(confidences - accuracies) / len(confidence))
