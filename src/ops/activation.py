"""What lies between two layers, dropout(relu(norm(x))), in portable operators and as one compiled pass."""

from functools import cache

import numpy as np

from ..framework import Tensor, ms, nn, ops
from .cpu import activation as kernels
from .cpu.activation import EPSILON, Array
from .cpu.callback import Callback
from .cpu.threads import in_parts
from .dropout import Dropout
from .masks import threshold

MOMENTUM = 0.1  # of batch norm's running statistics


class Activation(nn.Cell):
    """dropout(relu(norm(x))). A seed means training: it turns on dropout, and batch norm then measures the rows."""

    def __init__(self, width: int, norm: str, rate: float, stream: int, use_kernels: bool) -> None:
        super().__init__()
        self.norm, self.use_kernels = norm, use_kernels
        self.dropout = Dropout(rate, stream, use_kernels)
        if use_kernels:
            self.in_training, self.in_evaluation = _FUSED[norm](rate, stream), _FUSED[norm](0.0, 0)
            self.no_seed, self.measure = Tensor([0], ms.int32), _measure()
        if norm != "none":
            self.gamma = ms.Parameter(np.ones(width, np.float32), "gamma")
            self.beta = ms.Parameter(np.zeros(width, np.float32), "beta")
        if norm == "batch":
            self.mean = ms.Parameter(np.zeros(width, np.float32), "mean", requires_grad=False)
            self.variance = ms.Parameter(np.ones(width, np.float32), "variance", requires_grad=False)

    def construct(self, x: Tensor, seed: Tensor | None) -> Tensor:
        if self.norm == "none" and not self.use_kernels:
            return self.dropout(ops.relu(x), seed)
        exact = x.astype(ms.float32)
        if not self.use_kernels:
            mean, variance = _moments(exact, 1) if self.norm == "layer" else self.statistics(exact, seed)
            normal = (exact - mean) / ops.sqrt(variance + EPSILON)  # the ONNX exporter knows no rsqrt
            return self.dropout(ops.relu(normal * self.gamma + self.beta).astype(x.dtype), seed)
        inputs: tuple = () if self.norm == "none" else (self.gamma, self.beta)
        if self.norm == "batch":
            inputs = inputs + self.statistics(exact, seed)
        if seed is None:
            out = self.in_evaluation(exact, self.no_seed, *inputs)
        else:
            out = self.in_training(exact, seed, *inputs)
        return (out[0] if self.norm == "none" else out).astype(x.dtype)

    def statistics(self, x: Tensor, seed: Tensor | None) -> tuple[Tensor, Tensor]:
        """Batch norm's mean and variance: those of these rows in training, their running average otherwise."""
        if seed is None:
            return self.mean, self.variance
        if self.use_kernels:
            mean, variance = ops.stop_gradient(self.measure(ops.stop_gradient(x)))  # the fused gradient covers them
        else:
            mean, variance = _moments(x, 0)
        ops.assign(self.mean, ops.stop_gradient(self.mean + MOMENTUM * (mean.reshape(-1) - self.mean)))
        ops.assign(self.variance, ops.stop_gradient(self.variance + MOMENTUM * (variance.reshape(-1) - self.variance)))
        return mean, variance


