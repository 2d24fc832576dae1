"""One class for each node. Labels are (N,) class numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from ..graph import UNLABELLED, Graph
from .classification import Classification
from .homophily import Homophily, measure_homophily

if TYPE_CHECKING:
    from ..framework import nn

# Accuracy says little once always guessing one class scores this, or a model may ignore one of a few at so little cost.
DOMINANT_SHARE, NEGLIGIBLE_SHARE, FEW_CLASSES = 0.75, 0.05, 5


@dataclass(frozen=True)
class Classes(Classification):
    name: ClassVar[str] = "classes"
    metrics: ClassVar[tuple[str, ...]] = "accuracy", "f1_macro"

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None) -> Classes:
        labels = cls._training_labels(graph, train)
        return cls("f1_macro" if has_rare_class(labels) else "accuracy", graph.class_names, graph.class_texts)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None] == np.arange(self.output_dim)

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        return self.indicators(labels) * np.float32(weight)

    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        from ..metrics import Accuracy, Loss
        from .objectives import ClassCounts

        return Loss(use_kernels), Accuracy(use_kernels) if self.metric == "accuracy" else ClassCounts()

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        values = outputs / np.float32(self.temperature)  # the softmax is taken in place, since classes can be many
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        return np.divide(values, values.sum(axis=1, keepdims=True), out=values)

    def output_layer(self) -> nn.Cell:
        from ..framework import nn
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

    def labels_of(self, graph: Graph) -> np.ndarray:
        numbers, labels = self._class_numbers(graph), np.asarray(graph.labels)
        if labels.ndim == 2:
            raise self._unfit(graph, "its nodes have several classes each")
        return np.append(numbers, UNLABELLED)[labels]

    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float:
        return float(-log_softmax(outputs, axis=1)[np.arange(len(labels)), labels].mean())

    @property
    def headline(self) -> Sequence[str]:
        return ("f1_macro", "accuracy") if self.metric == "f1_macro" else ("accuracy", "f1_macro")

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        leading = [f"Test F1: macro= {scores['f1_macro']:.5f}"] if self.metric == "f1_macro" else []
        return leading + super().test_lines(scores, seconds)

    @property
    def panels(self) -> Sequence[str]:
        return *super().panels, "confusion"

    def homophily(self, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
        def rates(sources: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
            one, other = np.asarray(graph.labels)[sources], np.asarray(graph.labels)[targets]
            return np.mean(one == other), np.square(np.bincount(one) / len(one)).sum()

        return measure_homophily(graph, nodes, rates)


def has_rare_class(labels: np.ndarray) -> bool:
    shares = np.unique(labels, return_counts=True)[1] / max(len(labels), 1)
    is_negligible = len(shares) <= FEW_CLASSES and shares.min(initial=1) < NEGLIGIBLE_SHARE
    return bool(shares.max(initial=0) >= DOMINANT_SHARE or is_negligible)
