"""CPU kernels for dropout. Whether a value is kept is a hash of the seed and the value's place in its matrix.

MindSpore's own dropout repeats neither on resuming nor in a reused step. A hash does, and needs no mask in memory.
"""

from functools import cache

import numpy as np
from numba.extending import register_jitable

from .callback import Callback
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


@cache
def dropout_callback(rate: float, stream: int, whole_rows: bool) -> Callback:
    return Callback(drop_rows if whole_rows else drop, lambda like, _: (like,), rate, stream)


@kernel
def mask_of(seed: Seed, rate: float, stream: int) -> tuple[int, int, float]:
    """The seed and the threshold for `kept`, and the factor for the values that are."""
    return seed[0] + stream, threshold(rate), 1 / (1 - rate)


@kernel
def drop(values: Matrix, seed: Seed, out: Matrix, rate: float, stream: int) -> None:
    on_threads(_drop, parts_for(out.size), (values, *mask_of(seed, rate, stream), out))


@kernel
def drop_rows(values: Matrix, seed: Seed, out: Matrix, rate: float, stream: int) -> None:
    on_threads(_drop_rows, parts_for(out.size), (values, *mask_of(seed, rate, stream), out))


@kernel
def _drop(dense: np.ndarray, seed: int, limit: int, gain: float, out: np.ndarray, part: int, parts: int) -> None:
    values, results = dense.reshape(-1), out.reshape(-1)
    for place in share(out.size, part, parts):
        results[place] = values[place] * np.float32(gain) * np.float32(kept(place, seed, limit))


@kernel
def _drop_rows(dense: np.ndarray, seed: int, limit: int, gain: float, out: np.ndarray, part: int, parts: int) -> None:
    for row in share(len(out), part, parts):
        factor = np.float32(gain) * np.float32(kept(row, seed, limit))
        for column in range(out.shape[1]):
            out[row, column] = dense[row, column] * factor
