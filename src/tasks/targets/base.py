"""What every target owns: the loss, the metrics, calibration, and the columns of a prediction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from ...config import ConfigGCN
from ...errors import MindGCNError
from ...graph import UNLABELLED
from ..labels import Labels
from .scores import METRICS, Metric

if TYPE_CHECKING:
    from ...framework import nn

Cell: TypeAlias = "nn.Cell"  # by name, so that describing a graph does not load MindSpore
Objective: TypeAlias = "tuple[Cell, Cell]"
Columns: TypeAlias = dict[str, np.ndarray]
Self = TypeVar("Self", bound="Target")


@dataclass(frozen=True)
class Target(ABC):
    """Its fields are all that it has learned apart from the network's weights, and a saved model stores them.

    Three kinds of array pass through a target, each with a row per example. `labels` are the truth. `outputs` come from
    the network. `estimates` are the outputs once calibrated: for classes, probabilities.

    Attributes:
        metric: The score that picks candidates and, under `--monitor score`, epochs. Higher must be better.
        class_names: The classes, if there are any, in the type that they were given in.
        class_texts: The same as text, which is how they are matched with another graph's.
    """

    name: ClassVar[str]  # in model.json
    metrics: ClassVar[tuple[str, ...]]  # the choices for `metric`
    starts_at_zero: ClassVar[bool] = False  # whether the last layer's weights do, where random outputs would linger

    metric: str
    class_names: tuple[Any, ...] = ()
    class_texts: tuple[str, ...] = ()

    @staticmethod
    def suits(labels: Labels) -> bool:
        return False

    @classmethod
    def of(cls: type[Self], labels: Labels, train: np.ndarray | None, config: ConfigGCN) -> Self:
        """Set up from the labels of the training examples, or of all if none are named."""
        return cls(cls.metrics[0], labels.class_names, labels.class_texts)

    def configured(self: Self, config: ConfigGCN) -> Self:
        """With the user's choices of threshold and metric."""
        if config.threshold is not None:
            self = self.with_threshold(config.threshold)
        if config.monitor in ("loss", "score"):
            return self
        if config.monitor not in self.metrics:
            choices = ", ".join(("loss", *self.metrics))
            raise MindGCNError(f"--monitor {config.monitor} does not suit {self}. Choose from {choices}.")
        return replace(self, metric=config.monitor)

    def with_threshold(self: Self, threshold: float) -> Self:
        raise MindGCNError(f"--threshold is for two classes or several labels, not for {self}. Leave it out.")

    def as_json(self) -> dict[str, Any]:
        return {"task": self.name, **{each.name: getattr(self, each.name) for each in fields(self)}}

    def __str__(self) -> str:
        return self.name

    def in_words(self, example: str) -> str:
        """What is predicted, given a word such as "node"."""
        return str(self)

    # Training

    @property
    def output_dim(self) -> int:
        return len(self.class_names) or 1

    @abstractmethod
    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """What the loss compares the outputs with, each row counting for `weight`. Zeros count for nothing."""

    @abstractmethod
    def objective(self) -> Objective:
        """Two Cells of (outputs, targets): the loss, and statistics that add up over batches and workers.

        Import or define them in here, so that describing a graph does not load MindSpore.
        """

    @abstractmethod
    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """What an epoch reports beside its loss. `metric` is among them."""

    def as_inputs(self, labels: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        """The labels as columns of numbers that can be averaged over neighbours, and a name for each."""
        return labels[:, None].astype(np.float64), ("label",)

    def agreement(self, one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
        """The share of these pairs of labels that are alike, and the share that would be if they were shuffled.

        Unless a target says otherwise, two labels are alike if they lie on the same side of the median.
        """
        one, other = one > np.median(one), other > np.median(one)
        return np.mean(one == other), one.mean() ** 2 + (1 - one.mean()) ** 2

    # Scoring

    def labels_of(self, labels: Labels) -> np.ndarray:
        """Those of any graph, in this target's terms."""
        if labels.by_target or (labels.values.ndim == 2 and self.class_names):
            raise unfit(labels, "it has several labels" if labels.by_target else "its nodes have several classes each")
        if self.class_names:
            return np.append(self._class_numbers(labels), UNLABELLED)[labels.values]
        if labels.class_names:
            raise unfit(labels, "its labels are classes, not numbers (see --task numbers)")
        return labels.values

    def calibrated(self: Self, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """Fitted to a trained network's outputs on the validation examples."""
        return self

    @property
    def calibration(self) -> dict[str, float]:
        """What `calibrated` has set, for metrics.json."""
        return {}

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    @abstractmethod
    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Every metric that these examples allow."""

    @property
    def headline(self) -> Sequence[str]:
        """The metrics worth reporting, the most telling first."""
        return tuple(dict.fromkeys((self.metric, *self.metrics)))

    def describe(self, metric: str | None = None) -> Metric:
        """How to name and print a metric, by default the one that picks epochs."""
        name = metric or self.metric
        return METRICS.get(name, Metric(name.replace("_", " "), name, "{:.3f}"))

    # Predicting

    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        """The prediction, in the form of labels."""
        return estimates[:, 0]

    def values(self, labels: np.ndarray) -> np.ndarray:
        """Labels or predictions in the user's own terms and types."""
        return labels.astype(np.float64)

    def label_columns(self, labels: np.ndarray, title: str = "label") -> Columns:
        """`values` as a table shows them."""
        return {title: self.values(labels)}

    def columns(self, estimates: np.ndarray) -> Columns:
        """The prediction, and any columns that say how sure it is."""
        return self.label_columns(self.predicted(estimates), "prediction")

    def spelled_like(self: Self, labels: Labels | None) -> Self:
        """The same, answering in the types of these labels or, for None, in text as a file would."""
        return self

    def probabilities(self, estimates: np.ndarray) -> np.ndarray:
        """A column for each of `class_names`."""
        raise MindGCNError(f"This model predicts {self}, so it has no probabilities of classes.")

    def output_layer(self) -> Cell:
        """From outputs to the result of an exported model."""
        from .objectives import Affine

        return Affine(1.0)

    def export_metadata(self) -> dict[str, Any]:
        """What the user of an exported model needs in order to read its result."""
        return {"task": self.name}

    def _class_numbers(self, labels: Labels) -> np.ndarray:
        """This target's number for each class of the labels, which may have only some of them."""
        if not (texts := labels.class_texts):
            raise unfit(labels, "its labels are numbers, not classes")
        numbers = {name.casefold(): number for number, name in enumerate(self.class_texts)}  # as labels are read
        numbers |= {name: number for number, name in enumerate(self.class_texts)}
        if unknown := [name for name in texts if name not in numbers and name.casefold() not in numbers]:
            raise unfit(labels, f"class {unknown[0]!r} is not among the model's")
        return np.array([numbers[name if name in numbers else name.casefold()] for name in texts])


def unfit(labels: Labels, cause: str) -> MindGCNError:
    return MindGCNError(f"{labels.source} cannot be scored with this model: {cause}. Check --label and --model.")


def stored_fields(kind: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for a dataclass, out of JSON."""
    values = {each.name: stored[each.name] for each in fields(kind)}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
