"""The times of nodes and edges, as numbers on one scale."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ..number_spellings import MISSING
from .cells import as_text, parse_dates, parse_numbers
from .table import Table

UNIX_SECONDS = (1e8, 1e10)


class Times(NamedTuple):
    """`values` are float64 with NaN for a blank. Dates are seconds since 1970. `where` is for messages."""

    values: np.ndarray
    are_dates: bool
    where: str


def read_times(cells: pl.Series, rows: pl.Series, table: Table) -> Times:
    where = f"column {cells.name!r} of {table.name}"
    if cells.dtype in (pl.Date, pl.Datetime):
        return Times(_seconds(cells), True, where)
    numbers, is_word = cells.cast(pl.Float64, strict=False) if cells.dtype.is_numeric() else None, None
    if numbers is None:
        first = cells.is_first_distinct()  # times repeat, and parsing them is slow
        distinct, rows = cells.filter(first), rows.filter(first)
        numbers, is_word = parse_numbers(distinct, rows, table)
        if is_word.any():
            numbers = pl.Series(_seconds(_dates(distinct, rows, is_word, table)))
        parsed = pl.DataFrame({"cell": distinct, "time": numbers})
        numbers = cells.to_frame("cell").join(parsed, "cell", how="left", maintain_order="left")["time"]
    values = numbers.to_numpy()
    if np.isinf(values).any():
        raise MindGCNError(f"{table.name}: column {cells.name!r} holds an infinite time. Correct or empty that cell.")
    return Times(values, is_word is not None and bool(is_word.any()), where)


def read_attribute_times(cells: pl.Series, table: Table) -> Times:
    """For cells that come from no file, and so are counted from 1."""
    return read_times(cells, pl.int_range(1, len(cells) + 1, eager=True), table)


def time_notes(reading: Reading, *, has_edge_times: bool) -> list[str]:
    return [
        f"The nodes are split by {reading.time}. It is no feature, since training never sees its later values.",
        f"The edges are dated by {reading.edge_time}, and training sees none from after its period."
        if has_edge_times
        else "The edges have no times, so training sees them all.",
    ]


def on_one_scale(columns: list[Times]) -> list[np.ndarray]:
    """Beside dates, numbers must be Unix times or dates such as 20240131."""
    dated = next((each for each in columns if each.are_dates), None)
    if dated is not None:
        return [each.values if each.are_dates else _as_seconds(each, dated) for each in columns]
    sizes = [(np.nanmax(np.abs(each.values)), each) for each in columns if not np.isnan(each.values).all()]
    for size, each in sizes[1:]:
        if min(size, sizes[0][0]) > 100 and not 1 / 500 < size / sizes[0][0] < 500:  # such as years and seconds
            raise _incomparable(each, sizes[0][1])
    return [each.values for each in columns]


def holds_dates(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return cells.dtype in (pl.Date, pl.Datetime)
    text = _without_blanks(cells)
    first = text.filter(text != "").head(1)
    return bool(len(first)) and parse_dates(first, None) is not None


def _without_blanks(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.normalize("NFKC").str.strip_chars()
    text = text.str.replace(r"^(\d{4})([-/])(\d\d)$", "${1}${2}${3}${2}01")  # a month counts from its first day
    return text.set(text.str.contains(MISSING) | (text == "NaT"), "")


def _dates(cells: pl.Series, rows: pl.Series, is_word: pl.Series, table: Table) -> pl.Series:
    text = _without_blanks(cells)
    dates = parse_dates(text, (rows, table), "Write dates as 2024-01-31", partly=True)
    wrong = (is_word if dates is None else dates.is_null() & (text != "")).arg_true()
    if dates is None or len(wrong):
        raise MindGCNError(
            f"{table.name}: {text[wrong[0]][:40]!r} in row {rows[wrong[0]]:,} of column {cells.name!r} cannot be read "
            "as a time. Write the whole column as numbers, or as dates such as 2024-01-31 or 2024-01-31 14:30."
        )
    return dates


def _seconds(dates: pl.Series) -> np.ndarray:
    return (dates.dt.epoch("us") / 1e6).to_numpy()


def _as_seconds(times: Times, dated: Times) -> np.ndarray:
    known = times.values[~np.isnan(times.values)]
    for per_second in (1, 1000):
        if ((known >= UNIX_SECONDS[0] * per_second) & (known < UNIX_SECONDS[1] * per_second)).all():
            return times.values / per_second
    digits = pl.Series(times.values).cast(pl.Int64, strict=False).cast(pl.String)
    if (digits.str.len_chars() == 8).all() and (days := digits.str.to_date("%Y%m%d", strict=False)).count() == len(
        known
    ):
        return _seconds(days)
    raise _incomparable(times, dated)


def _incomparable(one: Times, other: Times) -> MindGCNError:
    return MindGCNError(
        f"The times in {one.where} cannot be compared with those in {other.where}. Write both as dates, or both in one "
        "unit, or leave the column of the edges out with --ignore."
    )
