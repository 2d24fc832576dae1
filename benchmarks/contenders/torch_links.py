"""mindgcn's model of links in PyTorch.

Neither peer has kernels for the scorer's inputs, such as paths and distances. So they get each step's edges, non-edges
and inputs ready made, which mindgcn draws and computes within its epoch. Hiding the step's edges from Â is their work.
"""

from itertools import cycle, islice

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional
from torch_model import Linear, Network, Propagated, WholeGraph, as_torch

HIDDEN, TEMPERATURE, RIVALS, VECTOR_SCALE = 64, 0.15, 256, 4  # as in src/tasks/examples/pairs


def by_case(on_nodes, on_links):
    """What `serve` needs to make a peer's contender for any case."""

    def contender(case, *way):
        return (on_links if case.task == "links" else on_nodes if case.hops else Propagated)(case, *way)

    return contender


class Links(WholeGraph):
    """A subclass gives `convolution` and `call`, and `weigh(values)`, which sets the entries of Â."""

    def __init__(self, case, features):
        super().__init__(case)
        self.features, self.loss = as_torch(case.features, features == "sparse"), self.link_loss
        looped = sparse.csr_array(case.adjacency + sparse.identity(case.adjacency.shape[0]))
        looped.sort_indices()
        self.offsets = torch.from_numpy(looped.indptr).long()
        self.ends = torch.from_numpy(np.array(looped.nonzero())).long()
        self.whole = self.normalised(torch.ones(looped.nnz))
        looped.data = np.arange(looped.nnz)

        written = dict(np.load(case.folder / "steps.npz"))
        self.per_epoch, self.steps = int(written["steps"]), {}
        for part in ("train", "val"):
            starts, ends = (written[f"{part}_{end}"] for end in ("starts", "ends"))
            pairs = (
                np.hstack([starts, written[f"{part}_other_starts"]]),
                np.hstack([ends, written[f"{part}_other_ends"]]),
            )
            self.steps[part] = [
                (torch.from_numpy(np.array(nodes)).long(), torch.from_numpy(inputs), starts.shape[1])
                for *nodes, inputs in zip(*pairs, written[f"{part}_inputs"], strict=True)
            ]
        own = (nodes[:, :edges].numpy() for nodes, _, edges in self.steps["train"])
        self.hidden = [torch.from_numpy(np.ravel(looped[pairs.ravel(), pairs[::-1].ravel()])) for pairs in own]
        self.test = torch.from_numpy(written["test_pairs"].T).long(), torch.from_numpy(written["test_inputs"])

    def build_network(self):
        self.upcoming = cycle(zip(self.steps["train"], self.hidden, strict=True))
        network, width = Network(self.case, self.convolution), self.test[1].shape[1] + 1
        layers = Linear(width, HIDDEN, True), Linear(HIDDEN, HIDDEN, True), Linear(HIDDEN, 1, True)
        network.scorer = nn.Sequential(layers[0], nn.ReLU(True), layers[1], nn.ReLU(True), layers[2])
        return network

    def normalised(self, kept):
        """A hidden edge stays as an entry of 0, so the graph is never built again."""
        scale = torch.zeros(len(self.offsets) - 1).index_add_(0, self.ends[0], kept).rsqrt_()
        return kept * scale.index_select(0, self.ends[0]) * scale.index_select(0, self.ends[1])

    def scored(self, outputs, nodes, inputs):
        vectors = functional.normalize(outputs)
        starts, ends = vectors.index_select(0, nodes[0]), vectors.index_select(0, nodes[1])
        cosines = (starts * ends).sum(1, keepdim=True)
        return self.network.scorer(torch.cat([inputs, cosines * VECTOR_SCALE], 1))[:, 0], starts, ends, cosines

    def link_loss(self, outputs, step):
        nodes, inputs, edges = step
        scores, starts, ends, cosines = self.scored(outputs, nodes, inputs)
        loss = functional.softplus(-scores[:edges]).mean() + functional.softplus(scores[edges:]).mean()
        partner = cosines[:edges, 0] / TEMPERATURE
        for own, others in ((starts, ends), (ends, starts)):
            rivals = (own[:edges] @ (others[edges : edges + RIVALS] / TEMPERATURE).T).exp_().sum(1)
            loss = loss + ((partner.exp() + rivals).log() - partner).mean()
        return loss / 2

    def epoch(self):
        self.network.train()
        for step, hidden in islice(self.upcoming, self.per_epoch):
            self.weigh(self.normalised(torch.ones_like(self.whole).index_fill_(0, hidden, 0)))
            self.learn(self.network(self.features, self.call), step)
        self.weigh(self.whole)
        with torch.inference_mode():
            return self.loss(self.logits(), self.steps["val"][0]).item()

    @torch.inference_mode()
    def predict(self):
        return self.scored(self.logits(), *self.test)[0].numpy()
