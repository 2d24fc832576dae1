"""The same random few of many examples, every time."""

import numpy as np


def at_most(count: int, rows: np.ndarray) -> np.ndarray:
    """In their given order."""
    return rows if len(rows) <= count else rows[np.sort(np.random.default_rng(0).choice(len(rows), count, False))]
