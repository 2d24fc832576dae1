"""Whether labels that are written as numbers are classes or a quantity, and the quantity's values."""

import re
from collections.abc import Sequence

import numpy as np

from ..errors import MindGCNError
from .names import CLASS_WORDS, ID_NAME, QUANTITY_WORDS, words_of
from .spellings import CURRENCY_NAME, CURRENCY_SIGN

CURRENCY = f"(?:{CURRENCY_SIGN}|{CURRENCY_NAME})"
DIGITS, TAIL = r"[-+]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?", r"\s?([KMB万亿]|[a-z°/]{1,7}[23]?|Mio|Mrd|Tsd)\.?"
BEFORE, AFTER = rf"[-+−(]?({CURRENCY_SIGN}|({CURRENCY_NAME})\.? ) ?", rf"\s?{CURRENCY}"
QUANTITY = re.compile(rf"({BEFORE}{DIGITS}({TAIL})?|[-+−(]?{DIGITS}(({TAIL})?{AFTER}|\s?%)?)\)?")
WITH_UNIT = re.compile(DIGITS + TAIL)  # few of these, such as 4K and 8K, are rather classes
WHOLE_NUMBER = re.compile(r"(-?\d+)(\.0*)?|-?\d\.\d+e\+\d\d")
FEW_CLASSES = 20
NUMBERED_CLASSES = 50  # up to here, a column that holds each of 0, 1, 2 and so on is taken for classes
YEARS = range(1500, 2101)


def is_quantity(texts: Sequence[str], labelled: int, column: str, where: str, *, class_numbers: bool) -> bool:
    """Stops where the labels could be either.

    Args:
        texts: The distinct labels, without those that mean no label.
        labelled: How many nodes have one of them.
        column: The name of their column, if any.
        where: Their file and column, for messages.
        class_numbers: Whether the format usually holds numbered classes, as arrays do.
    """
    numbers = [
        text for text in texts if QUANTITY.fullmatch(text) or (len(texts) > FEW_CLASSES and WITH_UNIT.fullmatch(text))
    ]
    if len(numbers) <= 2 or len(numbers) < 0.9 * len(texts):
        return False
    words = set(words_of(column.rpartition(".")[2]))
    named_quantity = bool(words & QUANTITY_WORDS)
    named_class = not named_quantity and bool(words & CLASS_WORDS or ID_NAME.search(column))
    whole = sorted({int(float(text)) for text in numbers if _is_whole(text)})
    many, hardly_repeated = len(numbers) > FEW_CLASSES, len(numbers) > labelled / 2
    if any(re.fullmatch(r"0\d+", text) for text in numbers):  # codes
        verdict = None if many else False
    elif not all(map(_is_whole, numbers)):
        verdict = True if (many and not named_class) or hardly_repeated or named_quantity else None
    else:
        may_be_codes = named_class and not (hardly_repeated and many and "label" in words)
        verdict = _whole_numbers(whole, labelled, may_be_codes or class_numbers, named_quantity, class_numbers)
    if verdict is None:
        span = f"from {whole[0]} to {whole[-1]}" if len(whole) == len(numbers) else f"such as {numbers[0]}"
        raise MindGCNError(
            f"{where} holds {len(numbers):,} different numbers, {span}, which may be a quantity or the names of "
            "classes. Give --task numbers to predict a quantity, or --task classes if each is a class."
        )
    return verdict


def _is_whole(text: str) -> bool:
    return len(text) < 30 and bool(WHOLE_NUMBER.fullmatch(text)) and float(text).is_integer()


def _whole_numbers(
    whole: list[int], labelled: int, likely_classes: bool, likely_quantity: bool, class_numbers: bool
) -> bool | None:
    """True for a quantity, false for classes, and None in doubt."""
    whole = whole[1:] if whole[0] == -1 and len(whole) > 1 else whole  # it may mean no label
    count, lowest, highest = len(whole), whole[0], whole[-1]
    numbered = lowest in (0, 1) and highest - lowest < count
    is_few = count <= (5 if count > labelled / 2 else FEW_CLASSES)
    if count <= 2 or (is_few and likely_classes and not likely_quantity):
        return False
    if class_numbers and not likely_quantity and lowest in (0, 1) and highest < 1.2 * count:
        return False
    if numbered and count <= NUMBERED_CLASSES and not likely_quantity:
        return False if lowest == 0 or likely_classes or not 3 < count <= 10 else None  # 1 to 5 may be a rating
    if count <= FEW_CLASSES or (lowest in YEARS and highest in YEARS):
        return None
    if likely_quantity:
        return True
    is_scattered = not numbered and count > max(NUMBERED_CLASSES, min(labelled / 10, 1000))
    return True if is_scattered and (class_numbers or not likely_classes) else None


def check_no_placeholder(values: np.ndarray, where: str) -> None:
    """Stop at a number such as -999 that lies far from all others, since it may stand for a blank."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 5:
        return
    for end, next_to_it in (distinct[:2], distinct[:-3:-1]):
        text = f"{end:.15g}"
        is_nines = re.fullmatch(r"-99+(\.9+)?|999+", text) and abs(end) > 3 * abs(next_to_it)
        if is_nines or (text in ("-1", "-9", "-99") and end < 0 <= next_to_it):
            raise MindGCNError(
                f"{where}: {text} may be a value, or may mean that a node has no label. "
                f"Give --unlabelled={text} if it means no label, or --unlabelled '' if it is a value."
            )
