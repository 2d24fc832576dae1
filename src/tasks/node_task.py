"""What all tasks that predict something about each node have in common."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..features import Preparation
from ..features.paths import TrainingLabels
from ..features.recognition import KnownNodes
from ..graph import Graph, Split
from ..splits import checked_split
from ..splits.unseen import roles_in, unseen_groups
from .claims import Claim
from .outlook import NodeOutlook
from .results import Arrays, Columns, Encoded, Exam, Question
from .task import Task

Self = TypeVar("Self", bound="NodeTask")


@dataclass(frozen=True)
class NodeTask(Task):
    """The examples are nodes, and their labels are as `Graph.labels` holds them."""

    @abstractmethod
    def predicted(self, estimates: np.ndarray) -> np.ndarray:
        """The prediction, in the form of labels."""

    @abstractmethod
    def values(self, labels: np.ndarray) -> np.ndarray:
        """(N,) labels or predictions in the user's own terms and types."""

    @abstractmethod
    def columns(self, estimates: np.ndarray) -> Columns:
        """`prediction`, and the columns that say how sure it is."""

    @abstractmethod
    def labels_of(self, graph: Graph) -> np.ndarray:
        """Another graph's labels in this task's terms."""

    @abstractmethod
    def claim(self, outputs: np.ndarray, class_number: int | None = None) -> Claim:
        """What an explanation of one node's outputs is about: the prediction, unless a class is named."""

    @abstractmethod
    def baseline_targets(self, labels: np.ndarray) -> np.ndarray:
        """(N, output_dim) what the methods of `compare` learn: true under a node's classes, or else its output."""

    @classmethod
    @abstractmethod
    def outlook(cls, graph: Graph) -> NodeOutlook: ...

    @property
    def threshold_rule(self) -> str:
        """Where a threshold other than one half turns probabilities into predictions, a sentence that says so."""
        return ""

    def cells(self, labels: np.ndarray) -> np.ndarray:
        """`values` as a table shows them."""
        return self.values(labels)

    def in_types_of(self: Self, graph: Graph) -> Self:
        """The same task, answering in the types of this graph's labels."""
        return self

    def in_text(self: Self) -> Self:
        """The same task, answering as a file would spell it."""
        return self

    @classmethod
    def split(cls, graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        return graph, checked_split(graph, config)

    def labels_to_spread(self, graph: Graph, train: np.ndarray) -> TrainingLabels:
        names = tuple(f"label {name}" for name in self.class_texts)
        return TrainingLabels(train, self.targets(np.asarray(graph.labels)[train], 1), names)

    def judged(self, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        nodes = split.parts()[part]
        return encoded.outputs[nodes], np.asarray(encoded.graph.labels)[nodes]

    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        return KnownNodes.of(graph, roles_in(graph, split), preparation.columns).arrays()

    def exams(self, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None) -> dict[str, Exam]:
        labels = self.labels_of(graph)
        _, roles = KnownNodes.from_arrays(remembered).roles_of(graph, labels, same_nodes)
        shown = replace(graph, labels=labels, class_names=self.class_names)
        return {
            name: Exam(shown.known_at(nodes), Split(nodes[:0], nodes[:0], nodes), about)
            for name, (nodes, about) in unseen_groups(graph, roles, count).items()
        }

    def comparable_labels(self, graph: Graph) -> np.ndarray | None:
        with suppress(MindGCNError):
            return self.labels_of(graph)
        return None

    def table(self, encoded: Encoded, question: Question, in_text: bool) -> Columns:
        self._refuse(question)
        graph, rows = encoded.graph, table_rows(encoded.graph, question)
        task = self.in_text() if in_text else self.in_types_of(graph)
        columns, predicted = task.columns(self.estimates(encoded.outputs[rows])), is_predicted(graph)[rows]
        return graph.id_columns(rows, in_text) | {name: blanked(cells, predicted) for name, cells in columns.items()}

    def answer(self, encoded: Encoded, question: Question) -> Any:
        self._refuse(question)
        values = self.in_types_of(encoded.graph).values(self.predicted(self.estimates(encoded.outputs)))
        return blanked(values, is_predicted(encoded.graph))

    def _refuse(self, question: Question) -> None:
        if question.top is not None or question.pairs is not None:
            raise MindGCNError(f"--top and --pairs ask for links, and this model predicts {self}. See --task links.")

    @staticmethod
    def _training_labels(graph: Graph, train: np.ndarray | None) -> np.ndarray:
        return np.zeros(0, int) if graph.labels is None else graph.labels[graph.labelled if train is None else train]

    @staticmethod
    def _labels_to_score(graph: Graph) -> np.ndarray:
        if graph.labels is None or not graph.labelled.any():
            raise MindGCNError(f"{graph.name} has no labels to score against. Name their column with --label.")
        return graph.labels

    @staticmethod
    def _unfit(graph: Graph, cause: str) -> MindGCNError:
        return MindGCNError(f"{graph.name} cannot be scored with this model: {cause}. Check --label and --model.")


def is_predicted(graph: Graph) -> np.ndarray:
    """(N,) true for the nodes of the labelled kind. The network's outputs for any others mean nothing."""
    kinds = graph.kinds
    if kinds is None or kinds.labelled is None:
        return np.ones(graph.num_nodes, bool)
    return kinds.of_node == kinds.names.index(kinds.labelled)


def table_rows(graph: Graph, question: Question) -> np.ndarray | slice:
    """The nodes that a table with the column `id` has rows for."""
    return slice(None) if question.per_node or graph.kinds is None else np.flatnonzero(is_predicted(graph))


def blanked(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """With NaN, empty text or None, as suits the values, in the rows that are not `kept`."""
    if kept.all():
        return values
    is_float = values.dtype.kind == "f"
    values = values.copy() if is_float else values.astype(object)
    values[~kept] = np.nan if is_float else "" if isinstance(values[0], str) else None
    return values
