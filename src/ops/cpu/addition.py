"""CPU kernels that add a bias, and sum its gradient."""

from functools import cache

import numpy as np

from .callback import Callback
from .compiling import kernel
from .native import Matrix, Vector
from .threads import hand_in, on_threads, parts_for, share, total


@cache
def bias_callbacks() -> tuple[Callback, Callback]:
    return Callback(add, lambda x, _: (x,)), Callback(sum_rows, lambda x: (x[1:],))


@kernel
def add(x: Matrix, bias: Vector, out: Matrix) -> None:
    on_threads(_add, parts_for(x.size), (x, bias, out))


@kernel
def sum_rows(x: Matrix, out: Vector) -> None:
    sums = np.zeros((parts_for(x.size), 1, len(out)))
    on_threads(_sum_rows, len(sums), (x, sums))
    for column in range(len(out)):
        out[column] = total(sums, 0, column)


@kernel
def _add(x: np.ndarray, bias: np.ndarray, out: np.ndarray, part: int, parts: int) -> None:
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            out[row, column] = x[row, column] + bias[column]


@kernel
def _sum_rows(x: np.ndarray, totals: np.ndarray, part: int, parts: int) -> None:
    sums = np.zeros((1, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            sums[0, column] += x[row, column]
    hand_in(sums, totals, part)
