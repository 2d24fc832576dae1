"""What one class and several labels for each example have in common: named classes and calibrated probabilities."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..labels import Labels
from .base import Columns, Target
from .scores import calibration_error

LOG_TEMPERATURES = math.log(0.02), math.log(50)
BISECTIONS = 12  # loading SciPy's root finders would add 4 % to a short run

Self = TypeVar("Self", bound="Classification")


@dataclass(frozen=True)
class Classification(Target):
    """The outputs are a logit for each class.

    Attributes:
        temperature: What the logits are divided by, so that a confidence of 0.8 is right 8 times in 10.
    """

    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"its temperature is {self.temperature}")
        if len(self.class_names) != len(self.class_texts):
            raise ValueError("its lists of classes differ in length")

    def __str__(self) -> str:
        return f"{len(self.class_names)} classes"

    def as_json(self) -> dict[str, Any]:
        is_plain = all(isinstance(name, str | int | float) for name in self.class_names)
        return super().as_json() | {"class_names": self.class_names if is_plain else self.class_texts}

    def as_inputs(self, labels: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        return self.targets(labels, 1), tuple(f"label {name}" for name in self.class_texts)

    @abstractmethod
    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """(N, C) true where an example has a class."""

    @abstractmethod
    def confidence(self, estimates: np.ndarray) -> np.ndarray:
        """(N,) the probability that the prediction is right."""

    @abstractmethod
    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        """What an explanation follows: the log-odds of a class at one example and, up to a factor, their gradient."""

    def certainty(self, estimates: np.ndarray) -> np.ndarray:
        """(N,) how far the prediction is from changing. It is the confidence, unless a threshold says otherwise."""
        return self.confidence(estimates)

    def calibrated(self: Self, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """Temperature scaling (Guo et al. 2017).

        Each label is doubted by 1 / (n + 2), as in Platt scaling. Otherwise a few validation examples, all right, would
        drive every confidence to 100 %.
        """
        logits, doubt = outputs.astype(np.float64), 1 / (len(labels) + 2)
        observed = logits[self.indicators(labels)].sum() * (1 - doubt) + doubt * logits.mean(axis=1).sum()

        # The best temperature makes the expected logit equal the observed one, and the expectation falls as it rises.
        low, high = LOG_TEMPERATURES
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            too_sure = (replace(self, temperature=math.exp(middle)).estimates(logits) * logits).sum() > observed
            low, high = (middle, high) if too_sure else (low, middle)
        return replace(self, temperature=math.exp((low + high) / 2))

    @property
    def calibration(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    def export_metadata(self) -> dict[str, Any]:
        return {"class_names": self.class_texts, "multi_label": False}

    def probabilities(self, estimates: np.ndarray) -> np.ndarray:
        return estimates

    def columns(self, estimates: np.ndarray) -> Columns:
        return super().columns(estimates) | {"confidence": self.confidence(estimates)}

    def spelled_like(self: Self, labels: Labels | None) -> Self:
        given = dict(zip(labels.class_texts, labels.class_names, strict=True)) if labels else {}
        if labels is None or ({*map(type, given.values())} == {str} and given.keys() <= set(self.class_texts)):
            return replace(self, class_names=self.class_texts)
        return replace(self, class_names=tuple(map(given.get, self.class_texts, self.class_names)))

    def correct(self, estimates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(N,) true where the prediction is the label, in every class."""
        return (self.predicted(estimates) == labels).reshape(len(labels), -1).all(axis=1)

    def class_counts(self, estimates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(3, C) per class: the examples rightly given it, all that were given it, and all that have it."""
        given, actual = self.indicators(self.predicted(estimates)), self.indicators(labels)
        return np.array([(given & actual).sum(axis=0), given.sum(axis=0), actual.sum(axis=0)])

    def top_class(self, estimates: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) the probability of each example's likeliest class, and whether the example has that class."""
        return estimates.max(axis=1), self.indicators(labels)[np.arange(len(labels)), estimates.argmax(axis=1)]

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        return {
            "accuracy": float(self.correct(estimates, labels).mean()),
            **self.f1_scores(self.class_counts(estimates, labels)),
            "calibration_error": calibration_error(*self.top_class(estimates, labels)),
        }

    def f1_scores(self, counts: np.ndarray) -> dict[str, float]:
        """From `class_counts`. A class that no example has, or is given, does not count."""
        hits, sizes = counts[0], counts[1] + counts[2]
        return {"f1_macro": float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0])) if sizes.any() else 0.0}

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """The statistics are the accuracy and, if an F1 picks the epochs, the class counts."""
        if self.metric == "accuracy":
            return {"accuracy": float(statistics[0])}
        f1 = self.f1_scores(statistics[1:].reshape(3, -1))[self.metric]
        return {self.metric: f1, "accuracy": float(statistics[0])}
