"""What `inspect` says about a graph's target before any training: its split, and whether the edges should help."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..config import ConfigGCN
from ..graph import Graph, Split
from ..splits.drawing import split_of
from ..splits.edges import split_edges
from . import label_task
from .homophily import Homophily
from .links import Links
from .links.heuristics import common_neighbours
from .sampling import at_most

MOST_EDGES = 5000  # a share measured on this many is right to about a point


@dataclass(frozen=True, eq=False)
class Outlook:
    """For labels on nodes, and for a graph that has no target yet."""

    graph: Graph

    examples = "nodes"

    def split(self, config: ConfigGCN) -> Split:
        return split_of(self.graph, config)

    @property
    def has_target(self) -> bool:
        return bool(self.graph.labelled.any())

    def facts(self) -> dict[str, str]:
        if not (measured := self._homophily):
            return {}
        edges = f"{measured.edges:,} sampled edges" if measured.sampled else "edges"
        between = "" if self.graph.labelled.all() else " between labelled nodes"
        name, how = ("Alike", " stay on one side of the median") if self.graph.has_numbers else ("Same class", "")
        return {name: f"{measured.share:.1%} of {edges}{between}{how}; {measured.chance:.1%} by chance"}

    def remarks(self) -> list[str]:
        remarks = [] if self.graph.num_edges else ["Without edges a GCN is an ordinary neural network on the features."]
        if not self.has_target:
            return [
                *remarks,
                "There are no labels. To train, name the column or attribute to predict with --label, "
                "or predict missing edges with --task links.",
            ]
        if self._homophily:
            return [_reading(self._homophily, "have like numbers" if self.graph.has_numbers else "share a class")]
        return remarks or ["No edge joins two labelled nodes, so it is not known whether neighbours are alike."]

    @cached_property
    def _homophily(self) -> Homophily | None:
        return label_task(self.graph).homophily(self.graph) if self.has_target else None


class LinkOutlook(Outlook):
    examples = "edges"
    has_target = True

    def split(self, config: ConfigGCN) -> Split:
        return split_edges(self.graph, config)[1]

    def facts(self) -> dict[str, str]:
        sample = f"{MOST_EDGES:,} sampled " if self.graph.undirected.nnz > MOST_EDGES else ""
        return {"Triangles": f"{self._closed:.1%} of {sample}edges join nodes that share a neighbour"}

    def remarks(self) -> list[str]:
        if self._closed >= 0.3:
            return ["Linked nodes often share a neighbour, which makes missing links easier to find."]
        return ["Linked nodes seldom share a neighbour, so a model has to go by longer paths, degrees and features."]

    @cached_property
    def _closed(self) -> float:
        edges = self.graph.undirected
        entries = at_most(MOST_EDGES, np.arange(edges.nnz))
        pairs = np.column_stack([np.searchsorted(edges.indptr, entries, side="right") - 1, edges.indices[entries]])
        return np.count_nonzero(common_neighbours(self.graph, pairs)) / max(len(pairs), 1)


def outlook_of(graph: Graph) -> Outlook:
    return (LinkOutlook if graph.reading.task == Links.name else Outlook)(graph)


def _reading(measured: Homophily, alike: str) -> str:
    if measured.chance == 1:
        return f"All linked labelled nodes {alike}, so the edges say nothing about the label yet."
    if measured.adjusted >= 0.5:
        return f"Neighbours usually {alike}. A GCN averages over neighbours, so the edges should help a lot."
    if measured.adjusted >= 0.15 or measured.share > 1.5 * measured.chance:
        return f"Neighbours {alike} more often than by chance. The edges should help a GCN somewhat."
    if measured.adjusted >= -0.15:
        return (
            f"Neighbours {alike} about as often as by chance. Averaging over them can blur a node's own "
            "features, so check the GCN against a model without edges."
        )
    return (
        "Neighbours tend to differ in their label. That can be a signal too, but a GCN then needs to keep a node's own "
        "features apart from its neighbours'."
    )
