"""The Graph Convolutional Network of Kipf & Welling (2017).

Shapes: a block of Â is (R, N), for the R nodes that a layer computes from the N that it reads; the R come first among
the N. On a whole graph R = N. Matrices may be dense tensors or any form that `sparse.product.store` returns.
"""

import math
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from .config import ConfigGCN
from .framework import Tensor, ms, nn, ops
from .ops.activation import Activation
from .ops.addition import AddBias, FirstRows, at_most
from .ops.dropout import Dropout
from .ops.product import MeanOfHops, Product, Stored, is_dense, row_count
from .ops.weights import Weights as Weights

# Each dropout of a layer draws its mask from the layer's seed plus its own number.
FEATURES, NODES, HIDDEN, STREAMS = range(4)

Blocks: TypeAlias = Stored | list[Stored]


class GraphConvolution(nn.Cell):
    """act(Â · dropout(H) · W + H · W_skip + b), called as `layer(adj, features)`.

    adj is Â, (R, N), or None to ignore the edges; features is H, (N, in); the result is (R, out).
    Dropout is on when a `seed` is given, an int32 tensor of one element, or else after `set_train()`.
    """

    def __init__(
        self,
        feature_in_dim: int,
        feature_out_dim: int,
        dropout_ratio: float | None = None,
        activation: str | nn.Cell | None = None,
        *,
        bias: bool = False,
        skip: bool = False,
        propagation: nn.Cell | None = None,
        half: bool = False,
        use_kernels: bool = False,
    ) -> None:
        super().__init__()
        self.in_dim, self.out_dim = feature_in_dim, feature_out_dim
        self.precision = ms.float16 if half else ms.float32
        self.weight = _glorot("weight", feature_in_dim, feature_out_dim)
        self.skip = _glorot("skip", feature_in_dim, feature_out_dim) if skip else None
        self.bias = ms.Parameter(np.zeros(feature_out_dim, np.float32), "bias") if bias else None
        self.dropout = Dropout(dropout_ratio or 0.0, FEATURES, use_kernels)
        self.product, self.first_rows, self.add_bias = Product(), FirstRows(), AddBias(use_kernels)
        self.propagate = Propagation() if propagation is None else propagation
        self.activation = nn.get_activation(activation) if isinstance(activation, str) else activation

    def construct(
        self, adj: Stored | None, features: Stored, seed: Tensor | None = None, loops: tuple | None = None
    ) -> Tensor:
        if seed is None and self.training:
            seed = (ops.rand(1) * 2**30).astype(ms.int32)
        h = self.dropout(features, seed, self.in_dim)
        weight = self.weight.astype(self.precision)

        if adj is None:
            output = self.product(h, weight)
        elif is_dense(h) and at_most(row_count(adj) * self.in_dim + 1, row_count(h) * self.out_dim):
            output = self.product(self.propagate(adj, h, seed, loops), weight)  # (Â H) W
        else:
            output = self.propagate(adj, self.product(h, weight), seed, loops)  # Â (H W)

        if self.skip is not None:
            own = self.first_rows(h, output) if is_dense(h) else h
            output = output + self.first_rows(self.product(own, self.skip.astype(self.precision)), output)
        if self.bias is not None:
            output = self.add_bias(output, self.bias)
        return output if self.activation is None else self.activation(output)


