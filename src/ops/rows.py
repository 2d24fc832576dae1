"""The first rows of a matrix. On CPU, MindSpore's own gradient of a slice costs more than a layer's products."""

from ..framework import Tensor, nn, ops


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
