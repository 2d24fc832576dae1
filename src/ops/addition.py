"""Adding up the terms of a layer. On CPU, MindSpore's own gradient of a bias slows a narrow layer."""

from ..config import ConfigGCN
from ..framework import Tensor, nn, ops
from .affine import Affine
from .cpu.addition import sum_rows
from .cpu.callback import operator, uses_kernels
from .product import Stored

_sum_rows = operator(sum_rows, lambda x: (x[1:],))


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
    def construct(self, x: Tensor, bias: Tensor) -> Tensor:
        return ops.bias_add(x, bias)

    def bprop(self, _x: Tensor, _bias: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        of_bias = _sum_rows()(gradient)
        return ops.depend(gradient, of_bias), of_bias  # at once, so that the gradient's memory is soon free
