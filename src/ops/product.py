"""The product of a matrix with a dense one, in three backends. How the matrix is stored decides which one runs.

| Backend  | Stored as                                    | Runs on                      |
|----------|----------------------------------------------|------------------------------|
| compiled | {"packed"}, as cpu/packed.py describes       | CPU, through numba           |
| portable | {"rows", "columns", "values", "row_ids"}     | any device: gather, then sum |
| dense    | a tensor                                     | any device: matmul           |

A sparse matrix is a dict of named parts, because `jit` keeps a dict's keys but forgets a named tuple's class. Dropout
adds "seed" and "dropout" to a packed matrix, and the kernel applies them as it reads.
"""

from typing import Any, TypeAlias

import numpy as np

from ..framework import Tensor, ms, nn, ops
from ..graph import Matrix
from .cpu import packed
from .cpu.callback import operator

Stored: TypeAlias = Tensor | dict[str, Any]

PIECE_VALUES = 1 << 25  # the portable product holds about this many values of its messages (entries × width) at once


def _product_shape(matrix: tuple, dense: tuple, *others: Any) -> tuple:
    """A packed matrix tells its own rows. Those of its transpose come last among the others, or else 0."""
    return ((others[-1] or matrix[0], dense[1]),)


_multiply = operator(packed.multiply, _product_shape)
_multiply_dropping = operator(packed.multiply_dropping, _product_shape)
_mean_of_hops = operator(packed.mean_of_hops, lambda matrix, dense, *_: (dense,))


def store(matrix: Matrix, backend: str, kind: Any = np.float32, *, for_gradient: bool = True, room: int = 0) -> Stored:
    """The matrix as tensors. Sparse ones are padded to `room` values, so that mini-batches share their shapes."""
    if isinstance(matrix, np.ndarray) or backend == "dense":
        return as_tensor(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), kind)
    if backend == "compiled":
        return {"packed": Tensor.from_numpy(packed.pack(matrix, with_transpose=for_gradient, room=room))}
    listed, padding = matrix.tocoo(), (0, max(room, matrix.nnz, 1) - matrix.nnz)
    return entries(
        as_tensor(np.pad(listed.row, padding), np.int32),
        as_tensor(np.pad(listed.col, padding), np.int32),
        as_tensor(np.pad(listed.data, padding), np.float32),
        as_tensor(np.arange(matrix.shape[0]), np.int32),
    )


def entries(rows: Tensor, columns: Tensor, values: Tensor, row_ids: Tensor) -> Stored:
    """A matrix for the portable backend. Only the length of `row_ids` counts: it is the number of rows."""
    return {"rows": rows, "columns": columns, "values": values, "row_ids": row_ids}


def as_tensor(array: np.ndarray, kind: Any) -> Tensor:
    """Shares the array's memory where it can."""
    return Tensor.from_numpy(np.require(array, kind, ["C", "E"]))


def is_dense(matrix: Stored) -> bool:
    return not isinstance(matrix, dict)


def unmarked(matrix: Stored) -> Stored:
    """In training, the compiled ReLU marks its output as {"rectified": tensor}. affine.py says what that allows."""
    return matrix["rectified"] if has_part(matrix, "rectified") else matrix


def has_part(matrix: Stored, name: str) -> bool:
    return isinstance(matrix, dict) and name in matrix


def row_count(matrix: Stored) -> int:
    if not isinstance(matrix, dict):
        return matrix.shape[0]
    if "plain" in matrix:  # see `with_self_loops`
        return row_count(matrix["plain"])
    return matrix["packed" if "packed" in matrix else "row_ids"].shape[0]


