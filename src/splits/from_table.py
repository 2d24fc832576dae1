"""Splits from a table that has a column of node ids and, for each split, a column of train, val and test."""

from typing import Any

import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..formats.damage import reading
from ..formats.keys import is_path
from ..formats.names import ID_NAME, INDEX_NAME
from ..formats.parts import NO_PART, PART_OF, SPELLINGS
from ..formats.tables.cell_values import as_text
from ..formats.tables.files import open_table
from ..formats.tables.identifying import matching_column
from ..formats.tables.ids import as_ids, check_exact, positions
from ..formats.tables.table import ROW
from ..graph import Graph, Split


def read_split_table(source: Any, graph: Graph, kind: str | None = None) -> list[Split]:
    """`source` is a path or a data frame. Nodes that it does not list are in no part.

    `kind` is that of the graph's nodes, where a column of that name tells them from other kinds.
    """
    table = open_table(source, "split")
    if is_path(source) and sum(name.lower() in PART_OF for name in table.columns) == 1:  # that header is a node
        table = open_table(source, "split", may_have_header=False)
    with reading(table.name, "a split"):
        cells = pl.concat(table.chunks)
        if kind and "kind" in table.columns and (as_text(cells["kind"]) == kind).any():
            cells = cells.filter(as_text(cells["kind"]) == kind)
        parts = part_columns(cells[table.columns])
        others = [as_ids(cells[name]) for name in table.columns if name not in parts]
        if not parts or not others:
            raise MindGCNError(f"{table.name} needs a column of node ids and one that says train, val or test.")
        known = pl.Series(graph.id_texts, dtype=pl.String)
        ids = _id_column(others, known, table.name, graph.reading.id or "id")
        check_exact(cells[ids.name], f"Column {ids.name!r} of {table.name}")
        nodes = positions(ids, known)

    def refuse(wrong: np.ndarray, column: str, problem: str) -> None:
        table.refuse(wrong, cells[ROW], lambda place: f"has {as_text(cells[column])[place]!r}, which is not {problem}")

    for name, words in parts.items():
        refuse(words.is_null().to_numpy(), name, "train, val or test. Correct or empty that cell")
    refuse(nodes < 0, ids.name, "a node of this graph. Use the ids of the node table")
    return [Split(*(np.unique(nodes[(words == part).to_numpy()]) for part in SPELLINGS)) for words in parts.values()]


def part_columns(cells: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns that name parts, with "" for no part and null for any other word."""
    words = [as_text(column).str.normalize("NFKC").str.to_lowercase().str.strip_chars(".") for column in cells]
    meaning = PART_OF | dict.fromkeys(NO_PART, "")
    parts = [each.replace_strict(meaning, default=None) for each in words if each.is_in(list(PART_OF)).any()]
    return {each.name: each for each in parts if each.null_count() <= len(each) / 2}  # a node may be called test


def _id_column(columns: list[pl.Series], known: pl.Series, where: str, id_name: str) -> pl.Series:
    """The column that matches the graph. Failing that, the one whose mismatch is worth reporting."""
    named = [ids for ids in columns if not INDEX_NAME.fullmatch(ids.name)]
    matching = matching_column(named, known, where, likely=[id_name], way_out="Keep only the right one")
    if matching is not None:
        return matching
    # The index that pandas saves may count rows, so its numbers are trusted only where ids are row numbers too.
    ids_are_rows = known.equals(pl.int_range(len(known), eager=True).cast(pl.String))
    indices = [
        ids
        for ids in columns
        if INDEX_NAME.fullmatch(ids.name) and (ids_are_rows or not ids.str.contains(r"^\d+$").all())
    ]
    if others := [*(ids for ids in named if ID_NAME.search(ids.name) or ids.name == id_name), *indices, *named]:
        return others[0]
    raise MindGCNError(
        f"{where} has only an unnamed column of numbers, which may be row numbers or node ids. "
        "Give it a column of node ids that is named id."
    )
