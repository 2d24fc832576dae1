"""Baselines on nodes: one answer for all, linear regression, an SVM, and label propagation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from ...features.joining import stacked
from ...graph import Matrix, Split
from ...tasks.sampling import at_most
from .visible import Rows, VisibleLabels

# A kernel and a search for neighbours both grow with the square of the nodes.
MOST_PER_PART = 5000
MOST_NODES = 15_000
MOST_MACHINES = 40  # multi-label targets need an SVM per class, so more classes get a smaller sample
NEIGHBOURS = 10
PASSED_ON = 0.9  # α of Zhou et al. (2004)
MOST_STEPS, PATIENCE = 50, 5


def sampled(split: Split, machines: int) -> Split:
    """The split, with each part cut to the same random few every time."""
    most = round(MOST_PER_PART * min(1, MOST_MACHINES / machines) ** 0.5)
    return Split(*(at_most(most, nodes) for nodes in split.parts().values()))


def majority(visible: VisibleLabels) -> np.ndarray:
    """The commonest class. The validation nodes count too, since many splits train on as many of each class."""
    sizes = visible.targets.sum(axis=0) + visible.val_targets.sum(axis=0)
    return _for_all(visible, visible.outputs(np.arange(len(sizes)) == sizes.argmax()))


def mean(visible: VisibleLabels) -> np.ndarray:
    return _for_all(visible, visible.targets.mean(axis=0))


def linear(visible: VisibleLabels, rows: Rows) -> np.ndarray:
    fitted = Ridge().fit(rows.train.astype(np.float64), visible.targets[:, 0])
    return fitted.predict(stacked(rows[1:]))[:, None]


def svm(visible: VisibleLabels, rows: Rows) -> np.ndarray:
    """scikit-learn's default SVC. Its kernel is computed here, once for all classes and far faster than in libsvm."""
    train, asked = rows.train.astype(np.float64), stacked(rows[1:]).astype(np.float64)
    cells = train.shape[0] * train.shape[1]
    variance = (train * train).sum() / cells - (train.sum() / cells) ** 2
    gamma = 1 / (train.shape[1] * variance) if variance > 0 else 1.0
    among_train, to_asked = rbf_kernel(train, gamma=gamma), rbf_kernel(asked, train, gamma=gamma)

    def one_against_rest(members: np.ndarray) -> np.ndarray:
        if members.all() or not members.any():
            return np.full(len(to_asked), 2.0 * members[0] - 1)
        return SVC(kernel="precomputed").fit(among_train, members).decision_function(to_asked)

    classes, count = visible.targets.argmax(axis=1), visible.targets.shape[1]
    if not visible.exclusive or count == 2 or np.ptp(classes) == 0:
        return np.column_stack([one_against_rest(members) for members in visible.targets.T])
    return np.eye(count)[SVC(kernel="precomputed").fit(among_train, classes).predict(to_asked)]


def propagation(visible: VisibleLabels, val_edges: sparse.csr_array, test_edges: sparse.csr_array) -> np.ndarray:
    """For as many steps as do best on the validation nodes. The edges differ only in a split by time."""
    val, test = visible.split.val, visible.split.test
    few = at_most(MOST_PER_PART, np.arange(len(val)))
    judge, merits = replace(visible, val_labels=visible.val_labels[few]), list[float]()
    for spread in islice(_spreads(visible, val_edges), MOST_STEPS):
        outputs = _arrived(visible, spread[val[few]])
        target = judge.calibrated(outputs)
        merits.append(
            target.scores(target.estimates(outputs), judge.val_labels).get(target.metric, 0) if len(val) else 0
        )
        if merits[-1] == max(merits):
            steps, at_val, at_test = len(merits), spread[val], spread[test]
        if len(merits) - np.argmax(merits) > PATIENCE:
            break
    if test_edges is not val_edges:
        at_test = next(islice(_spreads(visible, test_edges), steps - 1, None))[test]
    return _arrived(visible, np.vstack([at_val, at_test]))


def propagation_over_features(visible: VisibleLabels, rows: Rows, others: Matrix) -> np.ndarray:
    """The same, on edges that join each node to those most like it. `others` are nodes outside the split."""
    points, ends = stacked([*rows, others]), np.cumsum([part.shape[0] for part in rows])
    neighbours = min(NEIGHBOURS, max(points.shape[0] // 4, 1))
    if isinstance(points, sparse.csr_array):  # counts: a long text is like a short one with the same words
        points = normalize(points)
    nearest = sparse.csr_array(kneighbors_graph(points, neighbours), dtype=np.float32)
    edges = nearest.maximum(nearest.T)
    return propagation(replace(visible, split=Split(*np.split(np.arange(ends[-1]), ends[:-1]))), edges, edges)


def _for_all(visible: VisibleLabels, outputs: np.ndarray) -> np.ndarray:
    return np.tile(outputs, (len(visible.split.val) + len(visible.split.test), 1))


def _spreads(visible: VisibleLabels, adjacency: sparse.csr_array) -> Iterator[np.ndarray]:
    """Y after each step of Y ← α·Â·Y + (1 - α)·Y₀. Its last column counts what arrives."""
    train, weight = visible.split.train, adjacency @ np.ones(adjacency.shape[0], np.float32)
    scale = np.where(weight > 0, weight, 1)[:, None] ** -0.5
    sources = np.column_stack([visible.targets, np.ones(len(train), np.float32)])
    spread = np.zeros((adjacency.shape[0], sources.shape[1]), np.float32)
    spread[train] = sources
    while True:
        spread *= scale
        spread = adjacency @ spread
        spread *= PASSED_ON * scale
        spread[train] += (1 - PASSED_ON) * sources
        yield spread


def _arrived(visible: VisibleLabels, spread: np.ndarray) -> np.ndarray:
    """The mean of what has reached each node, as outputs. One that nothing reaches gets the training nodes' mean."""
    mass = spread[:, -1:]
    return visible.outputs(
        np.where(mass > 0, spread[:, :-1] / np.where(mass > 0, mass, 1), visible.targets.mean(axis=0))
    )
