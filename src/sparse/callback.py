"""A CPU kernel as a MindSpore operator."""

import math
import mmap
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.core import _internal

from ..framework import Tensor, ms, ops

_failures: list[Exception] = []
_scratch = threading.local()

# MindSpore has NumPy parse the type of every input of every call, in Python: a tenth of a small epoch.
_internal._dtype_from_pep3118 = cache(_internal._dtype_from_pep3118)  # type: ignore[attr-defined]


class Callback(ops.Custom):
    """Calls `fill(*inputs, *outputs)` on NumPy views. `shapes` maps the inputs' shapes to a tuple of the outputs'.

    MindSpore keeps every callback for good, so `fill` must close over constants only, never over data.
    """

    def __init__(self, fill: Callable[..., None], shapes: Callable[..., tuple], outputs: int = 1) -> None:
        def single(values: Any) -> Any:
            return values[0] if outputs == 1 else tuple(values)

        def inside_step(*inputs: np.ndarray) -> Any:
            results = _reused_arrays(shapes(*[array.shape for array in inputs]))
            try:
                fill(*inputs, *results)
            except Exception as error:  # one that escaped would break the compiled step for good
                _failures.append(error)
            return single(results)

        def eagerly(*inputs: Tensor) -> Any:
            results = [np.empty(shape, np.float32) for shape in shapes(*[tensor.shape for tensor in inputs])]
            fill(*[np.ascontiguousarray(tensor.asnumpy()) for tensor in inputs], *results)
            return single([Tensor.from_numpy(result) for result in results])

        output_kind = single([ms.float32] * outputs)
        super().__init__(inside_step, lambda *given: single(shapes(*given)), lambda *_: output_kind, func_type="pyfunc")
        self.add_prim_attr("inputs_num", fill.__code__.co_argcount - outputs)  # MindSpore would count *inputs as one
        self._eagerly = eagerly

    def __call__(self, *inputs: Tensor) -> Any:
        """Only eager code comes here, where MindSpore's own route would leak every output."""
        return self._eagerly(*inputs)


def raise_failure() -> None:
    """Raise what a kernel raised during the steps that have finished."""
    if _failures:
        first = _failures[0]
        _failures.clear()
        raise first


def _reused_arrays(shapes: tuple) -> list[np.ndarray]:
    """MindSpore copies a callback's outputs at once, so one buffer serves all, and spares them fresh pages."""
    views = _scratch.__dict__.setdefault("views", {})
    if shapes not in views:
        ends = np.cumsum([0, *map(math.prod, shapes)])
        if len(getattr(_scratch, "buffer", ())) < ends[-1]:
            views.clear()
            _scratch.buffer = np.frombuffer(mmap.mmap(-1, 4 * ends[-1], mmap.MAP_PRIVATE), np.float32)  # aligned
        views[shapes] = [_scratch.buffer[ends[at] : ends[at + 1]].reshape(shape) for at, shape in enumerate(shapes)]
    return views[shapes]
