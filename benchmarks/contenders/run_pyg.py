"""PyTorch Geometric. Arguments: the case's folder; features `sparse` or `dense`; adjacency `csr` or `list`."""

import warnings

import numpy as np
import torch
from protocol import serve
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor
from torch_links import Links, by_case
from torch_model import WholeGraph, as_torch

warnings.filterwarnings("ignore", "Sparse")


class PyG(WholeGraph):
    def __init__(self, case, features, adjacency):
        super().__init__(case)
        self.features, self.form = as_torch(case.features, features == "sparse"), adjacency
        self.normalise()

    def normalise(self):
        entries, nodes = self.case.adjacency.tocoo(), len(self.labels)
        edges = gcn_norm(torch.from_numpy(np.array([entries.row, entries.col], np.int64)), num_nodes=nodes)
        self.graph = (to_torch_csr_tensor(*edges, size=nodes),) if self.form == "csr" else edges

    def convolution(self, fan_in, fan_out, bias):
        return GCNConv(fan_in, fan_out, bias=bias, normalize=False)

    def call(self, layer, _, h):
        return layer(h, *self.graph)

    def predict(self):
        self.normalise()  # a graph to predict on is a new one
        return super().predict()


class PyGLinks(Links):
    convolution, call = PyG.convolution, PyG.call

    def __init__(self, case, features, adjacency):
        super().__init__(case, features)
        self.form = adjacency

    def weigh(self, values):
        if self.form == "csr":
            self.graph = (torch.sparse_csr_tensor(self.offsets, self.ends[1], values, self.case.adjacency.shape),)
        else:
            self.graph = self.ends, values


serve(by_case(PyG, PyGLinks))
