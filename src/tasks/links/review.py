"""How well a model ranks held-out edges, and which new links it suggests."""

from functools import cached_property
from typing import cast

import numpy as np

from ...splits.edges import EdgeSplit
from ..colouring import Colouring, colouring, on_a_scale
from ..reviews.review import PART_NAMES, Review
from ..sampling import at_most
from .heuristics import common_neighbours

MOST_SOURCES = 1000


class LinkReview(Review):
    examples = "edges"

    @property
    def left_out(self) -> int:
        return cast(EdgeSplit, self.outcome.split).left_out(self.part)

    @property
    def judged_in_words(self) -> str:
        share = f"{self.sizes[self.part] - self.left_out:,} of " if self.left_out else ""
        return share + super().judged_in_words

    @cached_property
    def drawable(self) -> np.ndarray:
        return np.ones(self.graph.num_nodes, bool)

    def colours(self, nodes: np.ndarray) -> Colouring:
        if self.graph.labels is not None or self.graph.kinds:
            return colouring(self.graph, nodes)
        return on_a_scale(self.degrees[nodes], self.degrees, "Colour shows a node's number of neighbours.", 5)

    def remarks(self) -> list[str]:
        if not self.judged_in_words:
            return []
        left_out = (
            f"The other {self.left_out:,} {PART_NAMES[self.part]} edges are left out, since an end has no training "
            "edge. Such a node may be in the data only because of the edge to be found, which would give that away."
        )
        return [
            f"The model ranks {self.judged_in_words}, which it never saw, among as many pairs that have no edge. "
            "A random order would score 0.5 in ROC AUC.",
            *([left_out] if self.left_out else []),
            f"In use, far more pairs have no edge. "
            f"The recall in each node's top {self.task.top} is measured against them all.",
        ]

    def details(self, nodes: np.ndarray) -> list[list[str]]:
        return [[f"Degree {degree:,}"] for degree in self.degrees[nodes]]

    def pair_scores(self) -> tuple[np.ndarray, np.ndarray, float | None]:
        """Those of the judged edges, those of the non-edges, and the one that an edge must pass to count as a hit."""
        assert self.outcome.scored
        scores, is_edge = self.task.judged(self.outcome.scored, self.outcome.split, self.part)
        others = np.sort(scores[~is_edge])
        hits = self.task.hits
        return scores[is_edge], others, float(others[-hits]) if len(others) >= hits else None

    @cached_property
    def sources(self) -> np.ndarray:
        """The nodes whose suggestions are looked at."""
        return at_most(MOST_SOURCES, np.arange(self.graph.num_nodes))

    def suggestions(self, count: int) -> list[tuple[list[str], float, int]]:
        """The best of each source's first suggestion: the two ends, their score and their shared neighbours."""
        from .suggestions import suggest

        assert self.outcome.encoded
        found = suggest(self.task.pair_scores(self.outcome.encoded), self.sources, 1)
        best = np.unique(found.pairs if self.task.directed else np.sort(found.pairs), axis=0, return_index=True)[1]
        best = best[np.argsort(-found.scores[best], kind="stable")[:count]]
        pairs, shared = found.pairs[best], common_neighbours(self.graph, found.pairs[best]).astype(int)
        return list(zip(map(self.names, pairs), found.scores[best].tolist(), shared.tolist(), strict=True))
