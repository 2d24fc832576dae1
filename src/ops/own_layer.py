"""A Cell of the user's own in place of the graph convolution. docs/own-layer.md describes what it gets and returns."""

import numpy as np

from ..config import ConfigGCN, layer_name
from ..errors import MindGCNError
from ..framework import Tensor, ms, nn, ops
from .addition import Sum
from .convolution import Transform
from .dropout import Dropout
from .layer_faults import built, failures_of, place_of
from .product import Stored, entries, has_part, row_count, unmarked
from .weights import Weights, random_matrix, zeros

TRIAL_NODES = 5


class OwnConvolution(nn.Cell):
    """Stands in for a `GraphConvolution`, with the same dropout, skip connection and bias around `config.layer`."""

    def __init__(self, in_dim: int, out_dim: int, dropout_ratio: float | None = None, *, config: ConfigGCN) -> None:
        super().__init__()
        self.config, self.in_dim, self.out_dim, self.activation = config, in_dim, out_dim, None
        self.layer = built(config.layer, in_dim, out_dim)
        self.skip = random_matrix("skip", in_dim, out_dim) if config.skip else None
        self.bias = zeros("bias", out_dim) if config.bias else None
        self.dropout = Dropout(dropout_ratio or 0.0, config, width=in_dim)
        self.transform, self.sum = Transform(config), Sum(config)
        self._try_out()

    def construct(self, adj: Stored, features: Stored, seed: Tensor | None = None) -> Tensor:
        h = self.dropout(features, seed)
        output = self.layer(*self.arguments(adj, unmarked(h)))
        neighbours = ops.slice(output, (0, 0), (row_count(adj), self.out_dim)).astype(self.transform.precision)
        itself = None if self.skip is None else self.transform(h, self.skip, like=neighbours)
        return self.sum(neighbours, itself, self.bias)

    def arguments(self, adj: Stored, h: Stored) -> tuple:
        """A block as a graph of its own, in which every node has a self-loop and padding touches no real node."""
        spare = row_count(h)  # one more node, which takes the entries that only pad the block
        if has_part(h, "values"):
            h = ops.scatter_nd(ops.stack([h["rows"], h["columns"]], 1), h["values"], (spare + 1, self.in_dim))
        else:
            h = ops.concat([h.astype(ms.float32), ops.zeros((1, self.in_dim), ms.float32)])  # type: ignore[union-attr]
        # The nodes that only send, or only pad, have no entries. A layer would divide by their degree of zero.
        is_real, nodes = (adj["values"] != 0).astype(ms.int32), _numbered(spare + 1)
        has_entries = ops.unsorted_segment_sum(is_real, adj["rows"], spare + 1) > 0
        loops = ops.select(has_entries, ops.full_like(nodes, spare), nodes)
        sources = ops.concat([(adj["columns"] - spare) * is_real + spare, loops])
        targets = ops.concat([(adj["rows"] - spare) * is_real + spare, loops])
        weights = ops.concat([adj["values"] + (1 - is_real).astype(ms.float32), ops.ones(spare + 1, ms.float32)])
        return sources, targets, weights, h

    def drawn(self, seed: int) -> Weights:
        """The layer's parameters as its own code initialises them, with NumPy and MindSpore seeded."""
        numpy_state, mindspore_seed = np.random.get_state(), ms.get_seed()
        try:
            ms.set_seed(seed)  # which seeds NumPy too
            ms.manual_seed(seed)
            fresh = built(self.config.layer, self.in_dim, self.out_dim)
            pairs = zip(self.layer.get_parameters(), fresh.get_parameters(), strict=True)
            return {own.name: new.init_data().asnumpy().copy() for own, new in pairs}
        finally:
            if mindspore_seed is not None:
                ms.set_seed(mindspore_seed)
            np.random.set_state(numpy_state)

    def _try_out(self) -> None:
        """On a few nodes, so that a fault shows before any time is spent."""
        nodes, name = _numbered(TRIAL_NODES - 1), layer_name(self.config.layer)
        ring = entries(nodes, (nodes + 1) % len(nodes), ops.ones(len(nodes), ms.float32), nodes)
        arguments = self.arguments(ring, ops.ones((len(nodes), self.in_dim), ms.float32))
        with failures_of(self.config.layer):
            try:
                output = self.layer(*arguments)
                found = f"the shape {output.asnumpy().shape}" if isinstance(output, Tensor) else type(output).__name__
            except (RuntimeError, ValueError, TypeError):
                ms.jit(self.layer)(*arguments)  # an eager operator can fail lines later, but the compiler knows its own
                raise
        if not isinstance(output, Tensor) or output.shape != (TRIAL_NODES, self.out_dim):
            raise MindGCNError(
                f"{name}({self.in_dim}, {self.out_dim}) returned {found} for {TRIAL_NODES} nodes"
                f"{place_of(self.layer)}. Return one tensor with a row for each node, here {TRIAL_NODES, self.out_dim}."
            )


@ms.constexpr(reuse_result=False)
def _numbered(count: int) -> Tensor:
    return Tensor.from_numpy(np.arange(count, dtype=np.int32))
