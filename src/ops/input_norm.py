"""Batch norm of the propagated features, folded into the weights that read them."""

import numpy as np

from ..framework import Tensor, ms, nn, ops
from .activation import MOMENTUM
from .cpu.activation import EPSILON


class InputNorm(nn.Cell):
    """Gives W' and b such that norm(Â X) · W = Â · X · W' + b, so that X can stay sparse and Â X is never built.

    Weight decay on γ switches off the features that do not help, which is most of what this gains with few labels.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma = ms.Parameter(np.ones(width, np.float32), "gamma")
        self.beta = ms.Parameter(np.zeros(width, np.float32), "beta")
        self.mean = ms.Parameter(np.zeros(width, np.float32), "mean", requires_grad=False)
        self.variance = ms.Parameter(np.ones(width, np.float32), "variance", requires_grad=False)

    def construct(self, weight: Tensor, propagated: Tensor | None) -> tuple[Tensor, Tensor]:
        """In training, `propagated` is the step's rows of Â X, dense."""
        mean, variance = (self.mean, self.variance) if propagated is None else self.measure(propagated)
        scale = self.gamma / ops.sqrt(variance + EPSILON)
        return weight * scale.reshape(-1, 1), ops.MatMul()((self.beta - mean * scale).reshape(1, -1), weight)

    def measure(self, propagated: Tensor) -> tuple[Tensor, Tensor]:
        rows = propagated.astype(ms.float32)
        shares = ops.ones((1, rows.shape[0])) / rows.shape[0]  # on CPU, a product is far quicker than a mean
        mean = ops.stop_gradient(ops.matmul(shares, rows).reshape(-1))
        variance = ops.stop_gradient(ops.relu(ops.matmul(shares, rows * rows).reshape(-1) - mean * mean))
        ops.assign(self.mean, self.mean + MOMENTUM * (mean - self.mean))
        ops.assign(self.variance, self.variance + MOMENTUM * (variance - self.variance))
        return mean, variance
