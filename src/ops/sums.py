"""Sums and broadcasts along one axis of a matrix, in fp32 on every device.

On CPU a matrix product does each several times as fast. But the first Ascend 910 rounds every product to fp16, in which
squares and exponentials overflow, so there they are what they say.
"""

from ..framework import Tensor, ms, multiplies_in_fp16, ops


def row_sums(matrix: Tensor) -> Tensor:
    """(R, 1)."""
    if _products_round():
        return ops.sum(matrix, 1, True)
    return ops.MatMul()(matrix, ops.ones((matrix.shape[1], 1), ms.float32))


def column_means(matrix: Tensor) -> Tensor:
    """(C,)."""
    if _products_round():
        return ops.mean(matrix, 0)
    return ops.matmul(ops.ones((1, matrix.shape[0])) / matrix.shape[0], matrix).reshape(-1)


def scaled_rows(matrix: Tensor, factors: Tensor) -> Tensor:
    """`factors` is (R, 1)."""
    if _products_round():
        return matrix * factors
    return matrix * ops.MatMul()(factors, ops.ones((1, matrix.shape[1]), ms.float32))


@ms.constexpr(reuse_result=False)
def _products_round() -> bool:
    return multiplies_in_fp16("fp32")
