"""Which column of a table of edges says when an edge came about. Its cells tell, and never its name."""

from collections.abc import Iterable, Sequence

import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing
from ..calendars import are_serial_days, look_like_dates
from ..date_spellings import share_of_dates
from ..names import ID_NAME
from ..spellings import DATES_AS_NUMBERS
from .cell_values import as_text
from .table import Table
from .time_clues import SAMPLE_ROWS, could_count_time, numbers_in
from .times import Times


def only_time(table: Table, columns: Iterable[str]) -> str | None:
    """The one of these columns that is stated or remembered to date the edges, or whose cells plainly do."""
    names = _in_question(table, columns)
    found = [name for name in names if table.spelling(name).told("time")]
    if not found and table.spellings.remembered is None:
        found = [name for name in names if _holds_dates(table, name)]
    if len(found) > 1:
        raise _which_time(table, found)
    return next(iter(found), None)


def time_besides(table: Table, namesake: str, columns: Iterable[str]) -> str:
    """A column with the name of the nodes' time may be a copy of theirs, so any other one of dates is a rival."""
    if table.spelling(namesake).told("time"):
        return namesake
    names = _in_question(table, columns)
    if stated := [name for name in names if table.spelling(name).told("time")]:
        return stated[0]
    rivals = [name for name in names if _holds_dates(table, name) or are_serial_days(numbers_in(_sample(table, name)))]
    if rivals:
        raise _which_time(table, [*rivals, namesake])
    return namesake


def possible_times(table: Table, columns: Iterable[str], of_nodes: Sequence[Times] = ()) -> list[str]:
    """Those of these columns that could date the edges, beside these times of nodes."""
    names = _in_question(table, columns)
    sure = [name for name in names if _holds_dates(table, name)]
    return sure or [
        name for name in names if could_count_time(_sample(table, name), of_nodes) or _is_blank(table, name, of_nodes)
    ]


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


def _holds_dates(table: Table, name: str) -> bool:
    cells = _sample(table, name)
    if cells.dtype in (pl.Date, pl.Datetime) or table.spelling(name).stated.intersection(DATES_AS_NUMBERS):
        return True
    return share_of_dates(as_text(cells)) > 1 / 2 or (not ID_NAME.search(name) and look_like_dates(numbers_in(cells)))


def _is_blank(table: Table, name: str, of_nodes: Sequence[Times]) -> bool:
    """Its cells then tell nothing."""
    return bool(of_nodes) and len(table.head) > 0 and (as_text(_sample(table, name)) == "").all()


def _which_time(table: Table, names: list[str]) -> MindGCNError:
    return MindGCNError(
        f"{table.name}: {listing(names)} may say when an edge came about, and training must see no later edge. Name "
        f"that column with --edge_time, or rule out each, as in {table.spelling(names[0]).flag('not_time')}."
    )
