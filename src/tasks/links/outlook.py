"""What `inspect` says about a graph whose links are to be predicted."""

from functools import cached_property

import numpy as np

from ...config import ConfigGCN
from ...graph import Split, ends_of
from ...splits.edges import split_edges
from ..outlook import Outlook
from ..sampling import at_most
from .heuristics import common_neighbours

MOST_EDGES = 5000  # a share measured on this many is right to about a point


class LinkOutlook(Outlook):
    examples = "edges"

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
        pairs = np.column_stack(ends_of(edges, entries))
        return np.count_nonzero(common_neighbours(self.graph, pairs)) / max(len(pairs), 1)
