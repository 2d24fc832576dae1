"""What a finished run hands over to be drawn: plain arrays, with no tie to MindSpore."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import Graph, Matrix, Split

SAMPLE_SIZE = 3500  # more points than this only cover each other


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The hidden embeddings of the sampled nodes after an epoch."""

    epoch: int
    val_accuracy: float | None
    embeddings: np.ndarray


@dataclass(frozen=True, eq=False)
class Findings:
    """One trained model's view of its graph.

    Attributes:
        features: (N, F) as the model took them.
        probabilities: (N, C) from the best weights.
        embeddings: (N, H) from the best weights.
        history: Lists of equal length: epoch, train_loss, train_acc, val_loss, val_acc.
        metrics: The contents of metrics.json.
        reasons: Sentences on why these settings were chosen.
        command: The command line that repeats the run.
        sample: Positions of the nodes that are drawn, from `sample_nodes`.
        snapshots: In order of epoch, ending with the best one.
    """

    graph: Graph
    split: Split
    features: Matrix
    probabilities: np.ndarray
    embeddings: np.ndarray
    history: Mapping[str, Sequence[float]]
    best_epoch: int
    metrics: Mapping[str, Any]
    settings: Mapping[str, Any]
    reasons: Sequence[str]
    command: str
    sample: np.ndarray
    snapshots: Sequence[Snapshot]


def sample_nodes(graph: Graph) -> np.ndarray:
    """Positions of the nodes to draw, in order: all of them, or the same uniform sample every time."""
    return at_most(SAMPLE_SIZE, np.arange(graph.num_nodes))


def at_most(count: int, nodes: np.ndarray) -> np.ndarray:
    return nodes if len(nodes) <= count else np.sort(np.random.default_rng(0).choice(nodes, count, replace=False))
