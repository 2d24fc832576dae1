"""What the present is. A date counts by its age, so that next month's table looks like this month's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph
from . import fingerprints
from .lookup import DAY, NEVER, date_text

LATEST_SHARE = 0.1  # of a column's rows; how close together these lie says how well it tells the present
LATEST_DATES, LEAST_ROWS = 10, 30
CLOSE = 0.05  # of a column's spread: an error in the present that changes little
MONTH = 30

Dates = Mapping[str, np.ndarray]  # for each column, (N,) days since 1970, with NaN for a blank


class End(NamedTuple):
    """How a column of dates ends, in days."""

    latest: float
    width: float  # the span of its latest rows, plus the usual step from one date to the next
    median_age: float
    spread: float
    rows: int

    @classmethod
    def of(cls, days: np.ndarray) -> "End | None":
        """Stragglers far beyond the others, such as typing slips or a placeholder, do not count."""
        days = np.sort(days[days < NEVER])[::-1]
        if not days.size:
            return None
        distinct, rank = np.unique(days)[::-1], int(LATEST_SHARE * len(days))
        gaps, doubtful = -np.diff(distinct), max(3, np.count_nonzero(distinct > days[rank]))
        step = float(np.median(gaps[: doubtful + LATEST_DATES])) if gaps.size else np.inf
        spread = float(np.ptp(np.quantile(days, [0.16, 0.84]))) / 2
        if len(days) >= LEAST_ROWS and len(gaps) >= doubtful + LATEST_DATES:
            usual = distinct[doubtful:]
            limit = max(2 * LATEST_DATES * np.mean(gaps[doubtful:][: 3 * LATEST_DATES]), CLOSE * np.ptp(usual))
            if (breaks := np.flatnonzero(gaps[:doubtful] > limit)).size:
                days = days[days <= distinct[breaks[-1] + 1]]
        width = days[0] - days[int(LATEST_SHARE * len(days))] + min(step, NEVER)
        return cls(float(days[0]), float(width), float(days[0] - np.median(days)), spread, len(days))

    @property
    def tolerance(self) -> float:
        """By so much the end of another such table may differ, or the present without changing much."""
        return max(2 * self.width, CLOSE * self.spread)


@dataclass(frozen=True, eq=False)
class Clock:
    """The present of training, and how to tell the present of another table.

    Attributes:
        is_named: Whether the user named the present.
        column: The one whose latest dates lie closest together. The present moves with its end.
        rows: Sorted hashes of the id and the dates of each row that has any.
    """

    present: float
    is_named: bool
    column: str
    ends: dict[str, End]
    rows: np.ndarray

    @classmethod
    def fit(cls, graph: Graph, dates: Dates, as_of: str | None) -> "Clock | None":
        """Of columns that end about equally closely, the earliest is taken, since the others may be planned ahead."""
        if not (ends := _ends(dates)):
            return None
        filled = {name: end for name, end in ends.items() if end.rows >= LEAST_ROWS} or ends
        closest = min(end.width for end in filled.values())
        column = min((end.latest, name) for name, end in filled.items() if end.width <= 1.5 * closest)[1]
        present = ends[column].latest if as_of is None else _named(as_of, ends[column].latest)
        return cls(present, as_of is not None, column, ends, np.sort(_rows(graph, dates)))

    def elapsed(self, graph: Graph, dates: Dates, as_of: str | None) -> float:
        """The days from the present of training to that of this graph."""
        ends = {name: end for name, end in _ends(dates).items() if name in self.ends}
        moves = {name: end.latest - self.ends[name].latest for name, end in ends.items()}
        then, now, move = self.ends[self.column], ends.get(self.column), moves.get(self.column, 0)
        is_whole = now is not None and now.rows >= 0.9 * then.rows  # so its end says as much as that of training did
        is_overtaken = any(other - move > self.ends[name].tolerance + then.tolerance for name, other in moves.items())
        if is_whole and is_overtaken and not move and not self.is_named:
            raise MindGCNError(
                f"{graph.name}: training took the latest date in {self.column!r} for the present, but that column has "
                "stood still while others moved on. Train again, and name the present with --as_of."
            )
        if as_of is not None:
            return _named(as_of, self.present) - self.present
        if (fingerprints.find(_rows(graph, dates), self.rows) >= 0).all():
            return 0

        is_later = max(moves.values(), default=0) > 0
        is_clear = now and (now.width <= 1.5 * then.tolerance or (is_whole and move > 2 * now.width))
        if now and is_clear and (is_whole or now.rows >= LEAST_ROWS) and not is_overtaken:
            has_moved = is_whole and abs(now.median_age - then.median_age) <= then.tolerance
            if move > 0 or has_moved:
                return move
            if not is_later and -move <= then.tolerance:
                return 0
        elif not is_later and CLOSE * min(end.spread for end in self.ends.values()) >= MONTH / 2:
            return 0  # nothing says that time has passed, and a month would change little
        raise MindGCNError(
            f"{graph.name}: the model reads a date as how long ago it was, and these dates do not tell what the "
            f"present is. In training it was {date_text(self.present)}. Name it with --as_of DATE."
        )


def end_of(as_of: str) -> float:
    """On the scale of `Graph.times`. A date without a time of day lasts until its end."""
    return round(_named(as_of, 1 - 1 / DAY) * DAY)


def _ends(dates: Dates) -> dict[str, End]:
    return {name: end for name, days in dates.items() if (end := End.of(days))}


def _named(as_of: str, like: float) -> float:
    """A date without a time of day takes that of `like`, so that whole days lie between the two."""
    from ..formats.date_spellings import seconds_since_1970  # it loads Polars

    named = seconds_since_1970(as_of) / DAY
    return named if ":" in as_of or named % 1 else named + like % 1


def _rows(graph: Graph, dates: Dates) -> np.ndarray:
    hashes, is_dated = np.zeros(graph.num_nodes, np.uint32), np.zeros(graph.num_nodes, bool)
    for name, days in dates.items():  # a sum, since a part of the graph may lack some kinds of node
        known = np.isfinite(days)
        seconds = np.rint(days[known] * DAY).astype(np.int64).astype(np.uint32)
        hashes[known] += fingerprints.joined(fingerprints.of_texts([name]), seconds)
        is_dated |= known
    return fingerprints.joined(fingerprints.of_ids(graph)[1], hashes)[is_dated]
