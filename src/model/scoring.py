"""Scoring the seeds of a run as they finish, and gathering what the first one found."""

import statistics
import time
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Dataset
from ..graph import Graph
from ..runs.findings import Findings, Snapshot, sample_nodes
from ..system.progress import log
from ..tasks import Task
from ..tasks.examples.results import Encoded
from ..tasks.targets import Target
from ..training.loop import Progress
from ..training.resuming import Journal
from ..training.validation import Encoder, Validation
from .application import Application
from .evaluation import logged_scores
from .model import Model
from .routing import route
from .run import Run

METRICS_VERSION = 1


class _Scored(NamedTuple):
    encoded: Encoded
    task: Task  # calibrated
    val_scores: dict[str, float]


class Scorer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.validation = dataset, Validation(dataset)
        self._first: _Scored | None = None

    def result(self, seed: Progress) -> dict[str, Any]:
        """The only place where training reads test labels, after the weights and the calibration are final."""
        started, (encoded, task, val_scores) = time.perf_counter(), self._scored(seed)
        if seed.seed == self.dataset.config.seed:  # the log lists only its epochs
            _log_if_revised(task.target, seed, val_scores)
        weights = b"".join(array.tobytes() for _, array in sorted(seed.best_weights.items()))
        return {
            "seed": seed.seed,
            **{f"val_{name}": value for name, value in val_scores.items() if name in task.target.headline},
            "epoch_ms": 1000 * statistics.median(epoch["time"] for epoch in seed.history),
            "epochs_run": len(seed.history),
            "best_epoch": seed.best_epoch,
            **task.target.calibration,
            "weights_crc32": zlib.crc32(weights),
            **logged_scores(task, encoded, self.dataset.split, started),
        }

    def calibrated(self, untrained: Model, seed: Progress) -> Model:
        return replace(untrained, task=self._scored(seed).task, weights=seed.best_weights)

    def run(self, graph: Graph, untrained: Model, journal: Journal, snapshots: list[Snapshot]) -> Run:
        """`graph` is the whole one. Now that the model has been scored, it may see what was held back from it."""
        first, dataset, sample = journal.first, self.dataset, sample_nodes(graph)
        assert first is not None
        model, (scored, task, val_scores) = self.calibrated(untrained, first), self._scored(first)
        applied = Application.routed(graph, route(model, graph, same_nodes=True))
        applied.result = scored if scored.graph is graph else None
        encoded, estimates = applied.encoded(), applied.by_example(_estimates)
        if dataset.graph is graph and encoded is not scored:  # the report must show what the test has seen
            estimates = estimates.copy()
            estimates[dataset.split.test] = task.target.estimates(task.examples.outputs(scored)[dataset.split.test])
        history = {name: [epoch[name] for epoch in first.history] for name in first.history[0] if name != "time"}
        last = Snapshot(first.best_epoch, val_scores.get(task.target.metric), scored.hidden[sample])
        findings = Findings(
            graph=graph,
            split=dataset.split,
            task=task,
            features=encoded.features,
            estimates=estimates,
            embeddings=task.examples.embeddings(encoded),
            history={"epoch": list(range(1, len(first.history) + 1))} | history,
            best_epoch=first.best_epoch,
            metrics=_summary(task.target, journal.results),
            settings=vars(dataset.config) | dataset.config.as_json(),
            reasons=journal.reasons,
            command=journal.command,
            sample=sample,
            snapshots=[*(snapshot for snapshot in snapshots if snapshot.epoch < first.best_epoch), last],
            scored=scored,
            encoded=encoded,
        )
        return Run(model, findings, applied)

    def _scored(self, seed: Progress) -> _Scored:
        is_first = seed.seed == self.dataset.config.seed  # which is asked for more than once
        if is_first and self._first:
            return self._first
        encoded = self.validation.encode(seed.best_weights)
        task, scores = self.validation.calibrate(encoded)
        if len(self.dataset.split.test) and (period := self.dataset.during("test")).graph is not encoded.graph:
            encoded = Encoder(period)(seed.best_weights)
        scored = _Scored(encoded, task, scores)
        self._first = scored if is_first else self._first
        return scored


def _estimates(task: Task, encoded: Encoded) -> np.ndarray:
    return task.target.estimates(task.examples.outputs(encoded))


def _log_if_revised(target: Target, seed: Progress, val_scores: dict[str, float]) -> None:
    """An epoch's own score comes before calibration, and may rest on sampled neighbours or a binned ranking."""
    metric, score = target.describe(), val_scores.get(target.metric)
    if score is not None and f"{score:.5f}" != f"{seed.best[f'val_{metric.short}']:.5f}":
        log.info("Validation %s of the finished model (epoch %d): %.5f", metric.title, seed.best_epoch, score)


def _summary(target: Target, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The contents of metrics.json, from each seed's result. The most telling metrics come first."""
    leading = [f"{part}_{name}" for part in ("test", "val") for name in target.headline]
    names = [name for name in dict.fromkeys([*leading, *runs[-1]]) if name.startswith(("test_", "val_"))]
    metrics: dict[str, Any] = {"format_version": METRICS_VERSION}
    for name in names:
        values = [run[name] for run in runs if name in run]
        metrics[name] = statistics.fmean(values) if values else None
        if len(values) > 1:
            metrics[f"{name}_std"] = statistics.stdev(values)
    if (deviation := metrics.get(f"val_{target.metric}_std")) is not None:
        title, mean = target.describe().title, metrics[f"val_{target.metric}"]
        log.info("Validation %s over %d seeds: mean= %.5f std= %.5f", title, len(runs), mean, deviation)
    if f"{leading[0]}_std" in metrics and leading[0] in runs[0]:
        title, mean, deviation = (
            target.describe(target.headline[0]).title,
            metrics[leading[0]],
            metrics[f"{leading[0]}_std"],
        )
        log.info("Test %s over %d seeds: mean= %.5f std= %.5f", title, len(runs), mean, deviation)
        log.info(
            "The saved model is that of seed %d, with a test %s of %.5f", runs[0]["seed"], title, runs[0][leading[0]]
        )
    metrics["epoch_ms"] = statistics.median(run["epoch_ms"] for run in runs)
    return metrics | {"epochs_run": runs[0]["epochs_run"], "best_epoch": runs[0]["best_epoch"], "runs": runs}
