"""Which column of a table of edges says when an edge came about. Its cells tell, and never its name."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing
from ..calendars import fitting_forms, look_like_dates
from ..date_spellings import share_of_dates
from ..names import ID_NAME
from ..spellings import DATES_AS_NUMBERS
from .cells import as_text
from .table import Table
from .times import Times, could_be_beside

SAMPLE_ROWS = 2000
LONG_RUN = 20  # so many rows are not in order by chance
YEAR_OR_CLOCK = r"(^|\D)(19|20)\d\d(\D|$)|\d:\d\d"
NUMBERED = r"^\p{L}{1,8}[-_ ]?(\d+)$"  # as in week 12


def only_time(table: Table, columns: Iterable[str]) -> str | None:
    """The one of these columns that is stated or remembered to date the edges, or whose cells plainly do."""
    names = _in_question(table, columns)
    found = [name for name in names if table.spelling(name).told("time")]
    if not found and table.spellings.remembered is None:
        found = [name for name in names if _holds_dates(table, name)]
    if len(found) > 1:
        raise _which_time(table, found)
    return next(iter(found), None)


def possible_times(table: Table, columns: Iterable[str], of_nodes: Sequence[Times] = ()) -> list[str]:
    """Those of these columns that could date the edges, beside these times of nodes."""
    names = _in_question(table, columns)
    sure = [name for name in names if _holds_dates(table, name)]
    return sure or [name for name in names if _could_count_time(table, name, of_nodes)]


def check_undated(table: Table, columns: Iterable[str], of_nodes: Sequence[Times]) -> None:
    """Before the edges of this table are taken to have no times."""
    if table.spellings.remembered is None and (possible := possible_times(table, columns, of_nodes)):
        raise _which_time(table, possible)


def _in_question(table: Table, columns: Iterable[str]) -> list[str]:
    for name in (names := list(columns)):
        table.spelling(name).found.update(table.spelling(name).told("not_time"))
    return [name for name in names if not table.spelling(name).told("not_time")]


def _sample(table: Table, name: str) -> pl.Series:
    cells = table.head[name].drop_nulls()
    return cells.gather_every(max(1, len(cells) // SAMPLE_ROWS))


def _numbers(cells: pl.Series) -> np.ndarray:
    """Empty unless most cells are numbers. Their scale does not matter here, so no doubt about it stops the reading."""
    text = as_text(cells).str.replace(NUMBERED, "$1").str.replace(",", ".")
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    known = numbers[np.isfinite(numbers)]
    return known if len(known) > len(cells) / 2 else known[:0]


def _holds_dates(table: Table, name: str) -> bool:
    cells = _sample(table, name)
    if cells.dtype in (pl.Date, pl.Datetime) or table.spelling(name).stated.intersection(DATES_AS_NUMBERS):
        return True
    return share_of_dates(as_text(cells)) > 1 / 2 or (not ID_NAME.search(name) and look_like_dates(_numbers(cells)))


def _could_count_time(table: Table, name: str, of_nodes: Sequence[Times]) -> bool:
    """Anything could but a flag, a share, or counts and amounts, most of which lie near the smallest."""
    cells = _sample(table, name)
    numbers = _numbers(cells)
    if not numbers.size:
        is_blank = bool(of_nodes) and len(table.head) > 0 and (as_text(cells) == "").all()  # so its cells tell nothing
        return is_blank or as_text(cells).str.contains(YEAR_OR_CLOCK).sum() > len(cells) / 2
    low, middle, high = np.quantile(numbers, [0, 0.5, 1])
    if low == high:
        return bool(fitting_forms(numbers, ("years",)))
    steps = [each.values for each in of_nodes if not each.are_dates]
    is_among_steps = any(np.nanmin(each) <= middle <= np.nanmax(each) for each in steps)
    if is_among_steps or fitting_forms(numbers, ("years",)) or any(could_be_beside(numbers, each) for each in of_nodes):
        return True
    if len(numbers) > LONG_RUN and (np.diff(numbers) >= 0).all():  # as a log is written
        return True
    is_amount = middle - low < (high - low) / 4 and low < high / 2
    return len(np.unique(numbers)) > 2 and high > 1 and not is_amount


def _which_time(table: Table, names: list[str]) -> MindGCNError:
    return MindGCNError(
        f"{table.name}: {listing(names)} may say when an edge came about, and training must see no later edge. Name "
        f"that column with --edge_time, or rule out each, as in {table.spelling(names[0]).flag('not_time')}."
    )
