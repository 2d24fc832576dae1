"""The first rows of a matrix."""

from ..framework import Tensor, nn, ops


def at_most(left: int, right: int) -> bool:
    """False where sizes are unknown, as in an exported model."""
    return ops.isconstant(left) and ops.isconstant(right) and left <= right


class FirstRows(nn.Cell):
    """As many rows of `matrix` as `like` has."""

    def construct(self, matrix: Tensor, like: Tensor) -> Tensor:
        if at_most(matrix.shape[0], like.shape[0]):
            return matrix
        return ops.slice(matrix, (0, 0), (like.shape[0], matrix.shape[1]))
