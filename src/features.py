"""From what the source says about each node to the numbers that the model reads: fitted once, then only applied."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from .errors import MindGCNError
from .graph import Graph, Matrix
from .structure import Structure

STATE_VERSION = 1
SPARSE_BELOW = 0.1  # the share of filled cells under which a matrix is kept sparse
CELLS_PER_CHUNK = 2**21
MAX_CATEGORIES = 1000
MAX_WORDS = 5000
CLIP = 10  # standard deviations; one wild value must not swamp a whole neighbourhood

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|no|nr|phone|isbn)$|^unnamed)|[a-z]I[dD]$|编号|序号|学号"
)
TITLE_NAME = re.compile(r"(?i)name$|title$|^label$|mail|url|address|名")
WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")  # Chinese has no spaces
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """`Graph.features`. Counts may be divided by their row's sum; anything else is scaled column by column."""

    columns: list[str]  # empty if they have only positions
    counts: bool
    row_normalize: bool
    mean: np.ndarray
    spread: np.ndarray
    filled: float

    @classmethod
    def fit(cls, matrix: Matrix, columns: tuple[str, ...], row_normalize: bool) -> "FeatureMatrix":
        nodes, width = matrix.shape
        filled, lowest, highest = 0, 0.0, 0.0
        total, known = np.zeros(width), np.zeros(width)
        for chunk in _row_chunks(matrix):
            values, known_in_chunk = _without_missing(chunk)
            stored = values.data if sparse.issparse(values) else values
            filled += np.count_nonzero(stored)
            lowest, highest = stored.min(initial=lowest), stored.max(initial=highest)
            total += values.sum(axis=0)
            known += known_in_chunk
        share = filled / (nodes * width)
        one_unit = highest <= 1 or (width >= 32 and total.max() < total.sum() / 2)  # not an income among flags
        if lowest >= 0 and share < 0.5 and one_unit:
            return cls(list(columns), True, row_normalize, np.zeros(width), np.ones(width), filled / nodes)

        centred = share >= SPARSE_BELOW  # centring would fill a sparse matrix
        mean = total / np.maximum(known, 1) * centred
        squares = np.zeros(width)
        for chunk in _row_chunks(matrix):
            deviations = _without_missing(_dense(chunk) - mean if centred else chunk)[0]
            squares += (deviations * deviations).sum(axis=0)
        spread = np.sqrt(squares / np.maximum(known, 1))
        spread[spread <= 1e-9 * np.abs(mean)] = 1
        return cls(list(columns), False, False, mean, spread, width if centred else filled / nodes)

    @property
    def names(self) -> list[str]:
        return self.columns or [f"feature {position}" for position in range(len(self.mean))]

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        for chunk in self._matching_chunks(graph):
            values = _without_missing(_dense(chunk) - self.mean if self.mean.any() else chunk)[0]
            if self.row_normalize:
                sums = values.sum(axis=1)
                sums[sums == 0] = 1
                if isinstance(values, np.ndarray):
                    values /= sums[:, None]
                else:
                    values.data /= np.repeat(sums, np.diff(values.indptr))
            elif not self.counts:
                stored = values if isinstance(values, np.ndarray) else values.data
                stored /= self.spread if isinstance(values, np.ndarray) else self.spread[values.indices]
                stored.clip(-CLIP, CLIP, out=stored)
            yield values

    def _matching_chunks(self, graph: Graph) -> Iterator[Matrix]:
        matrix, width = graph.features, len(self.mean)
        if matrix is not None and not (self.columns and graph.feature_names):
            if matrix.shape[1] != width:
                raise _mismatch(graph, f"{width:,} features per node, and this graph has {matrix.shape[1]:,}")
            yield from _row_chunks(matrix)
            return
        if not self.columns:
            raise _mismatch(graph, f"{width:,} features per node (--features), and this graph has none")
        position = {name.casefold(): place for place, name in enumerate(graph.feature_names)}
        position |= {name: place for place, name in enumerate(graph.feature_names)}
        places = np.array([position.get(name, position.get(name.casefold(), -1)) for name in self.columns])
        found = np.flatnonzero(places >= 0)
        if matrix is not None and len(found) == width:
            yield from (chunk[:, places] for chunk in _row_chunks(matrix))
        elif isinstance(matrix, sparse.csr_array) and self.counts and len(found) >= min(width, len(position)) / 2:
            # Lists of indices mention only the features that occur, so the others are zero.
            yield matrix @ sparse.csr_array((np.ones(len(found)), (places[found], found)), (matrix.shape[1], width))
        else:
            yield np.column_stack([_numbers(graph, name) for name in self.columns])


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
        values = _numbers(graph, self.column, dates=self.dates)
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
        distinct, codes = factorize(_column(graph, self.column))
        position = {term: place for place, term in enumerate(self.terms)}
        rows = [sorted(position[t] for t in _terms(text, self.words) if t in position) for text in distinct]
        lengths = np.array([len(row) for row in rows])
        weights = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)  # long and short texts weigh the same
        places = np.array([place for row in rows for place in row], np.int32)
        yield sparse.csr_array((weights, places, np.r_[0, lengths.cumsum()]), (len(rows), len(self.terms)))[codes]


