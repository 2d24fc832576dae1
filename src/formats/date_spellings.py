"""Dates as people write them: in any order of day, month and year, with a time of day or without, or as a month."""

import shlex
from itertools import pairwise

import numpy as np
import polars as pl

from ..errors import MindGCNError
from .calendars import NEARLY_ALL, SAMPLE, SELF_EVIDENT, as_seconds, fitting_forms, in_full, seconds_of
from .number_spellings import MISSING
from .spellings import ASSUMED, ORDERS, UNRECORDED
from .written import Written

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS.split(), 1) for length in (3, 4, 9)}
MONTH, YEAR = "|".join(MONTH_NUMBERS), r"(?:1[89]|2[01])\d\d"
BLANK = rf"{MISSING}|^(nat|0000-00-00( 00:00:00)?)$"
ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?)?$"
DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>\d{{4}}|\d\d?|{MONTH})(?:st|nd|rd|th)?(?P<mark>[-/年]|\.? ?)"
    rf"\b(?P<b>\d\d?|{MONTH})(?:st|nd|rd|th)?(?:[-/月]|\.?,? ?)\b(?P<c>\d{{4}}|\d\d?)日?"
    r"(?:(?:t|,? +|:| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:[a-z]{1,4})?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \(?[a-z]{3,4}\)?)?))?$"
).replace(r"\b", r"(?-u:\b)")
# Other spellings, and how each is written as one that DATE matches. A month or a quarter counts from its first day.
REWRITINGS = {
    "months": [
        (rf"^({YEAR})(?:[-/年 ]|-?m)(\d\d?|{MONTH})月?$", "${1}-${2}-01"),
        (rf"^(\d\d?[-/]|(?:{MONTH})[-/. ]{{1,2}})({YEAR})$", "${2}-${1}01"),
    ],
    "quarters": [
        (pattern, f"${{1}}-{3 * quarter - 2}-01")
        for quarter in range(1, 5)
        for pattern in (rf"^({YEAR})[- ]?q{quarter}$", rf"^q{quarter}[-/ ]?({YEAR})$")
    ],
    "dates": [
        (rf"^(\d\d?)({MONTH})(\d\d)", "${1}-${2}-${3}"),
        (r"^(\d{4})(\d\d)(\d\d)[t ](\d\d):?(\d\d):?(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"),
        (r"^[a-z]{3} ([a-z]{3}) +(\d\d?) (\d.*) (\d{4})$", "${1} ${2} ${4} ${3}"),  # as C's ctime prints it
    ],
}


def read_dates(column: Written, *, expected: bool) -> np.ndarray | None:
    """Seconds since 1970, with NaN for a blank. None if these are no dates, unless they are `expected` to be."""
    cells, spelling = column.cells, column.spelling
    if cells.dtype in (pl.Date, pl.Datetime):
        spelling.found.add("dates")
        return (cells.dt.epoch("us") / 1e6).to_numpy()
    if not (expected or share_of_dates(cells) >= NEARLY_ALL / 2):
        return None
    first = cells.is_first_distinct()  # dates repeat, and parsing them is slow
    column = Written(written := cells.filter(first), column.rows.filter(first), spelling)
    readings, is_filled, words = _readings(written)
    most = max(np.isfinite(seconds).sum() for seconds in readings.values())
    usual = [readings[order] for order in ORDERS if spelling.remembers(order) and not spelling.stated & {*ORDERS}]
    readings = {order: seconds for order, seconds in readings.items() if np.isfinite(seconds).sum() == most}
    if len(usual) == 1 and not spelling.remembers(*readings):  # one slip must not turn the other rows around
        order, other = next(iter(readings.items()))
        if (np.isfinite(usual[0]) & (usual[0] != other)).any():
            problem = "does not give day and month in the order of training. Correct that cell, if it is a slip"
            raise column.doubt(np.isnan(usual[0]) & np.isfinite(other), problem, order)
    if most < is_filled.sum():
        if not expected and (most < max(10, NEARLY_ALL * is_filled.sum()) or spelling.remembered is not None):
            return None
        problem = "cannot be read as a date. Write it as 2024-01-31 or 2024-01-31 14:30, or empty that cell"
        problem += "" if expected else f", or give --categories {shlex.quote(spelling.name)}"
        raise column.error(is_filled & np.isnan(next(iter(readings.values()))), problem)
    if (seconds := _one_reading(readings, column, "dotted" in words, expected)) is None:
        return None
    spelling.found.update({"dates"}, words - {"dotted"})
    if len(written) == len(cells):
        return seconds
    parsed = pl.DataFrame({"cell": written, "seconds": seconds})
    return cells.to_frame("cell").join(parsed, "cell", how="left", maintain_order="left")["seconds"].to_numpy()


