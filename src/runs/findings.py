"""What a finished run hands over to be saved and drawn: plain arrays, with no tie to MindSpore."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import Graph, Matrix, Split
from ..tasks import Task
from ..tasks.examples.nodes import is_predicted
from ..tasks.examples.results import Encoded
from ..tasks.sampling import at_most

SAMPLE_SIZE = 3500  # more points than this only cover each other


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The hidden embeddings of the sampled nodes after an epoch, and the target's metric on the validation nodes."""

    epoch: int
    val_score: float | None
    embeddings: np.ndarray


@dataclass(frozen=True, eq=False)
class Findings:
    """One trained model's view of its graph.

    Attributes:
        task: Calibrated, and answering in the graph's own types.
        features: (N, F) as the model took them.
        estimates: From the best weights, a row for each example: see `Target`.
        embeddings: (N, H) from the best weights.
        history: Lists of equal length: epoch, train_loss, val_loss, and the same pair for each of the target's metrics
            by its short name, such as val_acc. Without validation nodes, there are no lists for them.
        metrics: The contents of metrics.json.
        reasons: Sentences on why these settings were chosen.
        command: The command line that repeats the run.
        sample: Positions of the nodes that are drawn, from `sample_nodes`.
        snapshots: In order of epoch, ending with the best one, whose score is that of the finished model.
        scored: The pass of the network on which it was tested, for `Examples.held_out`.
        encoded: Its pass over all of `graph`, for `Examples.table`. That is the same, unless edges were held out.
    """

    graph: Graph
    split: Split
    task: Task
    features: Matrix
    estimates: np.ndarray
    embeddings: np.ndarray
    history: Mapping[str, Sequence[float]]
    best_epoch: int
    metrics: Mapping[str, Any]
    settings: Mapping[str, Any]
    reasons: Sequence[str]
    command: str
    sample: np.ndarray
    snapshots: Sequence[Snapshot]
    scored: Encoded | None = None
    encoded: Encoded | None = None


def sample_nodes(graph: Graph) -> np.ndarray:
    """Positions of the nodes to draw, in order: all of them, or the same uniform sample every time."""
    return at_most(SAMPLE_SIZE, np.flatnonzero(is_predicted(graph)))
