"""The result of training, and how it is saved."""

import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..report import draw_run, render_page
from ..report.findings import Findings
from ..runs.folder import HISTORY, METRICS, PREDICTIONS, open_run_folder
from ..runs.predictions import Columns, prediction_columns, write_table
from ..system.atomic import write_text
from .model import Model

AVERAGED = ("test_accuracy", "test_loss", "test_auc", "test_f1_micro", "test_f1_macro", "test_calibration_error")


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model and what it found. With several seeds, the model is the first seed's and scores are means."""

    model: Model
    findings: Findings

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.findings.metrics)

    @property
    def test_accuracy(self) -> float | None:
        """None if there are no test nodes."""
        return self.findings.metrics["test_accuracy"]

    @property
    def val_accuracy(self) -> float:
        return self.findings.metrics["val_accuracy"]

    @property
    def predictions(self) -> Columns:
        """The columns of predictions.csv, ready for `pandas.DataFrame`."""
        found, model = self.findings, self.model
        return prediction_columns(found.graph, found.probabilities, model.class_names, model.multi_label, found.split)

    def __repr__(self) -> str:
        test = "no test nodes" if self.test_accuracy is None else f"test accuracy {self.test_accuracy:.4f}"
        return f"<Run on {self.findings.graph.name}: {test}, validation accuracy {self.val_accuracy:.4f}>"

    def report(self) -> "Page":
        """The page of report.html, which a notebook displays."""
        return Page(render_page(self.findings))

    def save(self, folder: str | os.PathLike) -> Path:
        """Write a run folder. One that already holds a run is refused."""
        target = open_run_folder(folder)
        self.write_results(target)
        self.draw(target)
        return target

    def write_results(self, folder: Path) -> None:
        self.model.save(folder)
        write_table(folder / PREDICTIONS, self.predictions)
        rows = [self.findings.history.keys(), *zip(*self.findings.history.values(), strict=True)]
        write_text(folder / HISTORY, "".join(",".join(map(str, row)) + "\n" for row in rows))
        write_text(folder / METRICS, json.dumps(self.metrics, indent=1) + "\n")

    def draw(self, folder: Path) -> None:
        draw_run(self.findings, folder, animation=self.model.config.save_TSNE, page=self.model.config.report)


class Page(str):
    def _repr_html_(self) -> str:
        from html import escape

        return f'<iframe srcdoc="{escape(self)}" style="width:100%;height:900px;border:0"></iframe>'


def summarize(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The contents of metrics.json, from each seed's figures."""
    metrics: dict[str, Any] = {"format_version": 1, "test_accuracy": None}
    for name in (*AVERAGED, "val_accuracy"):
        values = [run[name] for run in runs if name in run]
        if values:
            metrics[name] = statistics.fmean(values)
        if len(values) > 1:
            metrics[f"{name}_std"] = statistics.stdev(values)
    metrics["epoch_ms"] = statistics.median(run["epoch_ms"] for run in runs)
    return metrics | {"epochs_run": runs[0]["epochs_run"], "best_epoch": runs[0]["best_epoch"], "runs": runs}
