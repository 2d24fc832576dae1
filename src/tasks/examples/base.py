"""What every kind of example owns: the ids, the split, the steps of training, and the readout from nodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from ...config import ConfigGCN
from ...errors import MindGCNError
from ...features import Preparation
from ...features.paths import TrainingLabels
from ...features.recognition import PREFIX, SEEN, KnownNodes
from ...graph import Graph, Split
from ..labels import Labels
from ..targets import Target, target_of
from .results import Arrays, Columns, Encoded, Question, Rows, Sampler, Table, TestSet, TrainingData

if TYPE_CHECKING:
    from ..readout import Readout

Self = TypeVar("Self", bound="Examples")


@dataclass(frozen=True)
class Examples(ABC):
    """A graph's examples are numbered, and a split holds those numbers. A saved model stores the fields."""

    name: ClassVar[str]  # in model.json
    noun: ClassVar[str]  # one member of the split, such as "node"
    vector_width: ClassVar[int | None] = None  # of the GCN's result for each node, unless it is the target's outputs

    @staticmethod
    @abstractmethod
    def suits(graph: Graph) -> bool: ...

    @classmethod
    def of(cls: type[Self], graph: Graph, train: np.ndarray | None, config: ConfigGCN) -> Self:
        """Set up from the training examples, or from all if none are named."""
        return cls()

    @staticmethod
    @abstractmethod
    def labels(graph: Graph) -> Labels:
        """Their form decides on the target."""

    @staticmethod
    @abstractmethod
    def names(graph: Graph, rows: Rows, in_text: bool) -> Columns:
        """The columns that name these examples. They have the graph's types, unless they are wanted for a file."""

    # Training

    @staticmethod
    @abstractmethod
    def split(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        """What of the graph the network may see until it has been scored, and the examples of each part.

        It also guards against inputs that give the labels away, as `checked_split` does for nodes.
        """

    def known_at(self, graph: Graph, split: Split, part: str) -> tuple[Graph, Split]:
        """The two as they were by the end of the period "train", "val" or "test"."""
        return graph, split

    def readout(self, output_dim: int) -> Readout | None:
        """The part of the network that goes from the nodes' vectors to the examples' outputs. It needs a `sampler`."""
        return None

    def sampler(self, data: TrainingData, target: Target, part: str, rank: int, workers: int) -> Sampler | None:
        """One worker's steps for the part "train" or "val", unless the examples are simply the network's rows."""
        return None

    def steps_per_epoch(self, split: Split, config: ConfigGCN) -> int:
        return -(-len(split.train) // config.batch_size) if config.batch_size else 1

    def labels_to_spread(self, target: Target, graph: Graph, train: np.ndarray) -> TrainingLabels | None:
        """The training labels on their nodes, for `--spread_labels`."""
        return None

    # Scoring

    @abstractmethod
    def outputs(self, encoded: Encoded) -> np.ndarray:
        """A row for each example of the graph."""

    def held_out(self, target: Target, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        """The outputs and the labels of the part "val" or "test"."""
        rows = split.parts()[part]
        return self.outputs(encoded)[rows], target.labels_of(self.labels(encoded.graph))[rows]

    def further_scores(self, encoded: Encoded, split: Split) -> dict[str, float]:
        """Scores on the test part that the target cannot give, since they take more than outputs and labels."""
        return {}

    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        """What a saved model keeps in order to recognise what it has learned from: its `KnownNodes`, and the split."""
        nodes = KnownNodes.of(graph, np.full(graph.num_nodes, SEEN), preparation.columns)
        return nodes.arrays() | {PREFIX + part: rows for part, rows in split.parts().items()}

    @abstractmethod
    def test_sets(
        self, target: Target, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None
    ) -> Mapping[str, TestSet]:
        """What a saved model can fairly be scored on: under "test", and under "new" if more has become known since."""

    # Predicting

    def answered(self, graph: Graph) -> np.ndarray:
        """True for each example that gets a prediction."""
        return np.ones_like(self.labels(graph).known)

    def answer(self, target: Target, encoded: Encoded, question: Question) -> Any:
        """What `Model.predict` returns."""
        self._refuse_pairs(question)
        predicted, graph = target.predicted(target.estimates(self.outputs(encoded))), encoded.graph
        return blanked(target.spelled_like(self.labels(graph)).values(predicted), self.answered(graph))

    def probabilities(self, target: Target, encoded: Encoded) -> np.ndarray:
        return blanked(target.probabilities(target.estimates(self.outputs(encoded))), self.answered(encoded.graph))

    def embeddings(self, encoded: Encoded) -> np.ndarray:
        """A vector for each node."""
        return encoded.hidden

    def export_inputs(self, encode: Callable[[], Encoded], question: Question) -> Arrays:
        """What an exported readout takes beside the graph."""
        self._refuse_pairs(question)
        return {}

    def table(self, target: Target, encoded: Encoded, question: Question) -> Table:
        self._refuse_pairs(question)
        if question.per_node:
            return node_table(encoded.graph, question.in_text)
        return Table(self._columns(target, encoded, question, slice(None)), f"{self.noun}s")

    def _refuse_pairs(self, question: Question) -> None:
        if question.top is not None or question.pairs is not None:
            raise MindGCNError(
                f"--top and --pairs ask for links, and this model is for {self.noun}s. See --task links."
            )

    def _columns(self, target: Target, encoded: Encoded, question: Question, rows: Rows) -> Columns:
        """Each example's names, its prediction, its label if that is known, and its part of any split."""
        graph, in_text = encoded.graph, question.in_text
        labels, answered = self.labels(graph), self.answered(graph)[rows]
        own = target.spelled_like(None if in_text else labels).columns(target.estimates(self.outputs(encoded)[rows]))
        own = self.names(graph, rows, in_text) | {name: blanked(cells, answered) for name, cells in own.items()}
        columns = {name: cells for name, cells in own.items() if not name.startswith("p_")}
        columns |= label_columns(labels, rows, in_text)
        if question.split is not None:
            parts = np.full(len(labels.known), "", dtype=object)
            for name, members in question.split.parts().items():
                parts[members] = name
            columns["split"] = parts[rows]
        return columns | own  # probabilities come last, so that the other columns stand where they do for any target


def node_table(graph: Graph, in_text: bool) -> Table:
    """Every node without a prediction, for its vector to be added."""
    columns = graph.id_columns(in_text=in_text) | label_columns(Labels.of_nodes(graph), slice(None), in_text)
    return Table(columns, "nodes", are_nodes=True)


def label_columns(labels: Labels, rows: Rows, in_text: bool) -> Columns:
    """As the graph itself has them, whatever a model has learned."""
    if not (labels.class_names or labels.values.dtype.kind == "f"):
        return {}
    return target_of(labels).spelled_like(None if in_text else labels).label_columns(labels.values[rows])


def blanked(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """With NaN, empty text or None, as suits the values, in the rows that are not `kept`."""
    if kept.all():
        return values
    is_float = values.dtype.kind == "f"
    values = values.copy() if is_float else values.astype(object)
    values[~kept] = np.nan if is_float else "" if isinstance(values[0], str) else None
    return values
