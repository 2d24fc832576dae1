"""A table with one row per node: its cells, and what they say about each node once its ids are known."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import Matrix, Reading
from ...system.chunks import GrowingArray
from ..calendars import may_be_dates
from ..labels import Origin
from ..names import ID_NAME, INDEX_NAME, PLAIN_ID_NAME, find_name
from ..number_spellings import casts_plainly
from ..parts import may_be_split
from .cell_values import as_numbers, as_text, is_code, numbers_rows, own_copy, parse_numbers
from .columns import read_columns
from .ids import as_ids, check_exact
from .table import ROW, Table
from .times import Times, read_times

NEARLY_ALL = 0.9


@dataclass(frozen=True)
class NodeRows:
    """A whole table. Its many columns of numbers are in `matrix`, which is not finished, and the others in `cells`."""

    table: Table
    cells: pl.DataFrame
    matrix: GrowingArray
    matrix_columns: list[str]
    free_columns: list[str]  # those that are neither the label nor ignored
    possible_ids: list[pl.Series]
    stated_id: str | None


@dataclass
class NodeSource:
    """What one file says about the nodes. `rows` holds the row for each of `ids`."""

    name: str
    ids: pl.Series
    rows: np.ndarray
    table: Table | None = None
    id_column: str | None = None
    id_type: pl.DataType | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    times: Times | None = None
    origin: Origin | None = None
    matrices: list[tuple[Matrix, tuple[str, ...]]] = field(default_factory=list)


def read_rows(table: Table, reading: Reading, *, matrix_from: float) -> NodeRows:
    """Columns of numbers are streamed into a matrix if there are at least `matrix_from`."""
    stated_id = table.find(reading.id) if reading.id else None
    aside = _present(table, *reading.names("label"), reading.time, *reading.ignore)
    worded = _present(table, *reading.categories, *reading.text)
    free = [name for name in table.columns if name not in aside]
    numeric = [name for name in free if name != stated_id and name not in worded and not may_be_split(name)]
    numeric = _measurements(table, numeric) if len(numeric) >= matrix_from else []
    numeric = numeric if len(numeric) >= matrix_from else []
    in_matrix = set(numeric)
    others = [ROW, *(name for name in table.columns if name not in in_matrix)]
    matrix, parts = GrowingArray(), []
    for chunk in table.chunks:
        parts.append(pl.DataFrame([own_copy(chunk[name]) for name in others]))
        if numeric:
            matrix.append(_as_matrix(chunk, numeric, table))
    cells = pl.concat(parts)
    names = [stated_id] if stated_id else [name for name in free if name not in in_matrix]
    for name in filter(lambda name: stated_id or PLAIN_ID_NAME.fullmatch(name), names):
        check_exact(cells[name], f"Column {name!r} of {table.name}")
    possible = [
        as_ids(cells[name])
        for name in names
        if stated_id
        or PLAIN_ID_NAME.fullmatch(name)
        or (not cells[name].dtype.is_nested() and _nearly_distinct(cells[name]))
    ]
    return NodeRows(table, cells, matrix, numeric, free, possible, stated_id)


def as_source(rows: NodeRows, ids: pl.Series, reading: Reading) -> NodeSource:
    """`ids` is one of the table's columns, or is named ROW."""
    table, cells = rows.table, rows.cells
    table.refuse(ids == "", cells[ROW], f"has no {ids.name!r}. Fill it in, or delete the row")
    stated = {*reading.numbers, *reading.categories, *reading.text}
    indices = [name for name in rows.free_columns if name not in (ids.name, *stated) and numbers_rows(cells, name)]
    if indices:
        table.notes.append(f"Left out {', '.join(indices)} of {table.name}, which numbers its rows.")
    first = _distinct_rows(rows, cells.drop(ROW, *indices), ids)
    skipped = {ROW, ids.name, *indices, *_present(table, *reading.names("label"), reading.time, *reading.ignore)}
    columns = read_columns((each for each in cells if each.name not in skipped), table, reading, cells[ROW])
    origin = Origin(table.name, table.separator, cells[ROW].to_numpy())
    source = NodeSource(table.name, ids[first], first, table, columns=columns.attributes, origin=origin)
    if ids.name != ROW:
        check_exact(cells[ids.name], f"Column {ids.name!r} of {table.name}")
        source.id_column, source.id_type = ids.name, cells[ids.name].dtype
    if rows.matrix_columns:
        source.matrices.append((rows.matrix.finish(), tuple(rows.matrix_columns)))
    if columns.vectors:
        source.matrices.append((np.hstack(columns.vectors), tuple(columns.vector_names)))
    for label in reading.names("label"):
        for column in (cells[name] for name in _present(table, label) if name not in reading.ignore):
            is_typed = (
                column.dtype.is_integer() or column.dtype.is_float() or column.dtype in (pl.Boolean, pl.List, pl.Array)
            )
            source.labels[label] = np.fromiter(column.to_list(), object) if is_typed else as_text(column).to_numpy()
    for time in _present(table, reading.time):
        source.times = read_times(table.written(cells[time], cells[ROW]))
    return source


