"""Any table, whether text, Parquet, a workbook or a data frame, as a stream of chunks with named columns."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..features import listing
from ..progress import progress_bar
from . import limits
from .damage import reading
from .table_layout import NUMERIC, SAMPLE_ROWS, Layout, Rows, find_layout, find_separator, single_spaced, split_rows

ROW = "\0row"  # a column in every chunk: the row's number in its file, for messages
CHUNK_CHARACTERS = 2**24
CHUNK_CELLS = 2**22
SAMPLE_BYTES = 2**20
MAX_COLUMNS = 50_000
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum|合计|总计")


@dataclass
class Table:
    """`head` is the first chunk. `chunks` starts with it too, and can be gone through once."""

    name: str
    columns: list[str]
    head: pl.DataFrame
    chunks: Iterator[pl.DataFrame]
    separator: str = ""
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: object) -> str | None:
        """The column of that name, in any letter case, or with that number, counted from 1."""
        name = str(wanted).strip()
        alike = (column for column in self.columns if column.casefold() == name.casefold())
        numbered = self.columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(self.columns) else None
        return name if name in self.columns else next(alike, numbered)

    def column(self, wanted: object, flag: str) -> str:
        if found := self.find(wanted):
            return found
        raise MindGCNError(f"{self.name} has no column {wanted!r}. Give {flag} one of: {listing(self.columns, 20)}.")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def open_table(source: Any, role: str, expected: Collection[str] = (), *, may_have_header: bool = True) -> Table:
    """`role` names a table that is not a file. `expected` are column names that help to find the header."""
    name = str(source) if is_path(source) else f"the table of {role}"
    table = Table(name, [], pl.DataFrame(), iter(()))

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
            elif start.startswith(b"\xd0\xcf\x11\xe0") or (start.startswith(b"PK\3\4") and _is_workbook(path)):
                yield _sheet(path, table, expected, may_have_header)
            else:
                yield from _text_chunks(path, start, table, expected, may_have_header)

    filled = _without_total(filter(len, map(_without_empty_rows, chunks())), table)
    head = next(filled, None)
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
    rows = rows.T if len(rows) == 2 and rows.shape[1] > 3 else rows  # an edge index, as PyG lays it out
    return pl.from_numpy(rows.astype(str) if rows.dtype == object else rows, orient="row").rename(
        lambda name: f"column_{int(name.removeprefix('column_')) + 1}"
    )


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    cells = (
        None
        if blank
        else ";".join(map(str, value))
        if isinstance(value, list | tuple | set | np.ndarray)
        else str(value)
        for value, blank in zip(column.tolist(), column.isna().tolist(), strict=True)
    )
    return pl.Series(name, cells, pl.String)


def _slices(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    rows = frame.select(pl.len()).collect().item()
    step = max(1, CHUNK_CELLS // max(1, len(frame.collect_schema())))
    with progress_bar("Reading", rows, "row") as bar:
        for top in range(0, rows, step):
            chunk = frame.slice(top, step).collect().with_row_index(ROW, top + 1)
            bar.update(len(chunk))
            yield chunk


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(path, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
        return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())


def _sheet(path: Path, table: Table, expected: Collection[str], may_have_header: bool) -> pl.DataFrame:
    import fastexcel

    workbook = fastexcel.read_excel(path)
    if len(workbook.sheet_names) > 1:
        table.notes.append(f"Read only the first sheet of {table.name}, {workbook.sheet_names[0]!r}.")
    cells = pl.DataFrame(workbook.load_sheet(0, header_row=None, skip_rows=0, dtypes="string"))
    rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
    if not any(map(any, rows)):
        return pl.DataFrame()
    layout = _layout(rows, table, expected, may_have_header)
    cells.columns = layout.columns
    return cells.with_row_index(ROW, 1).slice(layout.first_data_row - 1)


def _layout(rows: Rows, table: Table, expected: Collection[str], may_have_header: bool) -> Layout:
    limits.check_count(table.name, max(map(len, rows)), MAX_COLUMNS, "columns")
    layout = find_layout(rows, expected, may_have_header=may_have_header)
    if any(map(any, rows[: layout.rows_above])):
        table.notes.append(f"Skipped the text above row {layout.rows_above + 1} of {table.name}.")
    return layout


@contextmanager
def _unpacked(file: IO[bytes], start: bytes, name: str) -> Iterator[IO[bytes]]:
    if start.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", member)]
        if len(members) != 1:
            raise MindGCNError(f"{name} holds {len(members)} files. Unpack the table, or give it all with --data_dir.")
        with archive.open(members[0]) as member:
            yield member
    else:
        unpack = next((opener for magic, opener in UNPACKERS.items() if start.startswith(magic)), lambda same: same)
        with unpack(file) as stream:
            yield stream


def _text_blocks(path: Path, start: bytes, name: str) -> Iterator[str]:
    """The file's text in blocks of whole rows."""
    size = path.stat().st_size
    with path.open("rb") as file, _unpacked(file, start, name) as stream, progress_bar(path.name, size, "B") as bar:
        sample = stream.read(SAMPLE_BYTES)
        if len(sample) == SAMPLE_BYTES:  # end it on a whole character
            cut = sample.rfind(b"\n")
            sample = sample[: cut + cut % 2] if cut > 0 else sample
        matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=100)  # ids look like noise
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None or str(match).count("\0") > len(sample) / 10:
            raise MindGCNError(f"{name} is not a table. Save it as UTF-8 CSV, as Parquet or as .xlsx.")
        stream.seek(0)
        text = io.TextIOWrapper(stream, match.encoding)
        while block := text.read(CHUNK_CHARACTERS):
            block += text.readline(CHUNK_CHARACTERS)
            if '"' in block and block.count('"') % 2:  # a quoted cell goes on in the next lines
                for _ in range(1000):
                    block += (line := text.readline(SAMPLE_BYTES))
                    if line.count('"') % 2:
                        break
            if not block.endswith("\n") and text.read(1):
                raise MindGCNError(
                    f"{name} has a row of over {CHUNK_CHARACTERS:,} characters. Check that it is a table."
                )
            if stream is not file:
                limits.check_unpacked(name, size, stream.tell())
            bar.update(file.tell() - bar.n)
            yield block.removeprefix("\ufeff")


