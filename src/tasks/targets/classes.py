"""One class for each example. Labels are (N,) class numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp, softmax

from ...config import ConfigGCN
from ...graph import UNLABELLED
from ..labels import Labels
from .base import Cell, Objective
from .classification import Classification

# Accuracy says little once always guessing one class scores this, or a model may ignore one of a few at so little cost.
DOMINANT_SHARE, NEGLIGIBLE_SHARE, FEW_CLASSES = 0.75, 0.05, 5


@dataclass(frozen=True)
class Classes(Classification):
    name: ClassVar[str] = "classes"
    metrics: ClassVar[tuple[str, ...]] = "accuracy", "f1_macro"

    @staticmethod
    def suits(labels: Labels) -> bool:
        return True

    @classmethod
    def of(cls, labels: Labels, train: np.ndarray | None, config: ConfigGCN) -> Classes:
        metric = "f1_macro" if has_rare_class(labels.known_among(train)) else "accuracy"
        return cls(metric, labels.class_names, labels.class_texts)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None] == np.arange(self.output_dim)

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        return self.indicators(labels) * np.float32(weight)

    def objective(self) -> Objective:
        from ...metrics import Accuracy, Loss
        from .objectives import ClassCounts

        return Loss(), Accuracy() if self.metric == "accuracy" else ClassCounts()

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs / np.float32(self.temperature)  # the softmax is taken in place, since classes can be many
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        return np.divide(values, values.sum(axis=1, keepdims=True), out=values)

    def output_layer(self) -> Cell:
        from ...framework import nn
        from .objectives import Affine

        return nn.SequentialCell(Affine(1 / self.temperature), nn.Softmax(1))

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return estimates.argmax(axis=1)

    def confidence(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[np.arange(len(estimates)), self.predicted(estimates)]

    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        scaled, is_own = outputs / self.temperature, np.arange(len(outputs)) == number
        rivals = np.where(is_own, -np.inf, scaled)
        return float(scaled[number] - logsumexp(rivals)), is_own - softmax(rivals)

    def values(self, labels: np.ndarray) -> np.ndarray:
        are_numbers = all(isinstance(name, int | float) for name in self.class_names)
        if are_numbers and (labels != UNLABELLED).all():
            return np.array(self.class_names)[labels]
        blank = "" if self.class_names == self.class_texts else None
        return np.fromiter((*self.class_names, blank), object)[labels]  # UNLABELLED is -1, which picks the blank

    def agreement(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
        return np.mean(one == other), np.square(np.bincount(one) / len(one)).sum()


def has_rare_class(labels: np.ndarray) -> bool:
    shares = np.unique(labels, return_counts=True)[1] / max(len(labels), 1)
    is_negligible = len(shares) <= FEW_CLASSES and shares.min(initial=1) < NEGLIGIBLE_SHARE
    return bool(shares.max(initial=0) >= DOMINANT_SHARE or is_negligible)
