"""How far from a network's output 90 % of the labels lie, measured on the validation examples."""

import math
from itertools import pairwise

import numpy as np

PERCENT = 90
LEAST_NODES = math.ceil(PERCENT / (100 - PERCENT))  # a new error exceeds the largest of n with a chance of 1 / (n + 1)
LEAST_PER_BAND, MOST_BANDS = 40, 10
MOST_WIDENING = 3  # from the middle of an outer band to its end


def bands_of(outputs: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Rows of a rising output, and the least and the largest error to expect there. Empty if the nodes are too few.

    Each band of outputs gets the conformal quantiles of its own errors, as in Mondrian conformal prediction. More nodes
    give both more bands and larger ones.
    """
    count = min(round(math.sqrt(len(outputs) / 20)), len(outputs) // LEAST_PER_BAND, MOST_BANDS)
    if len(errors) < LEAST_NODES:
        return np.zeros((0, 3))
    if not count:  # one margin for both sides takes the fewest nodes
        margin = np.sort(np.abs(errors))[math.ceil(PERCENT * (len(errors) + 1) / 100) - 1]
        return np.array([[0, -margin, margin]])
    edges, tail = np.quantile(outputs, np.linspace(0, 1, count + 1)), (100 - PERCENT) / 2
    members = ((start <= outputs) & (outputs <= end) for start, end in pairwise(edges))
    # Weibull's positions are the conformal ranks: a share p of new errors lies below the (n + 1) · p-th.
    rows = np.array(
        [
            [np.median(outputs[own]), *np.percentile(errors[own], (tail, 100 - tail), method="weibull")]
            for own in members
        ]
    )
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    if len(rows) == 1:
        return rows
    return np.vstack([_continued(rows[0], rows[-1], edges[0]), rows, _continued(rows[-1], rows[0], edges[-1])])


def _continued(outer: np.ndarray, opposite: np.ndarray, output: float) -> np.ndarray:
    """The row for the most extreme output. Errors that grow towards it go on growing, but none is assumed to shrink."""
    width, other = outer[2] - outer[1], opposite[2] - opposite[1]
    growth = (1 - other / width) * (output - outer[0]) / (outer[0] - opposite[0]) if width > other else 0
    return np.r_[output, outer[1:] * min(1 + growth, MOST_WIDENING)]
