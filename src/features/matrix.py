"""A matrix of features, prepared a chunk of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..graph import Graph, Matrix, dense
from ..system.wording import natural_key
from .lookup import chunks_of, mismatch
from .scaling import CLIP, Quantiles
from .summaries import Pattern, Ranges, SortedColumns, sample_rows

SPARSE_BELOW = 0.2  # the share of filled cells under which a matrix is kept sparse
MOST_COUNTED = 1000  # one wild count must not swamp a whole neighbourhood


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Many columns of numbers. Counts may be divided by their row's sum; anything else is scaled column by column.

    `ranges`, `pooled` and `pattern` serve only to compare other graphs with, and a model of version 1 lacks them.
    """

    columns: list[str]  # empty if they have only positions
    counts: bool
    row_normalize: bool
    mean: np.ndarray
    spread: np.ndarray
    filled: float
    ranges: Ranges | None = None  # of each column, unless they are counts
    pooled: Ranges | None = None  # of all values other than zero, if they are too few to go by column
    pattern: Pattern | None = None
    quantiles: Quantiles | None = None

    @classmethod
    def fit_counts(cls, graph: Graph, columns: Sequence[str], row_normalize: bool) -> "FeatureMatrix":
        filled, highest = 0, 0.0
        for chunk in chunks_of(graph, columns):
            values = stored_values(chunk)
            filled, highest = filled + len(values), values.max(initial=highest)
        width = chunk.shape[1]
        sample = sample_of(graph, columns)
        pooled = Ranges.of_column(stored_values(sample))._replace(lowest=np.zeros(1), highest=np.full(1, highest))
        per_row = filled / graph.num_nodes
        matrix = cls(list(columns), True, row_normalize, np.zeros(width), np.ones(width), per_row, pooled=pooled)
        return replace(matrix, pattern=Pattern.of(matrix.prepare(sample)))

    @classmethod
    def fit_numbers(cls, graph: Graph, columns: Sequence[str]) -> "FeatureMatrix":
        """Wild values, like blanks, count towards neither the mean nor the spread."""
        sample = sample_of(graph, columns)
        nodes, width = graph.num_nodes, sample.shape[1]
        fences = SortedColumns(sample).fences()
        filled, (total, known), (lowest, highest) = 0, np.zeros((2, width)), np.full((2, width), np.nan)
        wild_or_blank = []
        for chunk in chunks_of(graph, columns):
            low, high = _extremes(chunk)
            wild_or_blank.append(not ((low > fences[0]) & (high < fences[1])).all())
            if not (np.isfinite(low) & np.isfinite(high)).all():
                low, high = _extremes(_tamed(chunk, np.full(width, -np.inf), np.full(width, np.inf))[0])
            lowest, highest = np.fmin(lowest, low), np.fmax(highest, high)
            values, left_out = _tamed(chunk, *fences) if wild_or_blank[-1] else (chunk, 0)
            filled += np.count_nonzero((values if isinstance(values, np.ndarray) else values.data) != 0)
            total += values.sum(axis=0, dtype=np.float64)
            known += chunk.shape[0] - left_out

        centred = filled >= SPARSE_BELOW * nodes * width  # centring would fill a sparse matrix
        mean = total / np.maximum(known, 1) * centred
        squares = np.zeros(width)
        for chunk, untidy in zip(chunks_of(graph, columns), wild_or_blank, strict=True):
            deviations: Any = dense(chunk) - mean if centred else chunk.astype(np.float64)
            deviations = _tamed(deviations, fences[0] - mean, fences[1] - mean)[0] if untidy else deviations
            deviations *= deviations
            squares += deviations.sum(axis=0)
        spread = np.sqrt(squares / np.maximum(known, 1))
        spread[spread <= 1e-9 * np.abs(mean)] = 1
        matrix = cls(list(columns), False, False, mean, spread, width if centred else filled / nodes)
        return replace(
            matrix,
            ranges=Ranges.of(sample, lowest, highest),
            pooled=None if centred else Ranges.of_column(stored_values(sample)),
            pattern=Pattern.of(matrix.prepare(sample)),
        )

    @property
    def has_numbers(self) -> bool:
        """Whether it holds measurements that most nodes have, rather than words or other rare values."""
        return not self.counts and self.filled == len(self.mean)

    def summarising(self, graph: Graph) -> "FeatureMatrix":
        """The same, comparing other graphs with this one."""
        fitted = self.fit_counts(graph, self.columns, False) if self.counts else self.fit_numbers(graph, self.columns)
        return replace(self, ranges=fitted.ranges, pooled=self.pooled and (fitted.pooled or self.pooled))

    def by_quantiles(self, graph: Graph) -> "FeatureMatrix":
        if not self.has_numbers:
            return self
        return replace(self, quantiles=Quantiles.of(dense(self.prepare(sample_of(graph, self.columns)))))

    @cached_property
    def order(self) -> list[int]:
        """Named columns come out sorted, since their order in the source must not change the model."""
        return sorted(range(len(self.columns)), key=lambda place: natural_key(self.columns[place]))

    @property
    def names(self) -> list[str]:
        return [self.columns[place] for place in self.order] or [f"feature {place}" for place in range(len(self.mean))]

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        self.check(graph)
        in_order = self.order == sorted(self.order)
        for chunk in map(self.prepare, chunks_of(graph, self.columns)):
            chunk = self.quantiles.apply(dense(chunk)) if self.quantiles else chunk
            yield chunk if in_order else chunk[:, self.order]

    def check(self, graph: Graph) -> None:
        width, matrix = len(self.mean), graph.features
        if not self.columns and matrix is None:
            raise mismatch(graph, f"{width:,} features per node (--features), and this graph has none")
        if not self.columns and matrix is not None and matrix.shape[1] != width:
            raise mismatch(graph, f"{width:,} features per node, and this graph has {matrix.shape[1]:,}")

    def prepare(self, chunk: Matrix) -> Matrix:
        mean, spread = self._in_float32
        values: Any = chunk.copy() if mean is None else dense(chunk) - mean
        stored = values if isinstance(values, np.ndarray) else values.data
        stored[~np.isfinite(stored)] = 0
        if self.row_normalize:
            sums = values.sum(axis=1)
            sums[sums == 0] = 1
            stored /= sums[:, None] if stored is values else np.repeat(sums, np.diff(values.indptr))
        elif not self.counts:
            stored /= spread if stored is values else spread[values.indices]
            stored.clip(-CLIP, CLIP, out=stored)
        elif self.pooled:  # version 1 did not
            np.minimum(stored, MOST_COUNTED, out=stored)
        return values

    @cached_property
    def _in_float32(self) -> tuple[np.ndarray | None, np.ndarray]:
        return self.mean.astype(np.float32) if self.mean.any() else None, self.spread.astype(np.float32)


def sample_of(graph: Graph, columns: Sequence[str]) -> Matrix:
    matrix = graph.features
    cells = len(columns) if matrix is None else matrix.size / graph.num_nodes
    return next(chunks_of(graph, columns, sample_rows(graph.num_nodes, cells)))


def stored_values(matrix: Matrix) -> np.ndarray:
    """Those that are neither zero nor blank."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    values = values[values != 0]
    return values[np.isfinite(values)]


def _extremes(chunk: Any) -> tuple[np.ndarray, np.ndarray]:
    """NaN for a column that has a blank."""
    return dense(chunk.min(axis=0)).ravel(), dense(chunk.max(axis=0)).ravel()


def _tamed(chunk: Any, below: np.ndarray, above: np.ndarray) -> tuple[Any, np.ndarray]:
    """A copy with zero for each wild or missing value, and how many those are in each column."""
    values = chunk.copy()
    if isinstance(values, np.ndarray):
        left_out = ~((values > below) & (values < above))
        values[left_out] = 0
        return values, left_out.sum(axis=0)
    left_out = ~((values.data > below[values.indices]) & (values.data < above[values.indices]))
    values.data[left_out] = 0
    return values, np.bincount(values.indices[left_out], minlength=values.shape[1])
