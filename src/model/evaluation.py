"""Scoring a model on nodes that it has not learned from."""

import time
from typing import Any

import numpy as np

from ..formats import load
from ..system.progress import log
from ..tasks import Task
from .known import KnownNodes
from .model import Model


def evaluate(
    model: Model, graph: Any, *, test_nodes_num: int | None = None, allow_drift: bool = False
) -> dict[str, float]:
    """Scores on the training run's test nodes or, on another graph, on its own. Never on a node it learned from.

    Nodes that have been labelled since training are scored as a group of their own, under `new_accuracy` and so on.

    Args:
        test_nodes_num: Score this many: the last of those nodes, or all of them and other labelled ones besides.
    """
    graph, started = load(graph), time.perf_counter()
    labels = model.task.labels_of(graph)
    groups = KnownNodes.from_arrays(model.known).groups(graph, labels, test_nodes_num)
    applied = model.applied_to(graph, allow_drift)
    outputs, scores = applied.outputs().logits, dict[str, float]()
    for name, (nodes, description) in groups.items():
        log.info("Scoring %s %s.", f"{len(nodes):,}", description)
        scores |= score_nodes(applied.task, outputs[nodes], labels[nodes], started, name)
    return scores


def score_nodes(
    task: Task, outputs: np.ndarray, labels: np.ndarray, started: float, group: str = "test"
) -> dict[str, float]:
    """The scores as metrics.json names them. They are logged too. Empty without nodes."""
    if len(labels) == 0:
        log.info("No score is possible, since there are too few labels to spare any for a test.")
        return {}
    scores = task.scores(task.estimates(outputs), labels) | {"loss": task.loss(outputs, labels)}
    for line in task.test_lines(scores, time.perf_counter() - started):
        log.info("%s", line.replace("Test", group.capitalize(), 1))
    return {f"{group}_{name}": value for name, value in scores.items()}
