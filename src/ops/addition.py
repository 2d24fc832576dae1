"""Taking rows and adding a bias. On CPU, MindSpore's own gradients of the two cost more than a layer's products."""

from functools import cache

import numpy as np

from ..framework import Tensor, nn, ops
from .cpu.callback import Callback
from .cpu.compiling import kernel
from .cpu.threads import in_parts, share


def at_most(left: int, right: int) -> bool:
    """False where sizes are unknown, as in an exported model."""
    return ops.isconstant(left) and ops.isconstant(right) and left <= right


class FirstRows(nn.Cell):
    """As many rows of `matrix` as `like` has."""

    def __init__(self) -> None:
        super().__init__()
        self.cut = _Cut()

    def construct(self, matrix: Tensor, like: Tensor) -> Tensor:
        return matrix if at_most(matrix.shape[0], like.shape[0]) else self.cut(matrix, like)


class _Cut(nn.Cell):
    def construct(self, matrix: Tensor, like: Tensor) -> Tensor:
        return ops.slice(matrix, (0, 0), (like.shape[0], matrix.shape[1]))

    def bprop(self, matrix: Tensor, like: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        rest = ops.zeros((matrix.shape[0] - like.shape[0], matrix.shape[1]), gradient.dtype)
        return ops.concat([gradient, rest]), ops.zeros_like(like)


class AddBias(nn.Cell):
    """x + bias, in the precision of x."""

    def __init__(self, use_kernels: bool) -> None:
        super().__init__()
        self.by_kernel = _CompiledAddBias() if use_kernels else None

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        if self.by_kernel is None:
            return ops.bias_add(x, bias.astype(x.dtype))
        return self.by_kernel(x.astype(bias.dtype), bias).astype(x.dtype)


class _CompiledAddBias(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.add, self.sum_rows = _callbacks()

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        return self.add(x, bias)

    def bprop(self, _x: Tensor, _bias: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        of_bias = self.sum_rows(gradient)
        return ops.depend(gradient, of_bias), of_bias  # at once, so that the gradient's memory is soon free


@cache
def _callbacks() -> tuple[Callback, Callback]:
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
