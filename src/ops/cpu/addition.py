"""CPU kernels that add a bias, and sum its gradient."""

from functools import cache

import numpy as np

from .callback import Callback
from .compiling import kernel
from .threads import in_parts, share


@cache
def bias_callbacks() -> tuple[Callback, Callback]:
    def add(x: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
        in_parts(_add, x.size, x, bias, out)

    def sum_rows(x: np.ndarray, out: np.ndarray) -> None:
        out[:] = np.add.reduce(in_parts(_sum_rows, x.size, x))

    return Callback(add, lambda x, _: (x,)), Callback(sum_rows, lambda x: (x[1:],))


@kernel
def _add(x: np.ndarray, bias: np.ndarray, out: np.ndarray, part: int, parts: int) -> None:
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            out[row, column] = x[row, column] + bias[column]


@kernel
def _sum_rows(x: np.ndarray, part: int, parts: int) -> np.ndarray:
    sums = np.zeros(x.shape[1], np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            sums[column] += x[row, column]
    return sums
