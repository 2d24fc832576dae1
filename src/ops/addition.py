"""Adding up the terms of a layer. On CPU, MindSpore's own gradient of a bias costs more than the layer's products."""

from ..config import ConfigGCN
from ..framework import Tensor, nn, ops
from .affine import Affine
from .cpu.addition import bias_callbacks
from .cpu.callback import uses_kernels
from .product import Stored


class Sum(nn.Cell):
    """x + other + bias, in the precision of x. A term that is None is left out, and a waiting product is computed."""

    def __init__(self, config: ConfigGCN) -> None:
        super().__init__()
        self.affine = Affine()
        self.by_kernel = _CompiledAddBias() if config.bias and uses_kernels(config) else None

    def construct(self, x: Stored, other: Stored | None = None, bias: Tensor | None = None) -> Tensor:
        if isinstance(other, dict):
            return self.affine(other, self.affine(x) if isinstance(x, dict) else x, bias)
        if isinstance(x, dict):
            return self.affine(x, other, bias)
        if other is not None:
            x = x + other
        if bias is None:
            return x
        if self.by_kernel is None:
            return ops.bias_add(x, bias.astype(x.dtype))
        return self.by_kernel(x.astype(bias.dtype), bias).astype(x.dtype)


class _CompiledAddBias(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.add, self.sum_rows = bias_callbacks()

    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        return self.add(x, bias)

    def bprop(self, _x: Tensor, _bias: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        of_bias = self.sum_rows(gradient)
        return ops.depend(gradient, of_bias), of_bias  # at once, so that the gradient's memory is soon free
