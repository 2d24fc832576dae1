"""A table on a sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from ...errors import MindGCNError
from .. import limits
from .layout import SAMPLE_ROWS, layout_of
from .table import ROW, Table

EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def is_workbook(path: Path, start: bytes) -> bool:
    if not start.startswith(b"PK\3\4"):
        return start.startswith(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(path) as archive:
        return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())


def read_sheet(path: Path, role: str, table: Table, expected: Collection[str], may_have_header: bool) -> pl.DataFrame:
    """The sheet named after the table's role, such as `edges`, or else the first with more than one column."""
    import fastexcel

    if zipfile.is_zipfile(path):
        _check_size(path)
    workbook = fastexcel.read_excel(path)
    for name in sorted(workbook.sheet_names, key=lambda name: name.casefold() != role):
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width > 1:
            break
    if len(workbook.sheet_names) > 1:
        table.notes.append(f"Took the {role} from the sheet {name!r} of {table.name}.")
    cells = pl.DataFrame(sheet)
    rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
    if not any(map(any, rows)):
        return pl.DataFrame()
    layout = layout_of(rows, table, expected, may_have_header)
    cells.columns = layout.columns
    return cells.with_row_index(ROW, 1).slice(layout.first_data_row - 1)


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
