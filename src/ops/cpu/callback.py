"""A CPU kernel as a MindSpore operator."""

import ctypes
import math
import platform
import warnings
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from functools import lru_cache
from typing import Any

import numpy as np

from ...config import ConfigGCN
from ...framework import Tensor, ms, ops
from .linking import SYMBOL, library_for

# What MindSpore passes to an operator from a library: the number of tensors, and their addresses, ranks, shapes, types.
_Native = ctypes.CFUNCTYPE(
    c_int, c_int, POINTER(c_void_p), POINTER(c_int), POINTER(POINTER(c_int64)), POINTER(c_char_p)
)

_PROBE = _Native(lambda *_: 0)
_failures: list[Exception] = []
_linked: list[Any] = []  # a compiled step may call these for as long as the process lives


class Callback(ops.Custom):
    """Calls `fill(*inputs, *outputs)` on NumPy views. `shapes` maps the inputs' shapes to a tuple of the outputs'.

    Every callback stays for good, so `fill` must close over constants only, never over data.
    """

    def __init__(self, fill: Callable[..., None], shapes: Callable[..., tuple], outputs: int = 1) -> None:
        def single(values: Any) -> Any:
            return values[0] if outputs == 1 else tuple(values)

        def in_place(count: int, addresses: Any, ranks: Any, sizes: Any, kinds: Any) -> int:
            try:
                fill(*[_view(addresses[at], tuple(sizes[at][: ranks[at]]), kinds[at]) for at in range(count)])
            except Exception as error:
                _failures[:] = [error]
                warnings.showwarning(f"A CPU kernel failed: {error!r}", RuntimeWarning, __name__, 0)
                return 1  # MindSpore then raises an error of its own, which cannot carry the cause
            return 0

        def on_copies(*inputs: np.ndarray) -> Any:
            results = [np.empty(shape, np.float32) for shape in shapes(*[array.shape for array in inputs])]
            fill(*inputs, *results)
            return single(results)

        _linked.append(_Native(in_place))
        library, kinds = library_for(_linked[-1]), single([ms.float32] * outputs)
        function, way = (f"{library}:{SYMBOL}", "aot") if library else (on_copies, "pyfunc")
        super().__init__(function, lambda *given: single(shapes(*given)), lambda *_: kinds, way)
        self.add_prim_attr("inputs_num", fill.__code__.co_argcount - outputs)  # MindSpore would count *inputs as one
        self._on_copies = on_copies

    def __call__(self, *inputs: Tensor) -> Any:
        """Only eager code comes here, where MindSpore's own route would leak every output."""
        results = self._on_copies(*[np.ascontiguousarray(tensor.asnumpy()) for tensor in inputs])
        return tuple(map(Tensor.from_numpy, results)) if isinstance(results, tuple) else Tensor.from_numpy(results)


def kernel_route() -> str | None:
    """How a compiled step hands its arrays to a kernel, or None where MindSpore has no custom operators."""
    if platform.system() != "Linux":
        return None
    return "shared memory" if library_for(_PROBE) else "copies"


def uses_kernels(config: ConfigGCN) -> bool:
    """A stored model may name the compiled backend on a system that has none."""
    return config.aggregation == "compiled" and kernel_route() is not None


def finished(step: Callable[..., Any], *tensors: Tensor) -> Any:
    """Run a compiled step and wait for it, so that a kernel's error is raised as itself."""
    _failures.clear()
    try:
        results = step(*tensors)
        (results[0] if isinstance(results, tuple) else results).asnumpy()
    finally:
        raise_failure()
    return results


def raise_failure() -> None:
    if _failures:
        raise _failures.pop() from None


@lru_cache(4096)  # each step reuses the addresses of the last, and a view owns no memory
def _view(address: int, shape: tuple[int, ...], kind: bytes) -> np.ndarray:
    dtype = np.dtype(kind.decode())
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memoryview(memory))
