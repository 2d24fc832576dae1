"""Simple methods to set beside a GCN. Each gives (test nodes, C) estimates, which the task scores as probabilities.

They are handed the labels of the training and validation nodes, and no others.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from ..graph import Graph, Matrix, Split
from ..runs.findings import at_most
from ..tasks.classification import Classification

# A kernel and a search for neighbours both grow with the square of the nodes.
MOST_PER_PART = 5000
MOST_NODES = 15_000
MOST_MACHINES = 40  # multi-label targets need an SVM per class, so more classes get a smaller sample
NEIGHBOURS = 10
PASSED_ON = 0.9  # α of Zhou et al. (2004)
MOST_STEPS, PATIENCE = 50, 5


@dataclass(frozen=True, eq=False)
class Known:
    """A split, and the labels that a method may see. `targets` is true where a training node has a class."""

    task: Classification
    split: Split
    targets: np.ndarray
    val_labels: np.ndarray

    @classmethod
    def of(cls, task: Classification, graph: Graph, split: Split) -> "Known":
        labels = np.asarray(graph.labels)
        return cls(task, split, task.indicators(labels[split.train]), labels[split.val])

    @property
    def exclusive(self) -> bool:
        """Whether each training node has exactly one class."""
        return bool((self.targets.sum(axis=1) == 1).all())


def sampled(known: Known) -> Split:
    """The split, with each part cut to the same random few every time."""
    machines = 1 if known.exclusive else known.targets.shape[1]
    most = round(MOST_PER_PART * min(1, MOST_MACHINES / machines) ** 0.5)
    return Split(*(at_most(most, nodes) for nodes in known.split.parts().values()))


def majority(known: Known) -> np.ndarray:
    """The commonest class. The validation nodes count too, since many splits train on as many of each class."""
    sizes = known.targets.sum(axis=0) + known.task.indicators(known.val_labels).sum(axis=0)
    return np.tile(np.arange(len(sizes)) == sizes.argmax(), (len(known.split.test), 1))


def svm(known: Known, features: Matrix) -> np.ndarray:
    """scikit-learn's default SVC. Its kernel is computed here, once for all classes and far faster than in libsvm."""
    train, test = (features[nodes].astype(np.float64) for nodes in (known.split.train, known.split.test))
    cells = train.shape[0] * train.shape[1]
    variance = (train * train).sum() / cells - (train.sum() / cells) ** 2
    gamma = 1 / (train.shape[1] * variance) if variance > 0 else 1.0
    among_train, to_test = rbf_kernel(train, gamma=gamma), rbf_kernel(test, train, gamma=gamma)

    def one_against_rest(members: np.ndarray) -> np.ndarray:
        if members.all() or not members.any():
            return np.full(len(to_test), float(members[0]))
        return special.expit(SVC(kernel="precomputed").fit(among_train, members).decision_function(to_test))

    classes, count = known.targets.argmax(axis=1), known.targets.shape[1]
    if not known.exclusive or count == 2 or np.ptp(classes) == 0:
        return np.column_stack([one_against_rest(members) for members in known.targets.T])
    return SVC(kernel="precomputed").fit(among_train, classes).predict(to_test)[:, None] == np.arange(count)


def propagation(known: Known, adjacency: sparse.csr_array) -> np.ndarray:
    """Y ← α·Â·Y + (1 - α)·Y₀, for as many steps as do best on the validation nodes."""
    train, val, test = known.split.parts().values()
    weight = adjacency @ np.ones(adjacency.shape[0], np.float32)
    scale = np.where(weight > 0, weight, 1)[:, None] ** -0.5
    sources = np.column_stack([known.targets, np.ones(len(train), np.float32)])  # the last column counts what arrives
    spread = np.zeros((adjacency.shape[0], sources.shape[1]), np.float32)
    spread[train] = sources
    merits: list[float] = []
    while len(merits) < MOST_STEPS and (not merits or len(merits) - np.argmax(merits) <= PATIENCE):
        spread *= scale
        spread = adjacency @ spread
        spread *= PASSED_ON * scale
        spread[train] += (1 - PASSED_ON) * sources
        scores = known.task.scores(_shares(known, spread[val]), known.val_labels) if len(val) else {}
        merits.append(scores.get(known.task.metric, 0))
        if merits[-1] == max(merits):
            best = spread[test]
    return _shares(known, best)


def propagation_over_features(known: Known, features: Matrix) -> np.ndarray:
    """The same, on edges that join each node to those most like it. Nodes outside the split fill up to MOST_NODES."""
    parts = list(known.split.parts().values())
    in_split = np.concatenate(parts)
    others = at_most(MOST_NODES - len(in_split), np.setdiff1d(np.arange(features.shape[0]), in_split))
    points = features[np.concatenate([in_split, others])]
    neighbours = min(NEIGHBOURS, max(points.shape[0] // 4, 1))
    if isinstance(points, sparse.csr_array):  # counts: a long text is like a short one with the same words
        points = normalize(points)
    nearest = sparse.csr_array(kneighbors_graph(points, neighbours), dtype=np.float32)
    renumbered = Split(*np.split(np.arange(len(in_split)), np.cumsum([len(nodes) for nodes in parts[:-1]])))
    return propagation(replace(known, split=renumbered), nearest.maximum(nearest.T))


def _shares(known: Known, arrived: np.ndarray) -> np.ndarray:
    """Each class's share of what has reached a node. One that nothing reaches gets the training nodes' shares."""
    mass = arrived[:, -1:]
    shares = np.where(mass > 0, arrived[:, :-1] / np.where(mass > 0, mass, 1), known.targets.mean(axis=0))
    if known.exclusive:
        return shares
    # A share seldom passes a half, so nodes get as many classes on average as the training nodes have.
    return (shares >= max(np.quantile(shares, 1 - known.targets.mean()), 1e-9)).astype(np.float32)
