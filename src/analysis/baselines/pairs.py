"""The baselines for links: scores that need no training, on the same training edges and test pairs as the model."""

import time
from functools import cached_property

import numpy as np

from ...config import ConfigGCN
from ...features import fit_preparation
from ...runs.findings import Findings
from ...splits.edges import EdgeSplit, by_id, linked
from ...splits.non_edges import kind_numbers
from ...tasks.examples import Pairs
from ...tasks.examples.pairs.pairs import TOP
from ...tasks.examples.pairs.recall import Recall
from ...tasks.examples.pairs.suggestions import recalls
from .base import Baselines, Method
from .heuristics import HEURISTICS, UntrainedCosine, Walks

SCORES_AT_ONCE = 1 << 26
RECALL = "recall_at_10"


class PairBaselines(Baselines):
    split: EdgeSplit

    @property
    def pairs(self) -> Pairs:
        assert isinstance(self.task.examples, Pairs)
        return self.task.examples

    def terms(self, run: Findings) -> dict[str, np.ndarray]:
        assert run.scored
        return {RECALL: recalls(self.pairs.scorer(run.scored), self.split, TOP)}

    def methods(self) -> list[Method]:
        """Without those that give every pair the same score, as shared neighbours do between two kinds of node."""
        return [method for method in self._methods.values() if method]

    def notes(self) -> list[str]:
        notes = [
            *super().notes(),
            "Every method sees the training edges, and ranks the test edges among as many pairs that have no edge. "
            f"For the recall, it suggests {TOP} of all nodes to each of {len(self._recall.sources):,}.",
        ]
        if left_out := self.split.left_out("test"):
            notes.append(f"Test edges left out, since an end has no training edge: {left_out:,}.")
        if unfit := [name for name, method in self._methods.items() if not method]:
            notes.append(f"Methods left out, since they give all these pairs the same score: {', '.join(unfit)}.")
        return notes

    @cached_property
    def _recall(self) -> Recall:
        return Recall(self.split, self.pairs.directed)

    @cached_property
    def _methods(self) -> dict[str, Method | None]:
        features = fit_preparation(self.graph, ConfigGCN(row_normalize=False)).apply(self.graph)
        scorers: dict[str, Walks | UntrainedCosine] = {**HEURISTICS, "untrained cosine": UntrainedCosine(features)}
        return {name: self._run(name[0].upper() + name[1:], scorer) for name, scorer in scorers.items()}

    def _run(self, name: str, scorer: Walks | UntrainedCosine) -> Method | None:
        started, (pairs, is_edge) = time.perf_counter(), self.split.labelled_pairs("test")
        scores = scorer(self.graph, pairs, self.pairs.directed)
        if scores.min() == scores.max():
            return None
        shares, target = self._recall.of(self._suggestions(scorer)), self.task.target
        run, seconds = target.scores(scores, is_edge) | {RECALL: shares.mean()}, time.perf_counter() - started
        return Method(name, True, target, [run], scores[self.common(len(scores))], seconds, {RECALL: shares})

    @cached_property
    def _targets(self) -> np.ndarray:
        """Shuffled, so that the order of the ids settles no tie."""
        order = by_id(self.graph)
        return np.random.default_rng(0).permutation(order[self._recall.is_target[order]])

    def _suggestions(self, scorer: Walks | UntrainedCosine) -> np.ndarray:
        """(P, 2) each source with its best of the nodes that the model may suggest to it."""
        graph, test, targets, directed = self.graph, self._recall, self._targets, self.pairs.directed
        known, kinds = linked(self.split.train, graph.num_nodes, directed) + test.known, kind_numbers(graph)
        fitting = self.pairs.linkable.places(graph)[:, kinds[targets]] >= 0
        found, step, count = [], max(SCORES_AT_ONCE // graph.num_nodes, 1), min(TOP, len(targets))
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
