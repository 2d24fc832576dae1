"""Whether a column could say when its row came about. Its cells tell, and never its name."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..calendars import are_serial_days, fitting_forms, look_like_dates
from ..date_spellings import MONTH, share_of_dates
from ..names import ID_NAME
from ..spellings import DATES_AS_NUMBERS, Spelling
from .cell_values import as_cells, as_text
from .times import Times, overlap

SAMPLE_ROWS = 2000
LONG_RUN = 20  # so many rows are not in order by chance
MOST_COUNTS = 31  # different whole numbers; more may be the days since an event
MOST_LETTERS = 9  # in a cell that is a time, and not a title with a year in it
TIME_WORDS = rf"(?i)(^|\D)(19|20)\d\d(\D|$)|\d:\d\d|\b({MONTH})\b|\bq[1-4]\b|\d *(min|hour|day|week|month|year)"
NUMBERED = r"^\p{L}{1,8}[-_ ]?(\d+)$"  # as in week 12


def could_count_time(cells: pl.Series, of_nodes: Sequence[Times]) -> bool:
    """Any numbers could but a flag, a share, or small counts and amounts, most of which lie near the smallest."""
    if not (numbers := numbers_in(cells)).size:
        text = as_text(cells)
        is_short = text.str.count_matches(r"\p{L}") <= MOST_LETTERS
        return (is_short & text.str.contains(TIME_WORDS)).sum() > len(cells) / 2
    low, middle, high = np.quantile(numbers, [0, 0.5, 1])
    if fitting_forms(numbers, ("years",)):
        return True
    if low == high:
        return False
    steps = [each.values for each in of_nodes if not each.are_dates]
    if any(np.nanmin(each) <= middle <= np.nanmax(each) or overlap(numbers, each) > 1 / 2 for each in steps):
        return True
    is_log = len(numbers) > LONG_RUN and (np.diff(numbers) >= 0).all()
    if is_log or (of_nodes and are_serial_days(numbers)):
        return True
    distinct = np.unique(numbers)
    is_amount = middle - low < (high - low) / 4 and low < high / 2
    return len(distinct) > 2 and high > 1 and not (is_amount and (len(distinct) <= MOST_COUNTS or (distinct % 1).any()))


def numbers_in(cells: pl.Series) -> np.ndarray:
    """Empty unless most cells are numbers. Their scale does not matter here, so no doubt about it stops the reading."""
    text = as_text(cells)
    text = text if text.str.contains(rf"(?i)^({MONTH})\b").any() else text.str.replace(NUMBERED, "$1")
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    known = numbers[np.isfinite(numbers)]
    return known if len(known) > len(cells) / 2 else known[:0]


def holds_dates(cells: pl.Series, spelling: Spelling) -> bool:
    if cells.dtype in (pl.Date, pl.Datetime) or spelling.stated.intersection(DATES_AS_NUMBERS):
        return True
    are_numbers = not ID_NAME.search(cells.name) and look_like_dates(numbers_in(cells))
    return are_numbers or share_of_dates(as_text(cells)) > 1 / 2


def sample_of(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls()
    return cells.gather_every(max(1, len(cells) // SAMPLE_ROWS))


def could_date_nodes(values: np.ndarray, beside: Times) -> bool:
    """Nodes have many measurements, so of numbers only whole ones with many values, or years, are in question."""
    cells = as_cells(values[:: max(1, len(values) // SAMPLE_ROWS)]).drop_nulls()
    cells = cells.filter(as_text(cells) != "")
    numbers = numbers_in(cells)
    if not numbers.size or not ((numbers % 1).any() or len(np.unique(numbers)) <= MOST_COUNTS):
        return could_count_time(cells, [beside])
    is_like_steps = not beside.are_dates and np.ptp(numbers) > 0 and overlap(numbers, beside.values) > 1 / 2
    return bool(is_like_steps or fitting_forms(numbers, ("years",)) or are_serial_days(numbers))
