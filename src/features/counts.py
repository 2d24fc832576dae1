"""Telling a bag of words, whose rows may be divided by their sums, from measurements, whose size matters."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..graph import Graph
from .lookup import chunks_of
from .matrix import MOST_COUNTED
from .summaries import sample_rows

WIDE = 32  # from this many columns on, numbers are prepared as one matrix
VOCABULARY = 256  # so many columns of small whole numbers are words or the like
LARGEST_WEIGHT = 2  # of a word, as TF-IDF gives it
EVEN_ROWS = 0.15  # the rows' deviation in size, as a share of the mean, below which dividing erases nothing


def find_counts(graph: Graph, names: Sequence[str] = ()) -> np.ndarray:
    """Which of these columns form a bag of words. The columns of a matrix without names do so all, or not at all.

    A bag is mostly zeros. The rest are mostly ones, or are small weights in rows that all have about the same size.
    """
    first = next(chunks_of(graph, names, np.arange(1)))
    nodes, width = graph.num_nodes, first.shape[1]
    none, least = np.zeros(width, bool), WIDE if names else width
    if width < least:
        return none
    if isinstance(first, np.ndarray):  # spare a large matrix of plain measurements the full pass
        sample = next(chunks_of(graph, names, sample_rows(nodes, width)))
        if np.count_nonzero((sample == 0).any(axis=0) & ~(sample < 0).any(axis=0)) < least / 2:
            return none

    filled, ones, negative, fractional, large, total = np.zeros((6, width))
    for chunk in map(_stored, chunks_of(graph, names)):
        values = chunk.data
        tallies: tuple[np.ndarray, ...] = (
            values != 0,
            values == 1,
            values < 0,
            values != np.rint(values),
            values > LARGEST_WEIGHT,
        )
        tallies += (np.minimum(values, MOST_COUNTED),)
        for counter, tally in zip((filled, ones, negative, fractional, large, total), tallies, strict=True):
            counter += np.bincount(chunk.indices, tally, width) if tally.any() else 0

    def is_mostly_zero(bag: np.ndarray) -> bool:
        return bool(bag.sum() >= least and 0 < filled[bag].sum() < nodes * bag.sum() / 2)

    flags = ones == filled
    counts = (negative == 0) & (fractional == 0)
    if names:  # not an age or an amount among the words
        counts &= flags | ((filled < nodes / 2) & (total <= 10 * filled))
    if is_mostly_zero(counts):
        mostly_ones = ones[counts].sum() >= (0.5 if counts.sum() >= VOCABULARY else 0.9) * filled[counts].sum()
        one_unit = counts.sum() >= WIDE and total[counts].max() < total[counts].sum() / 2
        if flags[counts].all() or (mostly_ones and one_unit):
            return counts
    weights = (negative == 0) & (large == 0)
    return weights if is_mostly_zero(weights) and _rows_are_even(graph, names, weights) else none


def _rows_are_even(graph: Graph, names: Sequence[str], columns: np.ndarray) -> bool:
    """Whether the rows have about the same sum, or the same length."""
    chunks = map(_stored, chunks_of(graph, names))
    sizes = np.hstack([[chunk @ columns, np.sqrt((chunk * chunk) @ columns)] for chunk in chunks])
    sizes = sizes[:, sizes[0] > 0]
    return bool((sizes.std(axis=1) < EVEN_ROWS * sizes.mean(axis=1)).any())


def _stored(chunk: np.ndarray | sparse.csr_array) -> sparse.csr_array:
    stored = sparse.csr_array(chunk, copy=True)
    stored.data[~np.isfinite(stored.data)] = 0
    return stored
