"""What a column's cells mean: ids, numbers in any country's spelling, dates, or text."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from ...errors import MindGCNError
from ...graph import as_scalar, text_of
from ..calendars import as_moments, dates_in
from ..date_spellings import read_dates
from ..names import ID_NAME, INDEX_NAME
from ..number_spellings import read_numerals
from ..spellings import DATES_AS_NUMBERS
from ..written import Written

LISTS = (list, tuple, set, frozenset)
MISSING_TEXT = r"^(|NaN|nan|NULL|null|N/A|n/a|#N/A|<NA>|\?)$"  # "NA" and "None" may be real categories


def as_series(name: str, values: list[Any]) -> pl.Series:
    """A column from Python values, with None or NaN for a blank. It has a type if they all share one."""
    if set(map(type, values)) <= {str, type(None)}:
        return pl.Series(name, values, pl.String)
    cells = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    cells = [cell if (cell == cell) is True and cell != "" else None for cell in cells]  # pandas' NA equals nothing
    if any(isinstance(cell, LISTS) for cell in cells):
        lists = [None if cell is None else list(cell) if isinstance(cell, LISTS) else [cell] for cell in cells]
        inner = _common_type({type(item) for items in lists if items for item in items})
        if inner is None:
            lists = [items and [text_of(item) for item in items] for items in lists]
        return pl.Series(name, lists, pl.List(inner or pl.String), strict=False)
    if dtype := _common_type(set(map(type, cells))):
        with suppress(TypeError, OverflowError):  # a whole number may not fit into 64 bits
            return pl.Series(
                name, [float(cell) if dtype is pl.Float64 and cell is not None else cell for cell in cells], dtype
            )
    return pl.Series(name, [None if cell is None else str(as_scalar(cell)) for cell in cells], pl.String)


def as_cells(values: np.ndarray, name: str = "") -> pl.Series:
    """From a column as `Graph.attributes` holds it."""
    return pl.Series(name, values, pl.String if values.dtype == object else pl.Float64, nan_to_null=True)


def _common_type(types: set[type]) -> type[pl.DataType] | None:
    filled = types - {type(None)}
    if filled in ({bool}, {int}):
        return pl.Boolean if bool in filled else pl.Int64
    return pl.Float64 if all(issubclass(kind, int | float | np.number) for kind in filled) else None


def as_written(cells: pl.Series) -> pl.Series:
    """Text, from a column of any type. Whole numbers lose their `.0`, and lists are joined by `;`."""
    if cells.dtype.is_float() and (cells.fill_nan(None) % 1 == 0).all():
        whole = cells.fill_nan(None).cast(pl.Int64, strict=False)
        cells = whole if whole.null_count() == cells.fill_nan(None).null_count() else cells
    if isinstance(cells.dtype, pl.List | pl.Array):
        cells = cells.cast(pl.List(pl.String)).list.join(";")
    return cells.cast(pl.String)


def own_copy(cells: pl.Series) -> pl.Series:
    """Parsed text may point into its whole chunk, and would keep that alive."""
    return cells + "" if cells.dtype == pl.String else cells


def as_text(cells: pl.Series) -> pl.Series:
    return as_written(cells).str.strip_chars().fill_null("")


def as_attribute(column: Written) -> np.ndarray:
    """A column for `Graph.attributes`. Dates come out in ISO form."""
    cells, spelling = column.cells, column.spelling
    spelling.found.clear()  # of what its first rows seemed to show
    is_text = spelling.told("text", "number", *DATES_AS_NUMBERS) == {"text"}
    if is_text and ("text" in spelling.stated or not cells.dtype.is_numeric()):
        spelling.found.add("text")
        return as_stated_text(cells)
    if cells.dtype in (pl.Date, pl.Datetime):
        return as_iso(np.asarray(read_dates(column, expected=True)))
    text = cells if cells.dtype.is_numeric() else as_text(cells).str.normalize("NFKC").str.strip_chars()
    column = column._replace(cells=text)
    numbers, is_word = parse_numbers(column)
    if not is_word.any():
        if (seconds := dates_in(numbers.to_numpy(), column, is_time=False)) is not None:
            return as_iso(seconds)
        if not is_code(text) or "number" in spelling.stated:
            return numbers.to_numpy()
    elif "number" in spelling.stated or (
        not is_code(text) and _are_measurements(text, numbers, is_word) and not ID_NAME.search(cells.name)
    ):
        way_out = (
            f"Correct that cell, or give --numbers {cells.name} to read such cells as blank, "
            f"or --categories {cells.name} if these are codes"
        )
        raise _not_a_number(column, is_word, way_out)
    spelling.found.clear()
    text = text.set(text.str.contains(MISSING_TEXT), "")
    if (seconds := read_dates(column._replace(cells=text), expected=spelling.remembers("dates"))) is not None:
        return as_iso(seconds)
    spelling.found.add("text")
    return text.to_numpy()


def as_iso(seconds: np.ndarray) -> np.ndarray:
    return as_moments(seconds).dt.to_string("%Y-%m-%dT%H:%M:%S").fill_null("").to_numpy()


def as_stated_text(cells: pl.Series) -> np.ndarray:
    """The same text for the number 3 whether it was given as 3, 3.0 or "3"."""
    text = as_text(cells).str.normalize("NFKC").str.strip_chars().str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set(text.str.contains(MISSING_TEXT), "").to_numpy()


def as_stated_numbers(column: Written, notes: list[str]) -> np.ndarray:
    """Any cell that is no number becomes a blank."""
    cells = column.cells.cast(pl.UInt8) if column.cells.dtype == pl.Boolean else column.cells
    numbers, is_word = parse_numbers(column._replace(cells=cells), expected=True)
    if is_word.any():
        example = as_text(cells)[is_word.arg_true()[0]][:40]
        if not numbers.count():
            raise MindGCNError(
                f"{column.spelling.table}: column {cells.name!r} holds no numbers, only text such as {example!r}. "
                "Leave it out of --numbers."
            )
        notes.append(
            f"Cells of {cells.name} read as blank, since they are no numbers: {is_word.sum():,}, such as {example}."
        )
    return numbers.to_numpy()


def numbers_rows(cells: pl.DataFrame, name: str) -> bool:
    """Whether this is the index that pandas or R saved with the table. Stacked tables repeat theirs."""
    if not INDEX_NAME.fullmatch(name) or name not in cells:
        return False
    text = as_text(cells[name])
    return bool(text.str.contains(r"^\d*$").all()) and (
        name.lower().startswith("unnamed") or text.filter(text != "").is_unique().all()
    )


def factorized(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct cells in order, and each cell's place among them."""
    distinct = cells.unique().sort()
    return distinct, cells.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.Int32, eager=True)).to_numpy()


