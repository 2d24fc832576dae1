"""A CPU kernel as a MindSpore operator."""

import platform
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ...framework import Tensor, ms, ops
from .linking import SYMBOL, library_for
from .native import NativeCall, argument_types

_ANY_ADDRESS = 1 << 12


class Callback(ops.Custom):
    """Calls the kernel `fill(*inputs, *outputs, *constants)`, whose annotations come from native.py.

    `shapes` maps the inputs' shapes to a tuple of the outputs'. Every callback stays for good, so `operator` builds
    each once.
    """

    def __init__(self, fill: Any, shapes: Callable[..., tuple], *constants: float, outputs: int = 1) -> None:
        inputs = argument_types(fill)[: -outputs - len(constants)]
        native = NativeCall(fill, constants) if kernel_route() == "shared memory" else None

        def single(values: Any) -> Any:
            return values[0] if outputs == 1 else tuple(values)

        def output_shapes(*given: tuple) -> Any:
            if list(map(len, given)) != [kind.ndim for kind in inputs]:
                raise ValueError(f"The kernel {fill.__name__} cannot take tensors of the shapes {given}")
            return single(shapes(*given))

        def output_types(*given: Any) -> Any:
            if [str(kind.element_type()).lower() for kind in given] != [str(kind.dtype) for kind in inputs]:
                raise TypeError(f"The kernel {fill.__name__} cannot take tensors of the types {given}")
            if native:
                native.load()
            return single([ms.float32] * outputs)

        def on_copies(*arrays: np.ndarray) -> Any:
            results = [np.empty(shape, np.float32) for shape in shapes(*[array.shape for array in arrays])]
            fill(*arrays, *results, *constants)
            return single(results)

        library = native and library_for(native.address)
        function, way = (f"{library}:{SYMBOL}", "aot") if library else (on_copies, "pyfunc")
        super().__init__(function, output_shapes, output_types, way)
        self.add_prim_attr("inputs_num", len(inputs))  # MindSpore would count *arrays as one
        self._on_copies = on_copies

    def __call__(self, *inputs: Tensor) -> Any:
        """Only eager code comes here, where MindSpore's own route would leak every output."""
        results = self._on_copies(*[np.ascontiguousarray(tensor.asnumpy()) for tensor in inputs])
        return tuple(map(Tensor.from_numpy, results)) if isinstance(results, tuple) else Tensor.from_numpy(results)


def operator(fill: Any, shapes: Callable[..., tuple], outputs: int = 1) -> Callable[..., Callback]:
    """A function from the kernel's constants to its Callback, which a `construct` or a `bprop` may call too.

    `shapes` gets that function's arguments after the inputs' shapes, including any beyond the kernel's constants.
    """

    @cache
    def callback(*given: Any) -> Callback:
        constants = given[: sum(not hasattr(kind, "ndim") for kind in argument_types(fill))]
        return Callback(fill, lambda *inputs: shapes(*inputs, *given), *constants, outputs=outputs)

    return ms.constexpr(callback, name=f"{fill.__module__}.{fill.__name__}")


def like_first(first: tuple, *_: Any) -> tuple:
    return (first,)


def kernel_route() -> str | None:
    """How a compiled step hands its arrays to a kernel, or None where MindSpore has no custom operators."""
    if platform.system() != "Linux":
        return None
    return "shared memory" if library_for(_ANY_ADDRESS) else "copies"


def uses_kernels(config: ConfigGCN) -> bool:
    """A stored model may name the compiled backend on a system that has none."""
    return config.aggregation == "compiled" and kernel_route() is not None


def finished(step: Callable[..., Any], *tensors: Tensor) -> Any:
    """Run a compiled step and wait for it. A kernel's error is raised as itself, which MindSpore's own cannot carry."""
    unraised: list[Any] = []
    usual_hook, sys.unraisablehook = sys.unraisablehook, unraised.append
    try:
        results = step(*tensors)
        (results[0] if isinstance(results, tuple) else results).asnumpy()
    except RuntimeError:
        if not unraised:
            raise
        raise unraised.pop().exc_value from None
    finally:
        sys.unraisablehook = usual_hook
        for other in unraised:
            usual_hook(other)
    return results
