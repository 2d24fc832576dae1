"""Numbers as people write them: with either decimal mark, thousands marks, a currency sign or a percent sign."""

import polars as pl

from ..errors import MindGCNError

MISSING = r"(?i)^(|na|n/a|nan|null|none|<na>|\?|-+|\.|#[a-z/0]+[!?]|#n/a)$"
POINT_NUMBER = r"^[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$"
COMMA_NUMBER = r"^[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$"
EITHER_NUMBER = r"^[-+]?([1-9]\d{0,2}[.,]\d{3}|\d{1,3})$"


def read_numerals(
    cells: pl.Series, rows: pl.Series, where: str, separator: str, *, scale_matters: bool = False
) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells are neither a number nor missing. `separator` is that of the file, or "".

    A column of features may be a thousand times too small throughout, since it is standardised. A label may not.
    """
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.dtype != pl.String or (numbers.null_count() == cells.null_count() and separator != ";"):
        return numbers, numbers.is_null() & cells.is_not_null()
    text = cells.str.normalize("NFKC").str.strip_chars()
    text = text.set(text.str.contains(MISSING).fill_null(False), None)
    text = text.str.replace_all(r"^([-−+(]?)[$€£¥] ?| ?[$€£¥%](\)?)$", "$1$2").str.replace_all("−", "-")
    text = text.str.replace(r"^\((\d[^()]*)\)$|^(\d.*)-$", "-$1$2")  # as accountants write a negative number
    text = text.str.replace_all(r"(\d)[ '](\d{3})\b", "$1$2").str.replace_all(r"(\d{4})[ '](\d{3})\b", "$1$2")
    by_point, by_comma = text.str.contains(POINT_NUMBER), text.str.contains(COMMA_NUMBER)
    if text.str.contains(EITHER_NUMBER).all() and separator != ",":
        _refuse_unclear_mark(text, rows, where, separator, scale_matters)
    if by_comma.sum() > by_point.sum():
        plain = text.str.replace_all(".", "", literal=True).str.replace(",", ".").zip_with(by_comma, text + "?")
    else:
        plain = text.str.replace_all(",", "").zip_with(by_point, text)
    numbers = plain.cast(pl.Float64, strict=False)
    return numbers, numbers.is_null() & text.is_not_null()


def _refuse_unclear_mark(text: pl.Series, rows: pl.Series, where: str, separator: str, scale_matters: bool) -> None:
    """Nothing here tells whether 1,234 is above a thousand. Between semicolons, nor does 1.234 beside 950."""
    unclear = text.str.contains(",")
    if separator == ";" and (scale_matters or not text.str.contains(r"[.,]").all()):
        unclear = text.str.contains(r"[.,]")
    if unclear.any():
        place = unclear.arg_true()[0]
        raise MindGCNError(
            f"{where}: {text[place]!r} in row {rows[place]:,} of column {text.name!r} may hold a decimal mark or "
            "a thousands mark. Save the file with commas between cells, decimal points and no thousands marks."
        )
