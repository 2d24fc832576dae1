"""CPU kernels for dropout. Whether a value is kept is a hash of the seed and the value's place in its matrix.

MindSpore's own dropout repeats neither on resuming nor in a reused step. A hash does, and needs no mask in memory.
"""

from functools import cache

import numpy as np

from .callback import Callback
from .compiling import kernel
from .threads import in_parts, share

# Odd constants from the golden ratio and MurmurHash3, as signed 32-bit numbers.
SPREAD, MIX, FINISH = -1640531535, -2048144789, -1028477387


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
    limit, gain = threshold(rate), 1 / (1 - rate)

    def fill(values: np.ndarray, seed: np.ndarray, out: np.ndarray) -> None:
        in_parts(_drop_rows if whole_rows else _drop, out.size, values, seed.item() + stream, limit, gain, out)

    return Callback(fill, lambda like, _: (like,))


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