class Propagation(nn.Cell):
    """Â · H or, over K hops, the mean of H, Â H, ..., Âᴷ H. Training may first silence nodes.

    With `loops` = (λ, s), where s = (d + λ)^-½, `adj` is the plain A and Â H = s ⊙ (A (s ⊙ H) + λ s ⊙ H).
    This keeps a learned λ outside the sparse product.
    """

    def __init__(self, hops: int = 1, node_dropout: float = 0, use_kernels: bool = False) -> None:
        super().__init__()
        self.hops = hops
        self.drop_nodes = Dropout(node_dropout, NODES, use_kernels, whole_rows=True)
        self.all_hops = MeanOfHops(hops) if use_kernels and hops > 1 else None
        self.product, self.first_rows = Product(), FirstRows()

    def construct(self, adj: Stored, h: Tensor, seed: Tensor | None, loops: tuple | None) -> Tensor:
        h = self.drop_nodes(h, seed)
        if self.hops == 1:
            return self.hop(adj, h, loops)
        if self.all_hops is not None and loops is None:
            return self.all_hops(adj, h.astype(ms.float32)).astype(h.dtype)
        total = h
        for _ in range(self.hops):
            h = self.hop(adj, h, loops)
            total = total + h
        return total * (1 / (self.hops + 1))

    def hop(self, adj: Stored, h: Tensor, loops: tuple | None) -> Tensor:
        if loops is None:
            return self.product(adj, h)
        weight, scale = loops
        scaled = self.first_rows(scale, h) * h.astype(ms.float32)
        heard = self.product(adj, scaled)
        return (self.first_rows(scale, heard) * (heard + weight * self.first_rows(scaled, heard))).astype(h.dtype)


class GCN(nn.Cell):
    """Graph convolutions with dropout(relu(norm(·))) between them, called as `network(blocks, features)`.

    `blocks` is Â, or a list with a block for each convolution. If the list is short, the first layers get none: their
    input is propagated already, or the model ignores the edges. `degrees`, (N, 1), is needed to learn λ.
    Returns fp32 logits, (R, classes). `config.precision` and `config.aggregation` count only once they are not auto.
    """

    def __init__(self, config: ConfigGCN, input_dim: int, output_dim: int) -> None:
        super().__init__()
        use_kernels, half = config.aggregation == "compiled", config.precision == "fp16"
        self.convolutions = config.layers
        self.depth = config.layers + config.head
        widths = [input_dim, *[config.hidden1] * (self.depth - 1), output_dim]
        self.layers = nn.CellList(
            [
                GraphConvolution(
                    fan_in,
                    fan_out,
                    config.feature_dropout if index == 0 else None,  # later inputs were dropped by `between`
                    bias=config.bias,
                    skip=config.skip and index < config.layers,
                    propagation=Propagation(config.hops, config.node_dropout, use_kernels),
                    half=half,
                    use_kernels=use_kernels,
                )
                for index, (fan_in, fan_out) in enumerate(pairwise(widths))
            ]
        )
        self.between = nn.CellList(
            [Activation(width, config.norm, config.dropout, HIDDEN, use_kernels) for width in widths[1:-1]]
        )
        start = np.log([config.self_loop_weight], dtype=np.float32)  # learning the logarithm keeps λ positive
        self.log_self_loop = ms.Parameter(start, "log_self_loop") if config.learn_self_loop else None

    def construct(
        self, blocks: Blocks, features: Stored, degrees: Tensor | None = None, seed: Tensor | None = None
    ) -> Tensor:
        return self.through(0, self.depth, blocks, features, degrees, seed)

    def through(
        self,
        start: int,
        stop: int,
        blocks: Blocks,
        h: Stored,
        degrees: Tensor | None = None,
        seed: Tensor | None = None,
    ) -> Tensor:
        """The layers from `start` up to `stop`."""
        if not isinstance(blocks, list):
            blocks = [blocks] * self.convolutions
        missing = self.convolutions - len(blocks)
        for index in range(start, stop):
            block = blocks[index - missing] if missing <= index < self.convolutions else None
            h = self.layer(index, block, h, degrees, None if seed is None else seed + index * STREAMS)
        return h.astype(ms.float32)  # type: ignore[union-attr]

    def layer(self, index: int, block: Stored | None, h: Stored, degrees: Tensor | None, seed: Tensor | None) -> Tensor:
        loops = None
        if self.log_self_loop is not None and block is not None:
            weight = ops.exp(self.log_self_loop)
            loops = weight, ops.rsqrt(degrees + weight)
        h = self.layers[index](block, h, seed, loops)
        return h if index == self.depth - 1 else self.between[index](h, seed)


def glorot(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    bound = math.sqrt(6 / sum(shape))
    return (random.random(shape, np.float32) * 2 - 1) * np.float32(bound)


def _glorot(name: str, *shape: int) -> ms.Parameter:
    return ms.Parameter(glorot(shape, np.random.default_rng(np.random.randint(2**31))), name)