def piece_entries(rows: int, width: int) -> int:
    """How many entries the portable product takes at a time. Each piece adds a whole result, so it is never smaller."""
    return max(PIECE_VALUES // width, rows)


def portable_bytes(rows: int, stored: int, width: int) -> int:
    """What the portable product holds beside its result: two arrays of messages, and two partial sums if in pieces."""
    piece = piece_entries(rows, width)
    return 8 * width * (stored if stored <= piece else piece + rows)


class Product(nn.Cell):
    """matrix · dense, in the precision of `dense`. Sums run in fp32, since fp16 cannot count past 2,048."""

    def __init__(self) -> None:
        super().__init__()
        self.by_kernel, self.by_dropping_kernel = _CompiledProduct(), _DroppingProduct()
        self.portable, self.matmul = _PortableProduct(), ops.MatMul()

    def construct(self, matrix: Stored, dense: Tensor) -> Tensor:
        if not isinstance(matrix, dict):
            return self.matmul(matrix.astype(dense.dtype), dense)
        exact = dense.astype(ms.float32)
        if "values" in matrix:
            result = self.portable(exact, matrix["rows"], matrix["columns"], matrix["values"], matrix["row_ids"])
        elif "dropout" in matrix:
            result = self.by_dropping_kernel(exact, matrix["packed"], matrix["seed"], matrix["dropout"])
        else:
            result = self.by_kernel(matrix["packed"], exact)
        return result.astype(dense.dtype)


class MeanOfHops(nn.Cell):
    """The weighted mean of H, Â H, ..., Âᴷ H for a packed Â, as one operator in place of 2K."""

    def __init__(self, hops: int, decay: float = 1.0) -> None:
        super().__init__()
        self.hops, self.decay = hops, decay

    def construct(self, matrix: Tensor, dense: Tensor) -> Tensor:
        return _mean_of_hops(False, self.hops, self.decay)(matrix, dense)

    def bprop(self, matrix: Tensor, _dense: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        return ops.zeros_like(matrix), _mean_of_hops(True, self.hops, self.decay)(matrix, gradient)


class _PortableProduct(nn.Cell):
    """The gradient is the same product with rows and columns swapped, so no message is kept for the backward pass."""

    def __init__(self) -> None:
        super().__init__()
        self.forward, self.backward = _InPieces(), _InPieces()  # MindSpore 2.7 cannot compile one for both passes

    def construct(self, dense: Tensor, rows: Tensor, columns: Tensor, values: Tensor, row_ids: Tensor) -> Tensor:
        return self.forward(dense, columns, rows, values, row_ids.shape[0])

    def bprop(
        self, dense: Tensor, rows: Tensor, columns: Tensor, values: Tensor, row_ids: Tensor, _: Tensor, gradient: Tensor
    ) -> tuple:
        of_dense = self.backward(gradient, rows, columns, values, dense.shape[0])
        return of_dense, ops.zeros_like(rows), ops.zeros_like(columns), ops.zeros_like(values), ops.zeros_like(row_ids)


class _InPieces(nn.Cell):
    def construct(self, dense: Tensor, senders: Tensor, receivers: Tensor, values: Tensor, count: int) -> Tensor:
        # An exported model does not know its sizes, and takes all entries at once.
        pieces = _pieces(values.shape[0], count, dense.shape[1]) if ops.isconstant(values.shape[0]) else ()
        if len(pieces) < 2:
            return self.summed(dense, senders, receivers, values, count)
        total = None
        for piece in pieces:
            cut = ops.slice(senders, *piece), ops.slice(receivers, *piece), ops.slice(values, *piece)
            sums = self.summed(dense, *cut, count)
            total = sums if total is None else total + sums
            dense = ops.depend(dense, total)  # or a device might gather for all pieces at once
        return total

    def summed(self, dense: Tensor, senders: Tensor, receivers: Tensor, values: Tensor, count: int) -> Tensor:
        messages, weights = ops.gather(dense, senders, 0), ops.expand_dims(values, 1)
        # On CPU, a product that broadcasts keeps 16 bytes of indices for each value, for as long as the step lives.
        if _on_cpu() and ops.isconstant(values.shape[0]):
            weights = ops.broadcast_to(weights, messages.shape)
        return ops.unsorted_segment_sum(messages * weights, receivers, count)


@ms.constexpr
def _on_cpu() -> bool:
    return ms.get_context("device_target") == "CPU"


@ms.constexpr
def _pieces(stored: int, rows: int, width: int) -> tuple:
    """Where each begins and how long it is, as `ops.slice` takes them."""
    size = piece_entries(rows, width)
    return tuple(((start,), (min(size, stored - start),)) for start in range(0, stored, size))


class _CompiledProduct(nn.Cell):
    def construct(self, matrix: Tensor, dense: Tensor) -> Tensor:
        return _multiply(False, 0, 0.0, 0)(matrix, dense)

    def bprop(self, matrix: Tensor, dense: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        # Only the shape of `dense` goes in, so that its memory is free again long before the backward pass.
        return ops.zeros_like(matrix), _multiply(True, 0, 0.0, dense.shape[0])(matrix, gradient)


class _DroppingProduct(nn.Cell):
    def construct(self, dense: Tensor, matrix: Tensor, seed: Tensor, dropout: tuple) -> Tensor:
        return _multiply_dropping(False, dropout[0], dropout[1], 0)(matrix, dense, seed)

    def bprop(self, dense: Tensor, matrix: Tensor, seed: Tensor, dropout: tuple, _: Tensor, gradient: Tensor) -> tuple:
        of_dense = _multiply_dropping(True, dropout[0], dropout[1], dense.shape[0])(matrix, gradient, seed)
        return of_dense, ops.zeros_like(matrix), ops.zeros_like(seed), dropout
