"""A number for each node. Labels are (N,) floats, and estimates are (N, 3): the prediction, `low` and `high`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..config import ConfigGCN
from ..features.spreading import TrainingLabels
from ..graph import Graph, Split
from .baselines import Contest
from .claims import NumberClaim
from .formatting import amount_form
from .homophily import Homophily, measure_homophily
from .intervals import LEAST_NODES, LEAST_PER_BAND, PERCENT, bands_of
from .node_task import NodeTask
from .outlook import NumberOutlook
from .results import Columns
from .reviews import Outcome
from .reviews.numbers import NumberReview
from .task import Metric

if TYPE_CHECKING:
    from ..framework import nn

SKEWED = 2.0  # from this skewness on, a few large values would take up the whole loss
LARGEST_LOGARITHM = 60.0  # beyond any label, and short of an overflow in float32
NARROW = 0.25  # a standard deviation, as a share of the mean size, over which a logarithm is nearly straight
CLEAR_BIAS = 3  # standard errors


@dataclass(frozen=True)
class Numbers(NodeTask):
    """The network predicts the mean of a standardised number or, for a skewed one, the logarithm of its mean.

    The mean of the logarithms would lie too low for R², by more where the errors are larger.

    Attributes:
        unit: The logarithm is asinh(number / unit), a straight line for smaller sizes. 0 means the plain scale.
        mean, spread: Of the training labels on that scale.
        least, most: The range of the labels seen, to which all is cut that comes back from the logarithmic scale.
        typical_size: The standard deviation of the training labels themselves.
        factor: Models of format 2 learned the mean of the logarithms, and multiply their predictions by this.
        band_unit: That of the scale on which errors are measured, or 0 for the outputs' own. It is smaller than `unit`,
            since small labels too tend to be off by a factor.
        centres, below, above: For some rising predictions on that scale, how far off the interval starts and ends.
            They are empty if the validation nodes were too few.
    """

    name: ClassVar[str] = "numbers"
    metrics: ClassVar[tuple[str, ...]] = ("r2",)
    starts_at_zero: ClassVar[bool] = True  # so with nothing to learn, an early stop leaves the mean

    unit: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    least: float = 0.0
    most: float = 0.0
    typical_size: float = 1.0
    factor: float = 1.0
    band_unit: float = 0.0
    centres: tuple[float, ...] = ()
    below: tuple[float, ...] = ()
    above: tuple[float, ...] = ()

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None, scale: str = ConfigGCN.skewed_scale) -> Numbers:
        labels = cls._training_labels(graph, train)
        if not len(labels):
            return cls("r2")
        size = float(labels.std()) or 1.0
        is_skewed = abs(np.mean(((labels - labels.mean()) / size) ** 3)) > SKEWED
        unit = _unit(labels, scale) if is_skewed else 0.0
        task = cls("r2", unit=unit, least=float(labels.min()), most=float(labels.max()), typical_size=size)
        return task._standardised(labels)

    @classmethod
    def set_up(cls, graph: Graph, train: np.ndarray | None, config: ConfigGCN) -> Numbers:
        return cls.of(graph, train, config.skewed_scale).configured(config)

    @staticmethod
    def from_version_2(stored: Mapping[str, Any]) -> dict[str, Any]:
        """It kept the range as outputs, and had one margin for all nodes."""
        ends = np.array([stored["lowest"], stored["highest"]]) * stored["spread"] + stored["mean"]
        least, most = (stored["unit"] * np.sinh(ends) if stored["unit"] else ends).tolist()
        band = {"band_unit": 0.0, "centres": (0.0,), "below": (-stored["margin"],), "above": (stored["margin"],)}
        return {**stored, "least": least, "most": most, **band}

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
        return (self.unit * np.sinh(self._logarithms(outputs))).clip(self.least, self.most)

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
        from .objectives import Deviance, Errors, SquaredLoss

        loss = Deviance(self.spread, self.mean, self._loss_factor, LARGEST_LOGARITHM) if self.unit else SquaredLoss()
        return loss, Errors(self._layer(1 / self.typical_size, 0.0))

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        squared, absolute, mean, square = statistics.tolist()
        return {"r2": 1 - squared / max(square - mean**2, 1e-12), "mae": absolute * self.typical_size}

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Numbers:
        """With intervals that hold for small predictions as for large ones."""
        task = self._rescaled(outputs[:, 0], labels) if self.unit else self
        task = replace(task, band_unit=_unit(labels, "logarithmic") if self.unit and labels.any() else 0.0)
        scale, found = task._on_band_scale(outputs[:, 0])
        centres, below, above = map(tuple, bands_of(found, scale.to_outputs(labels) - found).T.tolist())
        return replace(task, centres=centres, below=below, above=above)

    @property
    def calibration(self) -> dict[str, float]:
        return {}

    @property
    def has_intervals(self) -> bool:
        return bool(self.centres)

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """`low` and `high` are NaN if there are no intervals."""
        prediction = self.from_outputs(outputs[:, 0]) * self.factor
        if not self.has_intervals:
            return np.column_stack([prediction, np.full((len(prediction), 2), np.nan)])
        scale, centres = self._on_band_scale(outputs[:, 0])
        offsets = (np.interp(centres, self.centres, side) for side in (self.below, self.above))
        low, high = (scale.from_outputs(centres + offset) for offset in offsets)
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
        """The mean squared error of the outputs or, on the logarithmic scale, what `Deviance` computes."""
        if not self.unit:
            return float(np.square(outputs[:, 0] - self.to_outputs(labels)).mean())
        sizes = labels / self.unit
        halves = np.array([self._logarithms(outputs[:, 0]), np.arcsinh(sizes)]) / 2
        found, best = 4 * np.cosh(halves) - 2 * sizes * np.arctan(np.sinh(halves))
        return float((found - best).mean() * self._loss_factor)

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        errors, (low, high) = estimates[:, 0] - labels, estimates[:, 1:].T
        explained = {"r2": float(1 - np.square(errors).mean() / labels.var())} if labels.var() else {}
        covered = {"coverage": float(np.mean((low <= labels) & (labels <= high)))} if self.has_intervals else {}
        return explained | {"mae": float(np.abs(errors).mean())} | covered

    @property
    def headline(self) -> Sequence[str]:
        return ("r2", "mae", "coverage") if self.has_intervals else ("r2", "mae")

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        found = " ".join(f"{name}= {scores[name]:.5f}" for name in ("loss", *self.headline) if name in scores)
        lacking = f"There are no {PERCENT}% intervals, since they take at least {LEAST_NODES} validation nodes."
        return [lacking] * (not self.has_intervals) + [f"Test set results: {found} time= {seconds:.5f}"]

    @property
    def panels(self) -> Sequence[str]:
        return "curves", "predicted_against_true", *["coverage"] * self.has_intervals, "maps", "largest_errors"

    def review(self, outcome: Outcome) -> NumberReview:
        return NumberReview(self, outcome)

    def claim(self, outputs: np.ndarray, class_number: int | None = None) -> NumberClaim:
        return NumberClaim(self, outputs)

    def contest(self, graph: Graph, split: Split, config: ConfigGCN) -> Contest:
        from .baselines.nodes import NodeContest  # loads scikit-learn

        # The simpler methods minimise the squared error, which gives the mean only on the plain scale.
        plain = replace(self, unit=0.0)._standardised(self._training_labels(graph, split.train))
        return NodeContest(plain, graph, split, config)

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

    def _standardised(self, labels: np.ndarray) -> Numbers:
        scaled = replace(self, mean=0.0, spread=1.0).to_outputs(labels)
        return replace(self, mean=float(scaled.mean()), spread=float(scaled.std()) or 1.0)

    def _logarithms(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs.astype(np.float64) * self.spread + self.mean).clip(-LARGEST_LOGARITHM, LARGEST_LOGARITHM)

    def _on_band_scale(self, outputs: np.ndarray) -> tuple[Numbers, np.ndarray]:
        """A task with the scale on which errors are measured, and these predictions as its outputs."""
        if not self.band_unit:
            return self, outputs.astype(np.float64)
        scale = replace(self, unit=self.band_unit, mean=0.0, spread=1.0)
        return scale, scale.to_outputs(self.from_outputs(outputs))

    @property
    def _loss_factor(self) -> float:
        """Gives the deviance about the size of the outputs' squared error, so that the same weight decay suits both."""
        return 2 / self.spread**2 / math.exp(self.spread**2 / 8) * math.cosh(self.mean / 2) / math.cosh(self.mean)

    def _rescaled(self, outputs: np.ndarray, labels: np.ndarray) -> Numbers:
        """The same, unless these labels are clearly larger or smaller than predicted, as when amounts grow in time."""
        predictions = self.from_outputs(outputs)
        excess = (labels - predictions) * np.sign(predictions)
        if len(labels) < LEAST_PER_BAND or abs(excess.mean()) <= CLEAR_BIAS * excess.std() / math.sqrt(len(labels)):
            return self
        task = replace(self, least=float(labels.min(initial=self.least)), most=float(labels.max(initial=self.most)))
        ratio = labels @ np.sign(predictions) / np.abs(task.from_outputs(outputs)).sum()
        task = replace(task, unit=self.unit * float(np.clip(ratio, 0.5, 2)))
        # A bias among the many small labels need not hold for the few large ones, which decide R².
        return min(self, task, key=lambda each: np.square(each.from_outputs(outputs) - labels).sum())

    def _layer(self, factor: float, offset: float) -> nn.Cell:
        """`from_outputs` times `factor`, as a Cell. On the plain scale it counts from `offset` in place of the mean."""
        from .objectives import Affine, Sinh

        if self.unit:
            lowest, highest = self.to_outputs(np.array([self.least, self.most])).tolist()
            return Sinh(Affine(self.spread, self.mean), lowest, highest, self.unit * factor)
        return Affine(self.spread * factor, offset)


def _unit(labels: np.ndarray, scale: str) -> float:
    """The smaller it is, the more a slight excess in an output multiplies a large prediction."""
    sizes = np.abs(labels)
    if scale == "logarithmic":
        return float(np.quantile(sizes[sizes > 0], 0.1))
    return float(sizes.mean()) if scale == "damped" and labels.std() > NARROW * sizes.mean() else 0.0
