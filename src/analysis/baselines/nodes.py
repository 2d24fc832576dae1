"""The baselines for classes, labels and numbers, and the inputs that each gets."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ...features import Preparation, fit_preparation
from ...features.kinds import kind_of
from ...graph import Graph, Matrix, Split
from ...tasks.examples.nodes import is_predicted
from ...tasks.labels import Labels
from ...tasks.sampling import at_most
from ...tasks.targets import Classification, MultiLabel, Numbers, Several, Target
from . import simple, trees
from .base import Baselines, Method
from .visible import Rows, VisibleLabels

WITHOUT_EDGES = {"hops": 0, "aggregates": False, "spread_labels": False, "position": False, "layer": None}


class NodeBaselines(Baselines):
    @property
    def networks(self) -> dict[str, dict[str, Any]]:
        return {} if self.own.uses_edges else {"MLP": WITHOUT_EDGES}

    @cached_property
    def sample(self) -> Split:
        return simple.sampled(self.split, self.task.output_dim if isinstance(self.task.target, MultiLabel) else 1)

    def common(self, count: int) -> np.ndarray:
        return np.flatnonzero(np.isin(self.split.test, self.sample.test))

    @cached_property
    def periods(self) -> tuple[Graph, ...]:
        """The graph as it was known for each part. In a split by time, each lacks the edges of later periods."""
        return tuple(self.graph.known_at(np.r_[self.split.train, part]) for part in _parts(self.split))

    @cached_property
    def own(self) -> Preparation:
        """Counts are not divided by their sum, which would suit no distance between rows."""
        return fit_preparation(self.graph.period_of(self.split.train)[0], ConfigGCN(row_normalize=False))

    def methods(self) -> list[Method]:
        """With several targets, each method learns each target on its own."""
        target, labels, inputs = self.task.target, Labels.of_nodes(self.graph), self._rows(self.own)
        if not isinstance(target, Several):
            return self._methods(target, labels, *inputs)
        parts = zip(target.parts, labels.by_target.values(), strict=True)
        return [_joined(target, each) for each in zip(*(self._methods(*part, *inputs) for part in parts), strict=False)]

    def _methods(self, target: Target, labels: Labels, whole: Rows, others: Matrix) -> list[Method]:
        if isinstance(target, Numbers):  # these methods minimise the squared error, which gives the mean on that scale
            target = Numbers.of(labels, self.split.train, replace(self.config, skewed_scale="plain"))
        if not isinstance(target, Classification | Numbers):
            return []

        def run(name: str, uses_edges: bool, on: Split, method: Callable, *inputs: Any) -> Method:
            started, visible = time.perf_counter(), VisibleLabels.of(target, labels, on)
            at_val, at_test = np.split(method(visible, *inputs), [len(on.val)])
            fitted = target if method is simple.majority else visible.calibrated(at_val)
            estimates, seconds, known = fitted.estimates(at_test), time.perf_counter() - started, labels.known[on.test]
            scores = fitted.scores(estimates[known], labels.values[on.test[known]]) if known.any() else {}
            return Method(name, uses_edges, fitted, [scores], estimates[np.isin(on.test, self.sample.test)], seconds)

        split, sample = (replace(labels.known_in(each), test=each.test) for each in (self.split, self.sample))
        rows, few, by_edges = self._among(whole, split), self._among(whole, sample), self.own.uses_edges
        if isinstance(target, Classification):
            methods = [
                run("Majority class", False, split, simple.majority),
                run("SVM", by_edges, sample, simple.svm, few),
            ]
        else:
            methods = [run("Mean", False, split, simple.mean)]
            methods += [run("Linear regression", by_edges, sample, simple.linear, few)]
        edges = [graph.undirected for graph in self.periods[1:]]
        methods += [
            run("Label propagation, features", by_edges, sample, simple.propagation_over_features, few, others),
            run("Label propagation, graph", True, split, simple.propagation, *edges),
        ]
        if target.output_dim <= trees.MOST_CLASSES:
            methods += [
                run("Boosted trees", by_edges, split, lambda seen: trees.boosted_trees(seen, trees.narrowed(rows))),
                run("Boosted trees with aggregates", True, split, self._trees_with_aggregates, rows),
            ]
        return methods

    def notes(self) -> list[str]:
        notes, width, target = super().notes(), len(self.own.feature_names), self.task.target
        if (sampled := self._sizes(self.sample)) != self._sizes(self.split):
            method = "The SVM" if target.class_names else "Linear regression"
            notes.append(f"{method} and propagation over features got a random sample: {sampled}.")
        if is_predicted(self.graph).sum() > simple.MOST_NODES:
            notes.append(f"Feature neighbours were sought among at most {simple.MOST_NODES:,} nodes.")
        widest = max(target.parts, key=lambda part: part.output_dim) if isinstance(target, Several) else target
        if widest.output_dim > trees.MOST_CLASSES:
            notes.append(f"Boosted trees are left out, since they are too slow for over {trees.MOST_CLASSES} classes.")
        elif trees.Plan.of(widest, len(self.split.train), 2 * trees.MOST_COLUMNS).rows < len(self.split.train):
            notes.append("To bound their time, the trees may have learned from a random sample of the training nodes.")
        if width > trees.MOST_COLUMNS and widest.output_dim <= trees.MOST_CLASSES:
            notes.append(f"For the trees, the {width:,} features were reduced to at most {trees.MOST_COLUMNS}.")
        if self.periods[0] is not self.graph:
            notes.append("Every method learned from the edges of the training period alone.")
        if self.own.uses_edges:
            notes.append("The nodes have no features, so there is no MLP, and other methods get some from the edges.")
        return notes

    def _among(self, rows: Rows, some: Split) -> Rows:
        """Of the rows for the whole split, those for some of its nodes."""
        parts = zip(rows, _parts(self.split), _parts(some), strict=True)
        return Rows(*(own if len(few) == len(nodes) else own[np.isin(nodes, few)] for own, nodes, few in parts))

    def _rows(self, preparation: Preparation) -> tuple[Rows, Any]:
        """The features of each part in its own period, and those of some nodes outside the split."""
        parts, source, features = [], self.periods[0], preparation.apply(self.periods[0])
        for graph, nodes in zip(self.periods, _parts(self.split), strict=True):
            if graph is not source and preparation.uses_edges:
                source, features = graph, preparation.apply(graph)
            parts.append(features[nodes])
        outside = np.setdiff1d(np.flatnonzero(is_predicted(self.graph)), np.concatenate(_parts(self.sample)))
        return Rows(*parts), features[at_most(simple.MOST_NODES - sum(map(len, _parts(self.sample))), outside)]

    @cached_property
    def _aggregates(self) -> Rows:
        """They are the same for each of several targets."""
        graph, train = self.graph.period_of(self.split.train)
        labels = self.task.examples.labels_to_spread(self.task.target, graph, train) if graph.relations else None
        config = ConfigGCN(row_normalize=False, aggregates=True, directed=self.config.directed)
        preparation = fit_preparation(graph, config, labels, kind_of(graph, train[0]))
        start = 0 if self.own.uses_edges else len(self.own.feature_names)  # the nodes' own columns come first
        return Rows(*(part[:, start:] for part in self._rows(preparation)[0]))

    def _trees_with_aggregates(self, visible: VisibleLabels, own: Rows) -> np.ndarray:
        """The two groups of columns are narrowed apart, so that neither crowds out the other."""
        added = self._among(self._aggregates, visible.split)
        groups = [trees.narrowed(group) for group in (own, added) if group.train.shape[1]]
        return trees.boosted_trees(visible, Rows(*map(np.hstack, zip(*groups, strict=True))))


def _joined(target: Several, methods: Sequence[Method]) -> Method:
    """One result from the same method's on each target."""
    name = " or ".join(dict.fromkeys(method.name for method in methods))
    target = target.with_parts([method.target for method in methods])
    scores, estimates = (
        target.joined([each.runs[0] for each in methods]),
        np.hstack([each.estimates for each in methods]),
    )
    return Method(name, methods[0].uses_edges, target, [scores], estimates, sum(each.seconds for each in methods))


def _parts(split: Split) -> list[np.ndarray]:
    return list(split.parts().values())