def share_of_dates(cells: pl.Series) -> float:
    """Among a sample of the filled cells, which are text."""
    sample = cells.filter(cells != "")
    sample = sample.gather_every(max(1, len(sample) // SAMPLE))
    if not sample.str.contains(r"^.{0,24}\d\d.{0,40}$").any():
        return 0
    readings, is_filled, _ = _readings(sample)
    return max(np.isfinite(seconds).sum() for seconds in readings.values()) / max(1, is_filled.sum())


def seconds_since_1970(date: object) -> float:
    """One date that a user gives, on the scale of `Graph.times`. Divided by 86,400, it is on that of date features."""
    text = str(date).strip()
    cell = pl.Series([text])
    number = cell.cast(pl.Float64, strict=False).to_numpy()
    readings = [as_seconds(number, form) for form in fitting_forms(number, SELF_EVIDENT)] or _readings(cell)[0].values()
    seconds = {float(each[0]) for each in readings if np.isfinite(each[0])}
    if len(seconds) != 1:
        problem = "may give the day or the month first" if seconds else "is no date"
        raise MindGCNError(
            f"--as_of cannot be {text[:40]!r}, which {problem}. Write it as 2024-01-31 or 2024-01-31 14:30."
        )
    return seconds.pop()


def _readings(cells: pl.Series) -> tuple[dict[str, np.ndarray], np.ndarray, set[str]]:
    """The seconds under each order that may be meant, which cells are filled, and what else the spelling shows."""
    if cells.str.contains(f"^$|{ISO}").all():
        text = cells.str.replace("T", " ", literal=True)
        moments = (text + " 00:00:00").zip_with(text.str.len_bytes() == 10, text)
        moments = moments.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if (is_filled := (cells != "").fill_null(False)).sum() == moments.count():
            return dict.fromkeys(ORDERS, (moments.dt.epoch("us") / 1e6).to_numpy()), is_filled.to_numpy(), set()

    text, words = cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase(), set[str]()
    is_filled = (~text.str.contains(BLANK)).fill_null(False)
    for word, rewritings in REWRITINGS.items():
        for pattern, rewritten in rewritings:
            if text.str.contains(pattern).any():
                text, words = text.str.replace(pattern, rewritten), words | {word}
    parts = text.str.extract_groups(DATE).struct.unnest()

    def number(name: str) -> np.ndarray:
        part = (
            parts[name].replace({key: str(value) for key, value in MONTH_NUMBERS.items()})
            if name in "ab"
            else parts[name]
        )
        return part.cast(pl.Float64, strict=False).to_numpy()

    def matches(name: str, pattern: str) -> np.ndarray:
        return parts[name].str.contains(pattern).fill_null(False).to_numpy()

    a, b, c = map(number, "abc")
    hour, minute, second, hours, minutes = (
        np.nan_to_num(number(name)) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = np.where(matches("half", "."), hour % 12 + 12 * matches("half", "p"), hour)
    clock = np.where((hour <= 24) & (minute < 60) & (second < 61), hour * 3600 + minute * 60 + second, np.nan)
    clock -= np.where(matches("sign", "-"), -1, 1) * (hours * 3600 + minutes * 60)

    starts_with_year, ends_with_year, is_dotted = matches("a", r"\d{4}"), matches("c", r"\d{4}"), matches("mark", r"\.")
    name_first, name_second = matches("a", "[a-z]"), matches("b", "[a-z]")
    is_padded = matches("a", "^..$") & matches("b", "^..$")
    is_spaced = matches("mark", "^ ?$") & ~(name_first | name_second)
    # With a year of two digits, 1.2.10 is rather a version.
    has_short_year = matches("c", "^..$") & (is_padded | ~is_dotted | name_first | name_second)
    year = np.where(ends_with_year, c, np.where(has_short_year, in_full(c), np.nan))
    by_year = seconds_of(np.where(starts_with_year, a, in_full(a)), b, c)
    by_day, by_month = seconds_of(year, b, a), seconds_of(year, a, b)
    readings = {
        "day_first": np.where(name_first, by_month, by_day),
        "month_first": np.where(name_second, by_day, by_month),
        "year_first": np.where(matches("a", r"^\d\d$") & ~ends_with_year, by_year, np.nan),
    }
    readings = {
        order: np.where(is_spaced, np.nan, np.where(starts_with_year, by_year, seconds)) + clock
        for order, seconds in readings.items()
    }
    if is_dotted[is_filled.to_numpy()].all():
        words.add("dotted")
    return readings, is_filled.to_numpy(), words


def _one_reading(
    readings: dict[str, np.ndarray], column: Written, is_dotted: bool, expected: bool
) -> np.ndarray | None:
    """The one order that fits every cell, or that is stated, remembered or customary."""
    spelling = column.spelling
    orders = sorted(spelling.stated.intersection(readings))
    if all(np.array_equal(*pair, equal_nan=True) for pair in pairwise(readings.values())):
        spelling.found.update(readings if len(readings) == 1 else ())
        return next(iter(readings.values()))
    starts_with_year = spelling.remembers("dates") and not spelling.remembers(*ORDERS[:2], UNRECORDED)  # in training
    if not orders and "year_first" in readings and len(readings) > 1 and not starts_with_year:
        # 23/01/17 is rarely meant as 2023. It shows in a column whose last part takes many more values than its first.
        ends = column.cells.str.extract_groups(r"(\d+)\D+\w+\D+(\d+)").struct.unnest()
        first, last = (each.n_unique() for each in ends)
        readings = readings if last >= max(5, 2 * first) else {k: v for k, v in readings.items() if k != "year_first"}
    usual = next(iter(readings.values()))
    differ = np.any([~np.isnan(usual) & (seconds != usual) for seconds in readings.values()], axis=0)
    if not orders and not differ.any():
        spelling.found.update(readings if len(readings) == 1 else ())
        return usual
    if not orders:
        is_customary = is_dotted and "year_first" not in readings and not spelling.remembers(*ORDERS[1:])
        orders = ["day_first"] if is_customary else sorted(spelling.told(*readings))
        if len(orders) != 1 and spelling.remembered is not None and not expected:
            return None
        spelling.found.add(ASSUMED)
    if len(orders) != 1:
        what = "the year first or last" if "year_first" in readings else "the day or the month first"
        raise column.doubt(differ, f"may give {what}", *readings)
    spelling.found.add(orders[0])
    return readings[orders[0]]
