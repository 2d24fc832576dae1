"""CPU kernels that normalise, rectify and drop in one pass over memory, and their gradients.

Each takes its share of the rows, `part` of `parts`. A value survived if its output is positive.
"""

from functools import cache

import numpy as np

from .callback import Callback
from .compiling import kernel
from .dropout import kept, threshold
from .threads import in_parts, share

EPSILON = 1e-5
CHUNK = 256  # rows summed in fp32 before they join an fp64 total

Array = np.ndarray


@cache
def moments_callback() -> Callback:
    def fill(x: Array, mean: Array, variance: Array) -> None:
        offset, square = np.add.reduce(in_parts(column_sums, x.size, x)) / len(x)
        mean[:], variance[:] = x[0] + offset, np.maximum(square - offset**2, 0)

    return Callback(fill, lambda x: (x[1:], x[1:]), outputs=2)


def _like_first(first: tuple, *_: tuple) -> tuple:
    return (first,)


def _with_affine(x: tuple, *_: tuple) -> tuple:
    return x, x[1:], x[1:]


@cache
def plain_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, out: Array, alive: Array) -> None:
        in_parts(plain, x.size, x, seed.item() + stream, limit, gain, out, alive.view(np.uint8))

    def backward(gradient: Array, alive: Array, x_gradient: Array) -> None:
        in_parts(plain_back, gradient.size, alive.view(np.uint8), gradient, gain, x_gradient)

    return Callback(forward, lambda x, _: (x, (x[0] * x[1] // 4 + 1,)), outputs=2), Callback(backward, _like_first)


@cache
def layer_norm_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, gamma: Array, beta: Array, out: Array) -> None:
        in_parts(by_row, x.size, x, gamma, beta, seed.item() + stream, limit, gain, out)

    def backward(
        x: Array, gamma: Array, out: Array, gradient: Array, of_x: Array, of_gamma: Array, of_beta: Array
    ) -> None:
        of_gamma[:], of_beta[:] = np.add.reduce(in_parts(by_row_back, x.size, x, gamma, out, gradient, gain, of_x))

    return Callback(forward, _like_first), Callback(backward, _with_affine, outputs=3)


@cache
def batch_norm_callbacks(rate: float, stream: int) -> tuple[Callback, Callback]:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def forward(x: Array, seed: Array, gamma: Array, beta: Array, mean: Array, variance: Array, out: Array) -> None:
        scale = gamma / np.sqrt(variance + EPSILON)
        in_parts(by_column, x.size, x, scale, beta - mean * scale, seed.item() + stream, limit, gain, out)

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
        centred, of_beta[:] = np.add.reduce(in_parts(by_column_sums, x.size, x, mean, out, grad, gain))
        of_gamma[:] = centred * inverse
        # The gradient of batch norm is scale · (g - mean(g) - x̂ · mean(g x̂)), here regrouped by g, x and 1.
        scale = gamma * inverse
        slope = -scale * inverse * of_gamma / len(x)
        terms = np.array([scale, slope, -scale * of_beta / len(x) - slope * mean], np.float32)
        in_parts(by_column_back, x.size, x, terms, out, grad, gain, of_x)

    return Callback(forward, _like_first), Callback(backward, _with_affine, outputs=3)


@kernel
def _rectified(value: float, place: int, seed: int, limit: int, gain: float) -> np.floating:
    silent = (value < 0) | (not kept(place, seed, limit))  # false for NaN, which must reach the loss
    return np.float32(0) if silent else value * np.float32(gain)


@kernel
def _passed(gradient: float, out: float, gain: float) -> np.floating:
    return gradient * np.float32(gain) if out > 0 else np.float32(0)


@kernel
def plain(x: Array, seed: int, limit: int, gain: float, out: Array, alive: Array, part: int, parts: int) -> None:
    """Without a norm. `alive` gets a byte for each value, so that the gradient need not hold on to `out`."""
    values, results = x.reshape(-1), out.reshape(-1)
    for place in share(x.size, part, parts):
        result = _rectified(values[place], place, seed, limit, gain)
        results[place], alive[place] = result, result > 0


@kernel
def plain_back(alive: Array, gradient: Array, gain: float, x_gradient: Array, part: int, parts: int) -> None:
    gradients, results = gradient.reshape(-1), x_gradient.reshape(-1)
    for place in share(gradient.size, part, parts):
        results[place] = _passed(gradients[place], alive[place], gain)


@kernel
def _row_moments(x: Array, row: int) -> tuple[np.floating, np.floating]:
    """Mean, and one over the standard deviation."""
    width = np.float32(x.shape[1])
    total = squares = np.float32(0)
    for column in range(x.shape[1]):
        total += x[row, column]
    mean = total / width
    for column in range(x.shape[1]):
        squares += (x[row, column] - mean) * (x[row, column] - mean)
    return mean, np.float32(1) / np.sqrt(squares / width + np.float32(EPSILON))


@kernel
def by_row(
    x: Array, gamma: Array, beta: Array, seed: int, limit: int, gain: float, out: Array, part: int, parts: int
) -> None:
    """With layer norm."""
    width = x.shape[1]
    for row in share(len(x), part, parts):
        mean, inverse = _row_moments(x, row)
        for column in range(width):
            value = (x[row, column] - mean) * inverse * gamma[column] + beta[column]
            out[row, column] = _rectified(value, np.int64(row) * width + column, seed, limit, gain)


@kernel
def by_row_back(
    x: Array, gamma: Array, out: Array, gradient: Array, gain: float, x_gradient: Array, part: int, parts: int
) -> Array:
    """Returns this part's gradients of gamma and beta."""
    width = x.shape[1]
    sums, passed, normal = np.zeros((2, width), np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in share(len(x), part, parts):
        mean, inverse = _row_moments(x, row)
        level = slope = np.float32(0)
        for column in range(width):
            passed[column] = _passed(gradient[row, column], out[row, column], gain)
            normal[column] = (x[row, column] - mean) * inverse
        for column in range(width):
            level += passed[column] * gamma[column]
            slope += passed[column] * gamma[column] * normal[column]
        level, slope = level / np.float32(width), slope / np.float32(width)
        for column in range(width):
            x_gradient[row, column] = inverse * (passed[column] * gamma[column] - level - normal[column] * slope)
        for column in range(width):
            sums[0, column] += passed[column] * normal[column]
            sums[1, column] += passed[column]
    return sums


@kernel
def column_sums(x: Array, part: int, parts: int) -> Array:
    """Sums of the values and of their squares, both measured from the first row so that they do not cancel."""
    sums, recent = np.zeros((2, x.shape[1])), np.zeros((2, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            offset = x[row, column] - x[0, column]
            recent[0, column] += offset
            recent[1, column] += offset * offset
        if row % CHUNK == 0:
            sums += recent
            recent[:] = 0
    return sums + recent


@kernel
def by_column(
    x: Array, scale: Array, shift: Array, seed: int, limit: int, gain: float, out: Array, part: int, parts: int
) -> None:
    """With batch norm, whose statistics, gamma and beta are folded into `scale` and `shift`."""
    width = x.shape[1]
    for row in share(len(x), part, parts):
        for column in range(width):
            value = x[row, column] * scale[column] + shift[column]
            out[row, column] = _rectified(value, np.int64(row) * width + column, seed, limit, gain)


@kernel
def by_column_sums(x: Array, mean: Array, out: Array, gradient: Array, gain: float, part: int, parts: int) -> Array:
    """Per column, the sum of the surviving gradient times (x - mean), and of that gradient alone."""
    sums = np.zeros((2, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            passed = _passed(gradient[row, column], out[row, column], gain)
            sums[0, column] += passed * (x[row, column] - mean[column])
            sums[1, column] += passed
    return sums


@kernel
def by_column_back(
    x: Array, terms: Array, out: Array, gradient: Array, gain: float, x_gradient: Array, part: int, parts: int
) -> None:
    """The rows of `terms` weigh, per column, the surviving gradient, x, and one."""
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            passed = _passed(gradient[row, column], out[row, column], gain)
            x_gradient[row, column] = passed * terms[0, column] + x[row, column] * terms[1, column] + terms[2, column]
