"""The processes that train one model together."""

from dataclasses import dataclass

import numpy as np

from ..framework import Tensor, nn, ops


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of every worker's values."""
        return values if self.size == 1 else ops.AllReduce()(Tensor(values.astype(np.float32))).asnumpy()

    def gradient_sum(self) -> nn.Cell | None:
        return None if self.size == 1 else _GradientSum()


class _GradientSum(nn.Cell):
    """Sums gradients over the workers in one message, so that no two collectives can overtake each other."""

    def __init__(self) -> None:
        super().__init__()
        self.all_reduce = ops.AllReduce()

    def construct(self, gradients: tuple) -> tuple:
        total = self.all_reduce(ops.concat([gradient.reshape(-1) for gradient in gradients]))
        pieces = ops.split(total, [gradient.size for gradient in gradients])
        return tuple([pieces[index].reshape(gradients[index].shape) for index in range(len(gradients))])
