"""The kernels of packed.py as operators. They are made on first use, since not every system has custom operators."""

from functools import cache

from ...framework import ms
from . import packed
from .callback import Callback
from .compiling import kernel
from .native import Matrix, Packed, Seed


@ms.constexpr
def product_callback(rows: int, transposed: bool, dropout: tuple | None = None) -> Callback:
    """A packed matrix tells its own rows, so only the transpose needs a callback for each number of them."""
    return _callback(rows if transposed else None, dropout)


@cache
def _callback(transposed_rows: int | None, dropout: tuple[float, int] | None) -> Callback:
    transposed = transposed_rows is not None

    def shapes(matrix: tuple, dense: tuple, *_: tuple) -> tuple:
        return ((transposed_rows if transposed else matrix[0], dense[1]),)

    if dropout:
        return Callback(_multiply_dropping, shapes, transposed, *dropout)
    return Callback(packed.multiply, shapes, transposed, 0, 0.0)


@kernel
def _multiply_dropping(
    matrix: Packed, dense: Matrix, seed: Seed, out: Matrix, transposed: bool, rate: float, stream: int
) -> None:
    packed.multiply(matrix, dense, out, transposed, seed[0] + stream, rate)


@ms.constexpr
def hops_callback(hops: int, decay: float, transposed: bool) -> Callback:
    return _hops_callback(hops, decay, transposed)


@cache
def _hops_callback(hops: int, decay: float, transposed: bool) -> Callback:
    return Callback(packed.mean_of_hops, lambda _, dense: (dense,), transposed, hops, decay)
