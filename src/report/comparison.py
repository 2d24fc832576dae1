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
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ..analysis.baselines import main_measure
from ..system.atomic import write_text
from ..tasks.scores import score
from .figures import chart, png, save_picture, shortened, styled
from .palette import INK, NEUTRAL, PALE
from .templating import render

MEASURES = {"accuracy": "accuracy", "f1_micro": "micro-F1", "auc": "ROC AUC", "f1_macro": "macro-F1"}
RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Method:
    """How one method did: the figures of each seed, and the first seed's answers for the common test nodes."""

    name: str
    uses_edges: bool
    runs: Sequence[dict[str, float]]
    answers: np.ndarray
    seconds: float

    def mean(self, measure: str) -> float:
        return float(np.mean([run[measure] for run in self.runs]))

    def deviation(self, measure: str) -> float | None:
        return float(np.std([run[measure] for run in self.runs], ddof=1)) if len(self.runs) > 1 else None

    def figure(self, measure: str) -> str:
        deviation = self.deviation(measure)
        return f"{100 * self.mean(measure):.1f}" + ("" if deviation is None else f" ± {100 * deviation:.1f}")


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
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        lines = ["   ".join(map(str.ljust, cells, widths)).rstrip() for cells in self.table]
        return "\n".join([*lines, "", *self.notes, "", self.verdict])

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
    def measures(self) -> list[str]:
        """Those that every method has, the one that decides first."""
        common = {name: 0.0 for name in MEASURES if all(name in method.runs[0] for method in self.methods)}
        return sorted(common, key=lambda name: name != main_measure(common))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The figures as fractions, ready for `pandas.DataFrame`."""
        return [
            {"method": method.name, "uses_edges": method.uses_edges, "seeds": len(method.runs)}
            | {name: method.mean(name) for name in self.measures}
            | {f"{name}_std": method.deviation(name) for name in self.measures}
            | {"seconds": method.seconds}
            for method in self.methods
        ]

    @cached_property
    def table(self) -> list[list[str]]:
        measures = [name for name in self.measures if name != "accuracy" or self.labels.ndim == 1]
        return [["Method", "Edges", *(f"Test {MEASURES[name]}" for name in measures), "Seconds"]] + [
            [method.name, "yes" if method.uses_edges else "no", *map(method.figure, measures), f"{method.seconds:.2f}"]
            for method in self.methods
        ]

    @cached_property
    def verdict(self) -> str:
        measure = self.measures[0]
        ranked = sorted(self.methods, key=lambda method: method.mean(measure))[::-1]  # the GCN, last, wins a tie
        using, ignoring = (next(method for method in ranked if method.uses_edges == uses) for uses in (True, False))
        gain, noise = using.mean(measure) - ignoring.mean(measure), 2 * self._standard_error(using, ignoring)
        gap = (
            f"the best method that uses them ({using.name}) is {100 * abs(gain):.1f} points of {MEASURES[measure]} "
            f"{'above' if gain >= 0 else 'below'} the best that does not ({ignoring.name})"
        )
        if abs(gain) <= noise:
            return f"The edges make no clear difference: {gap}, and chance alone can move that by {100 * noise:.1f}."
        return f"The edges {'help' if gain > 0 else 'do not help here'}: {gap}."

    @cached_property
    @styled()
    def picture(self) -> bytes:
        measure, methods = self.measures[0], self.methods
        axes = chart(f"{shortened(self.name, 30)}: test {MEASURES[measure]}", inches=(7, 3.4))
        means, places = [method.mean(measure) for method in methods], range(len(methods))
        axes.barh(places, means, 0.62, color=[NEUTRAL if method.uses_edges else PALE for method in methods])
        for place, method, mean in zip(places, methods, means, strict=True):
            if deviation := method.deviation(measure) or 0:
                axes.errorbar(mean, place, xerr=deviation, color=INK, capsize=3, lw=1)
            axes.text(mean + deviation + 0.015, place, method.figure(measure), va="center", size=9)
        axes.set_yticks(places, [method.name for method in methods], color=INK)
        axes.set(xlim=(0, max(1, max(means) + 0.2)), ylim=(len(methods) - 0.5, -0.5), xticks=np.linspace(0, 1, 6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(axis="y", length=0)
        axes.grid(False)
        keys = [Patch(color=NEUTRAL, label="uses the edges"), Patch(color=PALE, label="ignores them")]
        axes.legend(handles=keys, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.1))
        return png(axes)

    def _standard_error(self, one: Method, other: Method) -> float:
        """Of the gap between two methods: from the choice of test nodes, by resampling them, and from the seeds."""
        measure, gaps = self.measures[0], []
        for nodes in np.random.default_rng(0).integers(len(self.labels), size=(RESAMPLES, len(self.labels))):
            first, second = (score(method.answers[nodes], self.labels[nodes]) for method in (one, other))
            if measure in first:  # a resample with one class has no AUC
                gaps.append(first[measure] - second[measure])
        from_seeds = sum((method.deviation(measure) or 0) ** 2 / len(method.runs) for method in (one, other))
        return float(np.sqrt(np.var(gaps) + from_seeds))
