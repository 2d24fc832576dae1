"""The same GCN in PyTorch, around a peer's own convolution, with every saving that we know of for it."""

from itertools import pairwise

import torch
from scipy import sparse
from torch import nn
from torch.nn import functional


def as_torch(features, keep_sparse):
    if not sparse.issparse(features):
        return torch.from_numpy(features)
    if not keep_sparse:
        return torch.from_numpy(features.toarray())
    parts = (torch.from_numpy(part) for part in (features.indptr, features.indices, features.data))
    return torch.sparse_csr_tensor(*parts, features.shape)


class Network(nn.Module):
    """`convolution(fan_in, fan_out, bias)` makes a layer, and `call(layer, index, h)` applies it."""

    def __init__(self, case, convolution):
        super().__init__()
        self.case = case
        widths = [case.features.shape[1], *[case.hidden1] * (case.layers + case.head - 1), case.outputs]
        pairs = list(pairwise(widths))
        self.convolutions = nn.ModuleList(convolution(*pair, case.bias) for pair in pairs[: case.layers])
        self.skips = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(pair)) for pair in pairs[: case.layers * case.skip]
        )
        norm = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}[case.norm]
        self.norms = nn.ModuleList(norm(width) for width in widths[1:-1])
        self.head = nn.Linear(*pairs[-1], bias=case.bias) if case.head else nn.Identity()

    def forward(self, h, call):
        h = self.dropout(h, self.case.input_dropout)
        for index, layer in enumerate(self.convolutions):
            sums = call(layer, index, h)
            h = sums + (h if len(h) == len(sums) else h[: len(sums)]) @ self.skips[index] if self.skips else sums
            if index < len(self.norms):
                h = self.dropout(self.norms[index](h).relu_(), self.case.dropout)
        return self.head(h)

    def dropout(self, h, rate):
        if not (rate and self.training):
            return h
        if h.is_sparse_csr:
            return torch.sparse_csr_tensor(
                h.crow_indices(), h.col_indices(), functional.dropout(h.values(), rate), h.shape
            )
        return functional.dropout(h, rate)


class WholeGraph:
    """A subclass sets `features`, and gives `convolution` and `call`."""

    def __init__(self, case):
        self.case = case
        self.labels, self.train, self.val = (torch.from_numpy(a).long() for a in (case.labels, case.train, case.val))
        self.loss = functional.cross_entropy

    def start(self, seed):
        torch.manual_seed(seed)
        self.network = self.build_network()
        penalised = self.network.convolutions[0] if self.case.decay_layers == "first" else self.network
        decayed = set(penalised.parameters())
        groups = [
            {"params": list(penalised.parameters()), "weight_decay": self.case.weight_decay},
            {"params": [parameter for parameter in self.network.parameters() if parameter not in decayed]},
        ]
        self.optimizer = torch.optim.Adam(groups, self.case.learning_rate, fused=torch.__version__ >= "2.4")

    def build_network(self):
        return Network(self.case, self.convolution)

    def learn(self, outputs, targets):
        self.optimizer.zero_grad()
        self.loss(outputs, targets).backward()
        self.optimizer.step()

    def epochs(self, count):
        for _ in range(count):
            self.epoch()

    def epoch(self):
        self.learn(self.network.train()(self.features, self.call)[self.train], self.labels[self.train])
        return self.loss(self.logits()[self.val], self.labels[self.val]).item()

    @torch.inference_mode()
    def logits(self):
        return self.network.eval()(self.features, self.call)

    def predict(self):
        return self.logits().numpy()


class Linear(nn.Module):
    """Unlike nn.Linear, it stores its weights the way round in which a sparse product reads them."""

    def __init__(self, fan_in, fan_out, bias):
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(fan_in, fan_out)))
        self.bias = nn.Parameter(torch.zeros(fan_out)) if bias else None

    def forward(self, h):
        return h @ self.weight if self.bias is None else (h @ self.weight).add_(self.bias)


class Propagated(WholeGraph):
    """For inputs that already hold the neighbours' values. No layer propagates, so a pass reads only its own rows."""

    convolution = Linear

    def __init__(self, case, features, *_):
        super().__init__(case)
        self.rows = {
            part: as_torch(case.features[getattr(case, part)], features == "sparse") for part in ("train", "val")
        }
        if case.task == "numbers":
            self.labels, self.loss = torch.from_numpy(case.labels).float()[:, None], functional.mse_loss
        self.targets = {"train": self.labels[self.train], "val": self.labels[self.val]}

    def call(self, layer, _, h):
        return layer(h)

    def epoch(self):
        self.learn(self.network.train()(self.rows["train"], self.call), self.targets["train"])
        with torch.inference_mode():
            return self.loss(self.network.eval()(self.rows["val"], self.call), self.targets["val"]).item()

    @torch.inference_mode()
    def logits(self):
        return self.network.eval()(as_torch(self.case.features, True), self.call)
