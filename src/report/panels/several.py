"""Several targets, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...tasks import part_for
from ...tasks.targets import Several, Target
from ..diagnostics import LONGEST_NAME, Diagnostics, Pieces, Row
from ..text import shortened

MOST_DESCRIBED = 3  # targets, for the reader who points at a node


@dataclass(frozen=True, eq=False)
class SeveralDiagnostics(Diagnostics):
    """`parts` has each target on its own, with only the examples that have its label in the split."""

    target: Several
    parts: Sequence[Diagnostics] = ()

    def with_parts(self, kinds: Mapping[type[Target], type[Diagnostics]]) -> "SeveralDiagnostics":
        parts = []
        for number, (name, target, estimates) in enumerate(self.target.each(self.estimates), 1):
            labels = self.labels.by_target[name]
            own = target, labels, estimates, labels.known_in(self.split), self.charts, f"target_{number}_"
            parts.append(part_for(kinds, target)(self.findings, self.maps, *own))
        return replace(self, parts=parts)

    def remarks(self) -> list[str]:
        return [f"Each target is scored on those of {self.judged_in_words} that have its label."] * bool(len(self.rows))

    def lines(self, rows: np.ndarray) -> list[list[str]]:
        shown = self.parts[:MOST_DESCRIBED]
        return [
            [f"{part.column} · {' · '.join(lines[:2])}" for part, lines in zip(shown, each, strict=True)]
            for each in zip(*(part.lines(rows) for part in shown), strict=True)
        ]


def targets(found: SeveralDiagnostics) -> Pieces:
    if not len(found.rows):
        return
    names, rows = dict.fromkeys(name for part in found.parts for name in part.target.headline), list[Row]()
    for part in found.parts:
        scores = part.target.scores(*part.judged) if len(part.rows) else {}
        cells = {"Target": shortened(part.column, LONGEST_NAME), "Labels": f"{len(part.rows):,}"}
        for name in names:
            title, _, form = part.target.describe(name)
            cells[title[0].upper() + title[1:]] = form.format(scores[name]) if name in scores else "–"
        rows.append(cells)
    yield found.heading("Target by target")
    yield found.table(rows)
