"""The baselines for classes, labels and numbers, and the inputs that each gets."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...features import Preparation, fit_preparation
from ...features.kinds import kind_of
from ...graph import Graph, Split
from ..node_task import is_predicted
from ..reviews import Outcome
from ..sampling import at_most
from . import simple, trees
from .contest import Contest, Method
from .visible import Rows, VisibleLabels

WITHOUT_EDGES = {"hops": 0, "aggregates": False, "spread_labels": False, "position": False}


class NodeContest(Contest):
    @property
    def networks(self) -> dict[str, dict[str, Any]]:
        return {} if self.own.uses_edges else {"MLP": WITHOUT_EDGES}

    @cached_property
    def visible(self) -> VisibleLabels:
        return VisibleLabels.of(self.task, self.graph, self.split)

    @cached_property
    def sample(self) -> Split:
        return simple.sampled(self.visible)

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.graph.labels)[self.sample.test]

    def estimates(self, outcome: Outcome) -> np.ndarray:
        return outcome.estimates[self.sample.test]

    @cached_property
    def periods(self) -> tuple[Graph, ...]:
        """The graph as it was known for each part. In a split by time, each lacks the edges of later periods."""
        return tuple(self.graph.known_at(np.r_[self.split.train, part]) for part in _parts(self.split))

    @cached_property
    def own(self) -> Preparation:
        """Counts are not divided by their sum, which would suit no distance between rows."""
        return fit_preparation(self.graph.period_of(self.split.train)[0], row_normalize=False)

    def baselines(self) -> list[Method]:
        split, sample, by_edges, run = self.split, self.sample, self.own.uses_edges, self._run
        rows, others = self._rows(self.own)
        few = Rows(
            *(part[np.isin(whole, some)] for part, whole, some in zip(rows, *map(_parts, (split, sample)), strict=True))
        )
        if self.visible.has_classes:
            methods = [run("Majority class", False, split, simple.majority, calibrate=False)]
            methods += [run("SVM", by_edges, sample, simple.svm, few)]
        else:
            methods = [
                run("Mean", False, split, simple.mean),
                run("Linear regression", by_edges, sample, simple.linear, few),
            ]
        edges = [graph.undirected for graph in self.periods[1:]]
        methods += [
            run("Label propagation, features", by_edges, sample, simple.propagation_over_features, few, others),
            run("Label propagation, graph", True, split, simple.propagation, *edges),
        ]
        if self.task.output_dim <= trees.MOST_CLASSES:
            methods += [
                run("Boosted trees", by_edges, split, lambda seen: trees.boosted_trees(seen, trees.narrowed(rows))),
                run("Boosted trees with aggregates", True, split, self._trees_with_aggregates, rows),
            ]
        return methods

    def notes(self) -> list[str]:
        def sizes(split: Split) -> str:
            return f"{len(split.train):,} training, {len(split.val):,} validation and {len(split.test):,} test nodes"

        notes, width = [f"{self.graph.name}: {sizes(self.split)}."], len(self.own.feature_names)
        if sizes(self.sample) != sizes(self.split):
            method = "The SVM" if self.visible.has_classes else "Linear regression"
            notes.append(f"{method} and propagation over features got a random sample: {sizes(self.sample)}.")
        if is_predicted(self.graph).sum() > simple.MOST_NODES:
            notes.append(f"Feature neighbours were sought among at most {simple.MOST_NODES:,} nodes.")
        if self.task.output_dim > trees.MOST_CLASSES:
            notes.append(f"Boosted trees are left out, since they are too slow for over {trees.MOST_CLASSES} classes.")
        elif trees.Plan.of(self.visible, 2 * trees.MOST_COLUMNS).rows < len(self.split.train):
            notes.append("To bound their time, the trees may have learned from a random sample of the training nodes.")
        if width > trees.MOST_COLUMNS and self.task.output_dim <= trees.MOST_CLASSES:
            notes.append(f"For the trees, the {width:,} features were reduced to at most {trees.MOST_COLUMNS}.")
        if self.periods[0] is not self.graph:
            notes.append("Every method learned from the edges of the training period alone.")
        if self.own.uses_edges:
            notes.append("The nodes have no features, so there is no MLP, and other methods get some from the edges.")
        return notes

    def _run(
        self, name: str, uses_edges: bool, on: Split, method: Callable, *inputs: Any, calibrate: bool = True
    ) -> Method:
        started, visible = time.perf_counter(), VisibleLabels.of(self.task, self.graph, on)
        at_val, at_test = np.split(method(visible, *inputs), [len(on.val)])
        task = visible.calibrated(at_val) if calibrate else self.task
        estimates, seconds = task.estimates(at_test), time.perf_counter() - started
        scores = task.scores(estimates, np.asarray(self.graph.labels)[on.test])
        return Method(name, uses_edges, task, [scores], estimates[np.isin(on.test, self.sample.test)], seconds)

    def _rows(self, preparation: Preparation) -> tuple[Rows, Any]:
        """The features of each part in its own period, and those of some nodes outside the split."""
        parts, source, features = [], self.periods[0], preparation.apply(self.periods[0])
        for graph, nodes in zip(self.periods, _parts(self.split), strict=True):
            if graph is not source and preparation.uses_edges:
                source, features = graph, preparation.apply(graph)
            parts.append(features[nodes])
        outside = np.setdiff1d(np.flatnonzero(is_predicted(self.graph)), np.concatenate(_parts(self.sample)))
        return Rows(*parts), features[at_most(simple.MOST_NODES - sum(map(len, _parts(self.sample))), outside)]

    def _trees_with_aggregates(self, visible: VisibleLabels, own: Rows) -> np.ndarray:
        """The two groups of columns are narrowed apart, so that neither crowds out the other."""
        graph, train = self.graph.period_of(self.split.train)
        preparation = fit_preparation(
            graph,
            row_normalize=False,
            aggregates=True,
            directed=self.config.directed,
            labels=self.task.labels_to_spread(graph, train) if graph.relations else None,
            labelled_kind=kind_of(graph, train[0]),
        )
        start = 0 if self.own.uses_edges else len(self.own.feature_names)  # the nodes' own columns come first
        added = Rows(*(part[:, start:] for part in self._rows(preparation)[0]))
        groups = [trees.narrowed(group) for group in (own, added) if group.train.shape[1]]
        return trees.boosted_trees(visible, Rows(*map(np.hstack, zip(*groups, strict=True))))


def _parts(split: Split) -> list[np.ndarray]:
    return list(split.parts().values())
