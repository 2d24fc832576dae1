"""The CPU kernel that sums the gradient of a bias."""

import numpy as np

from .compiling import kernel
from .native import Matrix, Vector
from .threads import hand_in, on_threads, parts_for, share, total


@kernel
def sum_rows(x: Matrix, out: Vector) -> None:
    sums = np.zeros((parts_for(x.size), 1, len(out)))
    on_threads(_sum_rows, len(sums), (x, sums))
    for column in range(len(out)):
        out[column] = total(sums, 0, column)


@kernel
def _sum_rows(x: np.ndarray, totals: np.ndarray, part: int, parts: int) -> None:
    sums = np.zeros((1, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            sums[0, column] += x[row, column]
    hand_in(sums, totals, part)
