"""Several node tables. Those with the same columns hold more nodes, and the others more columns."""

from collections.abc import Iterator

import polars as pl

from ...errors import MindGCNError
from ..names import INDEX_NAME
from .table import Table


def stacked(tables: list[Table]) -> list[Table]:
    """Tables that share more than their id become one, in which a column that a table lacks is blank."""
    groups: list[list[Table]] = []
    for table in tables:
        if table.has_header != tables[0].has_header or not (table.has_header or table.columns == tables[0].columns):
            raise MindGCNError(
                f"The columns of {tables[0].name} and {table.name} cannot be matched without their names. "
                "Give each table a header."
            )
        alike = (
            group for group in groups if len(_names(group[0]) & _names(table)) > 1 or _names(group[0]) == _names(table)
        )
        if group := next(alike, None):
            group.append(table)
        else:
            groups.append([table])
    return [_stack(group) if len(group) > 1 else group[0] for group in groups]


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
