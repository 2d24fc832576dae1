"""Sixteen floats as one numba value, so that a kernel can keep its sums in registers.

LLVM maps the vector to whatever the processor has: one AVX-512 register, two of AVX2, four of NEON.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

LANES = 16

intrinsic: Any = extending.intrinsic  # its declared type keeps the first argument, which numba supplies

_INT, _POINTER = ir.IntType(32), ir.IntType(8).as_pointer()
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"{__name__}.Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(_address(context, builder, kind, array, offset), _VECTOR.as_pointer())


@intrinsic
def zeros(_: Any) -> Any:
    return Lanes()(), lambda *_: ir.Constant(_VECTOR, [0.0] * LANES)


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, array: Any, offset: Any) -> Any:
    """total + factor * array[offset : offset + LANES], without a bounds check."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), values[1], _INT(0))
        repeated = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LANES), None))
        loaded = builder.load(_vector_at(context, builder, signature.args[2], *values[2:]), align=4, typ=_VECTOR)
        return builder.fadd(values[0], builder.fmul(repeated, loaded, flags=["contract"]), flags=["contract"])

    return Lanes()(total, types.float32, array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """array[offset : offset + LANES] = lanes, without a bounds check."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_at(context, builder, signature.args[0], *values[:2]), align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line of array[offset]. Harmless at any address."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature.args[0], *values), _POINTER)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, into every cache, as data

    return types.void(array, types.intp), build
