"""Which values dropout keeps: a hash of the seed and the value's place in its matrix.

MindSpore's own dropout repeats neither on resuming nor in a reused step. A hash does, needs no mask in memory, and
gives the same mask in a compiled kernel as in portable operators.
"""

import numpy as np

from ..framework import Tensor, ms, ops
from .cpu.compiling import kernel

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


def kept_tensor(places: Tensor, seed: Tensor, limit: int) -> Tensor:
    """`kept` for a tensor of int32 places."""
    mixed = places * SPREAD + seed
    mixed = ops.bitwise_xor(mixed, _shifted(mixed, 15)) * MIX
    return ops.bitwise_xor(mixed, _shifted(mixed, 13)) * FINISH >= limit


def _shifted(values: Tensor, bits: int) -> Tensor:
    return ops.RightShift()(values, Tensor(bits, ms.int32))
