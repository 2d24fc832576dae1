"""A matrix of features, prepared a chunk of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..graph import Graph, Matrix, dense
from ..system.chunks import row_chunks
from ..system.wording import natural_key
from .lookup import mismatch, numbers_of

SPARSE_BELOW = 0.2  # the share of filled cells under which a matrix is kept sparse
CELLS_PER_CHUNK = 2**17  # small enough to stay in the processor's cache
CLIP = 10  # standard deviations; one wild value must not swamp a whole neighbourhood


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
        for chunk in _chunks(matrix):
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
        for chunk in _chunks(matrix):
            deviations = _without_missing(dense(chunk) - mean if centred else chunk)[0]
            squares += (deviations * deviations).sum(axis=0)
        spread = np.sqrt(squares / np.maximum(known, 1))
        spread[spread <= 1e-9 * np.abs(mean)] = 1
        return cls(list(columns), False, False, mean, spread, width if centred else filled / nodes)

    @cached_property
    def order(self) -> list[int]:
        """Named columns come out sorted, since their order in the source must not change the model."""
        return sorted(range(len(self.columns)), key=lambda place: natural_key(self.columns[place]))

    @property
    def names(self) -> list[str]:
        return [self.columns[place] for place in self.order] or [f"feature {place}" for place in range(len(self.mean))]

    def encode(self, graph: Graph) -> Iterator[Matrix]:
        in_order, centred = self.order == sorted(self.order), self.mean.any()
        mean, spread = self.mean.astype(np.float32), self.spread.astype(np.float32)
        for chunk in self._matching_chunks(graph):
            values: Any = dense(chunk) - mean if centred else chunk.copy()
            stored = values if isinstance(values, np.ndarray) else values.data
            stored[~np.isfinite(stored)] = 0
            if self.row_normalize:
                sums = values.sum(axis=1)
                sums[sums == 0] = 1
                stored /= sums[:, None] if stored is values else np.repeat(sums, np.diff(values.indptr))
            elif not self.counts:
                stored /= spread if stored is values else spread[values.indices]
                stored.clip(-CLIP, CLIP, out=stored)
            yield values if in_order else values[:, self.order]

    def _matching_chunks(self, graph: Graph) -> Iterator[Matrix]:
        matrix, width = graph.features, len(self.mean)
        by_name = self.columns and graph.feature_names not in ((), tuple(self.columns))
        if matrix is not None and not by_name:
            if matrix.shape[1] != width:
                raise mismatch(graph, f"{width:,} features per node, and this graph has {matrix.shape[1]:,}")
            yield from _chunks(matrix)
            return
        if not self.columns:
            raise mismatch(graph, f"{width:,} features per node (--features), and this graph has none")
        position = {name.casefold(): place for place, name in enumerate(graph.feature_names)}
        position |= {name: place for place, name in enumerate(graph.feature_names)}
        places = np.array([position.get(name, position.get(name.casefold(), -1)) for name in self.columns])
        found = np.flatnonzero(places >= 0)
        if matrix is not None and len(found) == width:
            yield from (chunk[:, places] for chunk in _chunks(matrix))
        elif isinstance(matrix, sparse.csr_array) and self.counts and len(found) >= min(width, len(position)) / 2:
            # Lists of indices mention only the features that occur, so the others are zero.
            yield matrix @ sparse.csr_array((np.ones(len(found)), (places[found], found)), (matrix.shape[1], width))
        else:
            yield np.column_stack([numbers_of(graph, name) for name in self.columns]).astype(np.float32)


def _chunks(matrix: Matrix) -> Iterator[Matrix]:
    return (chunk for _, chunk in row_chunks(matrix, CELLS_PER_CHUNK + matrix.shape[1]))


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
