"""The columns of edges that have no role, typed as those of nodes are."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from ...system.wording import listing
from ..names import find_name
from .cell_values import as_cells, as_stated_text, factorized
from .columns import read_columns
from .table import Table

MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d")

EdgeColumns = dict[str, np.ndarray]


def read_edge_columns(cells: Iterable[pl.Series], table: Table) -> EdgeColumns:
    """No model needs them, so one that cannot be read without doubt stays text, and does not stop the reading."""
    columns, doubtful = EdgeColumns(), []
    for written in cells:
        name, spelling = written.name, table.spelling(written.name)
        written = written if spelling.told("text") else _with_parsed_moments(written)
        # Edges repeat their values. Each is then parsed once, and its text is held once.
        is_parsed = written.dtype in (pl.String, pl.Date, pl.Datetime)
        repeats = is_parsed and 2 * np.asarray(written.to_physical().approx_n_unique()) < len(written)
        written, places = factorized(written) if repeats else (written, slice(None))
        try:
            typed = read_columns([written], table, Reading())
        except MindGCNError:
            doubtful.append(name)
            spelling.found.clear()
            spelling.found.add("text")
            columns[name] = as_stated_text(written)[places]
        else:
            vectors = zip(typed.vector_names, (each for matrix in typed.vectors for each in matrix.T), strict=True)
            columns |= {key: values[places] for key, values in typed.attributes.items()}
            columns |= {key: values.astype(float)[places] for key, values in vectors}
        spelling.found.update(spelling.told("not_time"))
    if doubtful:
        table.notes.append(f"Kept as text in {table.name}, as their numbers or dates are unclear: {listing(doubtful)}.")
    return columns


def _with_parsed_moments(cells: pl.Series) -> pl.Series:
    """Moments seldom repeat, and the rules for any spelling would take several copies of the column."""
    if not (cells.dtype == pl.String and (first := MOMENT.fullmatch(cells[0] or ""))):
        return cells
    moments = cells.str.to_datetime(f"%Y-%m-%d{first[1]}%H:%M:%S", strict=False, cache=False)
    is_whole = moments.null_count() == cells.null_count() and (cells.str.len_bytes() == len(first[0])).all()
    return moments if is_whole else cells


def stacked_columns(of_tables: list[EdgeColumns], sizes: list[int]) -> EdgeColumns:
    """A column is blank in the tables that lack it, and text in all if it is in one."""
    if len(of_tables) == 1:
        return of_tables[0]
    stacked = EdgeColumns()
    for name in (name for columns in of_tables for name in columns if not find_name(name, stacked)):
        parts = [
            columns[own] if (own := find_name(name, columns)) else np.full(size, np.nan)
            for columns, size in zip(of_tables, sizes, strict=True)
        ]
        if any(part.dtype == object for part in parts):
            parts = [part if part.dtype == object else as_stated_text(as_cells(part)) for part in parts]
        stacked[name] = np.concatenate(parts)
    return stacked
