"""What the columns of edge tables hold: the two ends, the weight, the time and the relation."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ..keys import Keyed, is_path
from ..options import Options
from ..spellings import EDGES
from .edge_formats import EdgeSource, open_edges
from .ends import Ends, find_ends
from .kind_words import as_column_names
from .time_columns import check_undated, only_time, possible_times, time_besides
from .times import Times


def open_edge_tables(edges: list[Keyed], options: Options, kinds: Sequence[str] = ()) -> list[EdgeSource]:
    expected = [*options.names_in("source", "target", "weight", "edge_time", "relation"), *as_column_names(kinds)]
    return [open_edges(source, options, expected) for _, source in edges]


def without_false_headers(
    tables: list[EdgeSource], edges: list[Keyed], options: Options, node_ids: list[pl.Series]
) -> list[EdgeSource]:
    """A header whose first two names are nodes is an edge."""
    return [
        open_edges(source, options, may_have_header=False)
        if is_path(source) and any(ids.is_in(each.table.columns[:2]).sum() == 2 for ids in node_ids)
        else each
        for each, (_, source) in zip(tables, edges, strict=True)
    ]


def with_columns(
    tables: list[EdgeSource],
    reading: Reading,
    options: Options,
    node_ids: list[pl.Series],
    named_ends: list[Ends | None] | None = None,
) -> tuple[list[EdgeSource], Reading]:
    """The tables with their columns settled, and the reading that says so.

    `named_ends` is given for several kinds of node, whose tables need not all have the columns that are stated.
    """
    stated, like = options.stated, options.like or Reading()
    weight = stated.weight or (like.weight if like.weight not in stated.ignore else None)
    weights = _column_of_each(tables, weight, "--weight", stated=bool(stated.weight), in_all=named_ends is None)
    relation = stated.relation or like.relation
    relations = _column_of_each(tables, relation, "--relation", stated=bool(stated.relation), in_all=False)
    named_times = _named_times(tables, reading, options)
    known, settled = [(like.source, like.target)], []
    unread_times: list[str] = []
    for place, each in enumerate(tables):
        table, ends, time = each.table, each.ends, named_times[place]
        table.spellings = options.spellings.within(EDGES)
        if ends is None:
            ignored = reading.ignore if table.has_header or not node_ids else ()
            free = [name for name in table.columns if name not in (weights[place], relations[place], time, *ignored)]
            is_meant = named_ends is None or all(map(table.find, filter(None, (stated.source, stated.target))))
            ends = named_ends[place] if named_ends and not (is_meant and (stated.source or stated.target)) else None
            ends = ends or find_ends(table, stated if is_meant else Reading(), free, known, node_ids)
            known.insert(0, ends if table.has_header else (None, None))
            others = [name for name in free if name not in ends]
            if not time and (reading.time or any(named_times)):
                time = only_time(table, others)
            elif time and not (stated.edge_time or reading.predicts_links or options.like):
                time = time_besides(table, time, others)
            elif not time:  # a stored graph must know that they were left out
                unread_times += possible_times(table, others)
            each = replace(each, ends=ends, weight=weights[place], time=time, relation=relations[place])
        settled.append(each)

    def first(role: str) -> str | None:
        return next(filter(None, (getattr(each, role) for each in settled if each.is_list)), None)

    ends, is_named = settled[0].ends, settled[0].table.has_header or stated.source or stated.target
    if named_ends is None and ends and settled[0].is_list and is_named:
        reading = replace(reading, source=ends[0], target=ends[1])
    reading = replace(
        reading,
        weight=first("weight"),
        relation=first("relation"),
        edge_time=first("time") or next(iter(unread_times), None),
    )
    if reading.predicts_links:
        reading = replace(reading, time=first("time"))
    return settled, replace(reading, one_kind=stated.one_kind or like.one_kind)


def check_edge_times(tables: list[EdgeSource], reading: Reading, of_nodes: list[Times | None]) -> None:
    """In a graph with times, a table of edges goes without them only if none of its columns could hold them."""
    if any(of_nodes) or any(each.time for each in tables):
        for each in (each for each in tables if each.is_list and not each.time):
            taken = (*(each.ends or ()), each.weight, each.relation, *(reading.ignore if each.table.has_header else ()))
            check_undated(
                each.table, [name for name in each.table.columns if name not in taken], [*filter(None, of_nodes)]
            )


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


def _named_times(tables: list[EdgeSource], reading: Reading, options: Options) -> list[str | None]:
    """Each table's column of times, where a name tells it. A remembered one need not be there."""
    stated, is_links = options.stated, reading.predicts_links
    if stated.edge_time and not (reading.time or is_links or options.like):
        raise MindGCNError("--edge_time dates the edges for a split by time. Name the time of the nodes with --time.")
    if wanted := stated.edge_time or (stated.time if is_links else None):
        return _column_of_each(
            tables, wanted, "--edge_time" if stated.edge_time else "--time", stated=True, in_all=False
        )
    like = options.like
    wanted = like.time and like.edge_time if like and not stated.time else (reading.time or "").rpartition(".")[2]
    wanted = None if wanted in stated.ignore or (not options.like and str(wanted).startswith("column_")) else wanted
    return [each.table.find(wanted) if wanted and each.is_list else None for each in tables]
