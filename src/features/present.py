"""What the present is. A date counts by its age, so that next month's table looks like this month's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph
from . import fingerprints
from .lookup import DAY, NEVER, date_text

LATEST_ROWS = 10  # how close together these lie says how well a column tells the present
LEAST_ROWS = 30
CLOSE = 0.05  # of a column's spread: an error in the present that changes little
MONTH = 30

Dates = Mapping[str, np.ndarray]  # for each column, (N,) days since 1970, with NaN for a blank


class End(NamedTuple):
    """How a column of dates ends, in days."""

    latest: float
    width: float  # from there back to the date of the tenth latest row
    median_age: float
    rows: int

    @classmethod
    def of(cls, days: np.ndarray) -> "End | None":
        """A few stragglers far beyond the others, such as typing slips, do not count."""
        days = np.sort(days[days < NEVER])[::-1]
        if not days.size:
            return None
        bulk = days[max(3, len(days) // 100) :] if len(days) >= LEAST_ROWS else days[:0]
        if (distinct := np.unique(bulk)[::-1][:LEAST_ROWS]).size > 1:
            gap = max(LATEST_ROWS * np.ptp(distinct) / (len(distinct) - 1), CLOSE * bulk.std())
            breaks = np.flatnonzero(-np.diff(days[: len(days) - len(bulk) + 1]) > gap)
            days = days[breaks[-1] + 1 :] if breaks.size else days
        return cls(float(days[0]), float(np.ptp(days[:LATEST_ROWS])), float(days[0] - np.median(days)), len(days))


@dataclass(frozen=True, eq=False)
class Clock:
    """The present of training, and how to tell the present of another table.

    Attributes:
        column: The one whose latest dates lie closest together. The present moves with its end.
        tolerance: An error of so many days in the present changes little.
        last_dates: The very last date of each column.
        rows: Sorted hashes of the id and the dates of each row that has any.
    """

    present: float
    column: str
    end: End
    tolerance: float
    last_dates: dict[str, float]
    rows: np.ndarray

    @classmethod
    def fit(cls, graph: Graph, dates: Dates, as_of: str | None) -> "Clock | None":
        if not (ends := _ends(dates)):
            return None
        column = min(ends, key=lambda name: (ends[name].rows < LEAST_ROWS, ends[name].width, ends[name].latest))
        known = {name: dates[name][dates[name] < NEVER] for name in ends}
        spread = min(np.ptp(np.quantile(days, [0.16, 0.84])) / 2 for days in known.values())
        end, last_dates = ends[column], {name: float(days.max()) for name, days in known.items()}
        present = end.latest if as_of is None else _named(as_of, end.latest)
        return cls(present, column, end, max(3 * end.width, CLOSE * spread), last_dates, np.sort(_rows(graph, dates)))

    def elapsed(self, graph: Graph, dates: Dates, as_of: str | None) -> float:
        """The days from the present of training to that of this graph."""
        if as_of is not None:
            return _named(as_of, self.present) - self.present
        ends = _ends(dates)
        is_later = any(end.latest > self.last_dates.get(name, NEVER) for name, end in ends.items())
        if not is_later and (fingerprints.find(_rows(graph, dates), self.rows) >= 0).all():
            return 0
        then, now = self.end, ends.get(self.column)
        is_whole = now is not None and now.rows >= 0.9 * then.rows  # so its end says as much as that of training did
        if now and (is_whole or (now.rows >= LEAST_ROWS and now.width <= self.tolerance)):
            has_moved = is_whole and abs(now.median_age - then.median_age) <= max(self.tolerance, 1)
            if now.latest > then.latest or (has_moved and now.latest < then.latest):
                return now.latest - then.latest
            if not is_later and then.latest - now.latest <= self.tolerance:
                return 0
        elif not is_later and self.tolerance >= MONTH:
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
