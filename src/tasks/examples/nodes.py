"""Each node is an example, and the GCN's row for it is its outputs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...config import ConfigGCN
from ...errors import MindGCNError
from ...features import Preparation
from ...features.paths import TrainingLabels
from ...features.recognition import KnownNodes
from ...graph import Graph, Split
from ...splits import checked_split
from ...splits.unseen import roles_in, unseen_groups
from ..labels import Labels
from ..targets import Target
from .base import Examples
from .results import Arrays, Columns, Encoded, Question, Rows, Table, TestSet


@dataclass(frozen=True)
class Nodes(Examples):
    name: ClassVar[str] = "nodes"
    noun: ClassVar[str] = "node"

    @staticmethod
    def suits(graph: Graph) -> bool:
        return True

    @staticmethod
    def labels(graph: Graph) -> Labels:
        return Labels.of_nodes(graph)

    @staticmethod
    def names(graph: Graph, rows: Rows, in_text: bool) -> Columns:
        return graph.id_columns(rows, in_text)

    @staticmethod
    def split(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        return graph, checked_split(graph, config)

    def known_at(self, graph: Graph, split: Split, part: str) -> tuple[Graph, Split]:
        """Later nodes lose their edges. Training lacks them altogether, since norms and losses may read every node."""
        if part != "train":
            return graph.known_at(np.r_[split.train, split.parts()[part]]), split
        graph, train = graph.period_of(split.train)
        return graph, Split(train, train[:0], train[:0])

    def labels_to_spread(self, target: Target, graph: Graph, train: np.ndarray) -> TrainingLabels:
        return TrainingLabels(train, *target.as_inputs(np.asarray(graph.labels)[train]))

    def outputs(self, encoded: Encoded) -> np.ndarray:
        return encoded.outputs

    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        return KnownNodes.of(graph, roles_in(graph, split), preparation.columns).arrays()

    def test_sets(
        self, target: Target, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None
    ) -> dict[str, TestSet]:
        if not graph.labelled.any():
            raise MindGCNError(f"{graph.name} has no labels to score against. Name their column with --label.")
        _, roles = KnownNodes.from_arrays(remembered).roles_of(graph, target.labels_of(self.labels(graph)), same_nodes)
        return {
            name: TestSet(graph.known_at(nodes), Split(nodes[:0], nodes[:0], nodes), about)
            for name, (nodes, about) in unseen_groups(graph, roles, count).items()
        }

    def answered(self, graph: Graph) -> np.ndarray:
        return is_predicted(graph)

    def table(self, target: Target, encoded: Encoded, question: Question) -> Table:
        self._refuse_pairs(question)
        is_whole = question.per_node or encoded.graph.kinds is None
        rows: Rows = slice(None) if is_whole else np.flatnonzero(is_predicted(encoded.graph))
        return Table(self._columns(target, encoded, question, rows), "nodes", rows, are_nodes=True)


def is_predicted(graph: Graph) -> np.ndarray:
    """(N,) true for the nodes of the labelled kind. The network's outputs for any others mean nothing."""
    kinds = graph.kinds
    if kinds is None or kinds.labelled is None:
        return np.ones(graph.num_nodes, bool)
    return kinds.of_node == kinds.names.index(kinds.labelled)
