"""Scoring the seeds of a run as they finish, and gathering what the first one found."""

import statistics
import time
import zlib
from dataclasses import replace
from typing import Any

from ..dataset import Dataset
from ..runs.findings import Findings, Snapshot, sample_nodes
from ..runtime.inference import Outputs
from ..system.progress import log
from ..tasks import Task
from ..training.loop import Progress
from ..training.resuming import Journal
from ..training.validation import Validation
from .evaluation import score_nodes
from .model import Model
from .run import Run

METRICS_VERSION = 1


class Scorer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.validation = dataset, Validation(dataset)
        self._kept: dict[int, tuple[Outputs, Task]] = {}

    def result(self, seed: Progress) -> dict[str, Any]:
        """The only place where training reads test labels, after the weights and the calibration are final."""
        started, labels, split = time.perf_counter(), self.dataset.labels, self.dataset.split
        (logits, _), task = self._outputs(seed)
        validated = task.scores(task.estimates(logits[split.val]), labels[split.val]) if len(split.val) else {}
        weights = b"".join(array.tobytes() for _, array in sorted(seed.best_weights.items()))
        return {
            "seed": seed.seed,
            **{f"val_{name}": value for name, value in validated.items() if name in task.headline},
            "epoch_ms": 1000 * statistics.median(epoch["time"] for epoch in seed.history),
            "epochs_run": len(seed.history),
            "best_epoch": seed.best_epoch,
            **task.calibration,
            "weights_crc32": zlib.crc32(weights),
            **score_nodes(task, logits[split.test], labels[split.test], started),
        }

    def calibrated(self, untrained: Model, seed: Progress) -> Model:
        return replace(untrained, task=self._outputs(seed)[1], weights=seed.best_weights)

    def run(self, untrained: Model, journal: Journal, snapshots: list[Snapshot]) -> Run:
        first, dataset, sample = journal.first, self.dataset, sample_nodes(self.dataset.graph)
        assert first is not None
        (logits, embeddings), task = self._outputs(first)
        history = {name: [epoch[name] for epoch in first.history] for name in first.history[0] if name != "time"}
        last = Snapshot(first.best_epoch, first.best.get(f"val_{task.describe().short}"), embeddings[sample])
        findings = Findings(
            graph=dataset.graph,
            split=dataset.split,
            task=task,
            features=dataset.prepared.features,
            estimates=task.estimates(logits),
            embeddings=embeddings,
            history={"epoch": list(range(1, len(first.history) + 1))} | history,
            best_epoch=first.best_epoch,
            metrics=_summary(task, journal.results),
            settings=vars(dataset.config) | dataset.config.as_json(),
            reasons=journal.reasons,
            command=journal.command,
            sample=sample,
            snapshots=[*(snapshot for snapshot in snapshots if snapshot.epoch < first.best_epoch), last],
        )
        return Run(self.calibrated(untrained, first), findings)

    def _outputs(self, seed: Progress) -> tuple[Outputs, Task]:
        """A seed's outputs, and the task calibrated on them. The first seed's are asked for twice."""
        found = self._kept.get(seed.seed) or self.validation.calibrate(seed.best_weights)
        if seed.seed == self.dataset.config.seed:
            self._kept[seed.seed] = found
        return found


def _summary(task: Task, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The contents of metrics.json, from each seed's result. The most telling metrics come first."""
    leading = [f"{part}_{name}" for part in ("test", "val") for name in task.headline]
    names = [name for name in dict.fromkeys([*leading, *runs[-1]]) if name.startswith(("test_", "val_"))]
    metrics: dict[str, Any] = {"format_version": METRICS_VERSION}
    for name in names:
        values = [run[name] for run in runs if name in run]
        metrics[name] = statistics.fmean(values) if values else None
        if len(values) > 1:
            metrics[f"{name}_std"] = statistics.stdev(values)
    if f"{leading[0]}_std" in metrics and leading[0] in runs[0]:
        title, mean, deviation = (
            task.describe(task.headline[0]).title,
            metrics[leading[0]],
            metrics[f"{leading[0]}_std"],
        )
        log.info("Test %s over %d seeds: mean= %.5f std= %.5f", title, len(runs), mean, deviation)
        log.info(
            "The saved model is that of seed %d, with a test %s of %.5f", runs[0]["seed"], title, runs[0][leading[0]]
        )
    metrics["epoch_ms"] = statistics.median(run["epoch_ms"] for run in runs)
    return metrics | {"epochs_run": runs[0]["epochs_run"], "best_epoch": runs[0]["best_epoch"], "runs": runs}
