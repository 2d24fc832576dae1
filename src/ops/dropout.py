"""Dropout on a matrix in any of its stored forms, with a mask that follows from a seed."""

from functools import cache

import numpy as np

from ..framework import Tensor, ms, nn, ops
from .cpu.callback import Callback
from .cpu.compiling import kernel
from .cpu.threads import in_parts, share
from .masks import kept, kept_tensor, threshold
from .product import Stored, is_packed


class Dropout(nn.Cell):
    """Zeroes the share `rate` of the values and scales up the rest. Without a seed it does nothing.

    Dropouts that get the same seed need different values of `stream`. `use_kernels` allows CPU kernels on dense input,
    and `whole_rows` drops its rows as a whole.
    """

    def __init__(self, rate: float, stream: int, use_kernels: bool, *, whole_rows: bool = False) -> None:
        super().__init__()
        self.rate, self.stream, self.limit, self.gain = rate, stream, threshold(rate), 1 / (1 - rate)
        self.whole_rows = whole_rows
        self.on_dense = _CompiledDropout(_callback(rate, stream, whole_rows)) if use_kernels and rate else None

    def construct(self, matrix: Stored, seed: Tensor | None, width: int = 0) -> Stored:
        """`width` is the number of columns, which the portable form does not store."""
        if seed is None or self.rate == 0:
            return matrix
        if isinstance(matrix, tuple):
            rows, columns, values, row_ids = matrix
            return rows, columns, self.masked(values, rows * width + columns, seed), row_ids
        if is_packed(matrix):
            return matrix, seed, (self.rate, self.stream)
        if self.on_dense is not None:
            return self.on_dense(matrix.astype(ms.float32), seed).astype(matrix.dtype)
        rows, width = matrix.shape[0], 1 if self.whole_rows else matrix.shape[1]
        return self.masked(matrix, ops.arange(rows * width, dtype=ms.int32).reshape(rows, width), seed)

    def masked(self, values: Tensor, places: Tensor, seed: Tensor) -> Tensor:
        keep = ops.stop_gradient(kept_tensor(places, seed + self.stream, self.limit))
        return values * (keep.astype(values.dtype) * self.gain)


class _CompiledDropout(nn.Cell):
    def __init__(self, apply_mask: Callback) -> None:
        super().__init__()
        self.apply_mask = apply_mask

    def construct(self, values: Tensor, seed: Tensor) -> Tensor:
        return self.apply_mask(values, seed)

    def bprop(self, _values: Tensor, seed: Tensor, _out: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return self.apply_mask(gradient, seed), ops.zeros_like(seed)


@cache
def _callback(rate: float, stream: int, whole_rows: bool) -> Callback:
    limit, gain = threshold(rate), 1 / (1 - rate)

    def fill(values: np.ndarray, seed: np.ndarray, out: np.ndarray) -> None:
        in_parts(_drop_rows if whole_rows else _drop, out.size, values, seed.item() + stream, limit, gain, out)

    return Callback(fill, lambda like, _: (like,))


@kernel
def _drop(dense: np.ndarray, seed: int, limit: int, gain: float, out: np.ndarray, part: int, parts: int) -> None:
    values, results = dense.reshape(-1), out.reshape(-1)
    for place in share(out.size, part, parts):
        results[place] = values[place] * np.float32(gain) * np.float32(kept(place, seed, limit))


@kernel
def _drop_rows(dense: np.ndarray, seed: int, limit: int, gain: float, out: np.ndarray, part: int, parts: int) -> None:
    for row in share(len(out), part, parts):
        factor = np.float32(gain) * np.float32(kept(row, seed, limit))
        for column in range(out.shape[1]):
            out[row, column] = dense[row, column] * factor