def _text_chunks(
    path: Path, start: bytes, table: Table, expected: Collection[str], may_have_header: bool
) -> Iterator[pl.DataFrame]:
    blocks = _text_blocks(path, start, table.name)
    first = next(blocks, "")
    sample = first[: first.find("\n", SAMPLE_BYTES) + 1 or None]
    table.separator = find_separator(sample)
    rows = split_rows(sample, table.separator)
    if not any(map(any, rows)):
        return
    layout = _layout(rows, table, expected, may_have_header)
    row = layout.first_data_row
    lines_above = sum(1 + "".join(cells).count("\n") for cells in rows[: row - 1])
    first = "".join(first.split("\n", lines_above)[lines_above:])
    for block in chain([first], blocks):
        chunk = _parse(block, table, layout.columns, row)
        row += len(chunk)
        yield chunk


def _parse(block: str, table: Table, columns: list[str], first_row: int) -> pl.DataFrame:
    separator = table.separator
    block = single_spaced(block) if separator == " " else block
    block = re.sub(r"\n```\s*$", "\n", block) if block[-8:].rstrip().endswith("```") else block
    quoted = '"' in block and bool(re.search(f'(^|[\n{separator}]) *"', block))  # else they are inches or seconds
    if quoted and f'{separator} "' in block:
        block = block.replace(f'{separator} "', f'{separator}"')
    if quoted and block.count('"') % 2:
        raise MindGCNError(f'{table.name} has a quotation mark that is never closed. Write one inside a cell as "".')
    # One column more than the table has, to catch the rows that run over.
    header = separator.join(map(str, range(len(columns) + 1)))
    chunk = pl.read_csv(
        f"{header}\n{block}".encode(),
        separator=separator,
        quote_char='"' if quoted else None,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    extra = chunk.drop_in_place(str(len(columns)))
    if extra.null_count() < len(extra) and (too_long := (extra.str.strip_chars() != "").arg_true()).len():
        raise MindGCNError(
            f"{table.name}: row {first_row + too_long[0]:,} has more cells than the {len(columns)} columns. "
            f"Put quotation marks around a cell that holds {separator!r}."
        )
    chunk.columns = columns
    return chunk.with_row_index(ROW, first_row)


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
