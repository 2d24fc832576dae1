"""The log's lines for the scores on a test."""

from collections.abc import Callable
from typing import Any

from ..tasks.targets import Classes, MultiLabel, Numbers, Ranking, Several, Target, TwoClasses
from ..tasks.targets.intervals import LEAST_NODES, PERCENT

Scores = dict[str, float]  # with the seconds that scoring took, as "time"


def _listed(scores: Scores, *names: str) -> str:
    return " ".join(f"{name}= {scores[name]:.5f}" for name in names if name in scores)


def _results(scores: Scores, *names: str) -> str:
    """The model zoo's line."""
    return f"Test set results: {_listed(scores, 'loss', *names, 'time')}"


def _any_target(target: Target, scores: Scores) -> list[str]:
    return [_results(scores, *target.headline)]


def _classes(target: Classes, scores: Scores) -> list[str]:
    return [f"Test F1: macro= {scores['f1_macro']:.5f}"] * (target.metric == "f1_macro") + [
        _results(scores, "accuracy")
    ]


def _two_classes(target: TwoClasses, scores: Scores) -> list[str]:
    lines = _classes(target, scores) + ([f"Test AUC: {scores['auc']:.5f}"] if "auc" in scores else [])
    if target.metric in scores and target.metric == "average_precision":
        found = _listed(scores | target.calibration, "average_precision", "precision", "recall", "threshold")
        lines.insert(0, f"Test results for the class {target.class_texts[target.rare]}: {found}")
    return lines


def _multi_label(_: MultiLabel, scores: Scores) -> list[str]:
    return [f"Test F1: micro= {scores['f1_micro']:.5f} macro= {scores['f1_macro']:.5f}", _results(scores, "accuracy")]


def _numbers(target: Numbers, scores: Scores) -> list[str]:
    lacking = f"There are no {PERCENT}% intervals, since they take at least {LEAST_NODES} validation nodes."
    return [lacking] * (not target.has_intervals) + _any_target(target, scores)


def _ranking(target: Ranking, scores: Scores) -> list[str]:
    scored, left_out = scores["edges_scored"], scores["edges_left_out"]
    counts = f"Test edges: {scored:,} scored, and {left_out:,} left out since an end has no training edge."
    if not scored:
        return [counts]
    recall = f"Test {target.describe('recall_at_10').title}, among all nodes: {scores['recall_at_10']:.5f}"
    return [counts, _results(scores, *target.headline[:-1]), recall]


def _several(target: Several, scores: Scores) -> list[str]:
    lines = []
    for name, part in zip(target.names, target.parts, strict=True):
        own = {metric: scores[key] for metric in part.headline if (key := f"{metric}/{name}") in scores}
        lines.append(f"Test results for {name}: {_listed(own, *own) or 'none, since no example has this label'}")
    return [*lines, _results(scores, target.metric)]


TEST_LINES: dict[type[Target], Callable[[Any, Scores], list[str]]] = {
    Target: _any_target,
    Classes: _classes,
    TwoClasses: _two_classes,
    MultiLabel: _multi_label,
    Numbers: _numbers,
    Ranking: _ranking,
    Several: _several,
}
