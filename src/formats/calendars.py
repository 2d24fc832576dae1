"""Dates that are written as numbers: Unix times, Excel's serial numbers, years, and digits such as 20240131."""

import re

import numpy as np
import polars as pl

from ..graph import DAY
from .names import ID_NAME
from .spellings import DATES_AS_NUMBERS, DOUBTFUL_PACKED, PACKED, UNIX, UNRECORDED, Spelling
from .written import Written

EXCEL_EPOCH = -25_569 * DAY
CENTURY_ENDS = 40  # a year of two digits lies from 1940 to 2039
ANY_DATE = (-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, in seconds since 1970
# Numbers are taken for dates without being told only if they come out within these seconds.
LIKELY = (-70 * 365.25 * DAY, 130 * 365.25 * DAY)
LIKELY_UNIX, RECENT_UNIX = (1e8, 1e10), (6e8, 2.2e9)
SELF_EVIDENT = (*PACKED, *UNIX)
SAMPLE = 200
NEARLY_ALL = 0.9
CONVINCING = 5  # so many different numbers do not all look like dates by chance


def seconds_of(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Since 1970, and NaN where there is no such day."""
    is_valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    first, following = (each.astype("M8[M]").astype("M8[D]").astype(np.int64) for each in (months, months + 1))
    return np.where(is_valid & (day <= following - first), (first + day - 1.0) * DAY, np.nan)


def in_full(year: np.ndarray) -> np.ndarray:
    return year + np.where(year < CENTURY_ENDS, 2000, 1900)


def as_seconds(numbers: np.ndarray, form: str) -> np.ndarray:
    """NaN where a number is no date in that form."""
    if form in UNIX or form == "excel":
        seconds = numbers / UNIX[form] if form in UNIX else np.round(numbers * DAY + EXCEL_EPOCH, 3)
        return np.where((seconds >= ANY_DATE[0]) & (seconds < ANY_DATE[1]), seconds, np.nan)
    letters = "yyyy" if form == "years" else form.replace(".", "").replace("hhmm", "hhnn")
    scaled = numbers * 10 ** len(form.partition(".")[2])
    is_whole = (scaled > 0) & (scaled < 10.0 ** len(letters)) & (np.abs(scaled - np.rint(scaled)) < 1e-6)
    digits = np.where(is_whole, np.rint(scaled), 0).astype(np.int64)
    part = {
        run[1]: digits // 10 ** (len(letters) - run.end()) % 10 ** len(run[0])
        for run in re.finditer(r"(.)\1+", letters)
    }
    year, one = part["y"] if "yyyy" in letters else in_full(part["y"]), np.ones_like(digits)
    hour, minute, second = (part.get(letter, 0) for letter in "hns")
    seconds = seconds_of(year, part.get("m", one), part.get("d", one)) + hour * 3600 + minute * 60 + second
    return np.where(is_whole & (hour < 24) & (minute < 60) & (second < 60), seconds, np.nan)


def as_numbers(seconds: np.ndarray, form: str) -> np.ndarray:
    """The reverse of `as_seconds`."""
    if form in UNIX or form == "excel":
        return seconds * UNIX[form] if form in UNIX else (seconds - EXCEL_EPOCH) / DAY
    codes = {"years": "%Y", "yyyy": "%Y", "yy": "%y", "hhmm": "%H%M", "mm": "%m", "dd": "%d", "hh": "%H", "ss": "%S"}
    pattern = re.sub("|".join(codes), lambda letters: codes[letters[0]], form)
    return as_moments(seconds).dt.to_string(pattern).cast(pl.Float64).to_numpy()


def as_moments(seconds: np.ndarray) -> pl.Series:
    return (pl.Series(np.floor(seconds), nan_to_null=True).cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))


def fitting_forms(numbers: np.ndarray, forms: tuple[str, ...]) -> list[str]:
    """Those in which nearly all of a sample are likely dates."""
    sample = _sample(numbers)
    return [
        form
        for form in forms
        if sample.size and _is_likely(sample, form).mean() >= NEARLY_ALL and _varies(sample, form)
    ]


def look_like_dates(numbers: np.ndarray) -> bool:
    """For a column of which nothing is known. Unix times must then be recent, and not follow on like serial numbers."""
    if fitting_forms(numbers, PACKED):
        return True
    filled = numbers[np.isfinite(numbers) & (numbers != 0)]
    is_recent = any(_is_likely(filled, form, RECENT_UNIX).all() for form in fitting_forms(filled, tuple(UNIX)))
    return is_recent and not (len(filled) >= CONVINCING and (np.diff(np.sort(filled)) == 1).mean() >= NEARLY_ALL)


def are_serial_days(numbers: np.ndarray) -> bool:
    """From 1982 to 2036, as Excel counts. Amounts seldom keep to so narrow a band."""
    filled = numbers[~np.isnan(numbers)]
    return bool(filled.size and filled.min() > 30_000 and filled.max() < 50_000)


def may_be_dates(numbers: np.ndarray, spelling: Spelling) -> bool:
    """For a column of features. It takes a quick look, which nearly every column fails."""
    if spelling.stated.intersection(DATES_AS_NUMBERS) or "number" in spelling.stated:
        return "number" not in spelling.stated
    if spelling.remembered is not None:
        return spelling.remembers("dates")
    sample = _sample(numbers)
    with_month = ((sample < 13) & (np.abs(sample % 1 - 0.2) <= 0.01)) | ((sample > 1900) & (sample % 1 > 0))
    if len(np.unique(sample)) < 2 or np.mean((sample > 1e4) | with_month) < NEARLY_ALL:
        return False
    are_days = are_serial_days(numbers) and len(np.unique(sample)) >= 2 * CONVINCING
    return not ID_NAME.search(spelling.name) and (are_days or look_like_dates(numbers))


def dates_in(numbers: np.ndarray, column: Written, *, is_time: bool) -> np.ndarray | None:
    """The seconds since 1970, or None for plain numbers. A 0 among dates is a blank.

    A feature must show that it holds dates. For a time, or a column that held dates in training, one row is enough.
    """
    spelling = column.spelling
    is_expected = is_time or spelling.remembers("dates")
    stated = spelling.stated.intersection(DATES_AS_NUMBERS)
    are_steps = not stated and ("number" in spelling.stated or spelling.told("steps"))
    if are_steps if is_time else not may_be_dates(numbers, spelling):
        return None
    numbers = np.where(numbers == 0, np.nan, numbers)
    if spelling.remembers("dates") and np.isnan(numbers).all() and not is_time:
        return numbers
    forms = sorted(stated) or _likeliest_forms(numbers, spelling)
    if not (forms and np.isfinite(numbers).any()):
        if is_time and not spelling.remembers(UNRECORDED):
            _refuse_hidden_order(numbers, column)
        elif not is_time and are_serial_days(numbers):
            raise column.doubt(numbers > 0, "may be one of Excel's dates or a number", "excel", "number")
        return None
    form, plain = forms[0], "steps" if is_time else "number"
    seconds = as_seconds(numbers, form)
    is_told = bool(stated) or spelling.remembers(form)
    filled = ~np.isnan(numbers)
    odd = filled & (np.isnan(seconds) if is_told else ~_is_likely(numbers, form))
    differ = [filled & (as_seconds(numbers, other) != seconds) for other in forms[1:]]
    if spelling.remembers(UNRECORDED) and not stated and (odd.any() or np.any(differ)):
        return None
    if odd.any():
        words = [plain] if np.isnan(seconds[odd]).any() else [form, plain]
        problem = f"is no likely date in the form {form}. Correct that cell, or say what the column holds"
        raise column.doubt(odd, problem, *words)
    if np.any(differ):
        raise column.doubt(np.any(differ, axis=0), "may give the day or the month first", *forms)
    if not (is_told or is_expected or _is_evident(seconds[filled], form)):
        raise column.doubt(filled, "may be a date or a plain number", form, plain)
    spelling.found.discard("number")
    spelling.found.update({"dates", form})
    return seconds


def _sample(numbers: np.ndarray) -> np.ndarray:
    for sample in (numbers[:: max(1, len(numbers) // SAMPLE)], numbers):
        if (sample := sample[np.isfinite(sample) & (sample != 0)]).size >= SAMPLE // 4:
            break
    return sample[:: max(1, len(sample) // SAMPLE)]


def _is_likely(numbers: np.ndarray, form: str, unix_range: tuple[float, float] = LIKELY_UNIX) -> np.ndarray:
    seconds, (low, high) = as_seconds(numbers, form), unix_range if form in UNIX else LIKELY
    return (seconds >= low) & (seconds < high) & (numbers >= (10_000 if form in ("excel", *DOUBTFUL_PACKED) else 0))


def _varies(sample: np.ndarray, form: str) -> bool:
    """Any numbers from 1.19 to 1.21 would pass for January of some year, as would many from 10,101 to 11,231."""
    if form not in ("mm.yyyy", "mmyyyy", "ddmmyy", "mmddyy"):
        return True
    return bool(np.ptp(sample // (1 if "." in form else 10_000)) > 0)


def _likeliest_forms(numbers: np.ndarray, spelling: Spelling) -> list[str]:
    """The remembered form if it fits, or else those that fit the most rows."""
    filled = numbers[~np.isnan(numbers)]
    remembered = sorted(spelling.told(*DATES_AS_NUMBERS))
    if fitting := [form for form in remembered if _is_likely(filled, form).all()]:
        return fitting
    forms = fitting_forms(filled, PACKED) or fitting_forms(filled, tuple(UNIX))
    counts = [_is_likely(filled, form).sum() for form in forms] if len(forms) > 1 else [0] * len(forms)
    return [form for form, count in zip(forms, counts, strict=True) if count == max(counts)] or remembered


def _is_evident(seconds: np.ndarray, form: str) -> bool:
    """Any number of ten digits is some Unix time, but only times fall on whole minutes throughout."""
    return len(np.unique(seconds)) >= CONVINCING and (form not in UNIX or not (seconds % 60).any())


def _refuse_hidden_order(numbers: np.ndarray, column: Written) -> None:
    """Stop at times that would be sorted as numbers, although they may be dates that follow another order."""
    sample, filled = _sample(numbers), ~np.isnan(numbers)
    likely = {form: _is_likely(sample, form) for form in SELF_EVIDENT}
    forms = sorted((form for form in likely if likely[form].any()), key=lambda form: -likely[form].sum())
    if len(forms) > 1 and np.any(list(likely.values()), axis=0).all() and not likely[forms[0]].all():
        problem = f"is not in the form {forms[0]}, as most are. Write all alike, or say that they are no dates"
        raise column.doubt(filled & ~_is_likely(numbers, forms[0]), problem, "steps")
    if set(doubtful := fitting_forms(numbers, DOUBTFUL_PACKED)) - {"yymmdd"}:
        raise column.doubt(filled, "may be a date or a plain number", *doubtful, "steps")
    if _ends_in_a_period(np.unique(sample)):
        problem = "may end in a year or a month. Write such dates as 2024-01-31, or say that they are no dates"
        raise column.doubt(filled, problem, "steps")


def _ends_in_a_period(distinct: np.ndarray) -> bool:
    """As week and year do in 52.2023, or month and year in 1223. The last digits of plain steps take all values."""
    decimals = 0 if (distinct % 1 == 0).all() else 2 if np.allclose(distinct, distinct.round(2), 0) else 4
    for digits, least, most in ((2, 0, 31), (4, 1900, 2099)):
        first, last = np.divmod(np.rint(distinct * 10**decimals), 10**digits)
        varies = len(distinct) >= 2 * CONVINCING and len(np.unique(first)) > 2 and np.ptp(last) > 0
        if varies and first.max() <= 366 and least <= last.min() and last.max() <= most:
            return True
    return False
