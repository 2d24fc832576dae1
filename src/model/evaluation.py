"""Scoring a model on nodes that it has not learned from."""

import time
from dataclasses import replace
from typing import Any

from ..formats import load
from ..graph import Split
from ..report.log_lines import TEST_LINES
from ..system.progress import log
from ..tasks import Task, part_for
from ..tasks.examples.results import Encoded
from .application import Application
from .model import Model


def evaluate(model: Model, graph: Any, *, test_nodes_num: int | None = None, **options: Any) -> dict[str, float]:
    """Scores on the training run's test nodes or, on another graph, on its own. Never on a node it learned from.

    Nodes that have been labelled since training are scored as a group of their own, under `new_accuracy` and so on. If
    the fallback answers for only some of a group, those are scored apart, under `test_fallback_accuracy` and so on.

    Args:
        test_nodes_num: Score this many: the last of those nodes, or all of them and other labelled ones besides.
        options: As for the methods of `Model`.
    """
    started, scores, graph = time.perf_counter(), dict[str, float](), load(graph, like=model.reading)
    test_sets = model.task.examples.test_sets(
        model.task.target, graph, model.known, test_nodes_num, options.get("same_nodes")
    )
    applied = Application.of(model, graph, **options)
    for group, (shown, split, description) in test_sets.items():
        applied = applied if applied.graph is shown else applied.on(shown)
        parts = {group: (applied, split, description)}
        if applied.fallback and applied.for_fallback is not None and (chosen := applied.for_fallback[split.test]).any():
            own, others = (replace(split, test=split.test[rows]) for rows in (~chosen, chosen))
            parts = {group: (applied, own, description)} if len(own.test) else {}
            parts[f"{group}_fallback" if parts else group] = applied.fallback, others, f"{description}, by the fallback"
        for name, (answering, part, about) in parts.items():
            encoded = answering.encoded()
            log.info("Scoring %s %s.", f"{len(part.test):,}", about)
            scores |= logged_scores(answering.task, encoded, part, started, name)
    return scores


def logged_scores(task: Task, encoded: Encoded, split: Split, started: float, group: str = "test") -> dict[str, float]:
    """The scores on the test part, as metrics.json names them. Empty if there is none."""
    if len(split.test) == 0:
        log.info("No score is possible, since nothing is set aside for a test.")
        return {}
    scores = task.test_scores(encoded, split)
    for line in part_for(TEST_LINES, task.target)(task.target, scores | {"time": time.perf_counter() - started}):
        log.info("%s", line.replace("Test", group.capitalize().replace("_", " "), 1))
    return {f"{group}_{name}": value for name, value in scores.items()}
