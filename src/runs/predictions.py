"""The table of predictions, in the user's own ids and class names."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..system.atomic import atomic_path
from ..tasks.examples.results import Columns

DECIMALS = 6
CELLS_AT_ONCE = 1 << 22
FEW_CELLS = 1 << 18  # Python writes this many in about the time that polars takes to load
FORMULA_START = "[=+\\-@\t\r＝＋－＠]"
FORMULA = re.compile(rf"(?![+-]?[0-9]*\.?[0-9]+\Z){FORMULA_START}")  # a signed number is safe


class Wide(NamedTuple):
    """A matrix with a row per node: one field called `name` in .npy, and a column per header elsewhere."""

    name: str
    headers: Sequence[str]
    values: np.ndarray


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise MindGCNError(f"Cannot tell the format of {path} from its name. End it in {', '.join(_WRITERS)}.")


def write_table(path: Path, columns: Columns, wide: Sequence[Wide] = ()) -> None:
    """Columns hold numbers, or text in an object array."""
    check_table_name(path)
    with atomic_path(path) as staged:
        _WRITERS[path.suffix.lower()](staged, columns, wide)


def _write_csv(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    columns = _spread(columns, wide)
    count, step = len(next(iter(columns.values()))), max(CELLS_AT_ONCE // len(columns), 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        # The writer quotes what its line ending holds, and a carriage return needs quotes as well.
        lines = csv.writer(SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n")), lineterminator="\r\n")
        lines.writerow(columns)
        for top in range(0, count, step):
            chunk = {name: _csv_cells(values[top : top + step]) for name, values in columns.items()}
            if count * len(columns) <= FEW_CELLS:
                lines.writerows(zip(*map(_rounded, chunk.values()), strict=True))
            else:
                file.write(_frame(chunk).fill_nan(None).write_csv(include_header=False, float_precision=DECIMALS))


def _csv_cells(values: np.ndarray) -> np.ndarray:
    """Text goes behind an apostrophe where a spreadsheet would run it. The user's own numbers keep all their digits."""
    if values.dtype == np.float64:
        return np.array([repr(number) if number == number else None for number in values.tolist()], object)
    if values.dtype != object:
        return values
    texts = values.tolist()
    if re.search(f"\0{FORMULA_START}", "\0" + "\0".join(texts)):  # one search spares most columns a visit to each cell
        texts = [f"'{text}" if FORMULA.match(text) else text for text in texts]
    return np.array([text or None for text in texts], object)


def _rounded(values: np.ndarray) -> list:
    cells = values.tolist()
    return [f"{cell:.{DECIMALS}f}" if cell == cell else None for cell in cells] if values.dtype == np.float32 else cells


def _write_parquet(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    with path.open("wb") as file:
        _frame(_spread(columns, wide)).write_parquet(file)


def _write_npy(path: Path, columns: Columns, wide: Sequence[Wide]) -> None:
    """A structured array, with text at a fixed width so that loading it needs no pickle."""
    fields = {name: values.astype(str) if values.dtype == object else values for name, values in columns.items()}
    fields |= {matrix.name: matrix.values for matrix in wide}
    layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    table = np.empty(len(next(iter(fields.values()))), layout)
    for name, values in fields.items():
        table[name] = values
    with path.open("wb") as file:
        np.save(file, table)


def _spread(columns: Columns, wide: Sequence[Wide]) -> Columns:
    spread = {header: matrix.values[:, place] for matrix in wide for place, header in enumerate(matrix.headers)}
    return {name: values for name, values in columns.items() if name not in spread} | spread


def _frame(columns: Columns) -> Any:
    import polars

    return polars.DataFrame(
        {name: cells.tolist() if cells.dtype == object else cells for name, cells in columns.items()}
    )


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".npy": _write_npy}
