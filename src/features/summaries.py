"""What training saw, in brief: enough to tell wild values from the rest, and to compare another graph with later."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..graph import Graph, Matrix
from .subspace import leading_directions

SAMPLE_ROWS = 4096
SAMPLE_CELLS = 2**20
FENCE = 3  # a value is wild if it lies this many times the bulk's width outside the bulk
PATTERN_ROWS = 1024
PATTERN_COLUMNS = 4096
PATTERN_DIRECTIONS = 24


def sample_rows(count: int, cells_per_row: float = 1) -> np.ndarray:
    """Sorted positions of some rows, the same each time."""
    return sample_positions(int(np.clip(SAMPLE_CELLS / max(1, cells_per_row), 256, SAMPLE_ROWS)), count)


def sample_positions(most: int, count: int) -> np.ndarray:
    """Up to `most` of `count` positions, sorted, and the same each time."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


class SortedColumns:
    """The finite values other than zero in each column of a sample, in order.

    Zeros are counted apart, since they would be every quantile of a sparse column, and are zero in any unit.
    """

    def __init__(self, sample: Matrix) -> None:
        self.rows: int = sample.shape[0]
        width = sample.shape[1]
        if isinstance(sample, np.ndarray):
            values = np.sort(sample.T, axis=1).ravel()
            columns = np.repeat(np.arange(width), self.rows)
        else:
            order = np.lexsort((sample.data, sample.indices))
            values, columns = sample.data[order], sample.indices[order]
        finite = np.isfinite(values)
        kept = finite & (values != 0)
        self.values, self.columns = values[kept].astype(np.float64), columns[kept]
        self.known = self.rows - np.bincount(columns[~finite], minlength=width)
        self.count = np.bincount(self.columns, minlength=width)

    def at(self, rank: np.ndarray | int) -> np.ndarray:
        """Each column's value of that rank, or NaN if it has none."""
        places = np.where(self.count > 0, self.count.cumsum() - self.count + rank, len(self.values))
        return np.append(self.values, np.nan)[places]

    def quantile(self, share: float) -> np.ndarray:
        return self.at(np.round(share * (self.count - 1)).astype(int))

    def bulk(self) -> tuple[np.ndarray, np.ndarray]:
        """The range without the highest and lowest twentieth, or five values if that is more, up to a quarter."""
        trimmed = np.minimum(np.maximum(5, self.count // 20), (self.count - 1) // 4)
        low, high = self.at(trimmed), self.at(self.count - 1 - trimmed)
        zero = np.where(self.known - self.count > trimmed, 0, np.nan)
        return np.fmin(low, zero), np.fmax(high, zero)

    def fences(self) -> tuple[np.ndarray, np.ndarray]:
        """Values beyond these are wild."""
        low, high = self.bulk()
        margin = FENCE * np.where(high > low, high - low, np.abs(high))
        margin[self.count == 0] = np.nan
        return np.fmax(low - margin, -np.inf), np.fmin(high + margin, np.inf)


class Ranges(NamedTuple):
    """Where the values of each column lie. An encoder stores these arrays stacked."""

    lowest: np.ndarray  # of all rows; the rest comes from a sample
    highest: np.ndarray
    low: np.ndarray  # without wild values
    high: np.ndarray
    bulk_low: np.ndarray
    bulk_high: np.ndarray
    smallest: np.ndarray  # the least, and the quantiles 0.1, 0.5 and 0.9, of the absolute values other than zero
    small: np.ndarray
    typical: np.ndarray
    large: np.ndarray
    nonzero: np.ndarray  # how many values the sample has other than zero, how many that are not blank, and its rows
    known: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, sample: Matrix, lowest: Any = np.nan, highest: Any = np.nan) -> "Ranges":
        ordered = SortedColumns(sample)
        sizes = ordered if (ordered.values > 0).all() else SortedColumns(abs(sample))
        below, above = (fence[ordered.columns] for fence in ordered.fences())
        too_low, too_high = (
            np.bincount(ordered.columns[wild], minlength=sample.shape[1])
            for wild in (ordered.values < below, ordered.values > above)
        )
        zero = np.where(ordered.known > ordered.count, 0, np.nan)
        return cls(
            np.fmin(lowest, np.fmin(ordered.quantile(0), zero)),
            np.fmax(highest, np.fmax(ordered.quantile(1), zero)),
            np.fmin(ordered.at(too_low), zero),
            np.fmax(ordered.at(ordered.count - 1 - too_high), zero),
            *ordered.bulk(),
            sizes.quantile(0),
            sizes.quantile(0.1),
            sizes.quantile(0.5),
            sizes.quantile(0.9),
            ordered.count,
            ordered.known,
            np.full(sample.shape[1], ordered.rows),
        )

    @classmethod
    def of_column(cls, values: np.ndarray) -> "Ranges":
        known = values[np.isfinite(values)]
        extremes = (known.min(), known.max()) if known.size else ()
        return cls.of(values[sample_rows(len(values)), None], *extremes)


class Pattern(NamedTuple):
    """Which columns of a matrix go together. That tells whether columns without names are still the same ones."""

    columns: np.ndarray
    directions: np.ndarray  # the leading singular vectors of the prepared rows, over those columns
    agreement: np.ndarray  # that of other training rows, and theirs with the columns shuffled

    @classmethod
    def of(cls, prepared: Matrix) -> "Pattern":
        random, width = np.random.default_rng(0), prepared.shape[1]
        rows = random.permutation(prepared.shape[0])[: 2 * PATTERN_ROWS]
        fitted, held_out = (_unit_rows(prepared[half]) for half in (rows[::2], rows[1::2]))
        columns = np.sort(np.argsort(-abs(fitted).sum(axis=0), kind="stable")[:PATTERN_COLUMNS])
        fitted = fitted[:, columns]
        directions = random.standard_normal((len(columns), min(PATTERN_DIRECTIONS, max(1, width // 4))), np.float32)
        directions = leading_directions(lambda each: _centred(fitted.T @ (fitted @ _centred(each))), directions, 3)
        pattern = cls(columns.astype(np.int32), directions.astype(np.float16), np.zeros(2))
        shuffled = [pattern._replace(columns=random.permutation(width)[: len(columns)]) for _ in range(3)]
        chance = np.mean([other.agreement_of(held_out) for other in shuffled])
        return pattern._replace(agreement=np.array([pattern.agreement_of(held_out), chance]))

    def agreement_of(self, prepared: Matrix) -> float:
        """The mean share of a row's variance that lies along the directions."""
        along = _unit_rows(prepared)[:, self.columns] @ self.directions.astype(np.float32)
        return float(np.square(along).sum() / max(1, filled_rows(prepared)))


@dataclass(frozen=True)
class EdgeWeights:
    """`quantiles` are 0.1, 0.5 and 0.9. A model of version 1 knows only whether there were weights."""

    weighted: bool
    share_of_ones: float = 0
    quantiles: list[float] | None = None

    @classmethod
    def of(cls, graph: Graph) -> "EdgeWeights | None":
        weights = graph.adjacency.data
        sample = weights[sample_rows(len(weights))]
        if not sample.any():
            return None
        quantiles = np.quantile(sample[sample > 0], [0.1, 0.5, 0.9]).tolist()
        return cls(bool(weights.min() != 1 or weights.max() != 1), float(np.mean(sample == 1)), quantiles)


def filled_rows(matrix: Matrix) -> int:
    return int(np.count_nonzero(abs(matrix).sum(axis=1)))


def _centred(directions: np.ndarray) -> np.ndarray:
    return directions - directions.mean(axis=0)  # a row's mean survives any shuffle


def _unit_rows(matrix: Any) -> Any:
    """Scaled to length 1 once their own mean is taken off. A constant row becomes zero."""
    squares = (matrix * matrix).sum(axis=1)
    variance = squares - matrix.sum(axis=1) ** 2 / matrix.shape[1]
    scale = np.where(variance > 1e-4 * squares, variance, np.inf) ** -0.5
    if isinstance(matrix, np.ndarray):
        return matrix * scale[:, None]
    scaled = matrix.data * np.repeat(scale, np.diff(matrix.indptr))
    return sparse.csr_array((scaled, matrix.indices, matrix.indptr), matrix.shape)
