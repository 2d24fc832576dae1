"""The one object that knows what is predicted. No module outside this folder asks which kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..features import Preparation
from ..features.paths import TrainingLabels
from ..graph import Graph, Split
from .homophily import Homophily
from .results import Arrays, Columns, Encoded, Exam, PairReasons, Question, Sampler

if TYPE_CHECKING:
    from ..features.prepared import PreparedGraph
    from ..framework import nn
    from .outlook import Outlook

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
    "hits_at_100": Metric("Hits@100", "hits"),
    "recall_at_10": Metric("recall in each node's top 10", "recall_at_10"),
    "r2": Metric("R²", "r2", "{:.3f}"),
    "mae": Metric("mean absolute error", "mae", "{:,.4g}"),
    "coverage": Metric("coverage of the 90 % intervals", "coverage"),
}


@dataclass(frozen=True)
class Task(ABC):
    """A kind of target, with all that was learned about it apart from the network's weights.

    Three kinds of array pass through a task, each with a row per example: a node, or a pair of nodes. `labels` are the
    truth. `outputs` come from the network. `estimates` are the outputs once calibrated: for classes, probabilities.

    Attributes:
        metric: The score that picks epochs and candidates. Higher is better.
        class_names: The classes, if there are any, in the type that they were given in.
        class_texts: The same as text, which is how they are matched with another graph's.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # the choices for `metric`
    adjustments: ClassVar[dict[str, Any] | None] = None  # settings for `auto`, where its usual candidates do not suit
    starts_at_zero: ClassVar[bool] = False  # whether the last layer's weights do, where random outputs would linger

    metric: str
    class_names: tuple[Any, ...] = ()
    class_texts: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def of(cls: type[Self], graph: Graph, train: np.ndarray | None) -> Self:
        """Set up from the training examples, or from all if none are named."""

    @classmethod
    def set_up(cls: type[Self], graph: Graph, train: np.ndarray | None, config: ConfigGCN) -> Self:
        """`of`, under these settings."""
        return cls.of(graph, train).configured(config)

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

    @classmethod
    @abstractmethod
    def split(cls, graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        """What of the graph the network may see until it has been scored, and the examples of each part."""

    @property
    @abstractmethod
    def output_dim(self) -> int:
        """The width of the network's last layer."""

    @abstractmethod
    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """What the loss compares the outputs with, each row counting for `weight`. Zeros count for nothing."""

    @abstractmethod
    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        """Two Cells of (outputs, targets): the loss, and statistics that add up over batches and workers.

        If the task has a head with weights of its own, they are parameters of the loss.
        `use_kernels` tells that the compiled backend is in use.
        """

    @abstractmethod
    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        """What an epoch reports beside its loss. `metric` is among them."""

    def sampler(
        self,
        prepared: PreparedGraph,
        preparation: Preparation,
        graph: Graph,
        split: Split,
        part: str,
        rank: int,
        workers: int,
    ) -> Sampler | None:
        """The steps for the part "train" or "val", unless they are simply its nodes."""
        return None

    def labels_to_spread(self, graph: Graph, train: np.ndarray) -> TrainingLabels | None:
        """The training labels as numbers, for `--spread_labels`."""
        return None

    def steps_per_epoch(self, split: Split, config: ConfigGCN) -> int:
        return -(-len(split.train) // config.batch_size) if config.batch_size else 1

    def candidates(self, graph: Graph, preparation: Preparation) -> dict[str, dict[str, Any]] | None:
        """Settings by name for `auto` to race and `tune` to start from, unless the usual ones suit."""
        return None

    # Scoring

    @abstractmethod
    def judged(self, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        """The outputs and the labels of the part "val" or "test"."""

    @abstractmethod
    def calibrated(self: Self, outputs: np.ndarray, labels: np.ndarray) -> Self:
        """The task fitted to a trained network's outputs on the validation part."""

    @property
    @abstractmethod
    def calibration(self) -> dict[str, float]:
        """What `calibrated` has set, for metrics.json."""

    @abstractmethod
    def estimates(self, outputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float: ...

    @abstractmethod
    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Every metric that these examples allow."""

    def test_scores(self, encoded: Encoded, split: Split) -> dict[str, float]:
        outputs, labels = self.judged(encoded, split, "test")
        return self.scores(self.estimates(outputs), labels) | {"loss": self.loss(outputs, labels)}

    @property
    @abstractmethod
    def headline(self) -> Sequence[str]:
        """The metrics that the log and the report give, the most telling first."""

    @abstractmethod
    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        """The log's lines for `test_scores`."""

    @abstractmethod
    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        """What a saved model keeps in order to recognise the examples that it has learned from."""

    @abstractmethod
    def exams(self, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None) -> dict[str, Exam]:
        """What a saved model can fairly be scored on: under "test", and under "new" if more has become known since."""

    def comparable_labels(self, graph: Graph) -> np.ndarray | None:
        """The graph's labels in this task's terms, if it has such. They help to recognise its nodes."""
        return None

    # Predicting

    @abstractmethod
    def table(self, encoded: Encoded, question: Question, in_text: bool) -> Columns:
        """The predictions. Ids and classes have the graph's types, unless they are wanted `in_text`, for a file."""

    def answer(self, encoded: Encoded, question: Question) -> Any:
        """What `Model.predict` returns."""
        return self.table(encoded, question, False)

    def embeddings(self, encoded: Encoded) -> np.ndarray:
        return encoded.hidden

    def probabilities(self, encoded: Encoded) -> np.ndarray:
        """(N, C), in the order of `class_names`."""
        raise MindGCNError(f"This model predicts {self}, so it has no probabilities of classes.")

    def output_layer(self) -> nn.Cell:
        """From outputs to the result of an exported model."""
        raise MindGCNError(f"A model that predicts {self} cannot be exported. Use `predict` for its results.")

    def export_metadata(self) -> dict[str, Any]:
        """What the user of an exported model needs in order to read its result."""
        return {"task": self.name}

    def explanation(self, encode: Callable[[], Encoded], asked: Any) -> PairReasons | None:
        """The reasons for a pair's score; or None, to have a node's prediction traced through the network."""
        return None

    # Reporting

    @property
    @abstractmethod
    def panels(self) -> Sequence[str]:
        """The parts of the report that suit this task."""

    @abstractmethod
    def review(self, outcome: Any) -> Any:
        """A `Review` of a run's `Outcome`, with the further methods that those panels call."""

    @abstractmethod
    def contest(self, graph: Graph, split: Split, config: ConfigGCN) -> Any:
        """The `Contest` of simpler methods that `compare` runs."""

    @classmethod
    @abstractmethod
    def outlook(cls, graph: Graph) -> Outlook:
        """What `inspect` says about the target."""

    def homophily(self, graph: Graph, nodes: np.ndarray | None = None) -> Homophily | None:
        """How alike the labels at the ends of an edge are, among these nodes or all. None if no edge joins two."""
        return None
