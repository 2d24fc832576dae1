"""Columns of a node table: what each one holds, and its features as numbers, dates, categories or words."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ..errors import MindGCNError
from ..graph import Graph, Matrix
from .lookup import ALL, DAY, NEVER, NUMBER, Rows, column_of, day, numbers_of
from .scaling import CLIP, Quantiles, bands
from .summaries import Ranges, SortedColumns, sample_rows
from .texts import Texts, texts_of

MAX_CATEGORIES = 1000
MAX_TERMS = 5000
NEARLY_ALL = 0.9
BAND_CENTRES = np.linspace(-1.9, 1.9, 8)  # on the scale of a normal distribution

CONSTANT = "Left out, as the same for all"
IDENTIFIERS = "Left out, as identifiers"


@dataclass(frozen=True, eq=False)
class Number:
    """A column of numbers or dates, standardised. A blank becomes the mean, and is flagged if training had blanks.

    A date counts by its age: it is first moved back by the days `elapsed` since the present of training.
    """

    column: str
    dates: bool
    logarithm: bool
    mean: float
    spread: float
    flags_blanks: bool
    ranges: Ranges | None = None  # a model of version 1 has none
    quantiles: Quantiles | None = None  # with these, a value counts by its rank
    elapsed: float = 0

    @classmethod
    def fit(cls, column: str, values: np.ndarray, *, dates: bool = False) -> "Number":
        """Wild values count towards neither the choice of a logarithm, nor the mean, nor the spread."""
        known = values[np.isfinite(values)]
        tame = _without_wild(known)
        skew = np.mean(((tame - tame.mean()) / (tame.std() or 1)) ** 3)
        logarithm = bool(not dates and skew > 2 and tame.min() >= 0 and tame.max() > 10)  # views, incomes, followers
        tame = _without_wild(np.log1p(known[known >= 0])) if logarithm else tame
        mean, spread = float(tame.mean()), float(tame.std() or 1)
        return cls(column, dates, logarithm, mean, spread, len(known) < len(values), Ranges.of_column(values))

    def values_of(self, graph: Graph, rows: Rows = ALL) -> np.ndarray:
        values = numbers_of(graph, self.column, rows, dates=self.dates)
        if not (self.dates and self.elapsed):
            return values
        return np.where(values < NEVER, np.rint((values - self.elapsed) * DAY) / DAY, values)

    def summarising(self, graph: Graph) -> "Number":
        """The same, comparing other graphs with this one."""
        return replace(self, ranges=Ranges.of_column(self.values_of(graph)))

    def by_quantiles(self, graph: Graph) -> "Number":
        values = self.values_of(graph)
        return replace(self, quantiles=Quantiles.of(values[np.isfinite(values), None]))

    @property
    def has_bands(self) -> bool:
        return self.quantiles is not None and len(np.unique(self.quantiles.knots)) > 2 * len(BAND_CENTRES)

    @property
    def names(self) -> list[str]:
        near = [f"{self.column} near its {ndtr(centre):.0%} quantile" for centre in BAND_CENTRES if self.has_bands]
        return [self.column, *[f"{self.column} is blank"] * self.flags_blanks, *near]

    @property
    def filled(self) -> float:
        return 1 + 2 * self.has_bands

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        values = self.values_of(graph)
        blank = ~np.isfinite(values)
        if self.quantiles:
            scaled = self.quantiles.apply(values[:, None])[:, 0]
        else:
            scaled = ((np.log1p(np.maximum(values, 0)) if self.logarithm else values) - self.mean) / self.spread
        scaled = np.where(blank, 0, scaled).clip(-CLIP, CLIP)
        near = [2 * band * ~blank for band in bands(scaled, BAND_CENTRES)] if self.has_bands else []
        yield np.column_stack([scaled, *[blank] * self.flags_blanks, *near]).astype(np.float32)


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

    def summarising(self, graph: Graph) -> "Terms":
        return self

    def encode(self, graph: Graph, rows: Rows = ALL) -> Iterator[Matrix]:
        texts, position = texts_of(graph, self.column, rows), {term: place for place, term in enumerate(self.terms)}
        terms, table = (
            texts.words if self.words else (texts.distinct, sparse.identity(len(texts.distinct), bool, "csr"))
        )
        places = np.array([position.get(term, -1) for term in terms], np.int32)[table.indices]
        starts = np.r_[0, (places >= 0).cumsum()][table.indptr].astype(table.indptr.dtype)
        lengths = np.diff(starts)
        weights = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)  # long and short texts weigh the same
        found = sparse.csr_array((weights, places[places >= 0], starts), (len(lengths), len(self.terms)))
        found.sort_indices()
        yield found[texts.codes]


def stated_reading(graph: Graph) -> dict[str, str]:
    """For each column of which the user has said what it holds: numbers, categories or text."""
    kinds = ("numbers", "categories", "text")
    stated = {name.casefold(): kind for kind in kinds for name in getattr(graph.reading, kind)}
    names = [*graph.attributes, *graph.feature_names] if stated else []
    return {name: stated[name.casefold()] for name in names if name.casefold() in stated}


def fit_column(graph: Graph, name: str, stated: str | None = None) -> tuple[Number | Terms | None, str]:
    """The column's encoder, unless it is left out, and the verdict in words."""
    values = column_of(graph, name)
    if values.dtype != object and stated in (None, "numbers"):
        known = values[np.isfinite(values)]
        if not known.size or (known.size == values.size and known.min() == known.max()):
            return None, CONSTANT
        if not stated and numbers_the_nodes(graph, name):
            return None, IDENTIFIERS
        return Number.fit(name, values), "Used as numbers"

    texts = texts_of(graph, name)
    distinct, codes = texts.distinct, texts.codes
    if len(distinct) == 1:
        return None, CONSTANT
    rows_with = {text: rows for text, rows in zip(distinct, np.bincount(codes).tolist(), strict=True) if text}
    if stated in (None, "numbers") and (parsed := _as_quantities(graph, name, rows_with, stated)):
        numbers, dates = parsed
        number = Number.fit(name, np.array([numbers.get(text, np.nan) for text in distinct])[codes], dates=dates)
        return number, "Used as dates" if dates else "Used as numbers"
    terms = _as_terms(name, texts, rows_with, stated)
    if terms is None or not terms.terms:
        return None, "Left out, as no value recurs" if stated else IDENTIFIERS
    return terms, "Used as text" if terms.words else "Used as categories"


