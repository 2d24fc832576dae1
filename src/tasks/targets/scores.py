"""The metrics' names, how good a ranking is, and how well confidences are calibrated.

scikit-learn scores rankings too, but loading it takes a fifth of a short run. The tests compare the two.
"""

from typing import NamedTuple

import numpy as np

CALIBRATION_BINS = 15


class Metric(NamedTuple):
    title: str
    short: str  # in an epoch's line and in history.csv
    form: str = "{:.1%}"


METRICS = {
    "accuracy": Metric("accuracy", "acc"),
    "f1_macro": Metric("macro-F1", "f1_macro"),
    "f1_micro": Metric("micro-F1", "f1_micro"),
    "auc": Metric("ROC AUC", "auc", "{:.3f}"),
    "average_precision": Metric("average precision", "ap"),
    "precision": Metric("precision", "precision"),
    "recall": Metric("recall", "recall"),
    "hits_at_100": Metric("Hits@100", "hits"),
    "recall_at_10": Metric("recall in each node's top 10", "recall_at_10"),
    "r2": Metric("R²", "r2", "{:.3f}"),
    "mae": Metric("mean absolute error", "mae", "{:,.4g}"),
    "coverage": Metric("coverage of the 90 % intervals", "coverage"),
}


class RankingCurve(NamedTuple):
    """For each distinct score, the highest first: how many positives and negatives have at least that score."""

    thresholds: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray) -> "RankingCurve":
        lowered, places = np.unique(-scores, return_inverse=True)
        return cls(-lowered, np.bincount(places, is_positive).cumsum(), np.bincount(places, ~is_positive).cumsum())

    @classmethod
    def of_bins(cls, positives: np.ndarray, negatives: np.ndarray) -> "RankingCurve":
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


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width weighted by their size."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence) - np.bincount(bins, is_right)).sum() / len(confidence))
