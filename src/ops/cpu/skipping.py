"""CPU kernels for H · W + addend + bias and its gradients, which skip the zeros that ReLU and dropout leave in H.

Both work on one tile of the result's columns at a time, and on 64 values of H whose non-zeros are the bits of a word.
Each bit adds a scaled row to a sum that stays in registers, and the 64 rows that it can name stay in the nearest cache.
Where H has no zeros, this is about as fast as MindSpore's own product.
"""

from typing import Any

import numpy as np
from numba.core.codegen import get_host_cpu_features

from . import simd
from .compiling import kernel
from .native import Matrix, Vector
from .simd import BITS, LANES
from .threads import on_threads, parts_for

WIDEST_TILE = 128 if "+avx512f" in get_host_cpu_features() else 64  # enough sums to keep the processor busy
PANEL = 128  # rows of H that use one block of W before the next is fetched
ROWS_AHEAD = 8

Array = np.ndarray
Window = tuple[Array, Any, Any]  # part of a matrix: all values, the place of the first, and the step between rows


@kernel
def multiply(h: Matrix, weight: Matrix, addend: Matrix, bias: Vector, out: Matrix) -> None:
    """out = h · weight + addend + bias, for as many rows as `out` has. An addend of one row is added to each."""
    if h.shape[1] != len(weight) or len(h) < len(out):
        raise ValueError("Cannot multiply matrices of these shapes", h.shape, weight.shape)
    on_threads(_multiply, _parts_for(out, weight), (h, _in_tiles(weight, bias), addend, out))


