"""The data sets that need no download."""

import numpy as np

from ..graph import Graph, numbered
from .arrays import adjacency_from_edges

DIGIT_NEIGHBOURS = 10


def digits() -> Graph:
    """scikit-learn's 1,797 handwritten digits (Alpaydin & Kaynak 1998), each linked to the images most like it."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    count = len(pixels)
    # Distances between whole-number pixels are exact, and ties go by position: every machine finds the same edges.
    ranks = (np.square(pixels).sum(axis=1) - 2 * pixels @ pixels.T) * count + np.arange(count)
    np.fill_diagonal(ranks, np.inf)
    nearest = np.argpartition(ranks, DIGIT_NEIGHBOURS, axis=1)[:, :DIGIT_NEIGHBOURS]
    return Graph(
        adjacency_from_edges(np.arange(count).repeat(DIGIT_NEIGHBOURS), nearest.ravel(), count),
        numbered(count),
        features=pixels.astype(np.float32),
        labels=labels.astype(np.int32),
        class_names=tuple(numbered(10)),
        name="Digits",
        made_up_ids=("",),
    )


def karate() -> Graph:
    """The 34 members of Zachary's karate club (1977), their friendships, and the side each took when it split."""
    from networkx import karate_club_graph

    club = karate_club_graph()
    sides, labels = np.unique([side for _, side in club.nodes(data="club")], return_inverse=True)
    sources, targets = np.transpose(club.to_directed().edges)
    return Graph(
        adjacency_from_edges(sources, targets, len(club)),
        numbered(len(club)),
        labels=labels.astype(np.int32),
        class_names=tuple(sides.tolist()),
        name="Karate",
        made_up_ids=("",),
    )
