"""A table on a sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from ...errors import MindGCNError
from ...system.wording import listing
from .. import limits
from ..names import is_plain_end
from ..spellings import SHEET
from .header_finding import ROWS_ABOVE_HEADER, SAMPLE_ROWS, find_header
from .table import ROW, Table

ROLES = ("edges", "nodes", "features", "split")
EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def is_workbook(path: Path, start: bytes) -> bool:
    if not start.startswith(b"PK\3\4"):
        return start.startswith(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(path) as archive:
        return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())


def read_sheet(path: Path, table: Table, expected: Collection[str], may_have_header: bool) -> pl.DataFrame:
    import fastexcel

    if zipfile.is_zipfile(path):
        _check_size(path)
    workbook = fastexcel.read_excel(path)
    named = [name for name in workbook.sheet_names if name.casefold() == table.role]
    others = [name for name in workbook.sheet_names if name.casefold() not in ROLES]
    sheets = {
        name: pl.DataFrame(workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
        for name in named or others or workbook.sheet_names
    }
    name = _only_sheet(sheets, table, expected)
    if len(workbook.sheet_names) > 1:
        table.notes.append(f"Took the {table.role} from the sheet {name!r} of {table.name}.")
    table.separator = SHEET
    numbers = pl.DataFrame(workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float"))
    cells = pl.DataFrame([*map(_unrounded, sheets[name], numbers)])
    rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
    if not any(map(any, rows)):
        return pl.DataFrame()
    cells.columns, first_row = find_header(rows, table, expected, may_have_header)
    return cells.with_row_index(ROW, 1).slice(first_row - 1)


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number comes rounded to nine decimals."""
    is_rounded = (text.cast(pl.Float64, strict=False) - numbers).abs() > 1e-15 * numbers.abs()
    return numbers.cast(pl.String).zip_with(is_rounded.fill_null(False), text)


def _only_sheet(sheets: dict[str, pl.DataFrame], table: Table, expected: Collection[str]) -> str:
    """The one that holds a table or, of several, the one whose header has the columns that are looked for."""
    wanted = {name.casefold() for name in expected}

    def is_wanted(cells: pl.DataFrame) -> bool:
        for row in cells.head(ROWS_ABOVE_HEADER).iter_rows():
            words = [cell.strip() for cell in row if cell]
            names_ends = table.role == "edges" and sum(map(is_plain_end, words)) == 2
            if names_ends or wanted.intersection(map(str.casefold, words)):
                return True
        return False

    tables = [name for name, cells in sheets.items() if cells.width > 1] or list(sheets)[:1]
    fitting = [name for name in tables if is_wanted(sheets[name])] or tables
    if len(fitting) > 1:
        raise MindGCNError(
            f"{table.name}: each of the sheets {listing(fitting)} may hold the {table.role}. "
            f"Name the right one {table.role!r}, or save it by itself."
        )
    return fitting[0]


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could take all memory."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(path, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            with archive.open(member) as stream:
                extent = EXTENT.search(stream.read(4096))
            if extent:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
                if columns * int(extent[2]) > limits.SHEET_CELLS:
                    raise MindGCNError(
                        f"{path} has a sheet that reaches cell {(extent[1] + extent[2]).decode()}, and the limit is "
                        f"{limits.SHEET_CELLS:,} cells. Delete the stray rows and columns, or save the table as CSV."
                    )
