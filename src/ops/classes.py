"""The compiled backend of the loss and the accuracy in metrics.py."""

from functools import cache

from ..framework import Tensor, nn, ops
from .cpu import classes as kernels
from .cpu.callback import Callback


class CompiledCrossEntropy(nn.Cell):
    """Returns the loss, (1,), and its gradient in the logits."""

    def __init__(self) -> None:
        super().__init__()
        self.forward = _cross_entropy_callback()

    def construct(self, logits: Tensor, targets: Tensor) -> tuple:
        return self.forward(logits, targets)

    def bprop(self, _logits: Tensor, targets: Tensor, outs: tuple, gradients: tuple) -> tuple:
        return outs[1] * gradients[0], ops.zeros_like(targets)


@cache
def _cross_entropy_callback() -> Callback:
    return Callback(kernels.cross_entropy, lambda logits, _: ((1,), logits), outputs=2)


@cache
def accuracy_callback() -> Callback:
    return Callback(kernels.accuracy, lambda *_: ((1,),))
