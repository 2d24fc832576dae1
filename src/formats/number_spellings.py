"""Numbers as people write them: with either decimal mark, thousands marks, a currency, a unit or a suffix such as K."""

import polars as pl

from .spellings import ASSUMED, CURRENCY_NAME, CURRENCY_SIGN, MARKS, SHEET, UNIT, UNITS, UNRECORDED, Spelling
from .written import Written

MISSING = r"(?i)^(|na|n/a|nan|null|none|<na>|\?|-+|\.|#[a-z/0]+[!?]|#n/a)$"
POINT_NUMBER = r"^[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$"
COMMA_NUMBER = r"^[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$"
EITHER_NUMBER = r"^[-+]?([1-9]\d{0,2}[.,]\d{3}|\d{1,3})$"
SIGNS = rf"^([-+(]?)({CURRENCY_SIGN}|(?:{CURRENCY_NAME})\.? ) ?| ?({CURRENCY_SIGN}|{CURRENCY_NAME}|%)(\)?)$"
UNRECORDED_SIGNS = r"^([-+(]?)([$€£¥]) ?| ?([$€£¥%])(\)?)$"
TAIL = r"^([-+]?[\d.,]*\d) ?([\p{L}°/]{1,8}|[ck]?m[23])\.?$"
SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "RMB": "CNY", "元": "CNY"}
EXPONENTS = {"k": 3, "K": 3, "Tsd": 3, "万": 4, "M": 6, "MM": 6, "mn": 6, "Mio": 6, "million": 6, "亿": 8}
EXPONENTS |= {"B": 9, "bn": 9, "Mrd": 9, "billion": 9, "m": 6, "b": 9, "T": 12}
ALSO_UNITS = ("m", "b", "T", "M", "B")  # as in 5 m, or seat 12B
MANY = 10  # with no more different cells than this, 5K and 10K may as well be categories


