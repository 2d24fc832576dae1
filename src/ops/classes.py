"""The compiled backend of the loss and the accuracy in metrics.py."""

from ..framework import Tensor, nn, ops
from .cpu import classes as kernels
from .cpu.callback import operator

_cross_entropy = operator(kernels.cross_entropy, lambda logits, _: ((1,), logits), outputs=2)
accuracy_callback = operator(kernels.accuracy, lambda *_: ((1,),))


class CompiledCrossEntropy(nn.Cell):
    """Returns the loss, (1,), and its gradient in the logits."""

    def construct(self, logits: Tensor, targets: Tensor) -> tuple:
        return _cross_entropy()(logits, targets)

    def bprop(self, _logits: Tensor, targets: Tensor, outs: tuple, gradients: tuple) -> tuple:
        return outs[1] * gradients[0], ops.zeros_like(targets)
