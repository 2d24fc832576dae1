"""Many floats as one numba value, so that a kernel can keep its sums in registers. Nothing here checks bounds.

LLVM maps a vector to whatever the processor has: sixteen floats are one AVX-512 register, two of AVX2, four of NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from .compiling import intrinsic

LANES = 16
BITS = 64  # in the word that `nonzero_bits` returns

_INT, _WORD, _POINTER = ir.IntType(32), ir.IntType(BITS), ir.IntType(8).as_pointer()
_FUSED = ["contract"]


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"{__name__}.Lanes{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _floats(kind.count))


def _floats(count: int) -> Any:
    return ir.VectorType(ir.FloatType(), count)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _loaded(context: Any, builder: Any, kind: Any, place: Any, vector: Any) -> Any:
    """`place` is an array and an offset."""
    address = builder.bitcast(_address(context, builder, kind, *place), vector.as_pointer())
    return builder.load(address, align=4, typ=vector)


def _picked(builder: Any, vector: Any, places: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(places)), list(places)))


def _zeros(count: int) -> Any:
    return intrinsic(lambda _: (Lanes(count)(), lambda *_: ir.Constant(_floats(count), None)))


zeros, zeros_64, zeros_128 = _zeros(LANES), _zeros(64), _zeros(128)


@intrinsic
def length(_: Any, lanes: Any) -> Any:
    return types.int64(lanes), lambda *_: _WORD(lanes.count)


@intrinsic
def load(_: Any, like: Any, array: Any, offset: Any) -> Any:
    """As many values as `like` has, from array[offset] on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _loaded(context, builder, signature.args[1], values[1:], values[0].type)

    return like(like, array, types.intp), build


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, array: Any, offset: Any) -> Any:
    """total + factor * the values from array[offset] on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(ir.Constant(_floats(1), None), values[1], _INT(0))
        loaded = _loaded(context, builder, signature.args[2], values[2:], values[0].type)
        scaled = builder.fmul(_picked(builder, first, [0] * total.count), loaded, flags=_FUSED)
        return builder.fadd(values[0], scaled, flags=_FUSED)

    return total(total, types.float32, array, types.intp), build


@intrinsic
def dot(_: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """The sum of lanes * the values from array[offset] on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = _loaded(context, builder, signature.args[1], values[1:], values[0].type)
        total = None
        for start in range(0, lanes.count, LANES):
            factors = [_picked(builder, each, range(start, start + LANES)) for each in (values[0], loaded)]
            product = builder.fmul(*factors, flags=_FUSED)
            total = product if total is None else builder.fadd(total, product, flags=_FUSED)
        for half in (8, 4, 2, 1):
            total = builder.fadd(_picked(builder, total, range(half)), _picked(builder, total, range(half, 2 * half)))
        return builder.extract_element(total, _INT(0))

    return types.float32(lanes, array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes from array[offset] on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args[0], *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def nonzero_bits(_: Any, array: Any, offset: Any) -> Any:
    """A word whose bit i tells that array[offset + i] is not zero. NaN is not zero."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = _loaded(context, builder, signature.args[0], values, _floats(BITS))
        return builder.bitcast(builder.fcmp_unordered("!=", loaded, ir.Constant(loaded.type, None)), _WORD)

    return types.int64(array, types.intp), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, in a word that has one."""
    return types.int64(word), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


@intrinsic
def minus_one(_: Any, word: Any) -> Any:
    """For a word of bits. To LLVM, numba's own subtraction is undefined where only the highest is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.sub(values[0], values[0].type(1))


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line of array[offset]. Harmless at any address."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature.args[0], *values), _POINTER)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, into every cache, as data

    return types.void(array, types.intp), build
