"""A CPU kernel as a MindSpore operator."""

import inspect
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..framework import Tensor, ms, ops

_failures: list[Exception] = []
_scratch = threading.local()


class Callback(ops.Custom):
    """Calls `fill(*inputs, *outputs)` on NumPy views. `shapes` maps the inputs' shapes to a tuple of the outputs'.

    MindSpore keeps every callback for good, so `fill` must close over constants only, never over data.
    """

    def __init__(
        self, fill: Callable[..., None], shapes: Callable[..., tuple], outputs: int = 1, kind: Any = np.float32
    ):
        def single(values: Any) -> Any:
            return values[0] if outputs == 1 else tuple(values)

        def inside_step(*inputs: np.ndarray) -> Any:
            results = _reused_arrays(shapes(*[array.shape for array in inputs]), kind)
            try:
                fill(*inputs, *results)
            except Exception as error:  # one that escaped would break the compiled step for good
                _failures.append(error)
            return single(results)

        def eagerly(*inputs: Tensor) -> Any:
            results = [np.empty(shape, kind) for shape in shapes(*[tensor.shape for tensor in inputs])]
            fill(*[np.ascontiguousarray(tensor.asnumpy()) for tensor in inputs], *results)
            return single([Tensor.from_numpy(result) for result in results])

        output_kind = single([ms.float32 if kind is np.float32 else ms.uint32] * outputs)
        super().__init__(inside_step, lambda *given: single(shapes(*given)), lambda *_: output_kind, func_type="pyfunc")
        required = [each for each in inspect.signature(fill).parameters.values() if each.default is each.empty]
        self.add_prim_attr("inputs_num", len(required) - outputs)  # MindSpore would count *inputs as one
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


def _reused_arrays(shapes: tuple, kind: Any) -> list[np.ndarray]:
    """MindSpore copies a callback's outputs at once, so one buffer serves all, and spares them fresh pages."""
    sizes = [math.prod(shape) for shape in shapes]
    buffer = getattr(_scratch, "buffer", ())
    if len(buffer) < sum(sizes):
        buffer = _scratch.buffer = np.empty(sum(sizes), np.float32)
    arrays, start = [], 0
    for shape, size in zip(shapes, sizes, strict=True):
        arrays.append(np.ndarray(shape, kind, buffer, 4 * start))
        start += size
    return arrays
