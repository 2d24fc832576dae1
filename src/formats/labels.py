"""Labels as people write them, turned into class numbers or a quantity. Every reader's labels pass through here."""

import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..graph import UNLABELLED, LabelColumn, Reading, Scalar, as_scalar, text_of
from ..system.wording import listing, natural_key
from . import limits
from .label_lists import Cell, classes_of_cells
from .names import MULTI_LABEL
from .numeric_labels import FEW_CLASSES, QUANTITY, check_no_placeholder, is_quantity
from .spellings import SHEET, Spelling, Spellings

NO_LABEL = {"nan", "null", "n/a", "#n/a", "<na>", "?", "unlabelled", "unlabeled"}
PERHAPS_NO_LABEL = re.compile(r"(?i)na|n\.a\.|none|unknown|unk|missing|undefined|tbd|-+|\.|\\N|未知")
PLACEHOLDER_NUMBER = re.compile(r"-9+|-100")
ANSWER = re.compile(r"(?i)true|false|yes|no")


class Origin(NamedTuple):
    """The table that labels come from, the mark between its cells, and each label's row in it."""

    table: str
    separator: str
    rows: np.ndarray


@dataclass(frozen=True)
class EncodedLabels:
    """The labels as a Graph holds them. `reading` has gained what was settled about them."""

    values: np.ndarray
    class_names: tuple[Scalar, ...]
    reading: Reading
    notes: tuple[str, ...] = ()
    columns: tuple[LabelColumn, ...] = ()

    def as_fields(self) -> dict[str, Any]:
        return {
            "labels": self.values,
            "class_names": self.class_names,
            "label_columns": self.columns,
            "reading": self.reading,
        }


def encode_labels(
    values: Iterable[Any],
    where: str,
    reading: Reading,
    *,
    ask: bool = True,
    class_numbers: bool = False,
    origin: Origin | None = None,
    spellings: Spellings | None = None,
) -> EncodedLabels:
    """Classes come in natural order, 2 before 10, and keep their type.

    Args:
        values: For each node a class, a list of classes, a number, or a blank.
        where: Their file and column, for messages.
        reading: What is stated about the labels.
        ask: Whether to stop at a doubt. Labels that only accompany a prediction are instead taken as written.
        class_numbers: Whether the format holds numbered classes, with -1 for none, as arrays do.
        origin: The table that they come from, if any.
        spellings: Those of that table, which gain that of a quantity.
    """
    codes, cells, given = _distinct_cells(values)
    counts = np.bincount(codes, minlength=len(cells)).tolist()
    column = (spellings or Spellings()).of(_name(reading), origin.table if origin else where)
    as_written = "text" in column.stated or _name(reading) in reading.categories
    is_open = reading.task == "auto" and ask and not as_written
    is_stated = reading.label in reading.numbers or not column.stated.isdisjoint(("number", "fraction", "percent"))
    if (reading.task == "numbers" or (reading.task == "auto" and is_stated)) or (
        is_open and _are_quantities(cells, counts, reading, where, class_numbers)
    ):
        return _as_numbers(codes, cells, reading, where, origin, column, ask=ask, is_typed=bool(given))
    classes_of_cell = classes_of_cells(cells, reading.task, where, ask=ask)
    if (marks := _as_marks(classes_of_cell)) is not None:
        return from_marks(marks[codes], reading, where)

    written: Counter[str] = Counter()
    for classes, count in zip(classes_of_cell, counts, strict=True):
        written.update(dict.fromkeys(classes, count))
    blanks = _marks_of_no_label(set(written), reading, where, ask=ask, class_numbers=class_numbers)
    kept = Counter({name: count for name, count in written.items() if name not in blanks})
    spelling = {name: name for name in kept} if as_written else _usual_spellings(kept, reading, where, ask=ask)
    names = sorted(set(spelling.values()), key=natural_key)
    number = {name: position for position, name in enumerate(names)}
    numbers_of_cell = [sorted({number[spelling[name]] for name in cell if name in kept}) for cell in classes_of_cell]

    is_multi_label = reading.task == MULTI_LABEL or any(len(numbers) > 1 for numbers in numbers_of_cell)
    if is_open and not is_multi_label and len(names) > max(FEW_CLASSES, kept.total() / 2):
        raise MindGCNError(
            f"{where} holds {len(names):,} different values for {kept.total():,} labelled nodes, so few of them "
            "repeat. Check --label, or give --task classes if each is a class."
        )
    if is_multi_label:
        limits.check_count("The table of labels", len(codes) * len(names), limits.LABEL_CELLS, "cells")
        table = np.zeros((len(cells), max(1, len(names))), np.int8)
        for row, numbers in zip(table, numbers_of_cell, strict=True):
            row[numbers or slice(None)] = 1 if numbers else UNLABELLED
    if not (is_multi_label and names):
        table = np.array([numbers[0] if numbers else UNLABELLED for numbers in numbers_of_cell], np.int32)

    notes = ["Some nodes have several labels, so the target is multi-label."] if is_multi_label else []
    if others := sorted(set(written) - {"", *names}):
        notes.append(f"Labels read as blank, or as another spelling of a class: {listing(others)}.")
    unlabelled = reading.unlabelled or tuple(
        sorted(name for name in blanks if name and name.casefold() not in NO_LABEL)
    )
    settled = replace(reading, task=MULTI_LABEL if is_multi_label else "classes", unlabelled=unlabelled)
    return EncodedLabels(table[codes], tuple(given.get(name, name) for name in names), settled, tuple(notes))


