"""Which column of a table says when an edge, or a node without a label, came about."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import MindGCNError
from ...system.wording import listing
from ..calendars import are_serial_days
from ..names import ID_NAME
from ..spellings import EDGES, Spelling
from .cell_values import as_cells, as_text
from .table import Table
from .time_clues import could_count_time, could_date_nodes, holds_dates, numbers_in, sample_of
from .times import Times, own_name, read_times


def time_of_edges(table: Table, columns: Iterable[str], namesake: str | None = None) -> str | None:
    """One of these columns, or else the `namesake`, which has the name of the nodes' time."""

    def looks_dated(name: str) -> bool:
        cells = sample_of(table.head[name])
        return holds_dates(cells, table.spelling(name)) or bool(namesake and are_serial_days(numbers_in(cells)))

    return _chosen(table, columns, looks_dated, table.spelling(namesake) if namesake else None) or namesake


def time_of_kind(columns: Mapping[str, np.ndarray], beside: Times, table: Table, own: Times | None) -> Times | None:
    """The time of a kind of node, from its attributes. --time names `beside`, and `own` is the kind's of that name."""

    def looks_dated(name: str) -> bool:
        return name.casefold() == own_name(beside) or "dates" in table.spelling(name).found

    if not (name := _chosen(table, columns, looks_dated, own.spelling if own else None)):
        if not own and table.spellings.remembered is None:
            doubtful = [name for name in _in_question(table, columns) if not ID_NAME.search(name)]
            _ask(table, [table.spelling(name) for name in doubtful if could_date_nodes(columns[name], beside)])
        return own
    spelling = table.spelling(name)
    spelling.found.add("time")
    # The column stays a feature, so it is read apart from the spelling that it has as one.
    apart = replace(spelling, found=set(spelling.found))
    times = read_times(table.written(as_cells(columns[name], name))._replace(spelling=apart, separator=""))
    spelling.found.update(apart.found & {"steps"})
    return times


def possible_times(table: Table, columns: Iterable[str], of_nodes: Sequence[Times] = ()) -> list[str]:
    """Those of these columns that could date the edges. Beside times of nodes, so could one whose cells are blank."""
    samples = {name: sample_of(table.head[name]) for name in _in_question(table, columns)}
    may_be_blank = bool(of_nodes) and len(table.head) > 0
    return [name for name, cells in samples.items() if holds_dates(cells, table.spelling(name))] or [
        name
        for name, cells in samples.items()
        if could_count_time(cells, of_nodes) or (may_be_blank and (as_text(cells) == "").all())
    ]


def check_undated(table: Table, columns: Iterable[str], of_nodes: Sequence[Times]) -> None:
    """In a graph with times, a table of edges goes without them only if none of its columns could hold them."""
    if table.spellings.remembered is None:
        _ask(table, [*map(table.spelling, possible_times(table, columns, of_nodes))])


def _chosen(
    table: Table, columns: Iterable[str], looks_dated: Callable[[str], bool], namesake: Spelling | None
) -> str | None:
    """The column that is stated or remembered, or else the only one that looks dated.

    A column with the name of the labelled nodes' time may be a copy of theirs, so it outranks none of those.
    """
    names = _in_question(table, columns)
    found = [name for name in names if "time" in table.spelling(name).stated]
    found = found or [name for name in names if table.spelling(name).remembers("time")]
    rivals = []
    if not found and table.spellings.remembered is None and not (namesake and namesake.told("time")):
        found, rivals = [*filter(looks_dated, names)], [namesake] if namesake else []
    if len(found) + len(rivals) > 1:
        _ask(table, [*map(table.spelling, found), *rivals])
    return next(iter(found), None)


def _in_question(table: Table, columns: Iterable[str]) -> list[str]:
    for name in (names := list(columns)):
        table.spelling(name).found.update(table.spelling(name).told("not_time"))
    return [name for name in names if not table.spelling(name).told("not_time")]


def _ask(table: Table, possible: list[Spelling]) -> None:
    if not possible:
        return
    names, is_edge = [each.name.removeprefix(f"{EDGES}.") for each in possible], table.role == "edges"
    one, row = ("an edge", "edge") if is_edge else ("a node", "node")
    way_out = "that column with --edge_time" if is_edge else f"the column that does, as in {possible[0].flag('time')}"
    raise MindGCNError(
        f"{table.name}: {listing(names)} may say when {one} came about, and training must see no later {row}. "
        f"Name {way_out}, or rule out each, as in {possible[0].flag('not_time')}."
    )
