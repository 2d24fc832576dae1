"""Keeping MindSpore's memory pool small. One small array in the wrong place costs the room of a whole layer."""

from ..framework import Tensor, nn, ops


class MetricsFirst(nn.Cell):
    """Returns the loss. Its backward pass waits for the metrics, so that the arrays behind those are free by then."""

    def construct(self, loss: Tensor, _metrics: Tensor) -> Tensor:
        return loss

    def bprop(self, _loss: Tensor, metrics: Tensor, _out: Tensor, gradient: Tensor) -> tuple:
        return ops.depend(gradient, metrics), ops.zeros_like(metrics)