def from_marks(marks: np.ndarray, reading: Reading, where: str) -> EncodedLabels:
    """From a column of zeros and ones for each class."""
    unknown = (np.isnan(marks) | (marks == UNLABELLED)).any(axis=1)
    marked = (marks == 1) & ~unknown[:, None]
    if reading.task == "numbers" or not (marked | (marks == 0))[~unknown].all():
        raise MindGCNError(
            f"{where}: labels in several columns must be zeros and ones that mark classes. "
            "To predict a number, give one column."
        )
    names = tuple(range(marks.shape[1]))
    if reading.task != MULTI_LABEL and marked.sum(axis=1).max() <= 1:
        single = np.where(marked.any(axis=1), marked.argmax(axis=1), UNLABELLED).astype(np.int32)
        return EncodedLabels(single, names, replace(reading, task="classes"))
    return EncodedLabels(
        np.where(unknown[:, None], np.int8(UNLABELLED), marked), names, replace(reading, task=MULTI_LABEL)
    )


def _name(reading: Reading, otherwise: str = "label") -> str:
    return str(reading.label or otherwise)


def _is_blank(text: str, reading: Reading) -> bool:
    """Whether this means no label among numbers."""
    return (
        not text or text.casefold() in NO_LABEL or text in reading.unlabelled or bool(PERHAPS_NO_LABEL.fullmatch(text))
    )


def _are_quantities(cells: list[Cell], counts: list[int], reading: Reading, where: str, class_numbers: bool) -> bool:
    filled: Counter[str] = Counter()
    for cell, count in zip(cells, counts, strict=True):
        if not isinstance(cell, str):
            return False
        if not _is_blank(text := cell.strip(), reading):
            filled[text if "." not in text else re.sub(r"^(-?\d+)\.0$", r"\1", text)] += count
    if any("," in text for text in filled) and any(
        len(each) > 1 for each in classes_of_cells([*filled], "auto", where, ask=False)
    ):
        if len(filled) > FEW_CLASSES and all(re.fullmatch(r"\d+(,\d+)?", text) for text in filled):
            raise MindGCNError(
                f"{where}: {next(text for text in filled if ',' in text)!r} may be one number or two classes. "
                "Give --task numbers if it is a number, or --task labels if it is two classes."
            )
        return False
    return is_quantity([*filled], filled.total(), _name(reading, ""), where, class_numbers=class_numbers)


