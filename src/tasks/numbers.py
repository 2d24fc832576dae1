"""A number for each node. Labels are (N,) floats, and estimates are (N, 3): the prediction, `low` and `high`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..config import ConfigGCN
from ..features.spreading import TrainingLabels
from ..graph import Graph, Split
from .baselines import Contest
from .claims import NumberClaim
from .formatting import amount_form
from .homophily import Homophily, measure_homophily
from .node_task import NodeTask
from .outlook import NumberOutlook
from .results import Columns
from .reviews import Outcome
from .reviews.numbers import NumberReview
from .task import Metric

if TYPE_CHECKING:
    from ..framework import nn

COVERAGE = 0.9
SKEWED = 2.0  # from this skewness on, a few large values would take up the whole loss
BEYOND_TRAINING = 1.0  # standard deviations that a prediction on the logarithmic scale may pass the training range by


@dataclass(frozen=True)
class Numbers(NodeTask):
    """The network predicts a standardised number. A skewed one, such as a price, is first put on a logarithmic scale.

    Attributes:
        unit: That scale is asinh(number / unit), which also takes zero and negative numbers. 0 means the plain scale.
        mean, spread: Of the training labels on that scale.
        lowest, highest: The range to which outputs are cut before they leave the logarithmic scale.
        typical_size: The standard deviation of the training labels themselves.
        factor: Turns the median that a logarithmic scale gives into the mean.
        margin: Half the width of the interval, in outputs.
    """

    name: ClassVar[str] = "numbers"
    metrics: ClassVar[tuple[str, ...]] = ("r2",)

    unit: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    lowest: float = 0.0
    highest: float = 0.0
    typical_size: float = 1.0
    factor: float = 1.0
    margin: float = 1.645  # until it is calibrated, the interval of normally spread labels about their mean

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None) -> Numbers:
        labels = cls._training_labels(graph, train)
        if not len(labels):
            return cls("r2")
        size = float(labels.std()) or 1.0
        is_skewed = abs(np.mean(((labels - labels.mean()) / size) ** 3)) > SKEWED
        unit = float(np.quantile(np.abs(labels[labels != 0]), 0.1)) if is_skewed else 0.0
        scaled = cls("r2", unit=unit).to_outputs(labels)
        task = cls("r2", unit=unit, mean=float(scaled.mean()), spread=float(scaled.std()) or 1.0, typical_size=size)
        lowest, highest = task.to_outputs(np.array([labels.min(), labels.max()])).tolist()
        least = float(task.to_outputs(labels.min() / 2)) if labels.min() >= 0 else -math.inf  # no price below zero
        return replace(task, lowest=max(lowest - BEYOND_TRAINING, least), highest=highest + BEYOND_TRAINING)

    def __str__(self) -> str:
        return "a number for each node"

    def describe(self, metric: str | None = None) -> Metric:
        described = super().describe(metric)
        return described._replace(form=amount_form(self.typical_size)) if metric == "mae" else described

    def to_outputs(self, numbers: np.ndarray) -> np.ndarray:
        return ((np.arcsinh(numbers / self.unit) if self.unit else numbers) - self.mean) / self.spread

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        if not self.unit:
            return outputs.astype(np.float64) * self.spread + self.mean
        return self.unit * np.sinh(outputs.astype(np.float64).clip(self.lowest, self.highest) * self.spread + self.mean)

    @property
    def output_dim(self) -> int:
        return 1

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """Three columns: the weight, the label as an output, and the label as a multiple of `typical_size`."""
        relative = (labels - (0 if self.unit else self.mean)) / self.typical_size
        return np.column_stack([np.full(len(labels), weight), self.to_outputs(labels), relative])

    def labels_to_spread(self, graph: Graph, train: np.ndarray) -> TrainingLabels:
        return TrainingLabels(train, self.to_outputs(np.asarray(graph.labels)[train, None]), ("label",))

    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        from .objectives import Errors, SquaredLoss

        return SquaredLoss(), Errors(self._layer(1 / self.typical_size, 0.0))

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        squared, absolute, mean, square = statistics.tolist()
        return {"r2": 1 - squared / max(square - mean**2, 1e-12), "mae": absolute * self.typical_size}

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Numbers:
        """Split conformal prediction: the margin is the error that 90 % of new nodes stay within."""
        errors = np.sort(np.abs(self.to_outputs(labels) - outputs[:, 0]))
        margin = errors[min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors)) - 1]
        medians = self.from_outputs(outputs[:, 0])
        factor = np.clip(np.abs(labels).sum() / (np.abs(medians).sum() or 1), 0.5, 2) if self.unit else 1
        return replace(self, margin=float(margin), factor=float(factor))

    @property
    def calibration(self) -> dict[str, float]:
        return {"margin": self.margin}

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        prediction, low, high = (self.from_outputs(outputs[:, 0] + side * self.margin) for side in (0, -1, 1))
        prediction = prediction * self.factor
        return np.column_stack([prediction, np.minimum(low, prediction), np.maximum(high, prediction)])

    def output_layer(self) -> nn.Cell:
        return self._layer(self.factor, self.mean)

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[:, 0]

    def values(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float64)

    def columns(self, estimates: np.ndarray) -> Columns:
        return dict(zip(("prediction", "low", "high"), estimates.T, strict=True))

    def labels_of(self, graph: Graph) -> np.ndarray:
        labels = self._labels_to_score(graph)
        if graph.class_names:
            raise self._unfit(graph, "its labels are classes, not numbers (see --task numbers)")
        return labels

    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float:
        return float(np.square(outputs[:, 0] - self.to_outputs(labels)).mean())

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        errors, (low, high) = estimates[:, 0] - labels, estimates[:, 1:].T
        explained = {"r2": float(1 - np.square(errors).mean() / labels.var())} if labels.var() else {}
        return explained | {
            "mae": float(np.abs(errors).mean()),
            "coverage": float(np.mean((low <= labels) & (labels <= high))),
        }

    @property
    def headline(self) -> Sequence[str]:
        return "r2", "mae", "coverage"

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        found = " ".join(f"{name}= {scores[name]:.5f}" for name in ("loss", *self.headline) if name in scores)
        return [f"Test set results: {found} time= {seconds:.5f}"]

    @property
    def panels(self) -> Sequence[str]:
        return "curves", "predicted_against_true", "coverage", "maps", "largest_errors"

    def review(self, outcome: Outcome) -> NumberReview:
        return NumberReview(self, outcome)

    def claim(self, outputs: np.ndarray, class_number: int | None = None) -> NumberClaim:
        return NumberClaim(self, outputs)

    def contest(self, graph: Graph, split: Split, config: ConfigGCN) -> Contest:
        from .baselines.nodes import NodeContest  # loads scikit-learn

        return NodeContest(self, graph, split, config)

    def baseline_targets(self, labels: np.ndarray) -> np.ndarray:
        return self.to_outputs(labels)[:, None]

    @classmethod
    def outlook(cls, graph: Graph) -> NumberOutlook:
        return NumberOutlook(cls, graph)

    def homophily(self, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
        """Two nodes are alike if their numbers lie on the same side of the median."""

        def rates(sources: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
            one, other = np.asarray(graph.labels)[sources], np.asarray(graph.labels)[targets]
            one, other = one > np.median(one), other > np.median(one)
            return np.mean(one == other), one.mean() ** 2 + (1 - one.mean()) ** 2

        return measure_homophily(graph, nodes, rates)

    def _layer(self, factor: float, offset: float) -> nn.Cell:
        """`from_outputs` times `factor`, as a Cell. On the plain scale it counts from `offset` in place of the mean."""
        from .objectives import Affine, Sinh

        if self.unit:
            return Sinh(Affine(self.spread, self.mean), self.lowest, self.highest, self.unit * factor)
        return Affine(self.spread * factor, offset)
