"""Dropout on a matrix in any of its stored forms, with a mask that follows from a seed."""

import numpy as np

from ..config import ConfigGCN
from ..framework import Tensor, ms, nn, ops
from .cpu.callback import Callback, like_first, operator, uses_kernels
from .cpu.dropout import drop, threshold
from .masks import as_int32, kept_tensor
from .product import Stored, entries, has_part

# What a layer drops. Each draws its mask from the layer's seed plus its own number.
FEATURES, NODES, HIDDEN, STREAMS = range(4)

_drop = operator(drop, like_first)


def training_seed(seed: Tensor | None, training: bool) -> Tensor | None:
    """The given seed or, for a Cell on which `set_train()` was called, a random one."""
    if seed is None and training:
        return (ops.rand(1) * 2**30).astype(ms.int32)
    return seed


def layer_seed(seed: Tensor | None, index: int) -> Tensor | None:
    return None if seed is None else seed + index * STREAMS


class Dropout(nn.Cell):
    """Zeroes the share `rate` of the values, or of the rows for NODES, and scales up the rest. It needs a seed to act.

    `width` is the number of columns, which a matrix stored for the portable backend does not tell.
    """

    def __init__(self, rate: float, config: ConfigGCN, stream: int = FEATURES, width: int = 0) -> None:
        super().__init__()
        self.rate, self.stream, self.limit, self.gain = rate, stream, threshold(rate), 1 / (1 - rate)
        self.width, self.whole_rows = width, stream == NODES
        compiled = rate and uses_kernels(config)
        self.on_dense = _CompiledDropout(_drop(rate, stream, self.whole_rows)) if compiled else None

    def construct(self, matrix: Stored, seed: Tensor | None) -> Stored:
        if seed is None or self.rate == 0:
            return matrix
        if has_part(matrix, "packed"):
            return {"packed": matrix["packed"], "seed": seed, "dropout": (self.rate, self.stream)}
        if has_part(matrix, "values"):
            rows, columns = matrix["rows"], matrix["columns"]
            values = self.masked(matrix["values"], rows * as_int32(self.width) + columns, seed)
            return entries(rows, columns, values, matrix["row_ids"])
        return self.dense(matrix, seed)

    def dense(self, matrix: Tensor, seed: Tensor) -> Tensor:
        if self.on_dense is not None:
            return self.on_dense(matrix.astype(ms.float32), seed).astype(matrix.dtype)
        rows, width = matrix.shape[0], 1 if self.whole_rows else matrix.shape[1]
        return self.masked(matrix, _places(rows, width), seed)

    def masked(self, values: Tensor, places: Tensor, seed: Tensor) -> Tensor:
        keep = ops.stop_gradient(kept_tensor(places, seed + self.stream, self.limit))
        return values * (keep.astype(values.dtype) * self.gain)


@ms.constexpr(reuse_result=False)
def _places(rows: int, width: int) -> Tensor:
    """Counted on the host, since a GPU's kernel for `ops.arange` refuses more than a million values."""
    return Tensor.from_numpy(np.arange(rows * width, dtype=np.int32).reshape(rows, width))


class _CompiledDropout(nn.Cell):
    def __init__(self, apply_mask: Callback) -> None:
        super().__init__()
        self.apply_mask = apply_mask

    def construct(self, values: Tensor, seed: Tensor) -> Tensor:
        return self.apply_mask(values, seed)

    def bprop(self, _values: Tensor, seed: Tensor, _out: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return self.apply_mask(gradient, seed), ops.zeros_like(seed)
