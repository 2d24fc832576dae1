"""Subspace iteration. A library's randomised SVD would give other numbers, and scikit-learn is slow to load."""

from collections.abc import Callable

import numpy as np

Step = Callable[[np.ndarray], np.ndarray]


def leading_directions(multiply: Step, start: np.ndarray, steps: int, orthonormal: Step | None = None) -> np.ndarray:
    """Orthonormal columns that approach the span of the leading eigenvectors of what `multiply` applies."""
    for _ in range(steps):
        start = orthonormal(multiply(start)) if orthonormal else np.linalg.qr(multiply(start))[0]
    return start
