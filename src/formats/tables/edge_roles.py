"""What the columns of edge tables hold: the two ends, the weight, the time and the relation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ...system.wording import listing
from ..keys import Keyed, is_path
from ..names import find_name
from ..options import Options
from ..spellings import EDGES
from .edge_formats import EdgeSource, open_edges
from .edges import EdgeList, read_edges
from .ends import ends_naming_kinds, find_ends
from .kind_words import as_column_names
from .time_columns import possible_times, time_of_edges


def open_edge_tables(edges: list[Keyed], options: Options, kinds: Sequence[str] = ()) -> list[EdgeSource]:
    expected = [*options.names_in("source", "target", "weight", "edge_time", "relation"), *as_column_names(kinds)]
    return [replace(open_edges(each.source, options, expected), given=each) for each in edges]


def read_edge_tables(
    tables: list[EdgeSource], reading: Reading, options: Options, node_ids: list[pl.Series], kinds: Sequence[str] = ()
) -> tuple[EdgeList, Reading]:
    """All edges, and the reading that names the roles of their columns. `node_ids` may be the nodes' ids."""
    tables = [  # a header whose first two names are nodes is an edge
        replace(open_edges(each.given.source, options, may_have_header=False), given=each.given)
        if is_path(each.given.source) and any(ids.is_in(each.table.columns[:2]).sum() == 2 for ids in node_ids)
        else each
        for each in tables
    ]
    tables = with_roles(tables, reading, options, node_ids, kinds or None)

    def first(columns: Iterable[str | None]) -> str | None:
        return next(filter(None, columns), None)

    lists, stated = [each for each in tables if each.is_list], options.stated
    for each in lists:
        table, ends = each.table, each.ends or ()
        if unused := [name for name in table.columns if name not in (*ends, each.weight, each.time, each.relation)]:
            table.notes.append(
                f"Edges run from {' to '.join(ends)}. A model uses no other column of {table.name}: {listing(unused)}"
                + ("." if each.weight else "; --weight names a column of weights.")
            )
    is_named = tables[0].header or (tables[0].is_list and (stated.source or stated.target))
    if is_named and not kinds and (ends := tables[0].ends or ()):
        reading = replace(reading, source=ends[0], target=ends[1])
    time = first(each.time for each in lists)
    # A graph that is stored without times must know of those that were left out.
    unread = [name for each in lists if not (time or reading.time) for name in possible_times(each.table, each.others)]
    reading = replace(
        reading,
        weight=first(each.weight for each in lists),
        relation=first(each.relation for each in lists),
        time=time if options.time_is_of_edges else reading.time,
        edge_time=time or first(unread),
        one_kind=stated.one_kind or options.remembered.one_kind,
    )
    return read_edges(tables, strict=options.like is None), reading


def with_roles(
    tables: list[EdgeSource], reading: Reading, options: Options, node_ids: list[pl.Series], kinds: Sequence[str] | None
) -> list[EdgeSource]:
    """`kinds` is None for one kind of node. With several, not every table need have the columns that are stated."""
    stated, like = options.stated, options.remembered
    weight = stated.weight or (like.weight if like.weight not in stated.ignore else None)
    weights = _column_of_each(tables, weight, "--weight", stated=bool(stated.weight), in_all=kinds is None)
    relation = stated.relation or like.relation
    relations = _column_of_each(tables, relation, "--relation", stated=bool(stated.relation), in_all=False)
    times, is_namesake = _named_times(tables, reading, options)
    known, settled = [(like.source, like.target)], []
    for each, weight, relation, time in zip(tables, weights, relations, times, strict=True):
        table = each.table
        table.spellings = options.spellings.within(EDGES)
        if each.ends is None:
            ignored = [find_name(name, table.columns) for name in reading.ignore if table.has_header or not node_ids]
            free = [name for name in table.columns if name not in (weight, relation, time, *ignored)]
            is_meant = kinds is None or all(map(table.find, filter(None, (stated.source, stated.target))))
            is_named = is_meant and (stated.source or stated.target)
            ends = ends_naming_kinds(table, kinds, reading.ignore) if kinds and not is_named else None
            ends = ends or find_ends(table, stated if is_meant else Reading(), free, known, node_ids)
            known.insert(0, ends if table.has_header else (None, None))
            others = [name for name in free if name not in ends]
            if is_namesake if time else (reading.time or any(times)):
                time = time_of_edges(table, others, time)
            kept = tuple(name for name in table.columns if name not in (*ends, weight, relation, time, *ignored))
            each = replace(each, ends=ends, weight=weight, time=time, relation=relation, others=kept)
        settled.append(each)
    return settled


def _column_of_each(
    tables: list[EdgeSource], wanted: str | None, flag: str, *, stated: bool, in_all: bool
) -> list[str | None]:
    found = [each.table.find(wanted) if wanted and each.is_list else None for each in tables]
    lacking = [
        each.table for each, column in zip(tables, found, strict=True) if not column and (each.is_list or stated)
    ]
    if wanted and lacking and (in_all or not any(found)):
        if stated:
            lacking[0].column(wanted, flag)
        what = "weights" if flag == "--weight" else "relations"
        raise MindGCNError(
            f"{lacking[0].name} has no column {wanted!r}, from which the model took the {what} of its edges. "
            f"Add it, or name the column of {what} with {flag}."
        )
    return found


def _named_times(tables: list[EdgeSource], reading: Reading, options: Options) -> tuple[list[str | None], bool]:
    """Each table's column of times where a name tells it, and whether that is only the name of the nodes' time."""
    stated, like, (wanted, flag) = options.stated, options.like, options.stated_edge_time(reading.time)
    if wanted:
        return _column_of_each(tables, wanted, flag, stated=True, in_all=False), False
    wanted = like.time and like.edge_time if like and not stated.time else (reading.time or "").rpartition(".")[2]
    wanted = None if wanted in stated.ignore or (not like and str(wanted).startswith("column_")) else wanted
    return [each.table.find(wanted) if wanted and each.is_list else None for each in tables], not like
