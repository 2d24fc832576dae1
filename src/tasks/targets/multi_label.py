"""Any number of classes for each example. Labels are (N, C) zeros and ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from ...config import ConfigGCN
from ...graph import UNLABELLED
from ..labels import Labels
from .base import Cell, Columns, Objective
from .scores import Metric, RankingCurve
from .threshold import Thresholded

MOST_SHUFFLED = 1_000_000


@dataclass(frozen=True)
class MultiLabel(Thresholded):
    """Accuracy asks for every class of an example to be right, which is too rare to choose by."""

    name: ClassVar[str] = "labels"
    metrics: ClassVar[tuple[str, ...]] = "f1_micro", "f1_macro", "accuracy"

    @staticmethod
    def suits(labels: Labels) -> bool:
        return labels.values.ndim == 2

    @classmethod
    def of(cls, labels: Labels, train: np.ndarray | None, config: ConfigGCN) -> MultiLabel:
        return cls("f1_micro", labels.class_names, labels.class_texts, chooses_threshold=True)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels == 1

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        return (2 * labels - 1) * np.float32(weight)

    def objective(self) -> Objective:
        from .objectives import BinaryLoss, MultiLabelCounts

        return BinaryLoss(), MultiLabelCounts()

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> MultiLabel:
        target = super().calibrated(outputs, labels)
        return target._with_best_threshold(RankingCurve.of(target.estimates(outputs).ravel(), labels.ravel() == 1))

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs / np.float32(self.temperature))

    def output_layer(self) -> Cell:
        from ...framework import nn
        from .objectives import Affine

        return nn.SequentialCell(Affine(1 / self.temperature), nn.Sigmoid())

    def export_metadata(self) -> dict[str, Any]:
        return super().export_metadata() | {"multi_label": True, "threshold": self.threshold}

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return (estimates > self.threshold).astype(np.int8)

    def confidence(self, estimates: np.ndarray) -> np.ndarray:
        return np.where(self.predicted(estimates), estimates, 1 - estimates).prod(axis=1)

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        return self._certainties(estimates).prod(axis=1)

    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        return float(outputs[number] / self.temperature), np.eye(len(outputs))[number]

    def values(self, labels: np.ndarray) -> np.ndarray:
        return _joined(labels, self.class_names, tuple)

    def label_columns(self, labels: np.ndarray, title: str = "label") -> Columns:
        return {title: _joined(labels, self.class_texts, ";".join)}

    def labels_of(self, labels: Labels) -> np.ndarray:
        numbers, given = self._class_numbers(labels), labels.values
        found = np.zeros((len(given), self.output_dim), np.int8)
        found[:, numbers] = given if given.ndim == 2 else given[:, None] == np.arange(len(numbers))
        found[~labels.known] = UNLABELLED
        return found

    def f1_scores(self, counts: np.ndarray) -> dict[str, float]:
        hits, given, actual = counts.sum(axis=1).tolist()
        return {"f1_micro": 2 * hits / (given + actual or 1)} | super().f1_scores(counts)

    def describe(self, metric: str | None = None) -> Metric:
        described = super().describe(metric)
        return described._replace(title="exact match") if described.title == "accuracy" else described

    def agreement(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
        """Two examples are alike if they have a class in common."""
        bits, other_bits = np.packbits(one == 1, axis=1), np.packbits(other == 1, axis=1)
        some, others = np.random.default_rng(0).choice(len(one), (2, min(100 * len(one), MOST_SHUFFLED)))
        return (bits & other_bits).any(axis=1).mean(), (bits[some] & bits[others]).any(axis=1).mean()


def _joined(labels: np.ndarray, names: Sequence[Any], join: Callable[[list], Any]) -> np.ndarray:
    """(N,) the joined names of each row's labels. Rows repeat, so each distinct one is joined once."""
    bits = np.ascontiguousarray(np.packbits(labels == 1, axis=1))
    _, firsts, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    rows = (join([names[number] for number in np.flatnonzero(row == 1)]) for row in labels[firsts])
    return np.fromiter(rows, object, len(firsts))[codes]