def numbers_the_nodes(graph: Graph, name: str) -> bool:
    """Whether a column of numbers is a row number or a second id, which says nothing about a node."""
    values = column_of(graph, name)
    known = values[np.isfinite(values)]
    if not known.size or (known != np.rint(known)).any():
        return False
    if name.casefold() == "id":  # no values tell a serial number from an amount, but this column says what it is
        return len(np.unique(known)) >= NEARLY_ALL * len(known)
    if len(known) < 20 or not len(known) - 1 <= np.ptp(known) < 4 * len(known):
        return False
    if (np.diff(known) > 0).all():  # the index of a table, perhaps with rows filtered out
        return True
    if np.ptp(known) >= len(known) or len(np.unique(known)) < len(known):
        return False
    if known.min() == 0:
        return True
    raise _doubt(graph, name, "has each whole number once, so it may be a rank or an identifier", "--numbers")


def _as_quantities(
    graph: Graph, name: str, rows_with: Mapping[str, int], stated: str | None
) -> tuple[dict[str, float], bool] | None:
    """The number for each text and whether they are dates, if the column holds either."""
    filled = sum(rows_with.values())
    if stated is None and not any(day(text) or NUMBER.fullmatch(text) for text in islice(rows_with, 100)):
        return None
    days = {text: number for text in rows_with if (number := day(text)) is not None}
    numbers = days or {text: float(text) for text in rows_with if NUMBER.fullmatch(text)}
    # Whole numbers among other text are codes, such as postcodes, and a few distinct numbers are as good as categories.
    measured = len(numbers) > 10 and sum(number % 1 != 0 for number in numbers.values()) > len(numbers) / 2
    if not (stated or days or measured):
        return None
    other = next((text for text in rows_with if text not in numbers), None)
    if other is None:
        return numbers, bool(days)
    if stated or (len(numbers) > 10 and sum(map(rows_with.__getitem__, numbers)) >= NEARLY_ALL * filled):
        cause = f"holds {'dates' if days else 'numbers'}, but also {other[:40]!r}. Correct or empty such cells"
        raise _doubt(graph, name, cause, "--categories")
    return None


def _as_terms(name: str, texts: Texts, rows_with: Mapping[str, int], stated: str | None) -> Terms | None:
    """Categories if whole values recur, text if words do, and nothing if neither."""
    filled, nodes = sum(rows_with.values()), len(texts.codes)

    def categories(most: int) -> Terms:
        terms = _commonest(rows_with, most)
        return Terms(name, False, terms, sum(rows_with[text] for text in terms) / nodes)

    if stated == "categories":
        return categories(MAX_TERMS)
    if stated is None and (few := categories(MAX_CATEGORIES)).filled * nodes >= 0.8 * filled:
        return few

    all_words, table = texts.words
    rows_with_word = dict(zip(all_words, (np.bincount(texts.codes) @ table).tolist(), strict=True))
    telling = {word: rows for word, rows in rows_with_word.items() if rows < NEARLY_ALL * filled}
    words = _commonest(telling, MAX_TERMS)
    recurring, written = sum(telling[word] for word in words), sum(telling.values())
    is_prose = written >= 6 * filled and recurring >= filled
    is_short_text = sum(rows_with_word.values()) >= 1.5 * filled and recurring >= max(0.8 * filled, 0.45 * written)
    if stated == "text" or is_prose or is_short_text:
        return Terms(name, True, words, recurring / nodes)
    return categories(MAX_TERMS) if sum(rows for rows in rows_with.values() if rows > 1) >= 0.3 * filled else None


def _doubt(graph: Graph, name: str, cause: str, flag: str) -> MindGCNError:
    quoted = shlex.quote(name)
    way_out = f"Use it with {flag} {quoted}, or leave it out with --ignore {quoted}"
    return MindGCNError(f"{graph.name}: the column {name!r} {cause}. {way_out}.")


def _without_wild(known: np.ndarray) -> np.ndarray:
    below, above = SortedColumns(known[sample_rows(len(known)), None]).fences()
    return known[(known > below) & (known < above)]


def _commonest(rows_with: Mapping[str, int], most: int) -> list[str]:
    """A term seen once says nothing about any other node."""
    recurring = [term for term, rows in rows_with.items() if rows > 1]
    return sorted(sorted(recurring, key=lambda term: (-rows_with[term], term))[:most])
