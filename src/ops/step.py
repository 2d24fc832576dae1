"""A Cell compiled for nested arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..framework import Tensor, ms, nn, ops
from .cpu.callback import finished


class CompiledStep:
    """`cell`, compiled. `bind(*arguments)` gives a function that takes any further tensors, and waits for the step.

    The tensors enter flat: a tuple argument compiles anew on each call, and the kernels refuse a `mutable` one.
    """

    def __init__(self, cell: nn.Cell) -> None:
        self._cell = cell
        self._flat: _Flat | None = None

    def bind(self, *arguments: Any) -> Callable[..., Tensor]:
        tensors: dict[int, tuple[int, Tensor]] = {}
        layout = _layout(arguments, tensors)
        if self._flat is None or layout != self._flat.layout:
            self._flat = _Flat(self._cell, layout, len(tensors))
        return partial(finished, self._flat.run, *[tensor for _, tensor in tensors.values()])


class _Flat(nn.Cell):
    def __init__(self, cell: nn.Cell, layout: tuple, bound: int) -> None:
        super().__init__(auto_prefix=False)
        self.cell, self.layout, self.bound = cell, layout, bound
        self.each = ops.HyperMap()

    @ms.jit
    def run(self, *tensors: Tensor) -> Tensor:
        return self.cell(*(self.each(ops.partial(_tensor_at, tensors), self.layout) + tensors[self.bound :]))


def _layout(value: Any, tensors: dict[int, tuple[int, Tensor]]) -> Any:
    """The same nesting with each tensor's position in its place. A tensor that appears twice enters once."""
    if isinstance(value, dict):
        return {name: _layout(item, tensors) for name, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_layout(item, tensors) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return None if value is None else tensors.setdefault(id(value), (len(tensors), value))[0]


def _tensor_at(tensors: tuple, place: int | None) -> Tensor | None:
    return None if place is None else tensors[place]
