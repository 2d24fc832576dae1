"""A table saved as text, with any separator, encoding and compression."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from ...errors import MindGCNError
from ...system.progress import progress_bar
from .. import limits
from ..text import encoding_of
from .header_finding import Rows, find_header, find_separator, single_spaced, split_rows
from .rewriting import from_double_colons, from_json, is_json
from .table import ROW, Table

CHUNK_CHARACTERS = 2**24
SAMPLE_BYTES = 2**20
LONG_INDEX = 1000  # two rows of more ids than this are the starts and the ends of the edges
UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def text_chunks(path: Path, table: Table, expected: Collection[str], may_have_header: bool) -> Iterator[pl.DataFrame]:
    blocks = text_blocks(path, table.name)
    first = next(blocks, "")
    in_json = is_json(first)
    table.separator = "\t" if in_json else find_separator(_start_of(first))
    if in_json or table.separator == "::":
        blocks = from_json(first, blocks, table) if in_json else from_double_colons(chain([first], blocks))
        first, table.separator = next(blocks), "\t"
    rows = split_rows(_start_of(first), table.separator)
    if not any(map(any, rows)):
        return
    _check_brackets(rows, table.name)
    if table.role == "edges" and len(rows[0]) > LONG_INDEX and first.strip().count("\n") == 1:
        starts, ends, *more = split_rows(first.strip(), table.separator) + [[block] for block in islice(blocks, 1)]
        if more or len(starts) != len(ends):
            raise MindGCNError(f"{table.name} has very long rows of different lengths. Save it with one row per edge.")
        table.has_header = False
        yield pl.DataFrame({"column_1": starts, "column_2": ends}).with_row_index(ROW, 1)
        return
    columns, row = find_header(rows, table, expected, may_have_header)
    lines_above = sum(1 + "".join(cells).count("\n") for cells in rows[: row - 1])
    first = "".join(first.split("\n", lines_above)[lines_above:])
    for block in chain([first], blocks):
        chunk = _parse(block, table, columns, row)
        row += len(chunk)
        yield chunk


def _start_of(block: str) -> str:
    return block[: block.find("\n", SAMPLE_BYTES) + 1 or None]


def _check_brackets(rows: Rows, name: str) -> None:
    """Pairs as Python prints them would give ids such as `(12`."""
    filled = [cells for row in rows[1:] or rows if len(cells := list(filter(None, row))) > 1]
    if filled and all(re.fullmatch(r"[\[({][^\])}]*", row[0]) and row[-1][-1] in "])}" for row in filled):
        raise MindGCNError(
            f"{name} has its rows in brackets, which would become part of cells such as {filled[0][0]!r}. "
            "Save it as CSV, or as JSON with a list for each row."
        )


@contextmanager
def _unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    start = file.read(8)
    file.seek(0)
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


def text_blocks(path: Path, name: str) -> Iterator[str]:
    """The file's text in blocks of whole rows."""
    size = path.stat().st_size
    with path.open("rb") as file, _unpacked(file, name) as stream, progress_bar(path.name, size, "B") as bar:
        sample = stream.read(SAMPLE_BYTES)
        if len(sample) == SAMPLE_BYTES:  # end it on a whole character
            cut = sample.rfind(b"\n")
            sample = sample[: cut + cut % 2] if cut > 0 else sample
        encoding = encoding_of(sample)
        if encoding is None:
            raise MindGCNError(f"{name} is not a table. Save it as UTF-8 CSV, as Parquet or as .xlsx.")
        stream.seek(0)
        text = io.TextIOWrapper(stream, encoding)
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
        as_list = " If a row is a node and its neighbours, give --edge_format adjlist." if separator.isspace() else ""
        raise MindGCNError(
            f"{table.name}: row {first_row + too_long[0]:,} has more cells than the {len(columns)} columns. "
            f"Put quotation marks around a cell that holds {separator!r}.{as_list}"
        )
    chunk.columns = columns
    return chunk.with_row_index(ROW, first_row)
