"""A number for each example. Labels are (N,) floats, and estimates are (N, 3): the prediction, `low` and `high`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...config import ConfigGCN
from ...system.amounts import amount_form
from ..labels import Labels
from .base import Cell, Columns, Objective, Target
from .intervals import LEAST_PER_BAND, bands_of
from .scores import Metric

SKEWED = 2.0  # from this skewness on, a few large values would take up the whole loss
LARGEST_LOGARITHM = 60.0  # beyond any label, and short of an overflow in float32
NARROW = 0.25  # a standard deviation, as a share of the mean size, over which a logarithm is nearly straight
CLEAR_BIAS = 3  # standard errors


@dataclass(frozen=True)
class Numbers(Target):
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
            They are empty if the validation examples were too few.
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

    @staticmethod
    def suits(labels: Labels) -> bool:
        return labels.values.dtype.kind == "f"

    @classmethod
    def of(cls, labels: Labels, train: np.ndarray | None, config: ConfigGCN) -> Numbers:
        if not len(seen := labels.known_among(train)):
            return cls("r2")
        size = float(seen.std()) or 1.0
        is_skewed = abs(np.mean(((seen - seen.mean()) / size) ** 3)) > SKEWED
        unit = _unit(seen, config.skewed_scale) if is_skewed else 0.0
        scaled = np.arcsinh(seen / unit) if unit else seen
        target = cls("r2", unit=unit, mean=float(scaled.mean()), spread=float(scaled.std()) or 1.0)
        return replace(target, least=float(seen.min()), most=float(seen.max()), typical_size=size)

    def __str__(self) -> str:
        return "a number"

    def in_words(self, example: str) -> str:
        return f"a number for each {example}"

    def describe(self, metric: str | None = None) -> Metric:
        described = super().describe(metric)
        return described._replace(form=amount_form(self.typical_size)) if metric == "mae" else described

    def to_outputs(self, numbers: np.ndarray) -> np.ndarray:
        return ((np.arcsinh(numbers / self.unit) if self.unit else numbers) - self.mean) / self.spread

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        scaled = outputs.astype(np.float64) * self.spread + self.mean
        if not self.unit:
            return scaled
        return (self.unit * np.sinh(scaled.clip(-LARGEST_LOGARITHM, LARGEST_LOGARITHM))).clip(self.least, self.most)

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """Three columns: the weight, the label as an output, and the label as a multiple of `typical_size`."""
        relative = (labels - (0 if self.unit else self.mean)) / self.typical_size
        return np.column_stack([np.full(len(labels), weight), self.to_outputs(labels), relative])

    def as_inputs(self, labels: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        return super().as_inputs(self.to_outputs(labels))

    def objective(self) -> Objective:
        from .objectives import Deviance, Errors, SquaredLoss

        loss = Deviance(self.spread, self.mean, self._loss_factor, LARGEST_LOGARITHM) if self.unit else SquaredLoss()
        return loss, Errors(self._layer(1 / self.typical_size, 0.0))

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        squared, absolute, mean, square = statistics.tolist()
        return {"r2": 1 - squared / max(square - mean**2, 1e-12), "mae": absolute * self.typical_size}

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Numbers:
        """With intervals that hold for small predictions as for large ones."""
        target = self._rescaled(outputs[:, 0], labels) if self.unit else self
        target = replace(target, band_unit=_unit(labels, "logarithmic") if self.unit and labels.any() else 0.0)
        scale, found = target._on_band_scale(outputs[:, 0])
        centres, below, above = map(tuple, bands_of(found, scale.to_outputs(labels) - found).T.tolist())
        return replace(target, centres=centres, below=below, above=above)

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

    def output_layer(self) -> Cell:
        return self._layer(self.factor, self.mean)

    def columns(self, estimates: np.ndarray) -> Columns:
        return dict(zip(("prediction", "low", "high"), estimates.T, strict=True))

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        errors, (low, high) = estimates[:, 0] - labels, estimates[:, 1:].T
        explained = {"r2": float(1 - np.square(errors).mean() / labels.var())} if labels.var() else {}
        covered = {"coverage": float(np.mean((low <= labels) & (labels <= high)))} if self.has_intervals else {}
        return explained | {"mae": float(np.abs(errors).mean())} | covered

    @property
    def headline(self) -> Sequence[str]:
        return ("r2", "mae", "coverage") if self.has_intervals else ("r2", "mae")

    def _on_band_scale(self, outputs: np.ndarray) -> tuple[Numbers, np.ndarray]:
        """A target with the scale on which errors are measured, and these predictions as its outputs."""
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
        target = replace(self, least=float(labels.min(initial=self.least)), most=float(labels.max(initial=self.most)))
        ratio = labels @ np.sign(predictions) / np.abs(target.from_outputs(outputs)).sum()
        target = replace(target, unit=self.unit * float(np.clip(ratio, 0.5, 2)))
        # A bias among the many small labels need not hold for the few large ones, which decide R².
        return min(self, target, key=lambda each: np.square(each.from_outputs(outputs) - labels).sum())

    def _layer(self, factor: float, offset: float) -> Cell:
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
