"""What all tasks that predict something about each node have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..features import Preparation
from ..graph import Graph, Split
from ..splits import checked_split
from ..splits.known import KnownNodes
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
    def log_odds(self, outputs: np.ndarray, number: int) -> tuple[float, np.ndarray]:
        """What an explanation follows: the log-odds of a class at one node and, up to a factor, their gradient."""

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

    def judged(self, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        nodes = split.parts()[part]
        return encoded.outputs[nodes], np.asarray(encoded.graph.labels)[nodes]

    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        return KnownNodes.of(graph, split, preparation.columns).arrays()

    def exams(self, graph: Graph, remembered: Arrays, count: int | None) -> dict[str, Exam]:
        labels = self.labels_of(graph)
        groups = KnownNodes.from_arrays(remembered).groups(graph, labels, count)
        shown = replace(graph, labels=labels, class_names=self.class_names)
        return {name: Exam(shown, Split(nodes[:0], nodes[:0], nodes), about) for name, (nodes, about) in groups.items()}

    def table(self, encoded: Encoded, question: Question, in_text: bool) -> Columns:
        self._refuse(question)
        graph = encoded.graph
        ids, task = (graph.id_texts, self.in_text()) if in_text else (graph.ids, self.in_types_of(graph))
        return {"id": ids} | task.columns(self.estimates(encoded.outputs))

    def answer(self, encoded: Encoded, question: Question) -> Any:
        self._refuse(question)
        return self.in_types_of(encoded.graph).values(self.predicted(self.estimates(encoded.outputs)))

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
