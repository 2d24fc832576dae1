"""Matching the ids in one table to those in another."""

import numpy as np
import polars as pl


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


def as_row_numbers(ids: pl.Series, rows: int) -> pl.Series | None:
    """Ids for rows that have none, if the given ids are row numbers: from 0, or from 1 if they run up to `rows`."""
    numbers = ids.cast(pl.Int64, strict=False).to_numpy()
    first = int(numbers.max() == rows)
    return (
        pl.int_range(first, rows + first, eager=True).cast(pl.String)
        if first <= numbers.min() and numbers.max() <= rows
        else None
    )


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
