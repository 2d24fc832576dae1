"""The dropout mask of cpu/dropout.py, bit for bit, in operators that every device has."""

from ..framework import Tensor, ms, ops
from .cpu.dropout import FINISH, MIX, SPREAD
from .cpu.dropout import kept as kept
from .cpu.dropout import threshold as threshold


def kept_tensor(places: Tensor, seed: Tensor, limit: int) -> Tensor:
    """`kept` for a tensor of int32 places."""
    mixed = places * as_int32(SPREAD) + seed
    mixed = ops.bitwise_xor(mixed, _shifted(mixed, 15)) * as_int32(MIX)
    return ops.bitwise_xor(mixed, _shifted(mixed, 13)) * as_int32(FINISH) >= as_int32(limit)


def as_int32(number: int) -> Tensor:
    """MindSpore 2.7 rounds a product with a plain number to fp32."""
    return Tensor(number, ms.int32)


def _shifted(values: Tensor, bits: int) -> Tensor:
    """values >> bits, which as RightShift would run on Ascend's slow auxiliary CPU.

    Clearing the low bits first makes the division exact, even on a device that divides integers in fp32.
    """
    return ops.floor_divide(ops.bitwise_and(values, as_int32(-(2**bits))), as_int32(2**bits))