def _moments(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    mean = ops.mean(x, axis, True)
    centred = x - mean
    return mean, ops.mean(centred * centred, axis, True)  # the gradient of ops.square is not listed for GPU


@cache
def _measure() -> Callback:
    def fill(x: Array, mean: Array, variance: Array) -> None:
        offset, square = np.add.reduce(in_parts(kernels.column_sums, x.size, x)) / len(x)
        mean[:], variance[:] = x[0] + offset, np.maximum(square - offset**2, 0)

    return Callback(fill, lambda x: (x[1:], x[1:]), outputs=2)


def _like_first(first: tuple, *_: tuple) -> tuple:
    return (first,)


def _with_affine(x: tuple, *_: tuple) -> tuple:
    return x, x[1:], x[1:]


class _Plain(nn.Cell):
    """Returns the output, and which of its values survived."""

    def __init__(self, rate: float, stream: int) -> None:
        super().__init__()
        self.forward, self.backward = _plain_callbacks(rate, stream)

    def construct(self, x: Tensor, seed: Tensor) -> tuple:
        return self.forward(x, seed)

    def bprop(self, _x: Tensor, seed: Tensor, outs: tuple, gradients: tuple) -> tuple:
        return self.backward(gradients[0], outs[1]), ops.zeros_like(seed)


@cache
def _plain_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, out: Array, alive: Array) -> None:
        in_parts(kernels.plain, x.size, x, seed.item() + stream, limit, gain, out, alive.view(np.uint8))

    def backward(gradient: Array, alive: Array, x_gradient: Array) -> None:
        in_parts(kernels.plain_back, gradient.size, alive.view(np.uint8), gradient, gain, x_gradient)

    return Callback(forward, lambda x, _: (x, (x[0] * x[1] // 4 + 1,)), outputs=2), Callback(backward, _like_first)


class _WithLayerNorm(nn.Cell):
    def __init__(self, rate: float, stream: int) -> None:
        super().__init__()
        self.forward, self.backward = _layer_callbacks(rate, stream)

    def construct(self, x: Tensor, seed: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        return self.forward(x, seed, gamma, beta)

    def bprop(self, x: Tensor, seed: Tensor, gamma: Tensor, _beta: Tensor, out: Tensor, gradient: Tensor) -> tuple:
        of_x, of_gamma, of_beta = self.backward(x, gamma, out, gradient)
        return of_x, ops.zeros_like(seed), of_gamma, of_beta


@cache
def _layer_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, gamma: Array, beta: Array, out: Array) -> None:
        in_parts(kernels.by_row, x.size, x, gamma, beta, seed.item() + stream, limit, gain, out)

    def backward(
        x: Array, gamma: Array, out: Array, gradient: Array, of_x: Array, of_gamma: Array, of_beta: Array
    ) -> None:
        of_gamma[:], of_beta[:] = np.add.reduce(
            in_parts(kernels.by_row_back, x.size, x, gamma, out, gradient, gain, of_x)
        )

    return Callback(forward, _like_first), Callback(backward, _with_affine, outputs=3)


class _WithBatchNorm(nn.Cell):
    def __init__(self, rate: float, stream: int) -> None:
        super().__init__()
        self.forward, self.backward = _batch_callbacks(rate, stream)

    def construct(self, x: Tensor, seed: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, var: Tensor) -> Tensor:
        return self.forward(x, seed, gamma, beta, mean, var)

    def bprop(
        self, x: Tensor, seed: Tensor, gamma: Tensor, _: Tensor, mean: Tensor, var: Tensor, out: Tensor, grad: Tensor
    ) -> tuple:
        of_x, of_gamma, of_beta = self.backward(x, gamma, mean, var, out, grad)
        return of_x, ops.zeros_like(seed), of_gamma, of_beta, ops.zeros_like(mean), ops.zeros_like(var)


@cache
def _batch_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, gamma: Array, beta: Array, mean: Array, variance: Array, out: Array) -> None:
        scale = gamma / np.sqrt(variance + EPSILON)
        in_parts(kernels.by_column, x.size, x, scale, beta - mean * scale, seed.item() + stream, limit, gain, out)

    def backward(
        x: Array,
        gamma: Array,
        mean: Array,
        variance: Array,
        out: Array,
        grad: Array,
        of_x: Array,
        of_gamma: Array,
        of_beta: Array,
    ) -> None:
        inverse = 1 / np.sqrt(variance + EPSILON)
        centred, of_beta[:] = np.add.reduce(in_parts(kernels.by_column_sums, x.size, x, mean, out, grad, gain))
        of_gamma[:] = centred * inverse
        # The gradient of batch norm is scale · (g - mean(g) - x̂ · mean(g x̂)), here regrouped by g, x and 1.
        scale = gamma * inverse
        slope = -scale * inverse * of_gamma / len(x)
        terms = np.array([scale, slope, -scale * of_beta / len(x) - slope * mean], np.float32)
        in_parts(kernels.by_column_back, x.size, x, terms, out, grad, gain, of_x)

    return Callback(forward, _like_first), Callback(backward, _with_affine, outputs=3)


_FUSED: dict[str, type[nn.Cell]] = {"none": _Plain, "layer": _WithLayerNorm, "batch": _WithBatchNorm}
