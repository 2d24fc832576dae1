"""Bringing columns of numbers to the size that a network learns best from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

CLIP = 10  # standard deviations; one wild value must not swamp a whole neighbourhood
KNOTS = 128


class Scale(NamedTuple):
    """The mean and the standard deviation of each column."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, counted: np.ndarray) -> "Scale":
        """`counted` is true for the rows that have values."""
        rows = values[counted] if counted.any() else values
        spread = rows.std(axis=0, dtype=np.float64)
        return cls(
            rows.mean(axis=0, dtype=np.float64).astype(np.float32),
            np.where(spread > 1e-5, spread, 1).astype(np.float32),
        )

    @classmethod
    def joined(cls, scales: Iterable["Scale"]) -> "Scale":
        return cls(*map(np.concatenate, zip(*scales, strict=True)))

    def apply_to_blocks(self, blocks: Iterable[tuple[np.ndarray, np.ndarray]], rows: int) -> np.ndarray:
        """Blocks of columns side by side, each with the rows that have values in it."""
        result, left = np.empty((rows, len(self.mean)), np.float32), 0
        for values, counted in blocks:
            span = slice(left, left := left + values.shape[1])
            result[:, span] = Scale(self.mean[span], self.spread[span]).apply(values, counted)
        return result

    def apply(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return ((values - self.mean) / self.spread).clip(-CLIP, CLIP) * counted[:, None]


class Quantiles(NamedTuple):
    """For each column, some of its values in order, and the values of the same rank in a normal distribution."""

    knots: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Quantiles":
        """Equal values share their mean rank."""
        knots = np.quantile(sample, (np.arange(KNOTS) + 0.5) / KNOTS, axis=0, method="nearest").T
        # The ends keep the rare values of a column apart, such as the ones of a flag that few nodes have.
        knots = np.column_stack([sample.min(axis=0), knots, sample.max(axis=0)])
        ranks = [np.searchsorted(row, row, "left") + np.searchsorted(row, row, "right") for row in knots]
        return cls(knots, ndtri(np.array(ranks) / (2 * knots.shape[1])))

    def apply(self, values: np.ndarray) -> np.ndarray:
        columns = zip(values.T, self.knots, self.scores, strict=True)
        return np.array([np.interp(*column) for column in columns], np.float32).T


def bands(values: np.ndarray, centres: np.ndarray) -> list[np.ndarray]:
    """Overlapping bands let one linear layer pick out a range of values, which the value itself does not."""
    return [np.interp(values, centres, peak) for peak in np.eye(len(centres))]