Encoder = FeatureMatrix | Number | Terms | Structure
ENCODERS: dict[str, type[Encoder]] = {"matrix": FeatureMatrix, "number": Number, "terms": Terms, "structure": Structure}


@dataclass(frozen=True, eq=False)
class Preparation:
    """What was learnt about the features of the training graph. `notes` says what is used and what is left out."""

    encoders: tuple[Encoder, ...]
    notes: tuple[str, ...]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.names)

    @property
    def kind(self) -> str:
        """One of "counts", "numeric", "mixed" and "structure"."""
        kinds = set(map(_kind, self.encoders))
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def apply(self, graph: Graph) -> Matrix:
        """(N, F) float32: sparse if the training graph's was mostly zeros, else dense."""
        edges = np.cumsum([0, *(len(encoder.names) for encoder in self.encoders)])
        if sum(encoder.filled for encoder in self.encoders) < SPARSE_BELOW * edges[-1]:
            blocks = [
                sparse.vstack([sparse.csr_array(chunk, dtype=np.float32) for chunk in encoder.encode(graph)])
                for encoder in self.encoders
            ]
            joined = sparse.csr_array(sparse.hstack(blocks, format="csr"))
            joined.sum_duplicates()
            joined.eliminate_zeros()
            return joined
        prepared = np.empty((graph.num_nodes, edges[-1]), np.float32)
        for encoder, left, right in zip(self.encoders, edges, edges[1:], strict=False):
            top = 0
            for chunk in encoder.encode(graph):
                prepared[top : top + chunk.shape[0], left:right] = _dense(chunk)
                top += chunk.shape[0]
        return prepared

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A description that JSON can hold, and arrays that an .npz can hold without pickle."""
        type_names = {encoder_type: name for name, encoder_type in ENCODERS.items()}
        described = []
        arrays: dict[str, np.ndarray] = {}
        for position, encoder in enumerate(self.encoders):
            values = {field.name: getattr(encoder, field.name) for field in fields(encoder)}
            stored = [name for name, value in values.items() if isinstance(value, np.ndarray)]
            arrays |= {f"{position}.{name}": values.pop(name) for name in stored}
            described.append({"type": type_names[type(encoder)], **values})
        return {"version": STATE_VERSION, "encoders": described, "notes": list(self.notes)}, arrays

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Preparation":
        def restore(position: int, values: Mapping[str, Any]) -> Encoder:
            encoder_type: Any = ENCODERS[values["type"]]
            names = [field.name for field in fields(encoder_type)]
            return encoder_type(*(values[name] if name in values else arrays[f"{position}.{name}"] for name in names))

        try:
            if description["version"] != STATE_VERSION:
                raise MindGCNError("The model's features were prepared by another version of mindgcn. Train it again.")
            encoders = tuple(restore(*entry) for entry in enumerate(description["encoders"]))
            return cls(encoders, tuple(description["notes"]))
        except (KeyError, TypeError) as error:
            raise MindGCNError(f"The model's feature preparation is damaged ({error!r}). Train it again.") from error


def fit_preparation(graph: Graph, *, row_normalize: bool) -> Preparation:
    """Decide how each column is used, and measure what that needs. Labels play no part."""
    encoders: list[Encoder] = []
    notes = []
    if graph.features is not None and graph.features.shape[1]:
        matrix = FeatureMatrix.fit(graph.features, graph.feature_names, row_normalize)
        if matrix.filled:
            how = "divided by each row's sum" if matrix.row_normalize else "as they are" if matrix.counts else "scaled"
            encoders.append(matrix)
            notes.append(f"Used {len(matrix.mean):,} {'count' if matrix.counts else 'numeric'} features, {how}.")
    columns_by_verdict: dict[str, list[str]] = {}
    for name in sorted(graph.attributes, key=str.casefold):  # the order of the columns must not change the model
        encoder, verdict = _fit_column(name, graph.attributes[name])
        columns_by_verdict.setdefault(verdict, []).append(name)
        encoders += [encoder] if encoder else []
    notes += [f"{verdict}: {listing(names)}." for verdict, names in sorted(columns_by_verdict.items(), reverse=True)]

    if not encoders and graph.undirected.nnz:
        notes.append("The nodes have no features, so they get some from their degrees and communities.")
        encoders.append(Structure.fit(graph))
    if not encoders:
        raise MindGCNError(f"{graph.name}: it has neither edges nor usable features. Check --edges and --nodes.")
    return Preparation(tuple(encoders), tuple(notes))


def factorize(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A column's distinct values as plain text, and each row's place among them. Case and `7` or `7.0` do not count."""
    if values.dtype != object:
        numbers, codes = np.unique(values, return_inverse=True)
        return ["" if np.isnan(number) else f"{number:.15g}" for number in numbers.tolist()], codes
    written: dict[str, int] = {}
    codes = np.fromiter((written.setdefault(text, len(written)) for text in values.tolist()), np.int64, len(values))
    plain: dict[str, int] = {}
    merged = [plain.setdefault(_plain(text), len(plain)) for text in written]
    return list(plain), np.array(merged)[codes]


