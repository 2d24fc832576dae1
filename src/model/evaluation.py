"""Scoring a model on nodes that it has not learned from."""

import time
from typing import Any

from ..formats import load
from ..graph import Split
from ..system.progress import log
from ..tasks import Task
from ..tasks.results import Encoded
from .application import Application
from .model import Model


def evaluate(
    model: Model, graph: Any, *, test_nodes_num: int | None = None, allow_drift: bool = False
) -> dict[str, float]:
    """Scores on the training run's test nodes or, on another graph, on its own. Never on a node it learned from.

    Nodes that have been labelled since training are scored as a group of their own, under `new_accuracy` and so on.

    Args:
        test_nodes_num: Score this many: the last of those nodes, or all of them and other labelled ones besides.
    """
    started, scores, encoded = time.perf_counter(), dict[str, float](), None
    exams = model.task.exams(load(graph, like=model.reading), model.known, test_nodes_num)
    for group, (shown, split, description) in exams.items():
        if encoded is None or encoded.graph is not shown:
            applied = Application.of(model, shown, allow_drift)
            encoded = applied.encoded()
        log.info("Scoring %s %s.", f"{len(split.test):,}", description)
        scores |= logged_scores(applied.task, encoded, split, started, group)
    return scores


def logged_scores(task: Task, encoded: Encoded, split: Split, started: float, group: str = "test") -> dict[str, float]:
    """The scores on the test part, as metrics.json names them. Empty if there is none."""
    if len(split.test) == 0:
        log.info("No score is possible, since nothing is set aside for a test.")
        return {}
    scores = task.test_scores(encoded, split)
    for line in task.test_lines(scores, time.perf_counter() - started):
        log.info("%s", line.replace("Test", group.capitalize(), 1))
    return {f"{group}_{name}": value for name, value in scores.items()}
