"""The largest and the smallest value among each node's neighbours."""

import numpy as np

from .compiling import kernel


@kernel
def extremes(starts: np.ndarray, neighbours: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `neighbours` are those of a CSR matrix. A node without neighbours gets zeros."""
    highest, lowest = np.zeros_like(values), np.zeros_like(values)
    for node in range(len(starts) - 1):
        for entry in range(starts[node], starts[node + 1]):
            is_first, row = entry == starts[node], values[neighbours[entry]]
            for column in range(len(row)):
                highest[node, column] = row[column] if is_first else max(highest[node, column], row[column])
                lowest[node, column] = row[column] if is_first else min(lowest[node, column], row[column])
    return highest, lowest
