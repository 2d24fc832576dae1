"""DGL. Arguments: the case's folder; features `sparse` or `dense`."""

import warnings

import dgl
import torch
from dgl.nn import GraphConv
from protocol import serve
from scipy import sparse
from torch.nn import functional
from torch_links import Links, by_case
from torch_model import Linear, WholeGraph, as_torch

warnings.filterwarnings("ignore")


class Convolution(GraphConv):
    """GraphConv takes only dense input, so sparse features meet the weights first."""

    def forward(self, graph, h):
        if not h.is_sparse_csr:
            return super().forward(graph, h)
        bare = GraphConv(self._out_feats, self._out_feats, weight=False, bias=False, allow_zero_in_degree=True)
        sums = bare(graph, h @ self.weight)
        return sums if self.bias is None else sums + self.bias


class DGL(WholeGraph):
    def __init__(self, case, features):
        super().__init__(case)
        self.features = as_torch(case.features, features == "sparse")
        self.build()

    def build(self):
        kind = torch.int64 if self.case.batch_size else torch.int32
        self.graph = dgl.add_self_loop(dgl.from_scipy(sparse.csr_matrix(self.case.adjacency), idtype=kind))

    def convolution(self, fan_in, fan_out, bias):
        # "both" would take the degrees from the sample, and the model would then fail on the whole graph.
        norm = "right" if self.case.batch_size else "both"
        return Convolution(fan_in, fan_out, norm, bias=bias, allow_zero_in_degree=True)

    def call(self, layer, _, h):
        return layer(self.graph, h)

    def epoch(self):
        if not self.case.batch_size:
            return super().epoch()
        self.network.train()
        for logits, labels in self.batches(self.train):
            self.learn(logits, labels)
        self.network.eval()
        with torch.no_grad():
            return sum(functional.cross_entropy(*batch, reduction="sum").item() for batch in self.batches(self.val))

    def batches(self, nodes):
        sampler = dgl.dataloading.NeighborSampler([self.case.fanout] * self.case.layers)
        loader = dgl.dataloading.DataLoader(self.graph, nodes, sampler, batch_size=self.case.batch_size, shuffle=True)
        for inputs, outputs, blocks in loader:
            logits = self.network(self.features[inputs], lambda layer, index, h, b=blocks: layer(b[index], h))
            yield logits, self.labels[outputs]

    def predict(self):
        self.build()  # a graph to predict on is a new one
        return super().predict()


class DGLLinks(Links):
    convolution = Linear

    def __init__(self, case, features):
        super().__init__(case, features)
        self.graph = dgl.graph(tuple(self.ends.flip(0).int()))

    def weigh(self, values):
        self.values = values[:, None]

    def call(self, layer, _, h):
        return dgl.ops.u_mul_e_sum(self.graph, layer(h), self.values)


serve(by_case(DGL, DGLLinks))
