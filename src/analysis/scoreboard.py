"""Methods side by side: a table, a chart, and sentences on whether the edges help and which method wins."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..report import plots
from ..report.templating import render
from ..report.text import shortened, text_table
from ..system.atomic import write_bytes, write_text
from .baselines.base import Method

GCN = "GCN"
RESAMPLES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Prints as a table, displays in a notebook with its chart, and saves both.

    Attributes:
        labels: Those of the common test examples, on which every method was scored.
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
        write_bytes(picture, self.picture)
        return [table, picture]

    @cached_property
    def metrics(self) -> list[str]:
        """Those that every method has, the one that decides first."""
        shared = set.intersection(*(set(method.runs[0]) for method in self.methods))
        return [name for name in self.methods[0].target.headline if name in shared]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The scores as plain numbers, ready for `pandas.DataFrame`."""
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
        first, *others = map(self._title, metrics)
        return [
            ["Method", "Edges", f"Test {first}", *(title[0].upper() + title[1:] for title in others), "Seconds"]
        ] + [
            [method.name, "yes" if method.uses_edges else "no", *map(method.text, metrics), f"{method.seconds:.2f}"]
            for method in self.methods
        ]

    @cached_property
    def verdict(self) -> str:
        return "\n".join([*self._on_edges(), *self._on_winner()])

    @cached_property
    def picture(self) -> bytes:
        metric = self.metrics[0]
        bars = [
            (method.name, method.uses_edges, method.mean(metric), method.deviation(metric) or 0, method.text(metric))
            for method in self.methods
        ]
        title = f"{shortened(self.name, 30)}: test {self._title(metric)}"
        return plots.methods(title, bars, self._in_percent(metric))

    def _in_percent(self, metric: str) -> bool:
        return "%" in self.methods[0].target.describe(metric).form

    def _ranked(self, metric: str) -> list[Method]:
        return sorted(self.methods, key=lambda method: method.mean(metric))[::-1]  # the last wins a tie

    def _on_edges(self) -> Iterator[str]:
        best = {method.uses_edges: method for method in reversed(self._ranked(self.metrics[0]))}
        if len(best) == 2:
            gain, gap, doubt = self._gap(best[True], best[False], self.metrics[0])
            finding = "make no clear difference" if doubt else "help" if gain > 0 else "do not help here"
            yield (
                f"The edges {finding}: the best method that uses them ({best[True].name}) is {gap} "
                f"the best that does not ({best[False].name}){doubt}."
            )

    def _on_winner(self) -> Iterator[str]:
        """It takes a clear gap in the first metric, and in each that measures something else: those with terms."""
        gcn = next((method for method in self.methods if method.name == GCN), None)
        if gcn is None or len(self.methods) == 1:
            return
        sides, clauses = set(), []
        for metric in (self.metrics[0], *gcn.terms):
            rival = next(method for method in self._ranked(metric) if method is not gcn)
            gain, gap, doubt = self._gap(gcn, rival, metric)
            sides.add(0 if doubt else np.sign(gain))
            clauses.append(f"{gap} the best other method ({rival.name}){doubt}")
        opening = "The GCN wins: it" if sides == {1} else "The GCN loses: it" if sides == {-1} else None
        yield f"{opening or 'No method clearly wins: the GCN'} is {'. It is '.join(clauses)}."

    def _gap(self, one: Method, other: Method, metric: str) -> tuple[float, str, str]:
        """The lead of one method, the same in words, and a clause of doubt unless it is over two standard errors."""
        gain, noise = one.mean(metric) - other.mean(metric), 2 * self._standard_error(one, other, metric)
        in_percent = self._in_percent(metric)
        size, limit = (f"{100 * value:.1f}" if in_percent else f"{value:.3f}" for value in (abs(gain), noise))
        unit, side = "points of" if in_percent else "in", "above" if gain >= 0 else "below"
        gap = f"{size} {unit} {self._title(metric)} {side}"
        return gain, gap, f", and chance alone can move that by {limit}" if abs(gain) <= noise else ""

    def _title(self, metric: str) -> str:
        return self.methods[0].target.describe(metric).title

    def _standard_error(self, one: Method, other: Method, metric: str) -> float:
        """Of the gap between two methods: from the choice of test examples, and from the seeds."""
        from_seeds = sum((method.deviation(metric) or 0) ** 2 / len(method.runs) for method in (one, other))
        if metric in one.terms:
            differences = one.terms[metric] - other.terms[metric]
            return float(np.sqrt(np.var(differences) / len(differences) + from_seeds))
        gaps = []
        for nodes in np.random.default_rng(0).integers(len(self.labels), size=(RESAMPLES, len(self.labels))):
            first, second = (each.target.scores(each.estimates[nodes], self.labels[nodes]) for each in (one, other))
            if metric in first:  # a resample with one class has no AUC
                gaps.append(first[metric] - second[metric])
        return float(np.sqrt(np.var(gaps or 0) + from_seeds))
