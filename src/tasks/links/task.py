"""The task of links. Its parts load numba and MindSpore, so they are imported only when a model needs them."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from ...config import ConfigGCN
from ...errors import MindGCNError
from ...features import Preparation
from ...features.kinds import kind_names
from ...graph import Graph, Split
from ...splits.edges import EdgeSplit, split_edges
from ...splits.non_edges import kind_numbers
from ..baselines import Contest
from ..outlook import Outlook
from ..results import Arrays, Columns, Encoded, Exam, PairReasons, Question, Sampler
from ..reviews import Outcome, Review
from ..reviews.review import PART_NAMES
from ..scores import Ranking
from ..task import Task
from .exams import exams, remember
from .layout import VECTOR_WIDTH, Layout
from .schedule import MOST_EDGES, Schedule, label_weights

if TYPE_CHECKING:
    from ...features.prepared import PreparedGraph
    from ...framework import nn
    from .scoring import PairScores

TOP, MOST_TOP = 10, 1000
HITS = 100
SMOOTHING_STEPS = 2
SAMPLE_FROM = 50_000  # nodes; beyond this, a step's pairs and their neighbours are a small part of the graph
ENCODER = {
    "layers": 1,
    "input_dropout": 0.7,
    "weight_decay": 0.0,
    "monitor": "score",
    "epochs": 30,
    "early_stopping": 0,
}
# The first three are made from all training edges at once, so they would show a step the edges that it has to find.
UNSUITED = ("position", "aggregates", "spread_labels", "consistency")


@dataclass(frozen=True)
class Links(Task):
    """The examples are pairs of nodes, and a label says whether a pair is an edge. A score only ranks pairs.

    Attributes:
        source_kinds: With `target_kinds`, the kinds of node that training has seen linked.
        walks_by_id: False in models of format 2, whose walks went by the order of the nodes' rows.
    """

    name: ClassVar[str] = "links"
    metrics: ClassVar[tuple[str, ...]] = "auc", "average_precision"
    top: ClassVar[int] = TOP
    hits: ClassVar[int] = HITS

    directed: bool = False
    source_kinds: tuple[str, ...] = ("",)
    target_kinds: tuple[str, ...] = ("",)
    walks_by_id: bool = True

    def __str__(self) -> str:
        return "missing links"

    @classmethod
    def of(cls, graph: Graph, train: np.ndarray | None) -> Links:
        if graph.kinds is None:
            return cls("auc")
        edges, names = np.column_stack(graph.adjacency.nonzero()) if train is None else train, kind_names(graph)
        starts, ends = np.divmod(np.unique(kind_numbers(graph)[edges] @ [len(names), 1]), len(names))
        return cls("auc", source_kinds=tuple(names[at] for at in starts), target_kinds=tuple(names[at] for at in ends))

    def configured(self, config: ConfigGCN) -> Links:
        for name in UNSUITED:
            if getattr(config, name):
                raise MindGCNError(f"--{name} does not apply to --task links. Leave it out.")
        if not config.hops:
            raise MindGCNError("--hops 0 ignores the edges, by which --task links scores every pair. Leave it out.")
        return replace(super().configured(config), directed=config.directed)

    @property
    def layout(self) -> Layout:
        return Layout(self.directed, tuple(zip(self.source_kinds, self.target_kinds, strict=True)))

    # Training

    @classmethod
    def split(cls, graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
        shown, split = split_edges(graph, config)
        for part in ("val", "test"):
            if (count := split.left_out(part)) and not len(split.scored(part)):
                raise MindGCNError(
                    f"{graph.name}: none of its {count:,} {PART_NAMES[part]} edges joins two nodes that have a "
                    "training edge, so a model could not be judged. Give more edges, other --split_shares, or a "
                    "table of --nodes that also lists the nodes without any edge."
                )
        return shown, split

    @property
    def output_dim(self) -> int:
        return VECTOR_WIDTH

    def targets(self, labels: np.ndarray, weight: float) -> np.ndarray:
        """Edges and non-edges count for half each, whatever their numbers."""
        return label_weights(labels) * weight * len(labels)

    def objective(self, use_kernels: bool = False) -> tuple[nn.Cell, nn.Cell]:
        from .cells import LinkLoss, PairScorer, ScoreHistogram

        scorer = PairScorer(self.layout.width)
        return LinkLoss(scorer), ScoreHistogram(scorer)

    def epoch_metrics(self, statistics: np.ndarray) -> dict[str, float]:
        non_edges, edges = statistics.reshape(-1, 2).T
        return {self.metric: Ranking.of_bins(edges, non_edges).scores().get(self.metric, 0.0)}

    def sampler(
        self,
        prepared: PreparedGraph,
        preparation: Preparation,
        graph: Graph,
        split: Split,
        part: str,
        rank: int,
        workers: int,
    ) -> Sampler:
        from .inputs import PairInputs
        from .sampler import TrainingSteps, ValidationSteps

        inputs = PairInputs.of(self.layout, graph, preparation, prepared.features)
        steps = TrainingSteps if part == "train" else ValidationSteps
        return steps(prepared, inputs, graph, cast(EdgeSplit, split), rank, workers)

    def steps_per_epoch(self, split: Split, config: ConfigGCN) -> int:
        return Schedule.of(len(split.train), config.batch_size).steps

    def candidates(self, graph: Graph, preparation: Preparation) -> dict[str, dict[str, Any]]:
        return {"links": ENCODER | ({"batch_size": MOST_EDGES} if graph.num_nodes > SAMPLE_FROM else {})}

    # Scoring

    def pair_scores(self, encoded: Encoded) -> PairScores:
        """A function from (P, 2) nodes of the encoded graph to their scores."""
        from .scoring import PairScores

        return PairScores(self.layout, encoded, self.walks_by_id)

    def judged(self, encoded: Encoded, split: Split, part: str) -> tuple[np.ndarray, np.ndarray]:
        pairs, is_edge = cast(EdgeSplit, split).labelled_pairs(part)
        return self.pair_scores(encoded)(pairs), is_edge

    def calibrated(self, outputs: np.ndarray, labels: np.ndarray) -> Links:
        return self

    @property
    def calibration(self) -> dict[str, float]:
        return {}

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def loss(self, outputs: np.ndarray, labels: np.ndarray) -> float:
        losses = np.logaddexp(0, np.column_stack([outputs, -outputs]))
        return float(np.sum(losses * self.targets(labels, 1 / len(labels))))

    def scores(self, estimates: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Hits@100 is the share of the edges that score above the 100th best non-edge, if there are that many."""
        scores, non_edges = Ranking.of(estimates, labels).scores(), np.sort(estimates[~labels])
        if len(non_edges) >= HITS:
            scores["hits_at_100"] = float(np.mean(estimates[labels] > non_edges[-HITS]))
        return scores

    def test_scores(self, encoded: Encoded, split: Split) -> dict[str, float]:
        from .suggestions import recalls

        assert isinstance(split, EdgeSplit)
        scorer, (pairs, is_edge) = self.pair_scores(encoded), split.labelled_pairs("test")
        counts: dict[str, float] = {"edges_scored": int(is_edge.sum()), "edges_left_out": split.left_out("test")}
        if not len(pairs):
            return counts
        outputs, recall = scorer(pairs), float(recalls(scorer, split, TOP).mean())
        return self.scores(outputs, is_edge) | {"loss": self.loss(outputs, is_edge), "recall_at_10": recall} | counts

    @property
    def headline(self) -> Sequence[str]:
        return tuple(dict.fromkeys((self.metric, *self.metrics, "hits_at_100", "recall_at_10")))

    def test_lines(self, scores: dict[str, float], seconds: float) -> list[str]:
        scored, left_out = scores["edges_scored"], scores["edges_left_out"]
        lines = [f"Test edges: {scored:,} scored, and {left_out:,} left out since an end has no training edge."]
        if not scored:
            return lines
        found = " ".join(f"{name}= {scores[name]:.5f}" for name in ("loss", *self.headline[:-1]) if name in scores)
        return [
            *lines,
            f"Test set results: {found} time= {seconds:.5f}",
            f"Test recall in each node's top {TOP}, among all nodes: {scores['recall_at_10']:.5f}",
        ]

    def remember(self, graph: Graph, split: Split, preparation: Preparation) -> Arrays:
        return remember(graph, cast(EdgeSplit, split), preparation.columns)

    def exams(self, graph: Graph, remembered: Arrays, count: int | None, same_nodes: bool | None) -> dict[str, Exam]:
        if count is not None:
            raise MindGCNError("--test_nodes_num counts nodes, and this model is scored on edges. Leave it out.")
        return exams(graph, remembered, self.layout, same_nodes)

    # Predicting

    def table(self, encoded: Encoded, question: Question, in_text: bool) -> Columns:
        from .suggestions import suggest

        graph, (top, pairs, per_node) = encoded.graph, question
        if (top is not None) + (pairs is not None) + per_node > 1:
            raise MindGCNError("--top, --pairs and --embeddings each give a table of their own. Ask for one at a time.")
        if per_node:
            return graph.id_columns(in_text=in_text)
        if pairs is not None:
            asked = self._asked(graph, pairs)
            return _ends(graph, asked, in_text) | {"score": self.pair_scores(encoded)(asked)}
        if top is not None and not (isinstance(top, numbers.Integral) and 1 <= top <= MOST_TOP):
            raise MindGCNError(f"--top cannot be {top!r}. Give a whole number from 1 to {MOST_TOP:,}.")
        found = suggest(self.pair_scores(encoded), np.arange(graph.num_nodes), int(top or TOP))
        return _ends(graph, found.pairs, in_text) | {"score": found.scores, "rank": found.ranks}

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

    def explanation(self, encode: Callable[[], Encoded], asked: Any) -> PairReasons:
        from .explanation import explain_pair

        if isinstance(asked, str) or np.shape(asked) != (2,):
            raise MindGCNError("A model of links explains a pair of nodes. Give two ids: --explain SOURCE TARGET.")
        encoded = encode()
        return explain_pair(encoded.graph, self.pair_scores(encoded), self._asked(encoded.graph, [asked])[0])

    def _asked(self, graph: Graph, table: Any) -> np.ndarray:
        from ...splits.pair_tables import read_pairs

        pairs = read_pairs(table, graph)
        if len(unfit := pairs[~self.layout.can_link(graph, pairs)]):
            start, end = graph.id_texts[unfit[0]]
            raise MindGCNError(f"The model has seen no link between nodes like {start} and {end}. Leave that pair out.")
        return pairs

    # Reporting

    @property
    def panels(self) -> Sequence[str]:
        return "curves", "ranking", "suggested_links", "maps"

    def review(self, outcome: Outcome) -> Review:
        from .review import LinkReview

        return LinkReview(self, outcome)

    def contest(self, graph: Graph, split: Split, config: ConfigGCN) -> Contest:
        from .contest import LinkContest

        return LinkContest(self, graph, split, config)

    @classmethod
    def outlook(cls, graph: Graph) -> Outlook:
        from .outlook import LinkOutlook

        return LinkOutlook(cls, graph)


def _ends(graph: Graph, pairs: np.ndarray, in_text: bool) -> Columns:
    """`source` and `target`, each after its kind if the graph has several."""
    return {
        end if name == "id" else f"{end}_{name}": values
        for end, nodes in zip(("source", "target"), pairs.T, strict=True)
        for name, values in graph.id_columns(nodes, in_text).items()
    }