def is_code(cells: pl.Series) -> bool:
    """Whether some cell has leading zeros, as a postcode may and a measurement does not."""
    return cells.dtype == pl.String and bool(cells.str.contains(r"^0\d+$").any())


def _are_measurements(text: pl.Series, numbers: pl.Series, is_word: pl.Series) -> bool:
    """Whether these are numbers with stray words among them, and not codes of which a few have a suffix."""
    words = text.filter(is_word)
    is_plain = text.filter(numbers.is_not_null()).str.contains(r"^\d{3,}$").all()
    if is_plain and words.str.contains(r"^\d{3,}([- ]?[A-Za-z]{1,2}|[-/ ]\d+)$|^[A-Z][A-Z\d -]*\d[A-Z\d -]*$").all():
        return False
    return numbers.n_unique() > 10 and (numbers.count() >= 9 * len(words) or words.n_unique() <= 3)


def as_numbers(column: Written, way_out: str = "Correct that cell") -> pl.Series:
    """Float64, with null for a missing value."""
    numbers, is_word = parse_numbers(column, expected=True)
    if is_word.any():
        raise _not_a_number(column, is_word, way_out)
    return numbers


def parse_numbers(column: Written, *, expected: bool = False) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells are neither a number nor missing."""
    cells = column.cells if column.cells.dtype.is_numeric() else as_written(column.cells)
    return read_numerals(column._replace(cells=cells), expected=expected or "number" in column.spelling.stated)


def _not_a_number(column: Written, is_word: pl.Series, way_out: str) -> MindGCNError:
    (cells, rows, spelling, _), place = column, is_word.arg_true()[0]
    found = f"row {rows[place]:,} has {str(cells[place])[:40]!r}"
    return MindGCNError(f"{spelling.table}: column {cells.name!r} holds numbers, but {found}. {way_out}.")
