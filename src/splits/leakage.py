"""Columns that give the label away, found before they show up as a perfect score."""

import numpy as np

from ..features.lookup import factorize
from ..graph import Graph
from ..system.chunks import release

MAX_ROWS = 5000
MIN_ROWS = 20
PURITY = 0.99


def find_giveaways(graph: Graph, train_nodes: np.ndarray) -> list[str]:
    """Names of the columns from which the training labels can simply be looked up.

    That is a recoding of the label, a finer grouping of it, or a column filled in for only one of two classes.
    A measurement that happens to separate the classes is a good feature, and is not named.
    """
    if graph.labels is None:
        return []
    rows = np.sort(train_nodes)[:: -(-len(train_nodes) // MAX_ROWS) or 1]
    labels = np.unique(graph.labels[rows], axis=0, return_inverse=True)[1].ravel()
    columns = {name: values[rows] for name, values in graph.attributes.items()}
    if isinstance(graph.features, np.ndarray) and graph.feature_names:
        columns |= dict(zip(graph.feature_names, graph.features[rows].T, strict=True))
        release(graph.features)
    return [name for name, values in columns.items() if _tells(_groups(values), labels)]


def _groups(values: np.ndarray) -> np.ndarray:
    return factorize(values)[1] if values.dtype == object else np.unique(values, return_inverse=True)[1]


def _tells(groups: np.ndarray, labels: np.ndarray) -> bool:
    """Whether nodes that share a value share a label, on enough nodes to rule out chance."""
    shared = np.bincount(groups)[groups] > 1
    if shared.sum() < max(MIN_ROWS, 0.8 * len(groups)):
        return False
    groups, labels = groups[shared], labels[shared]
    classes = labels.max() + 1
    pairs, sizes = np.unique(groups * classes + labels, return_counts=True)
    largest = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(largest, pairs // classes, sizes)
    wrong, wrong_by_guessing = len(labels) - largest.sum(), len(labels) - np.bincount(labels).max()
    # The first node of each group agrees with itself, so only the others are evidence.
    evidence = (len(labels) - np.count_nonzero(largest)) * wrong_by_guessing / len(labels)
    return bool(evidence >= MIN_ROWS / 3 and wrong <= (1 - PURITY) * wrong_by_guessing)
