"""What a model of links remembers of its split, so that an evaluation never scores an edge that it has learned from."""

from dataclasses import dataclass, fields

import numpy as np

from ...errors import MindGCNError
from ...features.locating import TiedToGraph, sample_edges
from ...graph import Graph
from ...splits.edges import SHARES, EdgeSplit, by_id, edges_of, linked, with_only
from ...splits.non_edges import has_edges
from ..results import Arrays, Exam
from .layout import Layout

PREFIX = "known."


@dataclass(frozen=True, eq=False)
class KnownEdges(TiedToGraph):
    """The split, as places in `ids`."""

    ids: np.ndarray
    sample_edges: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, graph: Graph, split: EdgeSplit) -> "KnownEdges":
        ids, sample = graph.id_texts.astype(str), sample_edges(graph.undirected)
        return cls(ids, sample, split.train, split.val, split.test)

    def arrays(self) -> Arrays:
        return {PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "KnownEdges":
        return cls(*(arrays[PREFIX + field.name] for field in fields(cls)))

    def exams(self, graph: Graph, layout: Layout) -> dict[str, Exam]:
        """On the training graph or a later version, its test edges and any new ones. On another, a share of its own."""
        is_same, order, random = self.recognises(graph), by_id(graph), np.random.default_rng(0)
        if not is_same and self._has_the_degrees_of(graph):
            raise MindGCNError(
                f"{graph.name} looks like the training graph under other ids, so the edges that the model has learned "
                "from cannot be left out. Give it with the ids of training."
            )
        position = self.locate(graph) if is_same else self._by_plain_id(graph)
        train, val, test = (
            (pairs := position[part].astype(np.int32))[(pairs >= 0).all(axis=1)]
            for part in (self.train, self.val, self.test)
        )
        edges, none = edges_of(graph, order, layout.directed), train[:0]

        def among(*parts: np.ndarray) -> np.ndarray:
            return has_edges(linked(np.concatenate(parts), graph.num_nodes), edges)

        def exam(shown: np.ndarray, held_out: np.ndarray, description: str) -> Exam:
            split = EdgeSplit.of(graph, [shown, val if shown is train else none, held_out], order, layout.directed)
            return Exam(with_only(graph, shown), split, description)

        exams, is_valid = {}, layout.can_link(graph, edges)
        if is_same:
            if len(tested := edges[among(test)]):
                exams["test"] = exam(train, tested, "test edges of the training run")
            if (is_new := ~among(train, val, test) & is_valid).any():
                exams["new"] = exam(edges[~is_new], edges[is_new], "edges that are new since training")
        elif len(fair := edges[~among(train, val) & is_valid]):
            is_drawn = among(random.permutation(fair)[: max(len(fair) * SHARES[2] // sum(SHARES), 1)])
            exams["test"] = exam(edges[~is_drawn], edges[is_drawn & is_valid], f"held-out edges of {graph.name}")
        if not exams:
            raise MindGCNError(
                f"The model has learned from every edge of {graph.name}. Give it a graph with new edges."
            )
        return exams

    def _has_the_degrees_of(self, graph: Graph) -> bool:
        own = linked(np.concatenate([self.train, self.val, self.test]), len(self.ids))
        return np.array_equal(np.sort(np.diff(own.indptr)), np.sort(np.diff(graph.undirected.indptr)))
