"""A kernel behind the C function that MindSpore calls, so that no Python runs between the two.

The kernel's annotations tell what it takes: first its tensors, as one of the array types below, then constants.
"""

from collections.abc import Sequence
from functools import cache
from types import FunctionType
from typing import Annotated, Any, get_type_hints

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .compiling import intrinsic, kernel

Matrix = Annotated[np.ndarray, types.float32[:, ::1]]
Vector = Annotated[np.ndarray, types.float32[::1]]
Packed = Annotated[np.ndarray, types.uint32[:, ::1]]  # see packed.py
Seed = Annotated[np.ndarray, types.int32[::1]]

_CONSTANTS = {int: types.int64, float: types.float64, bool: types.boolean}
_WORD = ir.IntType(64)  # the C functions here take every address as a number
_calls: list["NativeCall"] = []  # a compiled step may call these for as long as the process lives


class NativeCall:
    """`address` is a C function that runs `function` with these constants. It works once `load` has been called."""

    def __init__(self, function: Any, constants: Sequence[float]) -> None:
        self.function, self._constants, self._entry = function, np.array(constants, np.float64), np.zeros(1, np.int64)
        self.address = _adapter(self._entry.ctypes.data, self._constants.ctypes.data)
        _calls.append(self)

    def load(self) -> None:
        """Compile the kernel, or read it from disk. Many are built into a network that never runs them."""
        self._entry[0] = _entry(self.function)


@cache
def argument_types(function: Any) -> tuple[Any, ...]:
    hints = get_type_hints(function.py_func, include_extras=True)
    return tuple(_CONSTANTS.get(hint) or hint.__metadata__[0] for name, hint in hints.items() if name != "return")


_FUNCTION: Any = None  # each copy of `_enter` gets its own value for both
_ARGUMENTS: Any = None


def _enter(addresses: int, shapes: int, constants: int) -> int:
    _FUNCTION(*_unpacked(_ARGUMENTS, addresses, shapes, constants))
    return 1  # after an exception, numba hands it to `sys.unraisablehook` and returns 0


@cache
def _entry(function: Any) -> int:
    # Globals in place of a closure, since numba cannot find a closure over a kernel in its cache again.
    own = {"_FUNCTION": function, "_ARGUMENTS": types.Tuple(argument_types(function))}
    enter = FunctionType(_enter.__code__, globals() | own)
    enter.__qualname__ = f"enter.{function.__module__.rpartition('.')[2]}.{function.__name__}"
    compiled, words = kernel(enter), (types.int64,) * 3
    compiled.compile(words)
    return types.CompileResultWAP(compiled.overloads[words]).__wrapper_address__()


@intrinsic
def _unpacked(_: Any, kinds: Any, *words: Any) -> Any:
    """The kernel's arguments, with arrays that are views of MindSpore's tensors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def item(table: Any, place: int, kind: ir.Type = _WORD) -> Any:
            return builder.load(builder.gep(builder.inttoptr(table, kind.as_pointer()), [_WORD(place)]))

        def view(kind: types.Array, place: int) -> Any:
            array = context.make_array(kind)(context, builder)
            shape = [item(item(shapes, place), axis) for axis in range(kind.ndim)]
            strides = [builder.mul(size, _WORD(4)) for size in (*shape[1:], _WORD(1))]  # of a matrix or a vector
            data = builder.inttoptr(item(addresses, place), array.data.type)
            context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=_WORD(4), meminfo=None)
            return array._getvalue()

        addresses, shapes, constants = cgutils.unpack_tuple(builder, values[1])
        arguments = [view(kind, place) for place, kind in enumerate(result) if isinstance(kind, types.Array)]
        for place, kind in enumerate(result.types[len(arguments) :]):
            arguments.append(context.cast(builder, item(constants, place, ir.DoubleType()), types.float64, kind))
        return context.make_tuple(builder, result, arguments)

    result = kinds.instance_type
    return result(kinds, types.StarArgTuple.from_types(words)), build


def _adapter(entry_at: int, constants: int) -> int:
    """MindSpore passes the number of tensors and their addresses, ranks and shapes, and takes 0 for success."""
    module, status = ir.Module(), ir.IntType(32)
    run = ir.Function(module, ir.FunctionType(status, [status, _WORD, _WORD, _WORD]), f"run_{entry_at}")
    builder, entry_type = ir.IRBuilder(run.append_basic_block()), ir.FunctionType(_WORD, [_WORD] * 3).as_pointer()
    entry = builder.inttoptr(builder.load(builder.inttoptr(_WORD(entry_at), _WORD.as_pointer())), entry_type)
    succeeded = builder.call(entry, [run.args[1], run.args[3], _WORD(constants)])
    builder.ret(builder.trunc(builder.xor(succeeded, _WORD(1)), status))
    _engine().add_module(binding.parse_assembly(str(module)))
    _engine().finalize_object()
    return int(_engine().get_function_address(run.name))


@cache
def _engine() -> binding.ExecutionEngine:
    """One for all adapters, since each engine takes 0.6 MB."""
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
