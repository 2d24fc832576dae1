"""CPU kernels for dropout. Whether a value is kept is a hash of the seed and the value's place in its matrix.

MindSpore's own dropout repeats neither on resuming nor in a reused step. A hash does, and needs no mask in memory.
"""

import numpy as np
from numba.extending import register_jitable

from .compiling import kernel
from .native import Matrix, Seed
from .threads import on_threads, parts_for, share

# Odd constants from the golden ratio and MurmurHash3, as signed 32-bit numbers.
SPREAD, MIX, FINISH = -1640531535, -2048144789, -1028477387


@register_jitable
def threshold(rate: float) -> int:
    """The hash below which a value is dropped."""
    return int(rate * 2**32) - 2**31


@kernel
def kept(place: int, seed: int, limit: int) -> bool:
    mixed = np.int32(np.int32(place) * SPREAD + seed)
    mixed = np.int32((mixed ^ (mixed >> 15)) * MIX)
    return bool(np.int32((mixed ^ (mixed >> 13)) * FINISH) >= np.int32(limit))


@kernel
def mask_of(seed: Seed, rate: float, stream: int) -> tuple[int, int, float]:
    """The seed and the threshold for `kept`, and the factor for the values that are."""
    return seed[0] + stream, threshold(rate), 1 / (1 - rate)


@kernel
def drop(values: Matrix, seed: Seed, out: Matrix, rate: float, stream: int, whole_rows: bool) -> None:
    on_threads(_drop, parts_for(out.size), (values, *mask_of(seed, rate, stream), whole_rows, out))


@kernel
def _drop(x: Matrix, seed: int, limit: int, gain: float, whole_rows: bool, out: Matrix, part: int, parts: int) -> None:
    width = out.shape[1]
    for row in share(len(out), part, parts):
        for column in range(width):
            place = np.int64(row) if whole_rows else np.int64(row) * width + column
            out[row, column] = x[row, column] * np.float32(gain) * np.float32(kept(place, seed, limit))
