"""Methods side by side: a table, a chart, and a sentence on whether the edges help."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..report import plots
from ..report.figures import save_picture
from ..report.templating import render
from ..report.text import shortened, text_table
from ..system.atomic import write_text
from ..tasks import Task

RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Method:
    """How one method did: the scores of each seed, and the first seed's estimates for the common test nodes."""

    name: str
    uses_edges: bool
    task: Task
    runs: Sequence[dict[str, float]]
    estimates: np.ndarray
    seconds: float

    def mean(self, metric: str) -> float:
        return float(np.mean([run[metric] for run in self.runs]))

    def deviation(self, metric: str) -> float | None:
        return float(np.std([run[metric] for run in self.runs], ddof=1)) if len(self.runs) > 1 else None

    def text(self, metric: str) -> str:
        deviation = self.deviation(metric)
        return f"{100 * self.mean(metric):.1f}" + ("" if deviation is None else f" ± {100 * deviation:.1f}")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Prints as a table, displays in a notebook with its chart, and saves both.

    Attributes:
        labels: Those of the common test nodes, on which every method was scored.
    """

    name: str
    methods: Sequence[Method]
    labels: np.ndarray
    notes: Sequence[str]

    def __repr__(self) -> str:
        return "\n".join([text_table(self.table), "", *self.notes, "", self.verdict])

    def _repr_html_(self) -> str:
        return render("comparison.html", comparison=self)

    def save(self, folder: str | os.PathLike) -> list[Path]:
        """Write the table as CSV and the chart as PNG, and return their paths."""
        table, picture, text = Path(folder) / "comparison.csv", Path(folder) / "comparison.png", io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([self.rows[0], *(row.values() for row in self.rows)])
        write_text(table, text.getvalue())
        save_picture(picture, self.picture)
        return [table, picture]

    @cached_property
    def metrics(self) -> list[str]:
        """Those that every method has, the one that decides first."""
        shared = set.intersection(*(set(method.runs[0]) for method in self.methods))
        return [name for name in self.methods[0].task.headline if name in shared]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The scores as fractions, ready for `pandas.DataFrame`."""
        return [
            {"method": method.name, "uses_edges": method.uses_edges, "seeds": len(method.runs)}
            | {name: method.mean(name) for name in self.metrics}
            | {f"{name}_std": method.deviation(name) for name in self.metrics}
            | {"seconds": method.seconds}
            for method in self.methods
        ]

    @cached_property
    def table(self) -> list[list[str]]:
        metrics = self.metrics
        return [["Method", "Edges", *(f"Test {self._title(name)}" for name in metrics), "Seconds"]] + [
            [method.name, "yes" if method.uses_edges else "no", *map(method.text, metrics), f"{method.seconds:.2f}"]
            for method in self.methods
        ]

    @cached_property
    def verdict(self) -> str:
        metric = self.metrics[0]
        ranked = sorted(self.methods, key=lambda method: method.mean(metric))[::-1]  # the GCN, last, wins a tie
        using, ignoring = (next(method for method in ranked if method.uses_edges == uses) for uses in (True, False))
        gain, noise = using.mean(metric) - ignoring.mean(metric), 2 * self._standard_error(using, ignoring)
        gap = (
            f"the best method that uses them ({using.name}) is {100 * abs(gain):.1f} points of {self._title(metric)} "
            f"{'above' if gain >= 0 else 'below'} the best that does not ({ignoring.name})"
        )
        if abs(gain) <= noise:
            return f"The edges make no clear difference: {gap}, and chance alone can move that by {100 * noise:.1f}."
        return f"The edges {'help' if gain > 0 else 'do not help here'}: {gap}."

    @cached_property
    def picture(self) -> bytes:
        metric = self.metrics[0]
        bars = [
            (method.name, method.uses_edges, method.mean(metric), method.deviation(metric) or 0, method.text(metric))
            for method in self.methods
        ]
        return plots.methods(f"{shortened(self.name, 30)}: test {self._title(metric)}", bars)

    def _title(self, metric: str) -> str:
        return self.methods[0].task.describe(metric).title

    def _standard_error(self, one: Method, other: Method) -> float:
        """Of the gap between two methods: from the choice of test nodes, by resampling them, and from the seeds."""
        metric, gaps = self.metrics[0], []
        for nodes in np.random.default_rng(0).integers(len(self.labels), size=(RESAMPLES, len(self.labels))):
            first, second = (each.task.scores(each.estimates[nodes], self.labels[nodes]) for each in (one, other))
            if metric in first:  # a resample with one class has no AUC
                gaps.append(first[metric] - second[metric])
        from_seeds = sum((method.deviation(metric) or 0) ** 2 / len(method.runs) for method in (one, other))
        return float(np.sqrt(np.var(gaps) + from_seeds))
