"""A sparse matrix in one array, and the CPU kernels that work on it.

Each tensor that enters a compiled step costs as much as several operators, so one array holds everything:

    MAGIC, rows, columns, stored values, sides | offsets, indices, values | the same for the transpose, if sides is 2

It is padded and shaped to (rows, anything), so that it tells its number of rows as a dense matrix does.
"""

import numpy as np
from scipy import sparse

from . import simd
from .compiling import kernel
from .dropout import kept, threshold
from .native import Matrix, Packed, Seed
from .simd import LANES
from .threads import on_threads, parts_for

MAGIC = 0x6D47434E
HEADER = 5
LOOKAHEAD = 24  # entries

Array = np.ndarray


def pack(matrix: sparse.csr_array, *, with_transpose: bool, room: int = 0) -> np.ndarray:
    """Matrices of one shape, packed with the same `room` for stored values, give arrays of one shape."""
    rows, columns = matrix.shape
    sides = [matrix, matrix.tocsc()] if with_transpose else [matrix]
    size = HEADER + sum(len(side.indptr) + 2 * max(room, matrix.nnz) for side in sides)
    packed = np.zeros((rows, -(-size // rows)), np.uint32)
    packed.reshape(-1)[:HEADER] = MAGIC, rows, columns, matrix.nnz, len(sides)
    for transposed, side in enumerate(sides):
        offsets, indices, values = _arrays(packed.reshape(-1), bool(transposed))
        offsets[:], indices[:], values[:] = side.indptr, side.indices, side.data
    return packed


@kernel
def multiply(packed: Packed, dense: Matrix, out: Matrix, transposed: bool, seed: int, rate: float) -> None:
    """out = matrix · dense, or its transpose · dense, with the share `rate` of the matrix's values dropped."""
    flat = packed.reshape(-1)
    rows, columns = (flat[2], flat[1]) if transposed else (flat[1], flat[2])
    if flat[0] != MAGIC or flat[4] <= transposed or rows != len(out) or columns != len(dense):
        raise ValueError("Cannot multiply a sparse and a dense matrix of these shapes", (rows, columns), dense.shape)
    parts = parts_for(np.int64(flat[3]) * max(dense.shape[1], LANES) // 8)
    on_threads(_multiply, parts, (flat, transposed, dense, out, seed, threshold(rate), 1 / (1 - rate)))


@kernel
def multiply_dropping(
    packed: Packed, dense: Matrix, seed: Seed, out: Matrix, transposed: bool, rate: float, stream: int
) -> None:
    multiply(packed, dense, out, transposed, seed[0] + stream, rate)


def product(matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    """matrix · dense, outside any step."""
    out = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    multiply(pack(matrix, with_transpose=False), dense, out, False, 0, 0.0)
    return out


@kernel
def mean_of_hops(packed: Packed, dense: Matrix, out: Matrix, transposed: bool, hops: int, decay: float) -> None:
    """out = the mean of dense, matrix · dense, ..., matrixʰᵒᵖˢ · dense, each weighing `decay` times the last."""
    spare, weights = np.empty_like(out), 1.0
    for done in range(hops):  # by Horner's rule; the last hop lands in `out`
        source, target = (spare, out) if (hops - done) % 2 else (out, spare)
        multiply(packed, source if done else dense, target, transposed, np.int64(0), 0.0)
        weights = 1 + decay * weights
        sums, own, gain = target.reshape(-1), dense.reshape(-1), np.float32(1 / weights if done == hops - 1 else 1)
        for place in range(np.uint64(len(sums))):
            sums[place] = (sums[place] * np.float32(decay) + own[place]) * gain


@kernel
def _arrays(flat: np.ndarray, transposed: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns, stored = np.int64(flat[1]), np.int64(flat[2]), np.int64(flat[3])
    start = HEADER + (rows + 1 + 2 * stored if transposed else 0)
    middle = start + (columns if transposed else rows) + 1
    end = middle + stored
    return flat[start:middle], flat[middle:end], flat[end : end + stored].view(np.float32)


@kernel
def _multiply(
    flat: Array, transposed: bool, dense: Array, out: Array, seed: int, limit: int, gain: float, part: int, parts: int
) -> None:
    offsets, indices, values = _arrays(flat, transposed)
    rows, width = out.shape
    # Threads share the stored values evenly, not the rows, whose lengths are skewed.
    first = np.searchsorted(offsets, len(values) * part // parts)
    last = rows if part == parts - 1 else np.searchsorted(offsets, len(values) * (part + 1) // parts)
    row_step, column_step = (1, np.int64(flat[2])) if transposed else (np.int64(flat[2]), 1)
    mask = seed, limit, np.float32(gain), row_step, column_step
    source, target = dense.reshape(-1), out.reshape(-1)
    if LANES <= width <= 2 * LANES:
        _narrow(offsets, indices, values, mask, source, target[first * width :], width, first, last)
    elif width > LANES:
        _wide(offsets, indices, values, mask, source, target, width, first, last)
    else:  # the spare lanes read the next row and are overwritten by it, so both ends need padding
        padded, sums = np.zeros(len(source) + LANES, np.float32), np.empty((last - first) * width + LANES, np.float32)
        _copy(source, padded, len(source))
        _narrow(offsets, indices, values, mask, padded, sums, width, first, last)
        _copy(sums, target[first * width :], (last - first) * width)


@kernel
def _copy(source: Array, target: Array, count: int) -> None:
    for position in range(np.uint64(count)):  # several times faster than numba's assignment to a slice
        target[position] = source[position]


@kernel
def _after_dropout(value: float, row: int, column: int, mask: tuple) -> float:
    seed, limit, gain, row_step, column_step = mask
    return value if gain == 1 else value * gain * np.float32(kept(row * row_step + column * column_step, seed, limit))


@kernel
def _narrow(
    offsets: Array,
    indices: Array,
    values: Array,
    mask: tuple,
    source: Array,
    sums: Array,
    width: int,
    first: int,
    last: int,
) -> None:
    """For rows of one or two vectors, which may overlap. `sums` starts at the row `first`."""
    for row in range(first, last):
        a = b = simd.zeros()
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            base, value = indices[entry] * width, _after_dropout(values[entry], row, indices[entry], mask)
            a = simd.add_scaled(a, value, source, base)
            if width > LANES:
                b = simd.add_scaled(b, value, source, base + width - LANES)
        simd.store(sums, (row - first) * width, a)
        if width > LANES:
            simd.store(sums, (row - first + 1) * width - LANES, b)


@kernel
def _wide(
    offsets: Array,
    indices: Array,
    values: Array,
    mask: tuple,
    source: Array,
    target: Array,
    width: int,
    first: int,
    last: int,
) -> None:
    """Sum four vectors of a row at a time. The last ones overlap those before rather than overrun."""
    final = np.uint64(max(len(values) - 1, 0))
    for row in range(first, last):
        start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        for column in range(0, width, 4 * LANES):
            at_a, at_b = min(column, width - LANES), min(column + LANES, width - LANES)
            at_c, at_d = min(column + 2 * LANES, width - LANES), min(column + 3 * LANES, width - LANES)
            a = b = c = d = simd.zeros()
            for entry in range(start, stop):
                ahead = indices[min(entry + np.uint64(LOOKAHEAD), final)] * width
                for at in (at_a, at_b, at_c, at_d):
                    simd.prefetch(source, ahead + at)
                base, value = indices[entry] * width, _after_dropout(values[entry], row, indices[entry], mask)
                a = simd.add_scaled(a, value, source, base + at_a)
                b = simd.add_scaled(b, value, source, base + at_b)
                c = simd.add_scaled(c, value, source, base + at_c)
                d = simd.add_scaled(d, value, source, base + at_d)
            simd.store(target, row * width + at_a, a)
            simd.store(target, row * width + at_b, b)
            simd.store(target, row * width + at_c, c)
            simd.store(target, row * width + at_d, d)
