"""Pairs as examples. Their parts load numba and MindSpore, so they are imported only when a model needs them."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from ....config import ConfigGCN
from ....errors import MindGCNError
from ....features.kinds import kind_names
from ....graph import Graph, Split
from ....splits.edges import EdgeSplit, split_edges
from ....splits.non_edges import kind_numbers
from ...labels import Labels
from ...targets import Target
from ..base import Examples, node_table
from ..results import PART_NAMES, Arrays, Columns, Encoded, Question, Rows, Sampler, Table, TestSet, TrainingData
from .held_out import held_out_edges
from .linkable import VECTOR_WIDTH, Linkable
from .schedule import Schedule

if TYPE_CHECKING:
    from ...readout import Readout
    from .scoring import PairScores

TOP, MOST_TOP = 10, 1000
SMOOTHING_STEPS = 2
# The first three are made from all training edges at once, so they would show a step the edges that it has to find.
UNSUITED = ("position", "aggregates", "spread_labels", "consistency")


@dataclass(frozen=True)
class Pairs(Examples):
    """A pair's label says whether it is an edge. Pairs are too many to number, so rows are (P, 2) nodes.

    Attributes:
        source_kinds: With `target_kinds`, the kinds of node that training has seen linked.
        walks_by_id: False in models of format 2, whose walks went by the order of the nodes' rows.
    """

    name: ClassVar[str] = "pairs"
    noun: ClassVar[str] = "edge"
    vector_width: ClassVar[int] = VECTOR_WIDTH

    directed: bool = False
    source_kinds: tuple[str, ...] = ("",)
    target_kinds: tuple[str, ...] = ("",)
    walks_by_id: bool = True

    @staticmethod
    def suits(graph: Graph) -> bool:
        return graph.reading.task == "links"

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None, config: ConfigGCN) -> Pairs:
        for name in UNSUITED:
            if getattr(config, name):
                raise MindGCNError(f"--{name} does not apply to --task links. Leave it out.")
        if not config.hops:
            raise MindGCNError("--hops 0 ignores the edges, by which --task links scores every pair. Leave it out.")
        if graph.kinds is None:
            return cls(config.directed)
        edges, names = np.column_stack(graph.adjacency.nonzero()) if train is None else train, kind_names(graph)
        starts, ends = np.divmod(np.unique(kind_numbers(graph)[edges] @ [len(names), 1]), len(names))
        return cls(config.directed, tuple(names[at] for at in starts), tuple(names[at] for at in ends))

    @property
    def linkable(self) -> Linkable:
        return Linkable(self.directed, tuple(zip(self.source_kinds, self.target_kinds, strict=True)))

    @staticmethod
    def labels(graph: Graph) -> Labels:
        return Labels(graph.name, np.zeros(0, bool), np.zeros(0, bool), are_ranked=True)

    @staticmethod
    def names(graph: Graph, rows: Rows, in_text: bool) -> Columns:
        """`source` and `target`, each after its kind if the graph has several."""
        return {
            end if name == "id" else f"{end}_{name}": values
            for end, nodes in zip(("source", "target"), np.transpose(cast(np.ndarray, rows)), strict=True)
            for name, values in graph.id_columns(nodes, in_text).items()
        }

    # Training

    @staticmethod
    def split(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        shown, split = split_edges(graph, config)
        for part in ("val", "test"):
            if (count := split.left_out(part)) and not len(split.scored(part)):
                raise MindGCNError(
                    f"{graph.name}: none of its {count:,} {PART_NAMES[part]} edges joins two nodes that have a "
                    "training edge, so a model could not be judged. Give more edges, other --split_shares, or a "
                    "table of --nodes that also lists the nodes without any edge."
                )
        return shown, split

    def readout(self, output_dim: int) -> Readout:
        from .readout import PairReadout

        return PairReadout(self.linkable.width, output_dim)

    def sampler(self, data: TrainingData, target: Target, part: str, rank: int, workers: int) -> Sampler:
        from .sampler import TrainingSteps, ValidationSteps

        return (TrainingSteps if part == "train" else ValidationSteps)(data, self.linkable, target, rank, workers)

    def steps_per_epoch(self, split: Split, config: ConfigGCN) -> int:
        return Schedule.of(len(split.train), config.batch_size).steps

    # Scoring

    def scorer(self, encoded: Encoded) -> PairScores:
        """A function from (P, 2) nodes of the encoded graph to their scores."""
        from .scoring import PairScores

        return PairScores(self.linkable, encoded, self.walks_by_id)

    def outputs(self, encoded: Encoded) -> np.ndarray:
        return np.zeros((0, 1), np.float32)

    def held_out(self, target: Target, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        pairs, is_edge = cast(EdgeSplit, split).labelled_pairs(part)
        return self.scorer(encoded)(pairs)[:, None], is_edge

    def further_scores(self, encoded: Encoded, split: Split) -> dict[str, float]:
        from .suggestions import recalls

        assert isinstance(split, EdgeSplit)
        scored = len(split.scored("test"))
        recall = {"recall_at_10": float(recalls(self.scorer(encoded), split, TOP).mean())} if scored else {}
        return recall | {"edges_scored": scored, "edges_left_out": split.left_out("test")}

    def test_sets(
        self, target: Target, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None
    ) -> dict[str, TestSet]:
        if count is not None:
            raise MindGCNError("--test_nodes_num counts nodes, and this model is scored on edges. Leave it out.")
        return held_out_edges(graph, remembered, self.linkable, same_nodes)

    # Predicting

    def answer(self, target: Target, encoded: Encoded, question: Question) -> Columns:
        return self.table(target, encoded, question).columns

    def table(self, target: Target, encoded: Encoded, question: Question) -> Table:
        from .suggestions import suggest

        graph, (top, asked, per_node, _, in_text) = encoded.graph, question
        if (top is not None) + (asked is not None) + per_node > 1:
            raise MindGCNError("--top, --pairs and --embeddings each give a table of their own. Ask for one at a time.")
        if per_node:
            return node_table(graph, in_text)
        if asked is not None:
            pairs = self.read(graph, asked)
            return Table(self.names(graph, pairs, in_text) | target.columns(self.scorer(encoded)(pairs)), self.name)
        if top is not None and not (isinstance(top, numbers.Integral) and 1 <= top <= MOST_TOP):
            raise MindGCNError(f"--top cannot be {top!r}. Give a whole number from 1 to {MOST_TOP:,}.")
        pairs, scores, ranks = suggest(self.scorer(encoded), np.arange(graph.num_nodes), int(top or TOP))
        return Table(self.names(graph, pairs, in_text) | target.columns(scores) | {"rank": ranks}, self.name)

    def embeddings(self, encoded: Encoded) -> np.ndarray:
        """The scorer's vectors after some more steps of Â, which sort nodes into their communities more cleanly."""
        from .nearest import unit_rows

        edges, vectors = encoded.graph.undirected, unit_rows(encoded.outputs)
        scale = (edges @ np.ones((len(vectors), 1), np.float32) + 1) ** -0.5
        for _ in range(SMOOTHING_STEPS):
            vectors *= scale
            vectors += edges @ vectors
            vectors *= scale
        return unit_rows(vectors)

    def export_inputs(self, encode: Callable[[], Encoded], question: Question) -> Arrays:
        if question.pairs is None:
            raise MindGCNError("An exported model of links scores given pairs. Name them with --pairs.")
        encoded = encode()
        pairs, scorer = self.read(encoded.graph, question.pairs).astype(np.int32), self.scorer(encoded)
        scale = np.full(len(pairs), scorer.inputs.vector_scale, np.float32)
        features = np.column_stack([scorer.inputs(scorer.numbers[pairs]), scale])
        return {"sources": pairs[:, 0].copy(), "targets": pairs[:, 1].copy(), "pair_features": features}

    def read(self, graph: Graph, table: Any) -> np.ndarray:
        """The pairs that a user asks about."""
        from ....splits.pair_tables import read_pairs

        pairs = read_pairs(table, graph)
        if len(unfit := pairs[~self.linkable.can_link(graph, pairs)]):
            start, end = graph.id_texts[unfit[0]]
            raise MindGCNError(f"The model has seen no link between nodes like {start} and {end}. Leave that pair out.")
        return pairs
