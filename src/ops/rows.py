"""The first rows of a matrix. On CPU, MindSpore's own gradient of a slice costs more than a layer's products."""

from ..framework import Tensor, nn, ops


def at_most(left: int, right: int) -> bool:
    """False where sizes are unknown, as in an exported model."""
    return ops.isconstant(left) and ops.isconstant(right) and left <= right


def padded(matrix: Tensor, rows: int) -> Tensor:
    """With rows of zeros below it, up to this number."""
    if matrix.shape[0] == rows:
        return matrix
    return ops.concat([matrix, ops.zeros((rows - matrix.shape[0], matrix.shape[1]), matrix.dtype)])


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
        return padded(gradient, matrix.shape[0]), ops.zeros_like(like)
