"""What the training labels of other nodes say about a node, spread over the edges.

The training nodes are dealt into folds. All that a node gets, down to the scale, is computed from the labels outside
its fold, so it never sees its own. The other nodes form one more fold, which sees every training label.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..graph import Graph, Matrix, dense
from . import fingerprints
from .kinds import is_of_kind
from .paths import Path, Steps, TrainingLabels, in_words
from .recognition import locate
from .scaling import Scale

LENGTHS = (1, 2, 4)
MOST_FOLDS, LEAST_FOLDS = 16, 4
WORK = 2**28  # edges × classes × folds; larger graphs get fewer folds
MOST_CLASSES, LEAST_CLASSES = 64, 8
CELLS = 2**24  # nodes × classes; beyond this only the commonest classes are spread
DOUBT = 0.05  # draws a mean towards the average where only a small share of the nodes reached have a label
FIT_ROWS, FIT_COLUMNS, RIDGE = 20_000, 256, 200


@dataclass(frozen=True, eq=False)
class SpreadLabels:
    """For each path, the mean label at its ends and the mean residual of a linear fit. Last comes that fit itself.

    Attributes:
        ids: The hashes of the training nodes' ids. `values` and `folds` have a row for each.
        columns: The places of the features that the linear fit reads. Without any, there are no residuals.
        weights: (folds + 1, columns + 1, classes), the fit for each fold, with the intercept last.
        scale: Has a row for each fold.
    """

    paths: list[Path]
    classes: list[str]
    ids: np.ndarray
    values: np.ndarray
    folds: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    scale: Scale | None = None

    @classmethod
    def fit(cls, graph: Graph, features: Matrix | None, labels: TrainingLabels, paths: list[Path]) -> "SpreadLabels":
        """`features` are those for the linear fit."""
        kept = _telling_columns(labels.values, int(np.clip(CELLS // graph.num_nodes, LEAST_CLASSES, MOST_CLASSES)))
        count = int(np.clip(WORK // (graph.undirected.nnz * len(kept)), LEAST_FOLDS, MOST_FOLDS))
        nodes, values, _ = labels.shuffled(graph)
        values = values[:, kept].astype(np.float32)
        folds = np.arange(len(nodes)) % count

        fitted_on = np.zeros((len(nodes[:FIT_ROWS]), 0)) if features is None else features[nodes[:FIT_ROWS]]
        filled = (fitted_on != 0).sum(axis=0)
        columns = np.sort(np.argsort(-filled, kind="stable")[: min(FIT_COLUMNS, np.count_nonzero(filled))])
        weights = _ridge_without_each_fold(dense(fitted_on[:, columns]), values[:FIT_ROWS], folds[:FIT_ROWS], count)
        ids, classes = fingerprints.of_ids(graph)[1][nodes], [labels.names[at] for at in kept]
        unscaled = cls(paths, classes, ids, values, folds, columns, weights)
        by_fold = unscaled._by_fold(graph, features, for_all=True)
        scales = [Scale.joined(Scale.of(*each) for each in blocks) for _, blocks in by_fold]
        return replace(unscaled, scale=Scale(*map(np.array, zip(*scales, strict=True))))

    @property
    def names(self) -> list[str]:
        parts = ("known {} of {}", "unexplained {} of {}") if len(self.columns) else ("known {} of {}",)
        names = [part.format(name, in_words(path)) for path in self.paths for part in parts for name in self.classes]
        return names + [f"linear estimate of {name}" for name in self.classes if len(self.columns)]

    @property
    def filled(self) -> float:
        return len(self.names)

    def derive(self, graph: Graph, features: Matrix) -> np.ndarray:
        assert self.scale
        result = np.zeros((graph.num_nodes, len(self.names)), np.float32)
        for mean, spread, (members, blocks) in zip(*self.scale, self._by_fold(graph, features), strict=True):
            result[members] = Scale(mean, spread).apply_to_blocks(blocks, len(members))
        return result

    def reaches(self, graph: Graph) -> np.ndarray:
        """(N,) true for the nodes that have a stored label at the end of some path."""
        rows, is_stored = locate(self.ids, graph), np.zeros((graph.num_nodes, 1), np.float32)
        is_stored[rows[rows >= 0]] = 1
        return np.any(Steps(graph).means(self.paths, is_stored), axis=0)[:, 0]

    def _by_fold(
        self, graph: Graph, features: Matrix | None, for_all: bool = False
    ) -> Iterator[tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]]:
        """Each fold's members, and blocks of features for them or for all nodes, each with the rows it applies to."""
        steps, rows, width = Steps(graph), locate(self.ids, graph), len(self.classes)
        rows, values, folds = rows[rows >= 0], self.values[rows >= 0], self.folds[rows >= 0]
        fold_of = np.full(graph.num_nodes, len(self.weights) - 1)
        fold_of[rows] = folds
        for fold, weights in enumerate(self.weights):
            members = np.flatnonzero(fold_of == fold)
            wanted: slice | np.ndarray = slice(None) if for_all else members
            seen, labels = rows[folds != fold], values[folds != fold]
            average = self.values[self.folds != fold].mean(axis=0) if (self.folds != fold).any() else 0
            known, estimate = [np.ones((len(seen), 1)), labels - average], []
            if features is not None and len(self.columns):
                widened = np.zeros((features.shape[1], width), np.float32)  # spares a copy of the features
                widened[self.columns] = weights[:-1]
                fit = features @ widened + weights[-1]
                known.append(labels - fit[seen])
                estimate = [(fit[wanted], is_of_kind(graph, steps[self.paths[0][0]].start)[wanted])]
            sources = np.zeros((graph.num_nodes, sum(part.shape[1] for part in known)), np.float32)
            sources[seen] = np.hstack(known)
            means = [mean[wanted] for mean in steps.means(self.paths, sources)]
            spread = [(mean[:, 1:] / (mean[:, :1] + DOUBT), mean[:, 0] > 0) for mean in means]
            yield members, spread + estimate


def _telling_columns(values: np.ndarray, most: int) -> np.ndarray:
    """One of two classes says it all, and of very many only the commonest are kept."""
    if values.shape[1] == 2 and (values.sum(axis=1) == 1).all():
        return np.array([1])
    return np.sort(np.argsort(-values.sum(axis=0), kind="stable")[:most])


def _ridge_without_each_fold(features: np.ndarray, values: np.ndarray, folds: np.ndarray, count: int) -> np.ndarray:
    """The last of the fits leaves nothing out."""
    design = np.column_stack([features, np.ones(len(features))])
    parts = [(design[folds == fold], values[folds == fold]) for fold in range(count + 1)]
    squares, products = np.array([x.T @ x for x, _ in parts]), np.array([x.T @ y for x, y in parts])
    penalised = squares.sum(axis=0) + np.diag([RIDGE] * features.shape[1] + [1e-6])
    # Adding up the other folds, unlike subtracting this one, leaves not even a rounding error of its labels.
    others = np.array([np.delete(products, fold, axis=0).sum(axis=0) for fold in range(count + 1)])
    return np.linalg.solve(penalised - squares, others).astype(np.float32)