def listing(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _fit_column(name: str, values: np.ndarray) -> tuple[Encoder | None, str]:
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
    if all(_day(text) is not None for text in rows_with):
        return Number.fit(name, np.array([_day(text) for text in distinct], float)[codes], dates=True), "Used as dates"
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


def _kind(encoder: Encoder) -> str:
    if isinstance(encoder, FeatureMatrix):
        return "counts" if encoder.counts else "numeric"
    if isinstance(encoder, Terms):
        return "counts" if encoder.words else "mixed"
    return "numeric" if isinstance(encoder, Number) else "structure"


def _plain(text: str) -> str:
    text = " ".join(text.casefold().split()).removesuffix(".")
    return f"{float(text):.15g}" if NUMBER.fullmatch(text) else text


def _terms(text: str, words: bool) -> set[str]:
    return set(WORD.findall(text)) if words else {text}


def _day(text: str) -> float | None:
    """Days since 1970, if the text is an ISO date."""
    try:
        return np.datetime64(text.upper(), "s").astype(float) / 86400 if ISO_DATE.fullmatch(text.upper()) else None
    except ValueError:
        return None


def _column(graph: Graph, name: str) -> np.ndarray:
    names = [*graph.attributes, *graph.feature_names]
    match = name if name in names else next((other for other in names if other.casefold() == name.casefold()), None)
    if match is None:
        raise _mismatch(graph, f"the column {name!r}, which this graph lacks")
    if match in graph.attributes:
        return graph.attributes[match]
    matrix: Any = graph.features
    return _dense(matrix[:, [graph.feature_names.index(match)]])[:, 0].astype(np.float64)


def _numbers(graph: Graph, name: str, *, dates: bool = False) -> np.ndarray:
    values = _column(graph, name)
    if values.dtype != object and not dates:
        return values
    distinct, codes = factorize(values)
    numbers = [_day(text) if dates else float(text) if NUMBER.fullmatch(text) else None for text in distinct]
    for text, number in zip(distinct, numbers, strict=True):
        if text and number is None:
            raise _mismatch(
                graph, f"{'dates' if dates else 'numbers'} in the column {name!r}, which here holds {text!r}"
            )
    return np.array(numbers, float)[codes]


def _mismatch(graph: Graph, difference: str) -> MindGCNError:
    return MindGCNError(
        f"{graph.name}: the model was trained with {difference}. Give the same features, or train anew."
    )


def _row_chunks(matrix: Matrix) -> Iterator[Matrix]:
    if isinstance(matrix, sparse.csr_array) and matrix.nnz <= CELLS_PER_CHUNK:
        yield matrix
        return
    per_row = matrix.size / matrix.shape[0]  # a sparse matrix counts only what it stores
    rows = max(1, int(CELLS_PER_CHUNK / per_row))
    yield from (matrix[top : top + rows] for top in range(0, matrix.shape[0], rows))


def _without_missing(chunk: Matrix) -> tuple[Any, np.ndarray]:
    """A float64 copy with zero for each missing value, and how many values each column does have."""
    values = chunk.astype(np.float64)
    if isinstance(values, np.ndarray):
        missing = ~np.isfinite(values)
        values[missing] = 0
        return values, len(values) - missing.sum(axis=0)
    missing = ~np.isfinite(values.data)
    values.data[missing] = 0
    return values, values.shape[0] - np.bincount(values.indices[missing], minlength=values.shape[1])


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
