"""What lies between two layers, dropout(activation(norm(x))), in portable operators and, for ReLU, as one pass."""

from typing import Any

import numpy as np

from ..config import ConfigGCN
from ..framework import Tensor, ms, nn, ops
from .cpu import activation as kernels
from .cpu.activation import EPSILON
from .cpu.callback import like_first, operator, uses_kernels
from .dropout import HIDDEN, Dropout
from .product import Stored

MOMENTUM = 0.1  # of batch norm's running statistics


def _elu(x: Tensor) -> Tensor:
    """Written out, since the ONNX exporter knows no Elu. In fp16, eˣ - 1 would lose small values."""
    above = ops.relu(x)
    return above + (ops.exp((x - above).astype(ms.float32)) - 1).astype(x.dtype)


def _gelu(x: Tensor) -> Tensor:
    return ops.gelu(x, approximate="tanh")  # the ONNX exporter knows no Erf


def _identity(x: Tensor) -> Tensor:
    return x


FUNCTIONS = {
    "relu": ops.relu,
    "elu": _elu,
    "gelu": _gelu,
    "leaky_relu": ops.leaky_relu,
    "tanh": ops.tanh,
    "sigmoid": ops.sigmoid,
    "silu": ops.silu,
    "none": _identity,
}


class Activation(nn.Cell):
    """dropout(activation(norm(x))). A seed means training: it turns on dropout, and batch norm measures the rows."""

    def __init__(self, name: str, width: int, config: ConfigGCN) -> None:
        super().__init__()
        self.norm = norm = config.norm
        self.function, self.dropout = FUNCTIONS[name], Dropout(config.dropout, config, HIDDEN)
        self.use_kernels = uses_kernels(config) and name == "relu"
        if self.use_kernels:
            self.in_training, self.in_evaluation = _FUSED[norm](config.dropout, HIDDEN), _FUSED[norm](0.0, 0)
            self.no_seed = Tensor([0], ms.int32)
        if norm != "none":
            self.gamma = ms.Parameter(np.ones(width, np.float32), "gamma")
            self.beta = ms.Parameter(np.zeros(width, np.float32), "beta")
        if norm == "batch":
            self.mean = ms.Parameter(np.zeros(width, np.float32), "mean", requires_grad=False)
            self.variance = ms.Parameter(np.ones(width, np.float32), "variance", requires_grad=False)

    def construct(self, x: Tensor, seed: Tensor | None) -> Stored:
        if self.norm == "none" and not self.use_kernels:
            return self.dropout(self.function(x), seed)
        exact = x.astype(ms.float32)
        if not self.use_kernels:
            mean, variance = _moments(exact, 1) if self.norm == "layer" else self.statistics(exact, seed)
            normal = (exact - mean) / ops.sqrt(variance + EPSILON)  # the ONNX exporter knows no rsqrt
            return self.dropout(self.function(normal * self.gamma + self.beta).astype(x.dtype), seed)
        inputs: tuple = () if self.norm == "none" else (self.gamma, self.beta)
        if self.norm == "batch":
            inputs = inputs + self.statistics(exact, seed)
        if seed is None:
            out = self.in_evaluation(exact, self.no_seed, *inputs)
        else:
            out = self.in_training(exact, seed, *inputs)
        out = (out[0] if self.norm == "none" else out).astype(x.dtype)
        return out if seed is None else {"rectified": out}

    def statistics(self, x: Tensor, seed: Tensor | None) -> tuple[Tensor, Tensor]:
        """Batch norm's mean and variance: those of these rows in training, their running average otherwise."""
        if seed is None:
            return self.mean, self.variance
        if self.use_kernels:
            mean, variance = ops.stop_gradient(_measure()(ops.stop_gradient(x)))  # the fused gradient covers them
        else:
            mean, variance = _moments(x, 0)
        ops.assign(self.mean, ops.stop_gradient(self.mean + MOMENTUM * (mean.reshape(-1) - self.mean)))
        ops.assign(self.variance, ops.stop_gradient(self.variance + MOMENTUM * (variance.reshape(-1) - self.variance)))
        return mean, variance


def _moments(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    mean = ops.mean(x, axis, True)
    centred = x - mean
    return mean, ops.mean(centred * centred, axis, True)  # the gradient of ops.square is not listed for GPU


def _with_affine(x: tuple, *_: Any) -> tuple:
    return x, x[1:], x[1:]


_measure = operator(kernels.moments, lambda x: (x[1:], x[1:]), outputs=2)


class _Fused(nn.Cell):
    operators: tuple  # forward and backward

    def __init__(self, rate: float, stream: int) -> None:
        super().__init__()
        self.forward, self.backward = self.operators[0](rate, stream), self.operators[1](rate)


class _Plain(_Fused):
    """Returns the output, and which of its values survived."""

    operators = (
        operator(kernels.activate, lambda x, *_: (x, (x[0] * x[1] // 4 + 1,)), outputs=2),
        operator(kernels.activate_back, like_first),
    )

    def construct(self, x: Tensor, seed: Tensor) -> tuple:
        return self.forward(x, seed)

    def bprop(self, _x: Tensor, seed: Tensor, outs: tuple, gradients: tuple) -> tuple:
        return self.backward(gradients[0], outs[1]), ops.zeros_like(seed)


class _WithLayerNorm(_Fused):
    operators = operator(kernels.layer_norm, like_first), operator(kernels.layer_norm_back, _with_affine, outputs=3)

    def construct(self, x: Tensor, seed: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        return self.forward(x, seed, gamma, beta)

    def bprop(self, x: Tensor, seed: Tensor, gamma: Tensor, _beta: Tensor, out: Tensor, gradient: Tensor) -> tuple:
        of_x, of_gamma, of_beta = self.backward(x, gamma, out, gradient)
        return of_x, ops.zeros_like(seed), of_gamma, of_beta


class _WithBatchNorm(_Fused):
    operators = operator(kernels.batch_norm, like_first), operator(kernels.batch_norm_back, _with_affine, outputs=3)

    def construct(self, x: Tensor, seed: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, var: Tensor) -> Tensor:
        return self.forward(x, seed, gamma, beta, mean, var)

    def bprop(
        self, x: Tensor, seed: Tensor, gamma: Tensor, _: Tensor, mean: Tensor, var: Tensor, out: Tensor, grad: Tensor
    ) -> tuple:
        of_x, of_gamma, of_beta = self.backward(x, gamma, mean, var, out, grad)
        return of_x, ops.zeros_like(seed), of_gamma, of_beta, ops.zeros_like(mean), ops.zeros_like(var)


_FUSED: dict[str, type[nn.Cell]] = {"none": _Plain, "layer": _WithLayerNorm, "batch": _WithBatchNorm}
