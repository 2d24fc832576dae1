"""The times of nodes and edges, as numbers on one scale."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ..calendars import DAY, as_moments, dates_in, fitting_forms
from ..date_spellings import read_dates
from ..spellings import UNIX, UNRECORDED, Spelling
from ..written import Written
from .cell_values import as_text, as_written, parse_numbers

# For times that name a whole period: the words of their spelling, under the months that the period has.
PERIODS = {12: {"years"}, 3: {"quarters"}, 1: {"months", "yyyymm", "mmyyyy", "yyyy.mm", "mm.yyyy"}}
UNPADDED_MONTH = r"^(\d{4})\.([1-9]|1[0-2])$"
FAR_APART = 10 * 365 * DAY


class Times(NamedTuple):
    """`values` are float64 with NaN for a blank. Dates are seconds since 1970, and other times are plain steps."""

    values: np.ndarray
    spelling: Spelling

    @property
    def are_dates(self) -> bool:
        return "dates" in self.spelling.found

    @property
    def where(self) -> str:
        return f"column {self.spelling.name!r} of {self.spelling.table}"

    @property
    def months(self) -> int:
        """How many each time stands for, or 0 if it is a day or a moment."""
        return next((months for months, words in PERIODS.items() if words & self.spelling.found), 0)

    @property
    def is_told(self) -> bool:
        return bool(self.spelling.told(*self.spelling.found - {"time", "dates"}))


def read_times(column: Written) -> Times:
    cells, spelling = column.cells, column.spelling
    if cells.dtype == pl.String and _has_unpadded_months(cells):
        column = column._replace(cells=(cells := cells.str.replace(UNPADDED_MONTH, "${1}-${2}")))
    if cells.dtype in (pl.Date, pl.Datetime) or not _holds_numbers(column):
        spelling.found.clear()
        values = read_dates(
            column if cells.dtype.is_temporal() else column._replace(cells=as_text(cells)), expected=True
        )
    else:
        numbers, is_word = parse_numbers(column)
        if is_word.any():
            problem = "cannot be read as a time. Write the whole column as numbers, or as dates such as 2024-01-31"
            raise column.error(is_word, problem)
        if numbers.is_infinite().any():
            raise column.error(numbers.is_infinite(), "is an infinite time. Correct or empty that cell")
        spelling.found.discard("number")
        if (values := dates_in(numbers.to_numpy(), column, is_time=True)) is None:
            values = numbers.to_numpy()
            spelling.found.add("steps")
    spelling.found.add("time")
    return Times(np.asarray(values), spelling)


def time_notes(reading: Reading, *, has_edge_times: bool) -> list[str]:
    return [
        f"The nodes are split by {reading.time}. It is no feature, since training never sees its later values.",
        f"The edges are dated by {reading.edge_time}, and training sees none from after its period."
        if has_edge_times
        else "The edges have no times, so each counts from the later of its two nodes.",
    ]


def on_one_scale(of_nodes: Sequence[Times], of_edges: Sequence[Times]) -> list[np.ndarray]:
    """The values of all these columns, once it is known that they can be compared.

    Beside nodes with finer times, a month or a year counts from its end, since any part of it may be meant.
    """
    filled = [each for each in (*of_nodes, *of_edges) if not np.isnan(each.values).all()]
    for one, other in combinations(filled, 2):
        if not (one.spelling.remembers(UNRECORDED) or _are_comparable(one, other)):
            raise _incomparable(one, other)
    finest = min((each.months for each in of_nodes or of_edges), default=0)
    return [_at_its_end(each) if each.months > finest else each.values for each in (*of_nodes, *of_edges)]


def _holds_numbers(column: Written) -> bool:
    if column.cells.dtype.is_numeric():
        return True
    text, apart = as_written(column.cells), Spelling(column.cells.name, column.spelling.table)
    numbers, is_word = parse_numbers(Written(text.filter(text.str.contains(r"\d")).head(100), column.rows, apart, ","))
    return numbers.count() >= is_word.sum()


def _has_unpadded_months(cells: pl.Series) -> bool:
    """As in 2023.9 before 2023.10, which as numbers would come in the other order."""
    tests = (cells.head(1), UNPADDED_MONTH), (cells, UNPADDED_MONTH)
    is_month = all(each.str.contains(pattern).all() for each, pattern in tests)
    return is_month and all(cells.str.contains(month).any() for month in (r"\.[2-9]$", r"\.1[0-2]$"))


def own_name(times: Times) -> str:
    return times.spelling.name.rpartition(".")[2].casefold()


def overlap(one: np.ndarray, other: np.ndarray) -> float:
    """The share of their joint range that both cover."""
    lows, highs = ([extreme(each) for each in (one, other)] for extreme in (np.nanmin, np.nanmax))
    return (min(highs) - max(lows)) / (max(highs) - min(lows)) if max(highs) > min(lows) else 1


def _are_comparable(one: Times, other: Times) -> bool:
    if one.are_dates != other.are_dates:
        return False
    if one.are_dates:  # a large number may count seconds from some other start than 1970
        gap = max(np.nanmin(a.values) - np.nanmax(b.values) for a, b in ((one, other), (other, one)))
        return gap < FAR_APART or all(each.is_told or not UNIX.keys() & each.spelling.found for each in (one, other))
    if all(each.is_told for each in (one, other)) or all(
        fitting_forms(each.values, ("years",)) for each in (one, other)
    ):
        return True
    return overlap(one.values, other.values) > (1 / 2 if own_name(one) == own_name(other) else 0.9)


def _at_its_end(times: Times) -> np.ndarray:
    return (as_moments(times.values).dt.offset_by(f"{times.months}mo").dt.epoch("s") - 1).cast(pl.Float64).to_numpy()


def _incomparable(one: Times, other: Times) -> MindGCNError:
    ways = []
    for each in (one, other):
        if not each.are_dates:
            forms = fitting_forms(each.values, ("years", "excel", "yymmdd")) or ["unix_s"]
            ways.append(f"{each.spelling.flag(*forms)} if that is what it holds")
        elif (forms := [*UNIX.keys() & each.spelling.found]) and one.are_dates == other.are_dates:
            ways.append(f"{each.spelling.flag(*forms)} if it does count from 1970")
    if not (one.are_dates or other.are_dates):
        ways = [way for way in ways if "unix_s" not in way] + ["--spelling steps if both count the same steps"]
    return MindGCNError(
        f"The times in {one.where} cannot be compared with those in {other.where}, as they may be on different scales. "
        f"Write both as dates, or give {'; '.join(ways)}."
    )
