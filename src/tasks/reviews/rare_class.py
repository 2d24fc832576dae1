"""How well a model finds the rarer of two classes."""

from functools import cached_property

import numpy as np

from ..formatting import chance
from ..scores import Ranking
from .classes import ClassReview

MOST_DEPTHS = 8


class RareClassReview(ClassReview):
    @property
    def name(self) -> str:
        return self.task.class_texts[self.task.rare]

    @cached_property
    def ranking(self) -> Ranking:
        return self.task.ranking(*self.judged)

    @property
    def tally(self) -> list[int]:
        """The judged nodes that are rightly given the class, all that are given it, and all that have it."""
        return self.counts[:, self.task.rare].tolist()

    def remarks(self) -> list[str]:
        if not len(self.nodes):
            return [self._threshold()]
        (hits, claimed, actual), judged = self.tally, self.judged_in_words
        if not actual:
            return [self._threshold(), f"None of {judged} has that class, so precision and recall are unknown."]
        share = actual / len(self.nodes)
        return [
            f"{self._threshold()} That flags {claimed:,} of {judged}, and finds {hits:,} of the {actual:,} "
            "that have the class.",
            f"One node in {1 / share:,.0f} has it, so a random ranking would score about {share:.2%} in average "
            f"precision, and flagging no node would score {1 - share:.2%} in accuracy.",
        ]

    def top_nodes(self) -> list[tuple[int, float, int, float, float]]:
        """For some k: k, the k-th highest probability, the finds down to there, and their precision and recall."""
        estimates, labels = self.judged
        order, actual = np.argsort(-estimates[:, self.task.rare], kind="stable"), self.tally[2]
        found = np.cumsum(labels[order] == self.task.rare)
        rounded = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
        depths = [depth for depth in rounded if min(actual / 20, 100) <= depth < len(order)]
        depths = [depth for depth in depths if depth >= 5][:MOST_DEPTHS] or [len(order)]
        rows = []
        for depth in depths:
            hits, lowest = int(found[depth - 1]), float(estimates[order[depth - 1], self.task.rare])
            rows.append((depth, lowest, hits, hits / depth, hits / actual))
            if hits == actual:
                break
        return rows

    def likeliest(self, nodes: np.ndarray) -> np.ndarray:
        """The same nodes, the one likeliest to have the class first."""
        return nodes[np.argsort(-self.outcome.estimates[nodes, self.task.rare], kind="stable")]

    def flagged(self, nodes: np.ndarray) -> int:
        """How many of them are given the class."""
        return int((self.task.predicted(self.outcome.estimates[nodes]) == self.task.rare).sum())

    def _sureness(self, estimates: np.ndarray) -> tuple[str, list[str]]:
        return f"Probability of {self.name}", list(map(chance, estimates[:, self.task.rare].tolist()))
