"""The same random few of many examples, every time."""

import numpy as np

from ..features.summaries import sample_positions


def at_most(count: int, rows: np.ndarray) -> np.ndarray:
    """In their given order."""
    return rows if len(rows) <= count else rows[sample_positions(count, len(rows))]