def read_numerals(
    column: Written, *, expected: bool = False, scale_matters: bool = False
) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells are neither a number nor missing.

    Args:
        expected: Whether the column is known to hold numbers.
        scale_matters: A feature may be a thousand times too small throughout, as it is standardised. A label may not.
    """
    cells, spelling = column.cells, column.spelling
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.dtype != pl.String or (numbers.null_count() == cells.null_count() and _is_plain(cells, spelling)):
        return _in_one_unit(numbers, None, column), numbers.is_null() & cells.is_not_null()

    if cells.str.contains(r"^(\d{4}-\d\d-\d\d.*)?$").all():  # dates are common, and slow to rule out by the rules below
        return numbers, (cells != "").fill_null(False)
    text = cells.str.normalize("NFKC").str.strip_chars()
    text = text.set(text.str.contains(MISSING).fill_null(False), None).str.replace_all("−", "-", literal=True)
    signs, units = UNRECORDED_SIGNS if spelling.remembers(UNRECORDED) else SIGNS, None
    if text.str.contains(signs).any():
        units = text.str.extract(signs, 0).str.strip_chars("-+(). ").replace(SAME_CURRENCY)
        text = text.str.replace_all(signs, "${1}${4}")
    text = text.str.replace(r"^\((\d[^()]*)\)$|^(\d.*)-$", "-$1$2")  # as accountants write a negative number
    text = text.str.replace_all(r"(\d)[ '’](\d{3})\b", "$1$2").str.replace_all(r"(\d{4})[ '’](\d{3})\b", "$1$2")
    is_money = units is not None and (units != "%").any()
    text, exponents, units = _without_tails(text, units, spelling, is_money, expected or spelling.remembers("number"))

    by_point, by_comma = text.str.contains(POINT_NUMBER), text.str.contains(COMMA_NUMBER)
    if not (lead := int(by_comma.sum()) - int(by_point.sum())):
        either = text.set(~(by_point & by_comma).fill_null(False), "?").zip_with(text.is_not_null(), text)
        lead = _settle_mark(either, column, is_money=is_money, scale_matters=scale_matters)
    if lead > 0:
        plain = text.str.replace_all(".", "", literal=True).str.replace(",", ".").zip_with(by_comma, text + "?")
    else:
        plain = text.str.replace_all(",", "").zip_with(by_point, text)
    numbers = (plain if exponents is None else plain + exponents).cast(pl.Float64, strict=False)
    is_word, read = numbers.is_null() & text.is_not_null(), text.filter(numbers.is_not_null())
    roles = ("thousands_point", "decimal_comma") if lead > 0 else ("decimal_point", "thousands_comma")
    marks = {role for mark, role in zip(".,", roles, strict=True) if read.str.contains(mark, literal=True).any()}
    spelling.found.update(marks)
    # A large table is read in chunks, and a later one may show that the first were misread.
    if ASSUMED in spelling.found and len({_sense(word) for word in spelling.found.intersection(MARKS)}) > 1:
        raise column.doubt(cells.str.contains("[.,]"), "is spelled unlike the rows above", *MARKS[:2])
    if expected or is_word.sum() < len(read):
        numbers = _in_one_unit(numbers, units, column)
    return numbers, is_word


def casts_plainly(spelling: Spelling) -> bool:
    """Whether further cells of this column mean what they would in Python, if they are numbers there."""
    words = spelling.stated | spelling.found | (spelling.remembered or frozenset())
    return words.isdisjoint({"decimal_comma", "thousands_point", "fraction", f"{UNIT}%"})


def unit_in_doubt(units: set[str], has_bare: bool, has_large: bool, spelling: Spelling) -> tuple[str, ...]:
    """The words that would settle how these units compare with each other and with those of training.

    `has_bare` and `has_large` say whether a number other than 0 has no unit, and whether one such is above 1.
    """
    then = {word.removeprefix(UNIT) for word in spelling.remembered or () if word.startswith(UNIT)}
    known = units | then | {word.removeprefix(UNIT) for word in spelling.found if word.startswith(UNIT)}
    was_bare = spelling.remembers("number") and not then
    if units and len(known) > 1 and not spelling.told("any_unit"):
        return ("any_unit",)
    is_mixed = (has_bare or was_bare) if "%" in units else ("%" in then and has_bare and not has_large)
    return ("fraction", "percent") if is_mixed and not spelling.told("fraction", "percent") else ()


def _is_plain(cells: pl.Series, spelling: Spelling) -> bool:
    """For cells that Python would read as numbers: whether a point, if there is one, cannot be a thousands mark."""
    if cells.head(100).str.contains(COMMA_NUMBER).all():
        if not cells.str.contains(".", literal=True).any():
            return True
        if cells.str.contains(COMMA_NUMBER).all():
            return False
    if spelling.found.intersection(("decimal_comma", "thousands_point")):  # in the chunks before
        return False
    spelling.found.add("decimal_point")
    return True


def _without_tails(
    text: pl.Series, units: pl.Series | None, spelling: Spelling, is_money: bool, expected: bool
) -> tuple[pl.Series, pl.Series | None, pl.Series | None]:
    """The cells without a suffix such as K or a unit such as kg, then the exponents of those, and all units."""
    has_tail = text.str.contains(TAIL).fill_null(False)
    if spelling.remembers(UNRECORDED) or not has_tail.any():
        return text, None, units
    bodies, tails = text.str.replace(TAIL, "$1"), text.str.extract(TAIL, 2)
    distinct = set(tails.drop_nulls().unique())
    is_known_unit = spelling.remembers(*(UNIT + tail for tail in distinct))
    is_likely = expected or text.n_unique() > MANY
    if distinct <= EXPONENTS.keys() and not is_known_unit:
        has_fraction = bodies.filter(has_tail).str.contains("[.,]").any()
        is_evident = distinct - set(ALSO_UNITS) or (has_fraction and distinct <= {"M", "B"})
        if is_money or spelling.remembers("suffixes") or (is_likely and is_evident):
            spelling.found.add("suffixes")
            return bodies, tails.replace_strict({tail: f"e{EXPONENTS[tail]}" for tail in distinct}).fill_null(""), units
    is_new_unit = spelling.remembers("number") and not is_known_unit
    if len(distinct) == 1 and is_likely and not (is_money or is_new_unit) and has_tail.sum() == text.count():
        return bodies, None, tails
    return text, None, units


def _settle_mark(text: pl.Series, column: Written, *, is_money: bool, scale_matters: bool) -> int:
    """1 for a decimal comma and -1 for a point, where as many cells fit the one as the other."""
    marked, spelling, separator = text.str.contains("[.,]"), column.spelling, column.separator
    if not marked.any():
        return -1
    has_comma = "," in text.filter(marked)[0]
    decimal, thousands = MARKS[1::2] if has_comma else MARKS[0::2]
    as_decimal = 1 if has_comma else -1
    is_unrecorded = spelling.remembers(UNRECORDED)
    if (separator == SHEET and not has_comma) or (not is_unrecorded and text.str.contains(r"^[-+]?0\d*[.,]").any()):
        return as_decimal
    if len(stated := {_sense(word) for word in spelling.stated.intersection(MARKS)}) == 1:
        spelling.found.add("decimal_comma" if 1 in stated else "decimal_point")
        return stated.pop()
    if earlier := spelling.found.intersection(MARKS):  # from the chunks before
        return _sense(min(earlier))
    spelling.found.add(ASSUMED)
    if len(remembered := spelling.told(decimal, thousands)) == 1:
        return _sense(remembered.pop())
    is_unclear = spelling.remembers("decimal_comma", "thousands_point")
    if text.str.contains(EITHER_NUMBER).all():  # between semicolons, 1.234 beside 950 may well be above a thousand
        has_whole_ones = not marked.all() or (spelling.remembered is not None and not is_unrecorded)  # as in training
        is_unclear |= separator != "," if has_comma else separator == ";" and (scale_matters or has_whole_ones)
        is_unclear |= is_money and not (has_comma or is_unrecorded)
    if is_unclear:
        raise column.doubt(marked, "may hold a decimal mark or a thousands mark", decimal, thousands)
    return -1


def _sense(word: str) -> int:
    return 1 if word in ("decimal_comma", "thousands_point") else -1


def _in_one_unit(numbers: pl.Series, units: pl.Series | None, column: Written) -> pl.Series:
    """A percentage counts in points, so that 12% is 12, unless the column is said to hold fractions."""
    spelling = column.spelling
    spelling.found.update(["number"] if numbers.count() else [])
    was_percent = spelling.remembers(f"{UNIT}%")
    if spelling.remembers(UNRECORDED) or (units is None and not was_percent):
        return numbers
    units = pl.Series([None], dtype=pl.String).new_from_index(0, len(numbers)) if units is None else units
    units = units.set(numbers.is_null(), None)
    seen, bare = set(units.drop_nulls().unique()), numbers.filter(units.is_null()).abs()
    if words := unit_in_doubt(seen, (bare > 0).any(), (bare > 1).any(), spelling):
        places = units.is_first_distinct() & numbers.is_not_null()
        odd = (places & units.is_not_null()).cum_sum() == len(seen) if seen else places  # from the last new unit on
        others = "the other cells" if places.sum() > 1 or spelling.remembered is None else "the column in training"
        way_out = "Convert them, or take the amounts as they stand" if len(words) == 1 else "Say what bare numbers are"
        raise column.doubt(odd, f"is not in the unit of {others}. {way_out}", *words)
    spelling.found.update(spelling.told(*UNITS))
    if spelling.told("fraction", "percent") != {"fraction"}:
        spelling.found.update(UNIT + unit for unit in seen)
        return numbers
    is_percent = (units == "%").fill_null(False)
    return numbers.zip_with(is_percent, numbers * 100) if was_percent else (numbers / 100).zip_with(is_percent, numbers)
