"""Any table, whether text, Parquet, a workbook or a data frame, as a stream of chunks with named columns."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...system.progress import progress_bar
from ..damage import reading
from ..keys import is_frame, is_path
from .cell_values import as_series
from .delimited import text_chunks
from .header_finding import NUMERIC
from .table import ROW, Table
from .workbooks import is_workbook, read_sheet

CHUNK_CELLS = 2**22
TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum|合计|总计")


def open_table(
    source: Any, role: str, expected: Collection[str] = (), *, may_have_header: bool = True, may_be_empty: bool = False
) -> Table:
    """`role` is what the table holds. `expected` are column names that help to find the header."""
    name = str(source) if is_path(source) else f"the table of {role}"
    table = Table(name, role, has_header=is_path(source) or is_frame(source))

    def chunks() -> Iterator[pl.DataFrame]:
        with reading(name, "a table"):
            if not is_path(source):
                yield from _slices(_as_frame(source).lazy())
                return
            path = Path(source).expanduser()
            if path.is_dir():
                raise MindGCNError(f"{name} is a folder. Name the table in it, or give the folder with --data_dir.")
            with path.open("rb") as file:
                start = file.read(8)
            if start.startswith(b"PAR1"):
                yield from _slices(pl.scan_parquet(path, glob=False))
            elif is_workbook(path, start):
                yield read_sheet(path, table, expected, may_have_header)
            else:
                yield from text_chunks(path, table, expected, may_have_header)

    unfiltered = chunks()
    first = list(islice(unfiltered, 1))
    filled = _without_total(filter(len, map(_without_empty_rows, chain(first, unfiltered))), table)
    head = next(filled, None)
    if head is None and may_be_empty and first and first[0].width > 2:
        table.columns, table.head = [column for column in first[0].columns if column != ROW], first[0].clear()
        return table
    if head is None:
        raise MindGCNError(f"{name} has no rows of data. Check that it is the right file, or export it again.")
    table.columns = [
        column
        for column in head.columns
        if column != ROW
        and not (re.fullmatch(r"(unnamed|column)_\d+", column) and head[column].null_count() == len(head))
    ]
    table.head, table.chunks = head, chain([head], filled)
    return table


def _as_frame(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if hasattr(source, "iloc"):  # pandas, which need not be installed
        plain_index = source.index.names == [None] and np.array_equal(source.index, np.arange(len(source)))
        frame = source if plain_index else source.reset_index(drop=source.index.name in source.columns)
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in frame.items()])
    rows = np.asarray(source)
    if rows.ndim != 2:
        raise MindGCNError(f"A table needs rows and columns, and this {type(source).__name__} has shape {rows.shape}.")
    return pl.from_numpy(rows.astype(str) if rows.dtype == object else rows, orient="row").rename(
        lambda name: f"column_{int(name.removeprefix('column_')) + 1}"
    )


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        values = column.to_numpy()
        in_seconds = values.dtype.str.endswith("[s]")  # Polars has no unit coarser than milliseconds
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[ms]") if in_seconds else values, nan_to_null=True)
    return as_series(name, column.astype(object).where(column.notna(), None).tolist())


def _slices(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    rows = frame.select(pl.len()).collect().item()
    step = max(1, CHUNK_CELLS // max(1, len(frame.collect_schema())))
    with progress_bar("Reading", rows, "row") as bar:
        for top in range(0, max(1, rows), step):
            chunk = frame.slice(top, step).collect().with_row_index(ROW, top + 1)
            bar.update(len(chunk))
            yield chunk.with_columns(
                _in_usual_type(chunk[name]) for name, dtype in chunk.schema.items() if not _is_usual(dtype)
            )


def _is_usual(dtype: Any) -> bool:
    inner = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
    plain = (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Date, pl.Datetime, pl.Time, pl.Null)
    return inner.is_numeric() or inner in plain


def _in_usual_type(cells: pl.Series) -> pl.Series:
    """A duration becomes seconds, lists of lists become one list, and anything else becomes text."""
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if isinstance(cells.dtype, pl.Struct):
        with suppress(pl.exceptions.PolarsError):  # not every field can be cast
            return cells.cast(pl.String)
    return as_series(cells.name, [*map(_plain_cell, cells.to_list())])


def _plain_cell(value: Any) -> Any:
    if isinstance(value, list):
        items = map(_plain_cell, value)
        return [each for item in items for each in (item if isinstance(item, list) else [item]) if each is not None]
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, bytes):
        return value
    text = value.decode(errors="replace")
    is_text = text.isprintable() and "\ufffd" not in text
    return text if is_text else str(UUID(bytes=value)) if len(value) == 16 else value.hex()


def _without_empty_rows(chunk: pl.DataFrame) -> pl.DataFrame:
    def blank(name: str) -> pl.Expr:
        cells = pl.selectors.by_name(name).as_expr()
        return cells.str.strip_chars().fill_null("") == "" if chunk.schema[name] == pl.String else cells.is_null()

    names = chunk.columns[1:]
    if not names:
        return chunk.clear()
    suspects = chunk.filter(blank(names[-1]))  # one column first, which nearly always settles it
    empty = suspects.filter(*map(blank, names))[ROW] if len(suspects) else suspects[ROW]
    return chunk.filter(~pl.col(ROW).is_in(list(empty))) if len(empty) else chunk


def _without_total(chunks: Iterator[pl.DataFrame], table: Table) -> Iterator[pl.DataFrame]:
    last = next(chunks, None)
    if last is None:
        return
    for chunk in chunks:
        yield last
        last = chunk
    row, *cells = last.row(-1)
    words = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip() and not NUMERIC.fullmatch(cell)]
    if len(last) > 1 and len(words) == 1 and TOTAL.fullmatch(words[0]):
        table.notes.append(f"Skipped the totals in row {row:,} of {table.name}.")
        last = last.head(-1)
    yield last
