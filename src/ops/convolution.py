"""The products of a layer: Â · H · W and H · W, in the precision and the order that suit them."""

from ..config import ConfigGCN
from ..framework import Tensor, ms, nn, ops
from .addition import Sum
from .affine import LONG_ROWS, is_faster
from .cpu.callback import uses_kernels
from .cpu.diffusion import hop_weights
from .dropout import NODES, Dropout
from .input_norm import InputNorm
from .product import MeanOfHops, Product, Stored, has_part, is_dense, row_count, unmarked
from .rows import FirstRows, at_most


def with_self_loops(plain: Stored | None, log_weight: Tensor, degrees: Tensor | None) -> Stored | None:
    """Â for a learned λ, kept as A, λ and s = (d + λ)^-½ so that λ stays outside the sparse product."""
    if plain is None:
        return None
    weight = ops.exp(log_weight)
    return {"plain": plain, "loop": weight, "scale": ops.rsqrt(degrees + weight)}


class Transform(nn.Cell):
    """H · W in the working precision. With `like`, for only as many rows as that has.

    The result is a term for `Sum`, since the compiled backend multiplies and adds in one pass.
    """

    def __init__(self, config: ConfigGCN) -> None:
        super().__init__()
        self.precision = ms.float16 if config.precision == "fp16" else ms.float32
        self.product, self.first_rows = Product(), FirstRows()
        self.has_kernels, self.hidden_width = uses_kernels(config) and config.precision != "fp16", config.hidden1

    def construct(self, h: Stored, weight: Tensor, like: Stored | None = None, averaged: bool = False) -> Stored:
        """`averaged` tells that propagation has filled in any zeros of H."""
        if self.uses_kernel(h, weight, averaged):
            return {"input": h, "weight": weight}
        h = unmarked(h)
        weight = weight.astype(self.precision)
        if like is None:
            return self.product(h, weight)
        like = unmarked(like["input"]) if isinstance(like, dict) else like
        return self.first_rows(self.product(self.first_rows(h, like) if is_dense(h) else h, weight), like)

    def uses_kernel(self, h: Stored, weight: Tensor, averaged: bool) -> bool:
        if not self.has_kernels or not is_dense(unmarked(h)):
            return False
        has_zeros = (self.is_hidden(weight) or weight.shape[0] >= LONG_ROWS) and not averaged
        return is_faster(weight.shape[0], weight.shape[1], has_zeros)

    def is_hidden(self, weight: Tensor) -> bool:
        """Whether its input is a hidden layer, and so about half zero or more. A wrong guess costs only time."""
        return weight.shape[0] == self.hidden_width


class Convolve(nn.Cell):
    """Â · H · W, in the order that leaves the smaller matrix between the two products. The result is a term for `Sum`.

    Where the zeros of H can be skipped, H · W comes first unless its result is twice as large.
    """

    def __init__(self, config: ConfigGCN, in_dim: int) -> None:
        super().__init__()
        self.transform, self.propagate, self.sum = Transform(config), Propagate(config), Sum(config)
        self.norm = InputNorm(in_dim, config) if config.input_norm else None

    def construct(self, adj: Stored | None, h: Stored, weight: Tensor, seed: Tensor | None) -> Stored:
        plain = unmarked(h)
        if self.norm is not None:
            return self.transform(self.norm(plain if adj is None else self.propagate(adj, plain, seed), seed), weight)
        if adj is None:
            return self.transform(h, weight)
        skips_zeros = self.transform.is_hidden(weight) and self.transform.uses_kernel(h, weight, False)
        cost = weight.shape[0] * (2 if skips_zeros else 1)
        if is_dense(plain) and at_most(row_count(adj) * cost + 1, row_count(plain) * weight.shape[1]):
            return self.transform(self.propagate(adj, plain, seed), weight, averaged=True)
        return self.propagate(adj, self.sum(self.transform(h, weight)), seed)


class Propagate(nn.Cell):
    """Â · H or, over K hops, the weighted mean of H, Â H, ..., Âᴷ H. Training may first drop whole nodes."""

    def __init__(self, config: ConfigGCN) -> None:
        super().__init__()
        self.hops, self.decay = config.hops, 1 - config.teleport
        self.all_hops = MeanOfHops(self.hops, self.decay)
        self.own_weight = float(hop_weights(config.hops, config.teleport)[0])
        self.drop_nodes = Dropout(config.node_dropout, config, NODES)
        self.product, self.first_rows = Product(), FirstRows()

    def construct(self, adj: Stored, h: Tensor, seed: Tensor | None) -> Tensor:
        h = self.drop_nodes(h, seed)
        if self.hops == 1:
            return self.hop(adj, h)
        if self.hops > 1 and has_part(adj, "packed"):
            return self.all_hops(adj["packed"], h.astype(ms.float32)).astype(h.dtype)
        total = h
        for _ in range(self.hops):
            h = self.hop(adj, h) if self.decay == 1 else self.hop(adj, h) * self.decay
            total = total + h
        return total * self.own_weight

    def hop(self, adj: Stored, h: Tensor) -> Tensor:
        if not has_part(adj, "loop"):
            return self.product(adj, h)
        # Â H = s ⊙ (A (s ⊙ H) + λ s ⊙ H)
        scaled = self.first_rows(adj["scale"], h) * h.astype(ms.float32)
        sums = self.product(adj["plain"], scaled)
        scale = self.first_rows(adj["scale"], sums)
        return (scale * (sums + adj["loop"] * self.first_rows(scaled, sums))).astype(h.dtype)
