"""The test of a method's suggestions: how many of a node's test edges they hold."""

import numpy as np

from ....splits.edges import EdgeSplit, linked
from ....splits.non_edges import has_edges
from ...sampling import at_most

MOST_SOURCES = 1000


class Recall:
    """Every method suggests for the same `sources`, which are a sample of the nodes that have a test edge to find.

    Attributes:
        is_target: (N,) true for the nodes that may be suggested.
        known: The validation edges. They are known by the time of the test, so they take up no place in the lists.
    """

    def __init__(self, split: EdgeSplit, directed: bool) -> None:
        edges, nodes = split.scored("test"), len(split.askable)
        self.wanted, self.known, self.is_target = (
            linked(edges, nodes, directed),
            linked(split.val, nodes),
            split.askable,
        )
        starts = edges[:, 0] if directed else edges.ravel()
        # In the order of the edges, which follows the ids and not the rows of a table.
        self.sources = at_most(MOST_SOURCES, starts[np.sort(np.unique(starts, return_index=True)[1])])

    def of(self, suggested: np.ndarray) -> np.ndarray:
        """For each source, the share of its test edges that are among these (P, 2) pairs."""
        found = np.bincount(suggested[has_edges(self.wanted, suggested), 0], minlength=len(self.is_target))
        return found[self.sources] / np.diff(self.wanted.indptr)[self.sources]
