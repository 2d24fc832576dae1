"""Keeping MindSpore's memory pool small. One small array in the wrong place costs the room of a whole layer."""

from functools import cache

from ..framework import Tensor, nn, ops

GAP_VALUES = 1 << 19


class FiguresFirst(nn.Cell):
    """Returns the loss. Its backward pass waits for the figures, so that the arrays behind those are free by then."""

    def construct(self, loss: Tensor, _figures: Tensor) -> Tensor:
        return loss

    def bprop(self, _loss: Tensor, figures: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        return ops.depend(gradient, figures), ops.zeros_like(figures)


@cache
def leave_gap() -> Tensor:
    """The pool gives an array the smallest gap that fits, so this one draws the small arrays. Returns its far wall."""
    _gap, wall = ops.ones(GAP_VALUES), ops.ones(GAP_VALUES // 4)
    wall.asnumpy()
    return wall
