"""CPU kernels that normalise, rectify and drop in one pass over memory, and their gradients.

Those with `part` of `parts` take a share of the rows. A value survived if its output is positive.
"""

import numpy as np

from .compiling import kernel
from .dropout import kept, mask_of
from .native import Matrix, Seed, Vector
from .threads import hand_in, on_threads, parts_for, share, total

EPSILON = 1e-5
CHUNK = 256  # rows summed in fp32 before they join an fp64 total

Array = np.ndarray


@kernel
def moments(x: Matrix, mean: Vector, variance: Vector) -> None:
    sums = np.zeros((parts_for(x.size), 2, x.shape[1]))
    on_threads(column_sums, len(sums), (x, sums))
    for column in range(len(mean)):
        offset, square = total(sums, 0, column) / len(x), total(sums, 1, column) / len(x)
        mean[column], variance[column] = x[0, column] + offset, np.maximum(square - offset * offset, 0)


@kernel
def activate(x: Matrix, seed: Seed, out: Matrix, alive: Vector, rate: float, stream: int) -> None:
    on_threads(plain, parts_for(x.size), (x, *mask_of(seed, rate, stream), out, alive.view(np.uint8)))


@kernel
def activate_back(gradient: Matrix, alive: Vector, of_x: Matrix, rate: float) -> None:
    on_threads(plain_back, parts_for(gradient.size), (alive.view(np.uint8), gradient, 1 / (1 - rate), of_x))


@kernel
def layer_norm(x: Matrix, seed: Seed, gamma: Vector, beta: Vector, out: Matrix, rate: float, stream: int) -> None:
    on_threads(by_row, parts_for(x.size), (x, gamma, beta, *mask_of(seed, rate, stream), out))


@kernel
def layer_norm_back(
    x: Matrix, gamma: Vector, out: Matrix, grad: Matrix, of_x: Matrix, of_gamma: Vector, of_beta: Vector, rate: float
) -> None:
    sums = np.zeros((parts_for(x.size), 2, x.shape[1]))
    on_threads(by_row_back, len(sums), (x, gamma, out, grad, 1 / (1 - rate), of_x, sums))
    for column in range(len(gamma)):
        of_gamma[column], of_beta[column] = total(sums, 0, column), total(sums, 1, column)


@kernel
def batch_norm(
    x: Matrix,
    seed: Seed,
    gamma: Vector,
    beta: Vector,
    mean: Vector,
    variance: Vector,
    out: Matrix,
    rate: float,
    stream: int,
) -> None:
    scale, shift = np.empty_like(gamma), np.empty_like(gamma)
    for column in range(len(gamma)):
        scale[column] = gamma[column] / np.sqrt(variance[column] + EPSILON)
        shift[column] = beta[column] - mean[column] * scale[column]
    on_threads(by_column, parts_for(x.size), (x, scale, shift, *mask_of(seed, rate, stream), out))


@kernel
def batch_norm_back(
    x: Matrix,
    gamma: Vector,
    mean: Vector,
    variance: Vector,
    out: Matrix,
    grad: Matrix,
    of_x: Matrix,
    of_gamma: Vector,
    of_beta: Vector,
    rate: float,
) -> None:
    sums, terms = np.zeros((parts_for(x.size), 2, x.shape[1])), np.empty((3, x.shape[1]), np.float32)
    on_threads(by_column_sums, len(sums), (x, mean, out, grad, 1 / (1 - rate), sums))
    for column in range(len(gamma)):
        inverse = 1 / np.sqrt(variance[column] + EPSILON)
        of_gamma[column], of_beta[column] = total(sums, 0, column) * inverse, total(sums, 1, column)
        # The gradient of batch norm is scale · (g - mean(g) - x̂ · mean(g x̂)), here regrouped by g, x and 1.
        scale = gamma[column] * inverse
        slope = -scale * inverse * of_gamma[column] / len(x)
        terms[0, column], terms[1, column] = scale, slope
        terms[2, column] = -scale * of_beta[column] / len(x) - slope * mean[column]
    on_threads(by_column_back, len(sums), (x, terms, out, grad, 1 / (1 - rate), of_x))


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
    x: Array,
    gamma: Array,
    out: Array,
    gradient: Array,
    gain: float,
    x_gradient: Array,
    totals: Array,
    part: int,
    parts: int,
) -> None:
    """`totals` gets this part's gradients of gamma and beta."""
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
    hand_in(sums, totals, part)


@kernel
def column_sums(x: Array, totals: Array, part: int, parts: int) -> None:
    """Sums of the values and of their squares, both measured from the first row so that they do not cancel."""
    recent = np.zeros((2, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            offset = x[row, column] - x[0, column]
            recent[0, column] += offset
            recent[1, column] += offset * offset
        if row % CHUNK == 0:
            hand_in(recent, totals, part)
    hand_in(recent, totals, part)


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
def by_column_sums(
    x: Array, mean: Array, out: Array, gradient: Array, gain: float, totals: Array, part: int, parts: int
) -> None:
    """Per column, the sum of the surviving gradient times (x - mean), and of that gradient alone."""
    sums = np.zeros((2, x.shape[1]), np.float32)
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            passed = _passed(gradient[row, column], out[row, column], gain)
            sums[0, column] += passed * (x[row, column] - mean[column])
            sums[1, column] += passed
    hand_in(sums, totals, part)


@kernel
def by_column_back(
    x: Array, terms: Array, out: Array, gradient: Array, gain: float, x_gradient: Array, part: int, parts: int
) -> None:
    """The rows of `terms` weigh, per column, the surviving gradient, x, and one."""
    for row in share(len(x), part, parts):
        for column in range(x.shape[1]):
            passed = _passed(gradient[row, column], out[row, column], gain)
            x_gradient[row, column] = passed * terms[0, column] + x[row, column] * terms[1, column] + terms[2, column]
