"""Several node tables. Those with the same columns hold more nodes, and the others more columns."""

from collections.abc import Iterator
from itertools import permutations

import polars as pl

from ...errors import MindGCNError
from ..names import INDEX_NAME
from .ids import positions
from .node_rows import NodeSource
from .table import Table


def stacked(tables: list[Table]) -> list[Table]:
    """Tables that share more than their id become one, in which a column that a table lacks is blank."""
    groups: list[list[Table]] = []
    unnamed = [table for table in tables if not table.has_header]
    for table in tables:
        if not table.has_header and table.columns != unnamed[0].columns:
            raise _needs_header(unnamed[0], table)
        alike = (
            group for group in groups if len(_names(group[0]) & _names(table)) > 1 or _names(group[0]) == _names(table)
        )
        if group := next(alike, None):
            group.append(table)
        else:
            groups.append([table])
    return [_stack(group) if len(group) > 1 else group[0] for group in groups]


def check_same_nodes(tables: list[Table], sources: list[NodeSource]) -> None:
    """A table without a header can add columns to one with a header, by its ids, but cannot add nodes."""
    for (unnamed, its), (named, other) in permutations(zip(tables, sources, strict=True), 2):
        if named.has_header and not unnamed.has_header:
            shared = (positions(its.ids, other.ids) >= 0).sum()
            if not its.id_column or shared < min(len(its.ids), len(other.ids)) / 2:
                raise _needs_header(named, unnamed)


def _needs_header(first: Table, second: Table) -> MindGCNError:
    return MindGCNError(
        f"The columns of {first.name} and {second.name} cannot be matched without their names. "
        "Give each table a header."
    )


def _names(table: Table) -> set[str]:
    return {name.casefold() for name in table.columns if not INDEX_NAME.fullmatch(name)}


def _stack(tables: list[Table]) -> Table:
    spelling: dict[str, str] = {}
    renames = [{name: spelling.setdefault(name.casefold(), name) for name in table.columns} for table in tables]
    heads = [table.head.rename(names) for table, names in zip(tables, renames, strict=True)]
    head = pl.concat(heads, how="diagonal_relaxed")

    def chunks() -> Iterator[pl.DataFrame]:
        for table, names in zip(tables, renames, strict=True):
            for chunk in table.chunks:
                yield pl.concat([head.clear(), chunk.rename(names)], how="diagonal_relaxed")
            whole.notes += table.notes

    name = " and ".join(dict.fromkeys(table.name for table in tables))
    whole = Table(name, "nodes", list(spelling.values()), head, chunks(), tables[0].separator, tables[0].has_header)
    return whole
