"""Columns of a node table: what each one holds, and its features as numbers, dates, categories or words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..graph import Graph, Matrix
from .lookup import column_of, day, factorize, numbers_of
from .matrix import CLIP

MAX_CATEGORIES = 1000
MAX_WORDS = 5000

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|no|nr|phone|isbn)$|^unnamed)|[a-z]I[dD]$|编号|序号|学号"
)
TITLE_NAME = re.compile(r"(?i)name$|title$|^label$|mail|url|address|名")
WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")  # Chinese has no spaces


@dataclass(frozen=True, eq=False)
class Number:
    """A column of numbers or dates, standardised. A blank becomes the mean, and is flagged if training had blanks."""

    column: str
    dates: bool
    logarithm: bool
    mean: float
    spread: float
    flags_blanks: bool

    @classmethod
    def fit(cls, column: str, values: np.ndarray, *, dates: bool = False) -> "Number":
        known = values[np.isfinite(values)]
        skew = np.mean(((known - known.mean()) / (known.std() or 1)) ** 3)
        logarithm = bool(skew > 2 and known.min() >= 0 and known.max() > 10)  # views, incomes, followers
        known = np.log1p(known) if logarithm else known
        return cls(column, dates, logarithm, float(known.mean()), float(known.std() or 1), len(known) < len(values))

    @property
    def names(self) -> list[str]:
        return [self.column, f"{self.column} is blank"] if self.flags_blanks else [self.column]

    @property
    def filled(self) -> float:
        return 1

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        values = numbers_of(graph, self.column, dates=self.dates)
        blank = ~np.isfinite(values)
        values = np.log1p(np.maximum(values, 0)) if self.logarithm else values
        scaled = np.where(blank, 0, (values - self.mean) / self.spread).clip(-CLIP, CLIP)
        yield np.column_stack([scaled, blank] if self.flags_blanks else [scaled])


@dataclass(frozen=True, eq=False)
class Terms:
    """A column of categories or of free text: one feature per known category or word. Unknown ones count as none."""

    column: str
    words: bool
    terms: list[str]
    filled: float

    @property
    def names(self) -> list[str]:
        return [f"{self.column}{': ' if self.words else ' = '}{term}" for term in self.terms]

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        distinct, codes = factorize(column_of(graph, self.column))
        position = {term: place for place, term in enumerate(self.terms)}
        rows = [sorted(position[t] for t in _terms(text, self.words) if t in position) for text in distinct]
        lengths = np.array([len(row) for row in rows])
        weights = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)  # long and short texts weigh the same
        places = np.array([place for row in rows for place in row], np.int32)
        yield sparse.csr_array((weights, places, np.r_[0, lengths.cumsum()]), (len(rows), len(self.terms)))[codes]


def fit_column(name: str, values: np.ndarray) -> tuple[Number | Terms | None, str]:
    constant, identifier = (None, "Left out, as the same for all"), (None, "Left out, as identifiers")
    if values.dtype != object:
        known = values[np.isfinite(values)]
        if not known.size or (known.size == values.size and known.min() == known.max()):
            return constant
        if (known % 1 == 0).all() and len(np.unique(known)) == len(known):
            counts_rows = len(known) >= 20 and np.ptp(known) == len(values) - 1
            if counts_rows or ID_NAME.search(name):
                return identifier
        return Number.fit(name, values), "Used as numbers"

    distinct, codes = factorize(values)
    rows_with = {text: rows for text, rows in zip(distinct, np.bincount(codes).tolist(), strict=True) if text}
    filled = sum(rows_with.values())
    if len(distinct) == 1:
        return constant
    if all(day(text) is not None for text in rows_with):
        return Number.fit(name, np.array([day(text) for text in distinct], float)[codes], dates=True), "Used as dates"
    categories = _commonest(rows_with, MAX_CATEGORIES)
    if sum(rows_with[text] for text in categories) >= 0.8 * filled:
        return Terms(name, False, categories, filled / len(values)), "Used as categories"

    rows_with_word: Counter[str] = Counter()
    for text, rows in rows_with.items():
        rows_with_word.update(dict.fromkeys(_terms(text, words=True), rows))
    words = _commonest({word: rows for word, rows in rows_with_word.items() if rows < 0.9 * filled}, MAX_WORDS)
    recurring, written = sum(rows_with_word[word] for word in words), rows_with_word.total()
    is_title = bool(TITLE_NAME.search(name) or ID_NAME.search(name))
    is_prose = written >= 6 * filled and recurring >= filled
    if is_prose or (recurring >= max(1.5 * filled, written / 2) and not is_title):
        return Terms(name, True, words, recurring / len(values)), "Used as text"
    if sum(rows_with[text] for text in categories) >= 0.3 * filled and not is_title:
        return Terms(name, False, categories, filled / len(values)), "Used as categories"
    return identifier


def _commonest(rows_with: Mapping[str, int], most: int) -> list[str]:
    """A term seen once says nothing about any other node."""
    recurring = [term for term, rows in rows_with.items() if rows > 1]
    return sorted(sorted(recurring, key=lambda term: (-rows_with[term], term))[:most])


def _terms(text: str, words: bool) -> set[str]:
    return set(WORD.findall(text)) if words else {text}
