"""Labels as people write them, turned into class numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..graph import UNLABELLED
from ..system.wording import natural_key
from . import limits

NO_LABEL = {"", "nan", "null", "n/a", "#n/a", "<na>", "?"}


def encode_labels(values: Iterable[Any]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return `Graph.labels` and the class names, in natural order (2 before 10).

    A blank means unlabelled. `3.0` is the class `3`, and words that differ only in letter case are one class.
    The target is multi-label if any value holds several classes: as a list, as text in square brackets, or as text
    joined by `;` or `|`. Commas also join classes if one of the joined pieces is a whole label elsewhere.
    """
    distinct: dict[str | tuple[str, ...], int] = {}
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    codes = np.fromiter((distinct.setdefault(_cell(value), len(distinct)) for value in listed), np.int64)
    classes_of_cell = _split_cells(list(distinct))
    spelling = _usual_spellings(classes_of_cell, np.bincount(codes))
    names = sorted(set(spelling.values()), key=natural_key)
    number = {name: position for position, name in enumerate(names)}
    numbers_of_cell = [
        sorted({number[spelling[name]] for name in cell if name in spelling}) for cell in classes_of_cell
    ]

    if all(len(numbers) <= 1 for numbers in numbers_of_cell):
        single = np.array([numbers[0] if numbers else UNLABELLED for numbers in numbers_of_cell], np.int32)
        return single[codes], tuple(names)
    limits.check_count("The table of labels", len(codes) * len(names), limits.LABEL_CELLS, "cells")
    several = np.zeros((len(distinct), len(names)), np.int8)
    for row, numbers in zip(several, numbers_of_cell, strict=True):
        row[numbers or slice(None)] = 1 if numbers else UNLABELLED
    return several[codes], tuple(names)


def _cell(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return tuple(map(str, value))
    return "" if value is None else str(value)


def _split_cells(cells: list[str | tuple[str, ...]]) -> list[list[str]]:
    texts = {cell.strip() for cell in cells if isinstance(cell, str)} - {""}
    commas_join = any(piece.strip() in texts for text in texts if "," in text for piece in text.split(","))

    def pieces(cell: str | tuple[str, ...]) -> Iterable[str]:
        if isinstance(cell, tuple):
            return cell
        if listed := re.fullmatch(r"\s*\[([^\[\]]*)\]\s*", cell):
            return (piece.strip(" '\"") for piece in listed[1].split(","))
        return re.split("[;|,]" if commas_join else "[;|]", cell)

    return [[re.sub(r"^(-?\d+)\.0+$", r"\1", piece.strip()) for piece in pieces(cell)] for cell in cells]


def _usual_spellings(classes_of_cell: list[list[str]], cell_counts: np.ndarray) -> dict[str, str]:
    """Each class name as written, and the commonest way to write it. Marks for a missing value are left out."""
    counts: Counter[str] = Counter()
    for cell, count in zip(classes_of_cell, cell_counts.tolist(), strict=True):
        counts.update({name: count for name in cell if name.casefold() not in NO_LABEL})
    if not any(re.fullmatch("[A-Z]{2}", name) for name in counts if name != "NA"):  # beside EU, it is a place
        del counts["NA"]
    usual: dict[str, str] = {}
    commonest_first = sorted(counts, key=lambda name: (-counts[name], name))
    return {name: usual.setdefault(_loosely(name), name) for name in commonest_first}


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".") if len(name) > 1 else name
