"""The kernels of packed.py as operators. They are made on first use, since not every system has custom operators."""

from functools import cache

import numpy as np

from ...framework import ms
from . import packed
from .callback import Callback


@ms.constexpr
def product_callback(rows: int, transposed: bool, dropout: tuple | None = None) -> Callback:
    """A packed matrix tells its own rows, so only the transpose needs a callback for each number of them."""
    return _callback(rows if transposed else None, dropout)


@cache
def _callback(transposed_rows: int | None, dropout: tuple[float, int] | None) -> Callback:
    transposed, (rate, stream) = transposed_rows is not None, dropout or (0.0, 0)

    def plain(matrix: np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
        packed.multiply(matrix, dense, out, transposed)

    def dropping(matrix: np.ndarray, dense: np.ndarray, seed: np.ndarray, out: np.ndarray) -> None:
        packed.multiply(matrix, dense, out, transposed, seed.item() + stream, rate)

    def shapes(matrix: tuple, dense: tuple, *_: tuple) -> tuple:
        return ((transposed_rows if transposed else matrix[0], dense[1]),)

    return Callback(dropping if dropout else plain, shapes)


@ms.constexpr
def hops_callback(hops: int, decay: float, transposed: bool) -> Callback:
    return _hops_callback(hops, decay, transposed)


@cache
def _hops_callback(hops: int, decay: float, transposed: bool) -> Callback:
    def fill(matrix: np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
        packed.mean_of_hops(matrix, dense, out, transposed, hops, decay)

    return Callback(fill, lambda _, dense: (dense,))
