"""Whether a column could say when its row came about, and which one does for a kind of node."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing
from ..calendars import are_serial_days, fitting_forms
from ..date_spellings import MONTH
from ..names import ID_NAME
from ..spellings import Spelling
from .cell_values import as_text
from .table import Table
from .times import Times, overlap, own_name, read_attribute_times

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


def time_among(
    columns: Mapping[str, np.ndarray], beside: Times, table: Table, own: Times | None = None
) -> Times | None:
    """The time of a kind of node without labels, from its attributes. `beside` is one that --time names.

    That is the column that is stated or remembered, or else the only one that holds dates or has the other's name.
    `own` is the kind's column of that name, which may be a mere copy of another table's.
    """
    spellings = {name: table.spelling(name) for name in columns}
    names = [name for name in columns if not spellings[name].told("not_time")]
    chosen = [name for name in names if "time" in spellings[name].stated]
    chosen = chosen or [name for name in names if spellings[name].remembers("time")]
    if not chosen and beside.spelling.remembered is None and not (own and own.spelling.told("time")):
        chosen = [name for name in names if name.casefold() == own_name(beside) or "dates" in spellings[name].found]
        if own and chosen:
            raise _which_time([*(spellings[name] for name in chosen), own.spelling])
        doubtful = [] if chosen or own else [name for name in names if not ID_NAME.search(name)]
        if possible := [name for name in doubtful if _could_date_nodes(columns[name], beside)]:
            raise _which_time([spellings[name] for name in possible])
    if len(chosen) > 1:
        raise _which_time([spellings[name] for name in chosen])
    if not chosen:
        return own
    values, spelling = columns[chosen[0]], spellings[chosen[0]]
    spelling.found.add("time")
    # The column stays a feature, so it is read apart from the spelling that it has as one.
    apart = replace(spelling, found=set(spelling.found))
    times = read_attribute_times(_as_cells(values, apart.name), Table.of_column(apart))
    spelling.found.update(apart.found & {"steps"})
    return times


def _could_date_nodes(values: np.ndarray, beside: Times) -> bool:
    """Nodes have many measurements, so of numbers only whole ones with many values, or years, are in question."""
    cells = _as_cells(values[:: max(1, len(values) // SAMPLE_ROWS)]).drop_nulls()
    cells = cells.filter(as_text(cells) != "")
    numbers = numbers_in(cells)
    if not numbers.size or not ((numbers % 1).any() or len(np.unique(numbers)) <= MOST_COUNTS):
        return could_count_time(cells, [beside])
    is_like_steps = not beside.are_dates and np.ptp(numbers) > 0 and overlap(numbers, beside.values) > 1 / 2
    return bool(is_like_steps or fitting_forms(numbers, ("years",)) or are_serial_days(numbers))


def _as_cells(values: np.ndarray, name: str = "") -> pl.Series:
    return pl.Series(name, values, pl.String if values.dtype == object else pl.Float64, nan_to_null=True)


def _which_time(spellings: list[Spelling]) -> MindGCNError:
    return MindGCNError(
        f"{spellings[0].table}: {listing([each.name for each in spellings])} may say when a node came about, and "
        f"training must see no later node. Name the column that does, as in {spellings[0].flag('time')}, or rule out "
        f"each, as in {spellings[0].flag('not_time')}."
    )
