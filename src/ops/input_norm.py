"""The normalisation of propagated features in GRAND+ (Feng et al. 2022)."""

import numpy as np

from ..config import ConfigGCN
from ..framework import Tensor, ms, nn, ops
from .activation import MOMENTUM
from .cpu.activation import EPSILON
from .dropout import Dropout
from .sums import column_means


class InputNorm(nn.Cell):
    """dropout(batch norm(each row at unit length)). A seed means training.

    Weight decay on γ switches off the features that do not help, which is most of what this gains with few labels.
    """

    def __init__(self, width: int, config: ConfigGCN) -> None:
        super().__init__()
        self.gamma = ms.Parameter(np.ones(width, np.float32), "gamma")
        self.beta = ms.Parameter(np.zeros(width, np.float32), "beta")
        self.mean = ms.Parameter(np.zeros(width, np.float32), "mean", requires_grad=False)
        self.variance = ms.Parameter(np.ones(width, np.float32), "variance", requires_grad=False)
        self.dropout = Dropout(config.feature_dropout, config, width=width)

    def construct(self, propagated: Tensor, seed: Tensor | None) -> Tensor:
        rows = propagated.astype(ms.float32)
        rows = rows / ops.sqrt(ops.sum(rows * rows, 1, True) + 1e-12)
        mean, variance = (self.mean, self.variance) if seed is None else self.measure(rows)
        scale = self.gamma / ops.sqrt(variance + EPSILON)
        return self.dropout((rows * scale + (self.beta - mean * scale)).astype(propagated.dtype), seed)

    def measure(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        mean = ops.stop_gradient(column_means(rows))
        variance = ops.stop_gradient(ops.relu(column_means(rows * rows) - mean * mean))
        ops.assign(self.mean, self.mean + MOMENTUM * (mean - self.mean))
        ops.assign(self.variance, self.variance + MOMENTUM * (variance - self.variance))
        return mean, variance
