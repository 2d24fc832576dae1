"""The baselines for links: scores that need no training, on the same training edges and test pairs as the model."""

import time
from functools import cached_property
from typing import cast

import numpy as np

from ...features import fit_preparation
from ...splits.edges import EdgeSplit, by_id, linked
from ...splits.non_edges import kind_numbers
from ..baselines.contest import Contest, Method
from ..reviews import Outcome
from ..sampling import at_most
from .heuristics import HEURISTICS, UntrainedCosine, Walks
from .recall import Recall

MOST_COMMON = 10_000  # pairs on which the gap between two methods is tested
SCORES_AT_ONCE = 1 << 26
RECALL = "recall_at_10"


class LinkContest(Contest):
    @cached_property
    def tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs, and which of them are edges."""
        return cast(EdgeSplit, self.split).labelled_pairs("test")

    @cached_property
    def common(self) -> np.ndarray:
        return at_most(MOST_COMMON, np.arange(len(self.tested[1])))

    @property
    def labels(self) -> np.ndarray:
        return self.tested[1][self.common]

    def estimates(self, outcome: Outcome) -> np.ndarray:
        return self.task.pair_scores(outcome.scored)(self.tested[0][self.common])

    def terms(self, outcome: Outcome) -> dict[str, np.ndarray]:
        from .suggestions import recalls

        scores = self.task.pair_scores(outcome.scored)
        return {RECALL: recalls(scores, cast(EdgeSplit, self.split), self.task.top)}

    def baselines(self) -> list[Method]:
        """Without those that give every pair the same score, as shared neighbours do between two kinds of node."""
        return [method for method in self._methods.values() if method]

    def notes(self) -> list[str]:
        split = cast(EdgeSplit, self.split)
        train, val, test = map(len, split.parts().values())
        notes = [
            f"{self.graph.name}: {train:,} training, {val:,} validation and {test:,} test edges.",
            "Every method sees the training edges, and ranks the test edges among as many pairs that have no edge. "
            f"For the recall, it suggests {self.task.top} of all nodes to each of {len(self._recall.sources):,}.",
        ]
        if left_out := split.left_out("test"):
            notes.append(f"Test edges left out, since an end has no training edge: {left_out:,}.")
        if unfit := [name for name, method in self._methods.items() if not method]:
            notes.append(f"Methods left out, since they give all these pairs the same score: {', '.join(unfit)}.")
        return notes

    @cached_property
    def _recall(self) -> Recall:
        return Recall(cast(EdgeSplit, self.split), self.task.directed)

    @cached_property
    def _methods(self) -> dict[str, Method | None]:
        features = fit_preparation(self.graph, row_normalize=False).apply(self.graph)
        scorers: dict[str, Walks | UntrainedCosine] = {**HEURISTICS, "untrained cosine": UntrainedCosine(features)}
        return {name: self._run(name[0].upper() + name[1:], scorer) for name, scorer in scorers.items()}

    def _run(self, name: str, scorer: Walks | UntrainedCosine) -> Method | None:
        started, (pairs, is_edge) = time.perf_counter(), self.tested
        scores = scorer(self.graph, pairs, self.task.directed)
        if scores.min() == scores.max():
            return None
        recalls = self._recall.of(self._suggestions(scorer))
        run, seconds = self.task.scores(scores, is_edge) | {RECALL: recalls.mean()}, time.perf_counter() - started
        return Method(name, True, self.task, [run], scores[self.common], seconds, {RECALL: recalls})

    @cached_property
    def _targets(self) -> np.ndarray:
        """Shuffled, so that the order of the ids settles no tie."""
        order = by_id(self.graph)
        return np.random.default_rng(0).permutation(order[self._recall.is_target[order]])

    def _suggestions(self, scorer: Walks | UntrainedCosine) -> np.ndarray:
        """(P, 2) each source with its best of the nodes that the model may suggest to it."""
        graph, test, targets, directed = self.graph, self._recall, self._targets, self.task.directed
        known, kinds = linked(self.split.train, graph.num_nodes, directed) + test.known, kind_numbers(graph)
        fitting = self.task.layout.places(graph)[:, kinds[targets]] >= 0
        found, step, count = [], max(SCORES_AT_ONCE // graph.num_nodes, 1), min(self.task.top, len(targets))
        for top in range(0, len(test.sources), step):
            sources = test.sources[top : top + step]
            table = scorer.with_all(graph, sources, directed)
            table[known[sources].nonzero()] = table[np.arange(len(sources)), sources] = -np.inf
            for source, row in zip(sources, table, strict=True):
                scores = np.where(fitting[kinds[source]], row[targets], -np.inf)
                best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
                best = best[np.argsort(-scores[best], kind="stable")[:count]]
                found += [(source, target) for target in targets[best[scores[best] > -np.inf]]]
        return np.array(found, int).reshape(-1, 2)
