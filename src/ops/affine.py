"""H · W + addend + bias as one operator of the compiled backend, which skips the zeros in H.

A product waits, as {"input": H, "weight": W}, until it is known what will be added to it. If H is marked as rectified,
it comes straight from a ReLU, whose gradient discards that of every zero. So the gradient of H is then computed only
where H is not zero.
"""

from itertools import product

from ..framework import Tensor, ms, nn, ops
from .cpu import skipping
from .cpu.callback import operator
from .product import has_part, unmarked

LONG_ROWS = 256  # features; so many are usually words, of which a node lacks most

_forward = operator(skipping.multiply, lambda h, w, addend, _, has_addend: (addend if has_addend else (h[0], w[1]),))
_backward = operator(skipping.multiply_back, lambda h, w, _, rectified: (h if rectified else (1, 1), w, w[1:]), 3)


def is_faster(depth: int, width: int, has_zeros: bool) -> bool:
    """Than MindSpore's product, for a weight of this shape. The kernels pad its rows, which skipped zeros pay for."""
    return depth >= 64 and (-width % 64 <= 0.6 * width if has_zeros else -width % 128 <= width / 8)


class Affine(nn.Cell):
    """Takes a waiting product. With an addend, it computes only as many rows as that has."""

    def __init__(self) -> None:
        super().__init__()
        # A Cell for each case, since a flag given as an argument reached the compiled `bprop` as 0.
        self.kinds = nn.CellList([_CompiledAffine(*flags) for flags in product((False, True), repeat=2)])

    def construct(self, waiting: dict, addend: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        h, weight = waiting["input"], waiting["weight"]
        kind = (0 if addend is None else 2) + (1 if has_part(h, "rectified") else 0)
        addend = ops.zeros((1, weight.shape[1]), ms.float32) if addend is None else addend
        bias = ops.zeros(weight.shape[1], ms.float32) if bias is None else bias
        return self.kinds[kind](unmarked(h).astype(ms.float32), weight, addend, bias)  # type: ignore[union-attr]


class _CompiledAffine(nn.Cell):
    def __init__(self, has_addend: bool, rectified: bool) -> None:
        super().__init__()
        self.has_addend, self.rectified, self.right_turned = has_addend, rectified, ops.MatMul(False, True)

    def construct(self, h: Tensor, weight: Tensor, addend: Tensor, bias: Tensor) -> Tensor:
        return _forward(self.has_addend)(h, weight, addend, bias)

    def bprop(self, h: Tensor, weight: Tensor, addend: Tensor, _bias: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        of_h, of_weight, of_bias = _backward(self.rectified)(h, weight, gradient)
        gradient = ops.depend(gradient, of_weight)  # at once, so that the memory of H is soon free
        if not self.rectified:  # an operator of its own, which MindSpore leaves out where H is the features
            of_h = self.right_turned(gradient, weight)
            if of_h.shape[0] < h.shape[0]:
                of_h = ops.concat([of_h, ops.zeros((h.shape[0] - of_h.shape[0], h.shape[1]), ms.float32)])
        return of_h, of_weight, gradient if self.has_addend else ops.zeros_like(addend), of_bias
