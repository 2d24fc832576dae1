"""The Graph Convolutional Network of Kipf & Welling (2017). docs/method.md derives it.

    H' = ReLU(Â · H · W)    with    Â = D^-½ (A + λI) D^-½

H has a row per node, and starts as the features. W is learned. Â averages each node with its neighbours: A is the
adjacency matrix, λ the weight of a self-loop (1 in the paper), and D holds the row sums of A + λI. `block_cutter` in
features/prepared.py builds Â. `config.activation` can replace the ReLU. The last layer has none and returns logits;
softmax and the loss are in metrics.py.

A layer may be given only a block of Â, (R, N), to compute R nodes from the N that they aggregate from; the R come
first among the N. On a whole graph R = N. A `Stored` matrix is a dense tensor or the parts of a sparse one.
"""

from itertools import pairwise

import numpy as np

from .config import ConfigGCN
from .framework import Tensor, ms, nn
from .ops.activation import Activation
from .ops.addition import Sum
from .ops.convolution import Convolve, Transform, with_self_loops
from .ops.dropout import Dropout, layer_seed, training_seed
from .ops.own_layer import OwnConvolution
from .ops.product import Stored
from .ops.weights import random_matrix, zeros

Blocks = Stored | list[Stored | None] | None  # None in place of a block is the identity: no propagation
AS_IN_THE_PAPER = ConfigGCN(bias=False, skip=False, hops=1, node_dropout=0)


class GraphConvolution(nn.Cell):
    """act(Â · dropout(H) · W), called as `layer(adj, features)`. `config` can add a skip connection and a bias.

    adj is Â, (R, N), or None for the identity; features is H, (N, in); the result is (R, out).
    Dropout is on after `set_train()`, or when a `seed` is given: an int32 tensor of one element.
    """

    def __init__(
        self,
        feature_in_dim: int,
        feature_out_dim: int,
        dropout_ratio: float | None = None,
        activation: str | nn.Cell | None = None,
        config: ConfigGCN = AS_IN_THE_PAPER,
    ) -> None:
        super().__init__()
        self.weight = random_matrix("weight", feature_in_dim, feature_out_dim)
        self.skip = random_matrix("skip", feature_in_dim, feature_out_dim) if config.skip else None
        self.bias = zeros("bias", feature_out_dim) if config.bias else None
        self.dropout = Dropout(dropout_ratio or 0.0, config, width=feature_in_dim)
        self.convolve, self.transform, self.sum = Convolve(config, feature_in_dim), Transform(config), Sum(config)
        self.activation = nn.get_activation(activation) if isinstance(activation, str) else activation

    def construct(self, adj: Stored | None, features: Stored, seed: Tensor | None = None) -> Tensor:
        seed = training_seed(seed, self.training)
        h = self.dropout(features, seed)
        neighbours = self.convolve(adj, h, self.weight, seed)  # Â · H · W
        itself = None if self.skip is None else self.transform(h, self.skip, like=neighbours)  # H[:R] · W_skip
        output = self.sum(neighbours, itself, self.bias)
        return output if self.activation is None else self.activation(output)


class Linear(nn.Cell):
    """H · W + b, which looks at each node on its own."""

    def __init__(self, in_dim: int, out_dim: int, config: ConfigGCN) -> None:
        super().__init__()
        self.weight = random_matrix("weight", in_dim, out_dim)
        self.bias = zeros("bias", out_dim) if config.bias else None
        self.transform, self.sum = Transform(config), Sum(config)

    def construct(self, h: Tensor) -> Tensor:
        return self.sum(self.transform(h, self.weight), bias=self.bias)


class GCN(nn.Cell):
    """Graph convolutions with an activation between them and, if `config.head` is set, a linear layer at the end.

    Called as `network(adj, features)`, where `adj` is Â or a list with a block for each convolution. It returns fp32
    logits, (R, output_dim). To learn the self-loop weight λ, give the plain A and the nodes' `degrees`, (N, 1).
    Dropout is on, and batch norm learns its statistics, after `set_train()` or when a `seed` is given.
    """

    def __init__(self, config: ConfigGCN, input_dim: int, output_dim: int) -> None:
        super().__init__()
        self.convolutions, self.depth = config.layers, config.layers + config.head
        widths = [input_dim, *[config.hidden1] * (self.depth - 1), output_dim]
        first, *others = pairwise(widths)
        convolution = GraphConvolution if config.layer is None else OwnConvolution  # see docs/own-layer.md
        layers = [convolution(*first, None if config.input_norm else config.feature_dropout, config=config)]
        layers += [convolution(*shape, config=config) for shape in others[: config.layers - 1]]
        self.layers = nn.CellList([*layers, Linear(*others[-1], config)] if config.head else layers)
        # Each hidden layer's activation acts here, in one pass with norm and dropout, unless the layer has its own.
        activations = [config.activation if layer.activation is None else "none" for layer in layers]
        self.between = nn.CellList([Activation(name, config.hidden1, config) for name in activations[: self.depth - 1]])
        start = np.log([config.self_loop_weight], dtype=np.float32)  # learning the logarithm keeps λ positive
        self.log_self_loop = ms.Parameter(start, "log_self_loop") if config.learn_self_loop else None

    def construct(
        self, adj: Blocks, features: Stored, degrees: Tensor | None = None, seed: Tensor | None = None
    ) -> Tensor:
        h, seed = features, training_seed(seed, self.training)
        for index in range(self.depth):
            h = self.layer(index, adj, h, degrees, layer_seed(seed, index))
        return h.astype(ms.float32)  # type: ignore[union-attr]

    def layer(
        self, index: int, adj: Blocks, h: Stored, degrees: Tensor | None = None, seed: Tensor | None = None
    ) -> Tensor:
        """One layer, with the activation that follows it."""
        if index == self.convolutions:
            return self.layers[index](h)  # the head
        block = adj[index] if isinstance(adj, list) else adj
        if self.log_self_loop is not None:
            block = with_self_loops(block, self.log_self_loop, degrees)
        h = self.layers[index](block, h, seed)
        return h if index == self.depth - 1 else self.between[index](h, seed)  # dropout(activation(norm(h)))
