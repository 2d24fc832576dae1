"""The product of a matrix with a dense one, in three bodies. How the matrix is stored decides which one runs.

| Body     | Stored as                                                   | Runs on                       |
|----------|-------------------------------------------------------------|-------------------------------|
| compiled | one uint32 tensor (packed.py)                               | CPU, through numba            |
| portable | a tuple: row and column of each value, the values, row ids  | any device: gather, then sum  |
| dense    | a float tensor                                              | any device: matmul            |

Dropout on a packed matrix is left to the kernel, which applies it as it reads: the matrix becomes the tuple
(tensor, seed, (rate, stream)).
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ..framework import Tensor, ms, nn, ops
from ..graph import Matrix
from .cpu import packed
from .cpu.callback import Callback

Stored: TypeAlias = Tensor | tuple

PIECE_VALUES = 1 << 25  # the portable product holds about this many values of its messages (entries × width) at once


def store(matrix: Matrix, body: str, kind: Any = np.float32, *, for_gradient: bool = True, room: int = 0) -> Stored:
    """The matrix as tensors. Sparse ones are padded to `room` values, so that mini-batches share their shapes."""
    if isinstance(matrix, np.ndarray) or body == "dense":
        return as_tensor(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), kind)
    if body == "compiled":
        return Tensor.from_numpy(packed.pack(matrix, with_transpose=for_gradient, room=room))
    entries, padding = matrix.tocoo(), (0, max(room, matrix.nnz, 1) - matrix.nnz)
    return (
        as_tensor(np.pad(entries.row, padding), np.int32),
        as_tensor(np.pad(entries.col, padding), np.int32),
        as_tensor(np.pad(entries.data, padding), np.float32),
        as_tensor(np.arange(matrix.shape[0]), np.int32),
    )


def as_tensor(array: np.ndarray, kind: Any) -> Tensor:
    """Shares the array's memory where it can."""
    return Tensor.from_numpy(np.require(array, kind, ["C", "E"]))


def is_packed(matrix: Stored) -> bool:
    return len(matrix) == 3 if isinstance(matrix, tuple) else matrix.dtype == ms.uint32


def is_dense(matrix: Stored) -> bool:
    return not isinstance(matrix, tuple) and matrix.dtype != ms.uint32


def row_count(matrix: Stored) -> int:
    return matrix[0 if is_packed(matrix) else 3].shape[0] if isinstance(matrix, tuple) else matrix.shape[0]


class Product(nn.Cell):
    """matrix · dense, in the precision of `dense`. Sums run in fp32, since fp16 cannot count past 2,048."""

    def __init__(self) -> None:
        super().__init__()
        self.by_kernel, self.by_dropping_kernel = _CompiledProduct(), _DroppingProduct()
        self.matmul = _DenseProduct()

    def construct(self, matrix: Stored, dense: Tensor) -> Tensor:
        if is_dense(matrix):
            return self.matmul(matrix.astype(dense.dtype), dense)  # type: ignore[union-attr]
        if not isinstance(matrix, tuple):
            return self.by_kernel(matrix, dense.astype(ms.float32)).astype(dense.dtype)
        if is_packed(matrix):
            return self.by_dropping_kernel(dense.astype(ms.float32), *matrix).astype(dense.dtype)
        rows, columns, values, _ = matrix
        messages = ops.gather(dense.astype(ms.float32), columns, 0) * ops.expand_dims(values, 1)
        return ops.unsorted_segment_sum(messages, rows, row_count(matrix)).astype(dense.dtype)


class MeanOfHops(nn.Cell):
    """The mean of H, Â H, ..., Âᴷ H for a packed Â, as one operator in place of 2K."""

    def __init__(self, hops: int) -> None:
        super().__init__()
        self.forward, self.backward = _hops_callback(hops, False), _hops_callback(hops, True)

    def construct(self, matrix: Tensor, dense: Tensor) -> Tensor:
        return self.forward(matrix, dense)

    def bprop(self, matrix: Tensor, _dense: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        return ops.zeros_like(matrix), self.backward(matrix, gradient)


@cache
def _hops_callback(hops: int, transposed: bool) -> Callback:
    def fill(matrix: np.ndarray, dense: np.ndarray, out: np.ndarray) -> None:
        packed.mean_of_hops(matrix, dense, out, transposed, hops)

    return Callback(fill, lambda _, dense: (dense,))


class _DenseProduct(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.plain, self.left_turned, self.right_turned = ops.MatMul(), ops.MatMul(True), ops.MatMul(False, True)

    def construct(self, left: Tensor, right: Tensor) -> Tensor:
        return self.plain(left, right)

    def bprop(self, left: Tensor, right: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        # MindSpore would leave the weights' gradients to the very end, and hold every layer's arrays until then.
        of_right = self.left_turned(left, gradient)
        return self.right_turned(ops.depend(gradient, of_right), right), of_right


class _CompiledProduct(nn.Cell):
    def construct(self, matrix: Tensor, dense: Tensor) -> Tensor:
        return _kernel(matrix.shape[0], False)(matrix, dense)

    def bprop(self, matrix: Tensor, dense: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        # Only the shape of `dense` goes in, so that its memory is free again long before the backward pass.
        return ops.zeros_like(matrix), _kernel(dense.shape[0], True)(matrix, gradient)


class _DroppingProduct(nn.Cell):
    def construct(self, dense: Tensor, matrix: Tensor, seed: Tensor, dropout: tuple) -> Tensor:
        return _kernel(matrix.shape[0], False, dropout)(matrix, dense, seed)

    def bprop(self, dense: Tensor, matrix: Tensor, seed: Tensor, dropout: tuple, _: Tensor, gradient: Tensor) -> tuple:
        of_dense = _kernel(dense.shape[0], True, dropout)(matrix, gradient, seed)
        return of_dense, ops.zeros_like(matrix), ops.zeros_like(seed), dropout


@ms.constexpr
def _kernel(rows: int, transposed: bool, dropout: tuple | None = None) -> Callback:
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
