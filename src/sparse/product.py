"""The product of a matrix with a dense one, in three bodies. How the matrix is stored decides which one runs.

| Body     | Stored as                                                   | Runs on                       |
|----------|-------------------------------------------------------------|-------------------------------|
| compiled | one uint32 tensor (packed.py)                               | CPU, through numba            |
| portable | a tuple: row and column of each value, the values, row ids  | any device: gather, then sum  |
| dense    | a float tensor                                              | any device: matmul            |
"""

from functools import cache, partial
from typing import Any

import numpy as np

from ..framework import Tensor, ms, nn, ops
from ..graph import Matrix
from . import packed
from .callback import Callback

Stored = Tensor | tuple[Tensor, Tensor, Tensor, Tensor]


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
    return not isinstance(matrix, tuple) and matrix.dtype == ms.uint32


def is_dense(matrix: Stored) -> bool:
    return not isinstance(matrix, tuple) and matrix.dtype != ms.uint32


def row_count(matrix: Stored) -> int:
    return matrix[3].shape[0] if isinstance(matrix, tuple) else matrix.shape[0]


class Product(nn.Cell):
    """matrix · dense, in the precision of `dense`. Sums run in fp32, since fp16 cannot count past 2,048."""

    def __init__(self) -> None:
        super().__init__()
        self.by_kernel = _CompiledProduct()
        self.matmul = ops.MatMul()

    def construct(self, matrix: Stored, dense: Tensor) -> Tensor:
        if is_dense(matrix):
            return self.matmul(matrix.astype(dense.dtype), dense)  # type: ignore[union-attr]
        if is_packed(matrix):
            return self.by_kernel(matrix, dense.astype(ms.float32)).astype(dense.dtype)
        rows, columns, values, _ = matrix
        messages = ops.gather(dense.astype(ms.float32), columns, 0) * ops.expand_dims(values, 1)
        return ops.unsorted_segment_sum(messages, rows, row_count(matrix)).astype(dense.dtype)


_forward = Callback(packed.multiply, lambda matrix, dense: ((matrix[0], dense[1]),))


@ms.constexpr
def _backward(rows: int) -> Callback:
    return _backward_into(rows)


@cache
def _backward_into(rows: int) -> Callback:
    return Callback(partial(packed.multiply, transposed=True), lambda _, gradient: ((rows, gradient[1]),))


class _CompiledProduct(nn.Cell):
    def construct(self, matrix: Tensor, dense: Tensor) -> Tensor:
        return _forward(matrix, dense)

    def bprop(self, matrix: Tensor, dense: Tensor, _out: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        # Only the shape of `dense` goes in, so that its memory is free again long before the backward pass.
        return ops.zeros_like(matrix), _backward(dense.shape[0])(matrix, gradient)