@kernel
def multiply_back(
    h: Matrix, weight: Matrix, gradient: Matrix, of_h: Matrix, of_weight: Matrix, of_bias: Vector, rectified: bool
) -> None:
    """`of_h` is written only if `rectified`, and then as zero wherever h is zero."""
    (depth, width), weights = weight.shape, _in_tiles(weight, weight[0])  # the bias is not read
    # Each thread has its own sums for all weights. With this limit they take no more memory than h.
    parts, tile = min(_parts_for(gradient, weight), len(gradient) // max(width, BITS) + 1), _tile_for(width)
    sums = _aligned_zeros(parts * len(weights))
    on_threads(_multiply_back, parts, (h, weights, gradient, of_h, sums, rectified))
    for part in range(1, parts):
        for place in range(np.uint64(len(weights))):
            sums[place] += sums[np.uint64(part * len(weights)) + place]
    for column in range(0, width, tile):
        start, columns = column * (depth + 1), min(tile, width - column)
        _copy((sums, start, tile), (of_weight.reshape(-1), column, width), depth, columns)
        _copy((sums, start + depth * tile, tile), (of_bias, column, width), np.int64(1), columns)
    _clear(of_h.reshape(-1)[len(gradient) * depth :])


@kernel
def _parts_for(result: Array, weight: Array) -> int:
    return parts_for(result.size * (len(weight) + BITS) // BITS)


@kernel
def _tile_for(width: int) -> int:
    """How many columns are summed at a time. The widest tile is taken only if it adds no padding."""
    return 64 if -width % WIDEST_TILE >= 64 else WIDEST_TILE


@kernel
def _in_tiles(weight: Array, bias: Array) -> Array:
    """The first tile of each row of the weight and of the bias, then the second. Zeros fill up the last."""
    (depth, width), tile = weight.shape, _tile_for(len(bias))
    tiles = _aligned_zeros((depth + 1) * (width + -width % tile))
    for column in range(0, width, tile):
        start, columns = column * (depth + 1), min(tile, width - column)
        _copy((weight.reshape(-1), column, width), (tiles, start, tile), depth, columns)
        _copy((bias, column, width), (tiles, start + depth * tile, tile), np.int64(1), columns)
    return tiles


@kernel
def _multiply(h: Array, weights: Array, addend: Array, out: Array, part: int, parts: int) -> None:
    depth, width, last = h.shape[1], out.shape[1], len(out) * (part + 1) // parts
    tile, addend_step = _tile_for(width), width if len(addend) > 1 else 0
    so_far: Window = _aligned_zeros(PANEL * tile), np.int64(0), tile
    for first in range(len(out) * part // parts, last, PANEL):
        rows, panel = min(PANEL, last - first), (h.reshape(-1), first * depth, depth)
        for column in range(0, width, tile):
            source = addend.reshape(-1), first * addend_step + column, addend_step
            target = result = out.reshape(-1), first * width + column, width
            if column + tile > width:
                _copy(source, so_far, rows, width - column)
                source = target = so_far
            arguments = rows, panel, weights[column * (depth + 1) :], source, so_far, target
            if tile == 64:
                _multiply_tile(simd.zeros_64(), *arguments)
            else:
                _multiply_tile(simd.zeros_128(), *arguments)
            if column + tile > width:
                _copy(so_far, result, rows, width - column)


@kernel
def _multiply_tile(
    zeros: Any, rows: int, h: Window, weights: Array, addend: Window, so_far: Window, out: Window
) -> None:
    (values, start, depth), tile = h, simd.length(zeros)
    for block in range(0, depth, BITS):
        is_first, is_last = block == 0, block + BITS >= depth
        source, target = addend if is_first else so_far, out if is_last else so_far
        for row in range(rows):
            at, read, write = start + row * depth + block, source[1] + row * source[2], target[1] + row * target[2]
            _prefetch(values, at + ROWS_AHEAD * depth, BITS)
            sums, bits = simd.load(zeros, source[0], read), _nonzero_bits(values, at, depth - block)
            if is_first:
                _prefetch(source[0], read + ROWS_AHEAD * source[2], tile)
                sums = simd.add_scaled(sums, 1, weights, depth * tile)
            if is_last:
                _prefetch(target[0], write + ROWS_AHEAD * target[2], tile)
            while bits:
                bit, bits = simd.lowest_bit(bits), bits & simd.minus_one(bits)
                sums = simd.add_scaled(sums, values[np.uint64(at + bit)], weights, (block + bit) * tile)
            simd.store(target[0], write, sums)


@kernel
def _nonzero_bits(values: Array, start: int, count: int) -> int:
    """Of `count` values, or of the first 64."""
    if start + BITS <= len(values):
        return simd.nonzero_bits(values, start) & (-1 if count >= BITS else simd.minus_one(1 << count))
    bits = 0
    for bit in range(count):
        bits |= (values[start + bit] != 0) << bit
    return bits


@kernel
def _multiply_back(
    h: Array, weights: Array, gradient: Array, of_h: Array, all_sums: Array, rectified: bool, part: int, parts: int
) -> None:
    """Takes 64 rows at a time, with a word of bits for each column of h."""
    depth, width, last = h.shape[1], gradient.shape[1], len(gradient) * (part + 1) // parts
    tile, sums = _tile_for(width), all_sums[part * len(weights) :]
    step = (depth + -depth % LANES) | LANES  # an odd number of cache lines, or a column's values would evict each other
    values, of_values, bits = _aligned_zeros(BITS * step), _aligned_zeros(BITS * step), np.empty(depth, np.int64)
    gradients: Window = _aligned_zeros(BITS * tile), np.int64(0), tile
    for first in range(len(gradient) * part // parts, last, BITS):
        rows = min(BITS, last - first)
        _clear(bits)
        for row in range(rows):
            for column in range(np.uint64(depth)):
                value = values[np.uint64(row * step) + column] = h[first + row, column]
                bits[column] |= 1 << row if value != 0 else 0
        for column in range(0, width, tile):
            source, start = (gradient.reshape(-1), first * width + column, width), column * (depth + 1)
            if column + tile > width:
                if column:
                    _clear(gradients[0])
                _copy(source, gradients, rows, width - column)
                source = gradients
            upcoming = h.reshape(-1), of_h.reshape(-1), first * depth if column + tile >= width else -1
            of_block = rows, bits, values, of_values, step, upcoming, rectified
            arguments = source, gradients[0], weights[start:], sums[start:], *of_block
            if tile == 64:
                _tile_back(simd.zeros_64(), *arguments)
            else:
                _tile_back(simd.zeros_128(), *arguments)
        if rectified:
            _copy((of_values, np.int64(0), step), (of_h.reshape(-1), first * depth, depth), rows, depth)
            _clear(of_values)


@kernel
def _tile_back(
    zeros: Any,
    source: Window,
    gradients: Array,
    weights: Array,
    of_weights: Array,
    rows: int,
    columns: Array,
    values: Array,
    of_values: Array,
    step: int,
    upcoming: tuple[Array, Array, int],
    rectified: bool,
) -> None:
    """One load of a row of the gradient serves both the gradient of the weights and that of a value.

    `upcoming` is h, its gradient and where these rows start in them, or -1 while it is too early to prefetch.
    """
    tile, depth, sums = simd.length(zeros), len(columns), zeros
    for row in range(rows):
        simd.store(gradients, row * tile, simd.load(zeros, source[0], source[1] + row * source[2]))
        sums = simd.add_scaled(sums, 1, gradients, row * tile)
    simd.store(of_weights, depth * tile, simd.add_scaled(sums, 1, of_weights, depth * tile))
    for column, bits in enumerate(columns):
        if column < rows:
            _prefetch(source[0], source[1] + (BITS + column) * source[2], tile)
        if upcoming[2] >= 0:
            _prefetch(upcoming[0], upcoming[2] + (depth + column) * BITS, BITS - 1)
            if rectified:
                _prefetch(upcoming[1], upcoming[2] + column * BITS, BITS - 1)
        sums, weight = zeros, simd.load(zeros, weights, column * tile)
        while bits:
            row, bits = simd.lowest_bit(bits), bits & simd.minus_one(bits)
            at = np.uint64(row * step + column)
            sums = simd.add_scaled(sums, values[at], gradients, row * tile)
            if rectified:
                of_values[at] += simd.dot(weight, gradients, row * tile)
        simd.store(of_weights, column * tile, simd.add_scaled(sums, 1, of_weights, column * tile))


@kernel
def _aligned_zeros(count: int) -> Array:
    """They start a cache line, unlike MindSpore's own arrays, so that no vector lies across two."""
    room = np.zeros(count + LANES, np.float32)
    start = -np.int64(room.ctypes.data) // 4 % LANES
    return room[start : start + count]


@kernel
def _copy(source: Window, target: Window, rows: int, columns: int) -> None:
    for row in range(rows):
        read, write = np.uint64(source[1] + row * source[2]), np.uint64(target[1] + row * target[2])
        for column in range(np.uint64(columns)):
            target[0][write + column] = source[0][read + column]


@kernel
def _clear(values: Array) -> None:
    for place in range(np.uint64(len(values))):
        values[place] = 0


@kernel
def _prefetch(values: Array, start: int, count: int) -> None:
    for line in range(0, count + 1, LANES):  # one more, for values that do not start a cache line
        simd.prefetch(values, start + line)