def _as_numbers(
    codes: np.ndarray,
    cells: list[Cell],
    reading: Reading,
    where: str,
    origin: Origin | None,
    spelling: Spelling,
    *,
    ask: bool,
    is_typed: bool,
) -> EncodedLabels:
    import polars as pl

    from .number_spellings import read_numerals
    from .written import Written

    if not all(isinstance(cell, str) for cell in cells):
        raise MindGCNError(f"{where} holds lists. To predict a number, give one for each node.")
    _, separator, rows = origin or Origin(where, "", np.arange(1, len(codes) + 1))
    row_of_cell = np.zeros(len(cells), np.int64)
    row_of_cell[codes[::-1]] = rows[::-1]
    texts = [None if _is_blank(text := str(cell).strip(), reading) else text for cell in cells]
    written = pl.Series(_name(reading), texts, pl.String)
    column = Written(written, pl.Series(row_of_cell), spelling, SHEET if is_typed else separator)
    parsed, is_word = read_numerals(column, expected=True, scale_matters=True)
    numbers = parsed.to_numpy(writable=True)
    wrong = np.flatnonzero(is_word.to_numpy() | np.isinf(numbers))
    if wrong.size and ask:
        first = wrong[row_of_cell[wrong].argmin()]
        way_out = f"Correct it, or give --unlabelled {shlex.quote(str(texts[first])[:40])} if it means no label"
        raise MindGCNError(
            f"{where}: {str(texts[first])[:40]!r} in row {row_of_cell[first]:,} is no number. "
            f"{way_out if parsed.count() else 'If these are classes, give --task classes'}."
        )
    numbers[wrong] = np.nan
    stated = pl.Series(reading.unlabelled, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    numbers[np.isin(numbers, stated)] = np.nan
    if ask and not reading.unlabelled:
        check_no_placeholder(numbers, where)
    blanks = sorted({str(cells[place]).strip() for place in np.flatnonzero(np.isnan(numbers))} - {""})
    notes = (f"Labels read as blank: {listing(blanks)}.",) if blanks else ()
    return EncodedLabels(numbers[codes], (), replace(reading, task="numbers"), notes)


def _distinct_cells(values: Iterable[Any]) -> tuple[np.ndarray, list[Cell], dict[str, Scalar]]:
    """Each value's place among the distinct cells, those as text, and the classes that were given in another type."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        numbers, places = np.unique(values, return_inverse=True)
        codes, cells, typed = _distinct_cells(numbers.tolist())
        return codes[places], cells, typed
    distinct: dict[Cell, int] = {}
    given: dict[str, Scalar] = {}

    def text(value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        scalar = as_scalar(value)
        if scalar != scalar:
            return ""
        given.setdefault(name := text_of(scalar), scalar)
        return name

    def cell(value: Any) -> Cell:
        return (
            tuple(map(text, value)) if isinstance(value, list | tuple | set | frozenset | np.ndarray) else text(value)
        )

    listed = values.tolist() if isinstance(values, np.ndarray) else values
    codes = np.fromiter((distinct.setdefault(cell(value), len(distinct)) for value in listed), np.int64)
    return codes, list(distinct), given


def _as_marks(classes_of_cell: list[list[str]]) -> np.ndarray | None:
    """Equally long lists of zeros and ones mark classes, and do not name them."""
    filled = [cell for cell in classes_of_cell if any(cell)]
    if len({len(cell) for cell in filled}) != 1 or len(filled[0]) < 2 or not set().union(*filled) <= {"0", "1"}:
        return None
    return np.array([cell if any(cell) else [UNLABELLED] * len(filled[0]) for cell in classes_of_cell], np.int8)


def _marks_of_no_label(names: set[str], reading: Reading, where: str, *, ask: bool, class_numbers: bool) -> set[str]:
    stated = {re.sub(r"^(-?\d+)\.0+$", r"\1", value.strip()).casefold() for value in reading.unlabelled}
    certain = {"", *stated} if "" in stated else {"", *stated, *NO_LABEL}
    blanks = {name for name in names if name.casefold() in certain}
    if stated or not (ask or class_numbers or reading.task == "auto"):
        return blanks
    doubtful = {name for name in names - blanks if PERHAPS_NO_LABEL.fullmatch(name)}
    classes = names - blanks - doubtful
    if all(QUANTITY.fullmatch(name) or ANSWER.fullmatch(name) for name in classes):
        blanks, doubtful = blanks | doubtful, set()
    negative = {name for name in classes if name.startswith("-") and QUANTITY.fullmatch(name)}
    if negative == {"-1"} and classes != {"-1", "1"}:  # -1 and 1 are the usual way to write two opposite classes
        (doubtful if classes == {"-1", "0", "1"} and not class_numbers else blanks).add("-1")
    elif len(negative) == 1 and PLACEHOLDER_NUMBER.fullmatch(min(negative)):
        doubtful |= negative
    if doubtful and ask:
        name = min(doubtful)
        flag = f"--unlabelled={name}" if name.startswith("-") else f"--unlabelled {name}"
        raise MindGCNError(
            f"{where}: {name!r} may be a class, or may mean that a node has no label. "
            f"Give {flag} if it means no label, or --unlabelled '' if it is a class."
        )
    return blanks


def _usual_spellings(counts: Counter[str], reading: Reading, where: str, *, ask: bool) -> dict[str, str]:
    """Each class name as written, and the commonest way to write that class."""
    alike = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        alike[_plain(name).casefold()].append(name)
    usual: dict[str, str] = {}
    for word, names in alike.items():
        letters, spellings = set(filter(str.isalpha, word)), set(map(_plain, names))
        is_word = len(letters) > 2 or word == "no"
        same = len(spellings) == 1 or (is_word and spellings <= {word, word.upper(), word.title(), word.capitalize()})
        if ask and not same and len(letters) > 1:  # with one letter, as in AA, Aa and aa, the case is the meaning
            raise MindGCNError(
                f"{where}: {names[0]!r} and {names[1]!r} may be one class or two. Spell them alike if they are one, "
                f"or give --categories {_name(reading)} to take the labels as written."
            )
        usual |= {name: names[0] if same else name for name in names}
    return usual


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).removesuffix(".") if len(name) > 1 else name
