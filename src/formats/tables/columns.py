"""The columns beside a node's id and label, as attributes of a Graph or as vectors of features."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Reading
from .. import limits
from ..written import Written
from .cell_values import as_attribute, as_stated_numbers, as_stated_text
from .table import Table

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan)"


@dataclass
class Columns:
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    vectors: list[np.ndarray] = field(default_factory=list)
    vector_names: list[str] = field(default_factory=list)


def read_columns(
    columns: Iterable[pl.Series], table: Table, reading: Reading, rows: pl.Series | None = None
) -> Columns:
    """`rows` are the numbers of the rows in their file, for messages."""
    result, as_text, as_numbers = Columns(), {*reading.categories, *reading.text}, set(reading.numbers)
    for cells in columns:
        column = table.written(cells, rows)
        if cells.name in as_text:
            result.attributes[cells.name] = as_stated_text(cells)
            column.spelling.found.add("text")
        elif (vectors := _as_vectors(column)) is not None:
            result.vectors.append(vectors)
            result.vector_names += [f"{cells.name}[{place}]" for place in range(vectors.shape[1])]
        else:
            is_stated = cells.name in as_numbers
            result.attributes[cells.name] = (
                as_stated_numbers(column, table.notes) if is_stated else as_attribute(column)
            )
    return result


def _as_vectors(column: Written) -> np.ndarray | None:
    """One row per node, if the cells are equally long lists of numbers, or such lists saved as text."""
    cells, rows, table = column.cells, column.rows, column.spelling.table
    if cells.dtype == pl.String:
        text = cells.str.strip_chars().replace("", None)
        if not (text.str.starts_with("[").all() and text.str.contains(rf"^\[(?:{NUMBER}|[\s,])*\]$").all()):
            return None
        cells = text.str.extract_all(NUMBER)
    elif not (isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric()):
        return None
    lists = cells.cast(pl.List(pl.Float32))
    lengths = lists.list.len().fill_null(0).to_numpy()
    if not lengths.any():
        return None
    width, filled = int(np.bincount(lengths[lengths > 0]).argmax()), lengths > 0
    values = lists.filter(filled).explode().to_numpy()
    if (odd := np.flatnonzero(filled & (lengths != width))).size:
        if not (values % 1 > 0).any():  # whole numbers in lists of any length are tags, and so words
            return None
        raise MindGCNError(
            f"{table}: column {cells.name!r} holds lists of {width:,} numbers, but row {rows[int(odd[0])]:,} has "
            f"{lengths[odd[0]]:,}. Correct or empty that cell, or leave the column out with --ignore."
        )
    limits.check_count(f"Column {cells.name!r} of {table}", width * len(cells), limits.LABEL_CELLS, "cells")
    vectors = np.full((len(cells), width), np.nan, np.float32)
    vectors[filled] = values.reshape(-1, width)
    return vectors