def _present(table: Table, *names: str | None) -> set[str]:
    return {*filter(None, (find_name(name, table.columns) for name in names))}


def _distinct_rows(rows: NodeRows, cells: pl.DataFrame, ids: pl.Series) -> np.ndarray:
    """The first row of each node. A node may be listed again only with the same cells."""
    first = ids.is_first_distinct()
    if not first.all():
        copies = ~cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        if (clashes := (~first & ~(copies & (not rows.matrix_columns))).arg_true()).len():
            earlier, later = rows.cells[ROW].filter(ids == ids[clashes[0]])[0], rows.cells[ROW][clashes[0]]
            raise MindGCNError(
                f"{rows.table.name}: node {ids[clashes[0]]!r} is in rows {earlier:,} and {later:,}. Keep one row per "
                "node, and write several labels as a;b."
            )
        rows.table.notes.append(f"Dropped {len(ids) - first.sum():,} repeated rows of {rows.table.name}.")
    return first.arg_true().to_numpy()


def _nearly_distinct(cells: pl.Series) -> bool:
    return cells.n_unique() >= min(NEARLY_ALL * len(cells), max(2, len(cells) - 2))


def _measurements(table: Table, columns: list[str]) -> list[str]:
    """Those that hold numbers in the first chunk, and cannot be the id."""

    def is_measurement(cells: pl.Series) -> bool:
        if cells.dtype.is_nested() or ID_NAME.search(cells.name) or INDEX_NAME.fullmatch(cells.name) or is_code(cells):
            return False
        numbers, is_word = parse_numbers(table.written(cells, table.head[ROW]))
        values = numbers.to_numpy()
        return (
            not is_word.any()
            and bool(numbers.count())
            and not (may_be_dates(values, spelling := table.spelling(cells.name)) or "text" in spelling.stated)
            and not ((values == values.round()).all() and numbers.n_unique() >= NEARLY_ALL * len(numbers))
        )

    return [name for name in columns if is_measurement(table.head[name])]


def _as_matrix(chunk: pl.DataFrame, columns: list[str], table: Table) -> np.ndarray:
    cells = chunk[columns]
    numbers = cells.cast(pl.Float32, strict=False)
    is_plain = np.array([casts_plainly(table.spelling(name)) for name in columns])
    untidy = np.flatnonzero((numbers.null_count().to_numpy() != cells.null_count().to_numpy()) | ~is_plain)
    way_out = "Correct or empty that cell, or name the column with --categories or --ignore"
    repaired = [as_numbers(table.written(cells[columns[at]], chunk[ROW]), way_out).cast(pl.Float32) for at in untidy]
    return numbers.with_columns(repaired).to_numpy(order="c")
