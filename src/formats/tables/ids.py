"""Node ids as text, and the matching of those in one table to those in another."""

import numpy as np
import polars as pl

from ...errors import MindGCNError
from .cell_values import as_text

DECIMAL = r"^-?\d+(\.\d+(e[-+]\d+)?|e\+\d+)$"  # 7.0 from a data frame, 7.0e+00 from NumPy, 1e+05 from R


def as_ids(cells: pl.Series) -> pl.Series:
    """Ids as text. Whole numbers that were written as decimals, such as 7.0, become plain ones."""
    text = as_text(cells)
    is_decimal = text.str.contains(DECIMAL)
    if not is_decimal.any():
        return text
    numbers = text.set(~is_decimal, None).cast(pl.Float64)
    if (numbers % 1 != 0).any():  # beside 1.1, the id 1.0 is a name
        return text
    return numbers.cast(pl.Int64, strict=False).cast(pl.String).fill_null(text).alias(cells.name)


def check_exact(cells: pl.Series, where: str) -> None:
    """Refuse ids that have lost their last digits, and so may stand for several nodes."""
    if cells.dtype.is_float():
        exact_below = 2**53 if cells.dtype == pl.Float64 else 2**24
        rounded = cells.filter(cells.is_not_nan() & (cells.abs() >= exact_below))
    elif cells.dtype == pl.String:
        decimals = cells.filter(cells.str.contains(f"(?i){DECIMAL}"))
        size, digits = decimals.cast(pl.Float64).abs(), decimals.str.extract(r"([\d.]+)").str.len_chars() - 1
        rounded = decimals.filter((size >= 2**53) | ((size >= 1e10) & (size.log10() > digits)))
    else:
        return
    if len(rounded):
        raise MindGCNError(
            f"{where} holds ids such as {rounded[0]} as floating-point numbers, which lose the last digits of so long "
            "a number. Export or read the ids again as whole numbers or as text."
        )


def in_type(ids: pl.Series, dtype: pl.DataType) -> np.ndarray:
    """The ids as numbers if they were given as numbers, and otherwise as text."""
    if dtype.is_integer() or dtype.is_float():
        numbers = ids.cast(
            pl.Float64 if dtype.is_float() else pl.UInt64 if dtype == pl.UInt64 else pl.Int64, strict=False
        )
        if not numbers.has_nulls() and (dtype.is_float() or numbers.cast(pl.String).equals(ids)):
            return numbers.to_numpy()
    return ids.to_numpy()


def positions(wanted: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each wanted id is among the others, or -1.

    An id with no exact match may match another spelling: `7` or `7.0` for `0007`, `ANN` for `Ann`.
    """
    found = _exact_positions(wanted, among)
    missing = np.flatnonzero(found < 0)
    if missing.size:
        loose = _loosely(among)
        found[missing] = _exact_positions(_loosely(wanted[missing]), loose.set(loose.is_duplicated(), None))
    return found


def natural_order(ids: pl.Series) -> np.ndarray:
    """Numbers by value, then text."""
    keys = pl.DataFrame({"number": ids.cast(pl.Int64, strict=False), "text": ids})
    return keys.select(pl.arg_sort_by("number", "text", nulls_last=True)).to_series().to_numpy()


def _exact_positions(wanted: pl.Series, among: pl.Series) -> np.ndarray:
    places = among.to_frame("id").with_row_index("place").unique("id", keep="first")
    joined = wanted.to_frame("id").join(places, "id", how="left", maintain_order="left")
    return joined["place"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _loosely(ids: pl.Series) -> pl.Series:
    return ids.str.normalize("NFKC").str.to_lowercase().str.replace(r"^0*(\d+?)(\.0+)?$", "$1")
