"""Graph attention (Veličković et al. 2018) as a layer of one's own: python examples/attention.py [GRAPH]"""

import sys

import mindgcn
from mindgcn.framework import nn, ops  # MindSpore's own, imported without its warnings

SETTINGS = {"preset": "paper", "hidden1": 32, "activation": "elu", "dropout": 0.7, "decay_layers": "all"}
SETTINGS |= {"epochs": 300, "early_stopping": 50, "monitor": "score"}


class Attention(nn.Cell):
    """Each node takes a mean of its neighbours and itself, with shares that it learns. The heads are averaged."""

    def __init__(self, feature_in_dim, feature_out_dim, heads=4):
        super().__init__()
        self.linear = nn.Dense(feature_in_dim, feature_out_dim, has_bias=False, weight_init="xavier_uniform")
        self.as_source = nn.Dense(feature_out_dim, heads, has_bias=False, weight_init="xavier_uniform")
        self.as_target = nn.Dense(feature_out_dim, heads, has_bias=False, weight_init="xavier_uniform")

    def construct(self, sources, targets, weights, features):
        nodes, h = features.shape[0], self.linear(features)  # (N, out)
        scores = ops.leaky_relu(self.as_source(h)[sources] + self.as_target(h)[targets], 0.2)  # (E, heads)
        # A softmax over the edges that reach each node.
        largest = ops.unsorted_segment_max(ops.stop_gradient(scores), targets, nodes)
        shares = ops.exp(scores - ops.stop_gradient(largest)[targets])
        shares = shares / ops.unsorted_segment_sum(shares, targets, nodes)[targets]
        return ops.unsorted_segment_sum(shares.mean(1, keep_dims=True) * h[sources], targets, nodes)


if __name__ == "__main__":
    graph = mindgcn.load(sys.argv[1] if len(sys.argv) > 1 else "digits")
    print("Attention:  ", mindgcn.fit(graph, layer=Attention, **SETTINGS))
    print("Convolution:", mindgcn.fit(graph, **SETTINGS))
