"""The one object that knows what is predicted. No module outside this folder asks which kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph
from .homophily import Homophily

if TYPE_CHECKING:
    from ..framework import nn

Columns = dict[str, np.ndarray]
Self = TypeVar("Self", bound="Task")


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
    "r2": Metric("R²", "r2", "{:.3f}"),
    "mae": Metric("mean absolute error", "mae", "{:,.4g}"),
    "coverage": Metric("coverage of the 90 % intervals", "coverage"),
}


@dataclass(frozen=True)
class Task(ABC):
    """A kind of target, with all that was learned about it apart from the network's weights.

    Three kinds of array pass through a task, each with a row per node. `labels` are the truth, as `Graph.labels` holds
    it. `outputs` come from the network's last layer. `estimates` are the outputs once calibrated: for classes, the
    probabilities.

    Attributes:
        metric: The score that picks epochs and candidates. Higher is better.
        class_names: The classes, if there are any, in the type that they were given in.
        class_texts: The same as text, which is how they are matched with another graph's.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # the choices for `metric`
    adjustments: ClassVar[dict[str, Any] | None] = None  # settings for `auto`, where its usual candidates do not suit

    metric: str
    class_names: tuple[Any, ...] = ()
    class_texts: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def of(cls: type[Self], graph: Graph, labels: np.ndarray) -> Self:
        """`labels` are those that training may see."""

    def configured(self: Self, config: ConfigGCN) -> Self:
        """The task with the user's choices in it."""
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
        return {"task": self.name, **asdict(self)}

    def describe(self, metric: str | None = None) -> Metric:
        """How to name and print a metric, by default the one that picks epochs."""
        return METRICS[metric or self.metric]

    # Training

    @property
    @abstractmethod
    def output_dim(self) -> int:
        """The width of the network's last layer."""

    @abstractmethod
    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """What the loss compares the outputs with, each node counting for `weight`. Zeros count for nothing."""

    @abstractmethod
    def objective(self) -> tuple[nn.Cell, nn.Cell]:
        """Two Cells of (outputs, targets): the loss, and statistics that add up over batches and workers."""

    @abstractmethod
    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """What an epoch reports beside its loss. `metric` is among them."""

    # Predicting

    @abstractmethod
    def calibrated(self: Self, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """The task fitted to a trained network's outputs on the validation nodes."""

    @property
    @abstractmethod
    def calibration(self) -> dict[str, float]:
        """What `calibrated` has set, for metrics.json."""

    @abstractmethod
    def estimates(self, outputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def output_layer(self) -> nn.Cell:
        """`estimates` as a Cell, for an exported model."""

    @abstractmethod
    def export_metadata(self) -> dict[str, Any]:
        """What the user of an exported model needs in order to read its result."""

    @abstractmethod
    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        """The prediction, in the form of labels."""

    @abstractmethod
    def values(self, labels: np.ndarray) -> np.ndarray:
        """(N,) labels or predictions in the user's own terms and types."""

    @abstractmethod
    def columns(self, estimates: np.ndarray) -> Columns:
        """`prediction`, and the columns that say how sure it is."""

    def probabilities(self, estimates: np.ndarray) -> np.ndarray:
        return estimates

    def cells(self, labels: np.ndarray) -> np.ndarray:
        """`values` as a table shows them."""
        return self.values(labels)

    def in_types_of(self: Self, graph: Graph) -> Self:
        """The same task, answering in the types of this graph's labels."""
        return self

    def in_text(self: Self) -> Self:
        """The same task, answering as a file would spell it."""
        return self

    @abstractmethod
    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        """What an explanation follows: the log-odds of a class at one node and, up to a factor, their gradient."""

    # Scoring

    @abstractmethod
    def labels_of(self, graph: Graph) -> np.ndarray:
        """Another graph's labels in this task's terms."""

    @abstractmethod
    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float: ...

    @abstractmethod
    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Every metric that these nodes allow."""

    @property
    @abstractmethod
    def headline(self) -> Sequence[str]:
        """The metrics that the log and the report give, the most telling first."""

    @abstractmethod
    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        """The log's lines for `scores` and the loss."""

    # Reporting

    @property
    @abstractmethod
    def panels(self) -> Sequence[str]:
        """The parts of the report that suit this task."""

    @abstractmethod
    def homophily(self, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
        """How alike the labels at the ends of an edge are, among these nodes or all. None if no edge joins two."""

    @staticmethod
    def _labels_to_score(graph: Graph) -> np.ndarray:
        if graph.labels is None or not graph.labelled.any():
            raise MindGCNError(f"{graph.name} has no labels to score against. Name their column with --label.")
        return graph.labels

    @staticmethod
    def _unfit(graph: Graph, cause: str) -> MindGCNError:
        return MindGCNError(f"{graph.name} cannot be scored with this model: {cause}. Check --label and --model.")
