"""A table with one row per node: its columns, and which of them the edges refer to."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...features.columns import ID_NAME
from ...system.chunks import GrowingArray
from .cells import as_numbers, as_text, parse_numbers
from .ids import as_row_numbers, positions
from .table import ROW, Table

NEARLY_ALL = 0.9


@dataclass(frozen=True)
class NodeRows:
    """A whole table. Its many columns of numbers are in `matrix`, which is not finished, and the others in `cells`."""

    table: Table
    cells: pl.DataFrame
    matrix: GrowingArray
    matrix_columns: list[str]
    possible_ids: list[pl.Series]


def read_rows(table: Table, *, id: str | None, set_aside: Collection[str], matrix_from: float) -> NodeRows:
    """Columns of numbers are streamed into a matrix if there are at least `matrix_from`. Those set aside never are."""
    free = [name for name in table.columns if name != id and name not in set_aside]
    numeric = _measurements(table, free) if len(free) >= matrix_from else []
    numeric = numeric if len(numeric) >= matrix_from else []
    in_matrix = set(numeric)
    others = [ROW, *(name for name in table.columns if name not in in_matrix)]
    matrix, parts = GrowingArray(), []
    for chunk in table.chunks:
        parts.append(pl.DataFrame([_own_copy(chunk[name]) for name in others]))
        if numeric:
            matrix.append(_as_matrix(chunk, numeric, table))
    cells = pl.concat(parts)
    candidates = [id] if id else [name for name in free if name not in in_matrix and not cells[name].dtype.is_nested()]
    texts = [as_text(cells[name]) for name in candidates]
    possible = [text for text in texts if id or _is_named_id(text.name) or _nearly_distinct(text)]
    return NodeRows(table, cells, matrix, numeric, possible)


def choose_ids(rows: NodeRows, wanted: pl.Series, *, told: bool) -> pl.Series | None:
    """The column that holds the wanted ids, or None if no column does."""
    name = rows.table.name
    matches = [(np.count_nonzero(positions(wanted, ids) >= 0), ids) for ids in rows.possible_ids]
    matches.sort(key=lambda match: (-match[0], not ID_NAME.search(match[1].name)))
    if not matches or matches[0][0] < (1 if told else min(len(wanted), len(rows.cells)) / 2):
        return None
    found, ids = matches[0]
    for rival_found, rival in matches[1:]:
        if rival_found >= (found if found == len(wanted) else NEARLY_ALL * found) and not rival.equals(ids):
            raise MindGCNError(
                f"{name}: both {ids.name!r} and {rival.name!r} match the edges. Name the right one with --id."
            )
    if (blank := (ids == "").arg_true()).len():
        raise MindGCNError(
            f"{name}: row {rows.cells[ROW][blank[0]]:,} has no {ids.name!r}. Fill it in, or delete the row."
        )
    return ids


def numbered_ids(rows: NodeRows, wanted: pl.Series, *, told: bool) -> pl.Series:
    """Row numbers, for a table without a column of ids."""
    named = next((ids for ids in rows.possible_ids if told or _is_named_id(ids.name)), None)
    if named is None and (ids := as_row_numbers(wanted, len(rows.cells))) is not None:
        rows.table.notes.append(
            f"No column of {rows.table.name} holds the ids, so its rows are numbered from {ids[0]}."
        )
        return ids.alias(ROW)
    instead = "" if named is None else f", while {named.name!r} holds {named[0]!r}"
    raise MindGCNError(
        f"{rows.table.name} does not match the edges, which name nodes such as {wanted[0]!r}{instead}. "
        "Check that the files belong together, and name the column of ids with --id."
    )


def distinct_rows(rows: NodeRows, ids: pl.Series) -> np.ndarray:
    """The first row of each node. A node may be listed again only with the same cells."""
    first = ids.is_first_distinct()
    if not first.all():
        copies = ~rows.cells.drop(ROW).select(pl.struct(pl.all()).is_first_distinct()).to_series()
        if (clashes := (~first & ~(copies & (not rows.matrix_columns))).arg_true()).len():
            earlier, later = rows.cells[ROW].filter(ids == ids[clashes[0]])[0], rows.cells[ROW][clashes[0]]
            raise MindGCNError(
                f"{rows.table.name}: node {ids[clashes[0]]!r} is in rows {earlier:,} and {later:,}. Keep one row per "
                "node, and write several labels as a;b."
            )
        rows.table.notes.append(f"Dropped {len(ids) - first.sum():,} repeated rows of {rows.table.name}.")
    return first.arg_true().to_numpy()


def _is_named_id(name: str) -> bool:
    return name.casefold() in ("id", "node", "node_id")


def _nearly_distinct(cells: pl.Series) -> bool:
    return cells.n_unique() >= min(NEARLY_ALL * len(cells), max(2, len(cells) - 2))


def _own_copy(cells: pl.Series) -> pl.Series:
    """Parsed text may point into its whole chunk, and would keep that alive."""
    return cells + "" if cells.dtype == pl.String else cells


def _measurements(table: Table, columns: list[str]) -> list[str]:
    """Those that hold numbers in the first chunk, and cannot be the id."""

    def is_measurement(cells: pl.Series) -> bool:
        if isinstance(cells.dtype, pl.List | pl.Array) or ID_NAME.search(cells.name):
            return False
        numbers, is_word = parse_numbers(cells, table.head[ROW], table)
        values = numbers.to_numpy()
        return (
            not is_word.any()
            and bool(numbers.count())
            and not ((values == values.round()).all() and numbers.n_unique() >= NEARLY_ALL * len(numbers))
        )

    return [name for name in columns if is_measurement(table.head[name])]


def _as_matrix(chunk: pl.DataFrame, columns: list[str], table: Table) -> np.ndarray:
    cells = chunk[columns]
    numbers = cells.cast(pl.Float32, strict=False)
    untidy = np.flatnonzero(numbers.null_count().to_numpy() != cells.null_count().to_numpy())
    repaired = [as_numbers(cells.to_series(place), chunk[ROW], table).cast(pl.Float32) for place in untidy.tolist()]
    return numbers.with_columns(repaired).to_numpy(order="c")
