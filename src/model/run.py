"""The result of training, and how it is saved."""

import json
import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from ..report import draw_run, render_page
from ..runs.findings import Findings
from ..runs.folder import HISTORY, METRICS, PREDICTIONS, claimed
from ..runs.predictions import write_table
from ..system.atomic import write_text
from ..tasks.examples.results import Columns, Question
from .application import Application
from .model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model and what it found. With several seeds, the model is the first seed's and scores are means."""

    model: Model
    findings: Findings
    applied: Application  # the model on the graph that it was trained on

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.findings.metrics)

    @property
    def test_accuracy(self) -> float | None:
        """None if there are no test nodes, or the task has no accuracy."""
        return self.findings.metrics.get("test_accuracy")

    @property
    def val_accuracy(self) -> float | None:
        return self.findings.metrics.get("val_accuracy")

    @property
    def predictions(self) -> Columns:
        """The columns of predictions.csv, ready for `pandas.DataFrame`."""
        return self._columns(in_text=False)

    def __repr__(self) -> str:
        name = self.findings.task.target.headline[0]
        scores = {"test": self.metrics[f"test_{name}"], "validation": self.metrics[f"val_{name}"]}
        title = self.findings.task.target.describe(name).title
        told = (
            f"no {part} score" if score is None else f"{part} {title} {score:.4f}" for part, score in scores.items()
        )
        return f"<Run on {self.findings.graph.name}: {', '.join(told)}>"

    def report(self) -> "Page":
        """The page of report.html, which a notebook displays."""
        return Page(render_page(self.findings))

    def save(self, folder: str | os.PathLike) -> Path:
        """Write a run folder. One that already holds a run is refused."""
        with claimed(Path(folder)) as target:
            self.write_results(target)
            self.draw(target)
        return target

    def write_results(self, folder: Path) -> None:
        self.model.save(folder)
        write_table(folder / PREDICTIONS, self._columns(in_text=True))
        rows = [self.findings.history.keys(), *zip(*self.findings.history.values(), strict=True)]
        write_text(folder / HISTORY, "".join(",".join(map(str, row)) + "\n" for row in rows))
        write_text(folder / METRICS, json.dumps(self.metrics, indent=1) + "\n")

    def draw(self, folder: Path) -> None:
        draw_run(self.findings, folder, animation=self.model.config.save_TSNE, page=self.model.config.report)

    def _columns(self, in_text: bool) -> Columns:
        return self.applied.table(Question(split=self.findings.split, in_text=in_text)).columns


class Page(str):
    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self)}" style="width:100%;height:900px;border:0"></iframe>'
