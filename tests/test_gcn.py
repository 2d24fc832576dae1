"""The network's logits and gradients against an independent float64 one, whose gradients are finite differences."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse, special

import src
from src.config import FIELDS, ConfigGCN
from src.dataset import Dataset
from src.framework import Tensor, ms, nn
from src.gcn import GCN, GraphConvolution
from src.graph import Graph, Split, numbered
from src.metrics import Accuracy
from src.model.adjacency import normalized_adjacency
from src.ops.step import CompiledStep
from src.ops.weights import copy_weights
from src.runtime.device import on_device
from src.runtime.workers import Team
from src.tasks.targets.objectives import MultiLabelCounts
from src.training.batches import MiniBatches
from src.training.samplers import ShuffledNodes
from src.training.whole_graph import OnLabelledRows

NODES, CLASSES = 60, 3
VARIANTS = {
    "paper": {},
    "deep": {"layers": 3, "bias": True, "skip": True, "norm": "layer", "head": True, "directed": True},
    "batch norm": {"norm": "batch", "skip": True, "self_loop_weight": 2},
    "learned loop": {"learn_self_loop": True, "self_loop_weight": 0.5, "bias": True},
    "smooth": {"layers": 1, "head": True, "hops": 3},
    "no edges": {"hops": 0},
    "tanh": {"activation": "tanh", "norm": "batch", "head": True},
}
ACTIVATIONS = {
    "relu": lambda h: np.maximum(h, 0),
    "elu": lambda h: np.where(h > 0, h, np.expm1(h)),
    "gelu": lambda h: h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2,
    "leaky_relu": lambda h: np.where(h > 0, h, 0.2 * h),
    "tanh": np.tanh,
    "sigmoid": special.expit,
    "silu": lambda h: h * special.expit(h),
    "none": lambda h: h,
}


def data_set(backend, precision="fp32", multi_label=False, dense=False, **settings):
    random = np.random.default_rng(0)
    adjacency = sparse.csr_array(sparse.random(NODES, NODES, 0.02, random_state=1, dtype=np.float32))
    features = sparse.csr_array(sparse.random(NODES, 40, 0.1, random_state=2, dtype=np.float32))
    features = random.normal(size=(NODES, 5)).astype(np.float32) if dense else features
    labels = random.integers(2, size=(NODES, CLASSES)) if multi_label else random.integers(CLASSES, size=NODES)
    graph = Graph(adjacency, numbered(NODES), features, labels=labels, class_names=tuple("abc"))
    config = ConfigGCN(**{"dropout": 0, "hidden1": 20, "aggregation": backend, "precision": precision} | settings)
    return Dataset.of(graph, Split(*np.split(random.permutation(NODES), [9, 20])), on_device(config, NODES))


def reference(dataset, weights):
    """The training nodes' logits, and their loss."""
    config, edges = dataset.prepared.config, dataset.graph.adjacency.toarray().astype(np.float64)
    edges = edges.T if config.directed else np.maximum(edges, edges.T)
    np.fill_diagonal(edges, np.exp(weights["log_self_loop"][0]) if config.learn_self_loop else config.self_loop_weight)
    step = edges / np.sqrt(np.outer(edges.sum(axis=1), edges.sum(axis=1)))
    powers = [np.linalg.matrix_power(step, hop) for hop in range(config.hops + 1)]
    spread = step if config.hops == 1 else np.mean(powers, axis=0)

    h, depth = sparse.csr_array(dataset.prepared.features).toarray().astype(np.float64), config.layers + config.head
    for index in range(depth):
        own = {name.split(".")[-1]: value for name, value in weights.items() if f"{index}." in name}
        out = (spread @ h if index < config.layers else h) @ own["weight"] + own.get("bias", 0)
        h = out + h @ own["skip"] if "skip" in own else out
        if index < depth - 1 and config.norm != "none":
            axis = {"layer": 1, "batch": 0}[config.norm]
            h = (h - h.mean(axis, keepdims=True)) / np.sqrt(h.var(axis, keepdims=True) + 1e-5) * own["gamma"] + own[
                "beta"
            ]
        h = ACTIVATIONS[config.activation](h) if index < depth - 1 else h

    logits, labels = h[dataset.split.train], dataset.labels.values[dataset.split.train]
    if labels.ndim == 2:
        return logits, -np.log(np.where(labels, special.expit(logits), special.expit(-logits))).sum(axis=1).mean()
    return logits, -special.log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()


class Probe(nn.Cell):
    def __init__(self, dataset):
        super().__init__(auto_prefix=False)
        self.network = GCN(dataset.prepared.config, dataset.prepared.features.shape[1], CLASSES)
        self.loss, self.parameters = (
            OnLabelledRows(dataset.task.target.objective()[0]),
            ms.ParameterTuple(self.network.trainable_params()),
        )
        for number, parameter in enumerate(self.parameters):
            if parameter.name != "log_self_loop":
                parameter.set_data(Tensor(np.random.default_rng(number).normal(0, 0.5, parameter.shape), ms.float32))

    def objective(self, inputs, targets, seed):
        logits = self.network(*inputs, seed=seed)
        return self.loss(logits, targets), logits

    def construct(self, inputs, targets, seed):
        gradients, logits = ms.grad(self.objective, None, self.parameters, has_aux=True)(inputs, targets, seed)
        return logits + gradients


def check_against_reference(dataset, batch=None, compiled=False):
    probe, seed = Probe(dataset), Tensor([1], ms.int32)
    batch = batch or dataset.whole_batch(dataset.split.train, True)
    results = CompiledStep(probe).bind(*batch)(seed) if compiled else probe(*batch, seed)
    logits, *gradients = (result.asnumpy() for result in results)
    weights = {parameter.name: parameter.asnumpy().astype(np.float64) for parameter in probe.parameters}
    tolerance = 3e-2 if dataset.prepared.config.precision == "fp16" else 1e-4

    for (name, value), gradient in zip(weights.items(), gradients, strict=True):
        direction = np.random.default_rng(0).normal(size=value.shape)
        higher, lower = (reference(dataset, weights | {name: value + shift * direction})[1] for shift in (1e-6, -1e-6))
        margin = tolerance * np.linalg.norm(gradient) * 3 + 1e-5
        assert (gradient * direction).sum() == pytest.approx((higher - lower) / 2e-6, abs=margin), name
    return logits, reference(dataset, weights)[0], tolerance


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("backend", ["compiled", "portable", "dense"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_logits_and_gradients(variant, backend, precision):
    logits, exact, tolerance = check_against_reference(data_set(backend, precision, **VARIANTS[variant]))
    np.testing.assert_allclose(logits[: len(exact)], exact, atol=tolerance * np.abs(exact).max())


@pytest.mark.parametrize("variant", ["deep", "batch norm"])
def test_the_same_when_compiled(variant):
    logits, exact, _ = check_against_reference(data_set("compiled", **VARIANTS[variant]), compiled=True)
    np.testing.assert_allclose(logits[: len(exact)], exact, atol=1e-3)


@pytest.mark.parametrize(("backend", "precision"), [("compiled", "fp32"), ("portable", "fp16")])
@pytest.mark.parametrize("name", FIELDS["activation"].metadata["choices"])
def test_each_activation(name, backend, precision):
    logits, exact, tolerance = check_against_reference(data_set(backend, precision, activation=name, hidden1=64))
    np.testing.assert_allclose(logits[: len(exact)], exact, atol=tolerance * np.abs(exact).max())


def test_an_activation_given_to_a_layer_in_gcn_py_replaces_the_relu(monkeypatch):
    def with_tanh(in_dim, out_dim, *rest, config):
        return GraphConvolution(in_dim, out_dim, *rest, activation="tanh" if out_dim > CLASSES else None, config=config)

    dataset = data_set("compiled")
    monkeypatch.setattr(src.gcn, "GraphConvolution", with_tanh)
    probe = Probe(dataset)
    logits = probe.network(*dataset.whole_batch(dataset.split.train, False).inputs).asnumpy()
    exact, _ = reference(data_set("compiled", activation="tanh"), copy_weights(probe.parameters))
    np.testing.assert_allclose(logits, exact, atol=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_dense_features_propagated_ahead(multi_label):
    logits, exact, _ = check_against_reference(data_set("compiled", dense=True, multi_label=multi_label))
    np.testing.assert_allclose(logits, exact, atol=1e-4)


@pytest.mark.parametrize("backend", ["compiled", "portable", "dense"])
@pytest.mark.parametrize(
    ("variant", "dense"), [("deep", False), ("learned loop", False), ("learned loop", True), ("paper", True)]
)
def test_a_padded_mini_batch_with_every_neighbour_has_the_whole_graphs_gradient(variant, dense, backend):
    dataset = data_set(backend, dense=dense, batch_size=9, fanout=0, **VARIANTS[variant])
    batches = MiniBatches(ShuffledNodes(dataset, dataset.split.train, Team()), True)
    batches.room += 7
    ((batch, share),) = batches.epoch(0)
    assert share == 1
    check_against_reference(dataset, batch)


def test_every_backend_draws_the_same_dropout():
    dataset = data_set("dense", dropout=0.4, node_dropout=0.2, **VARIANTS["deep"])
    results = []
    for backend, seed in [("dense", 1), ("compiled", 1), ("portable", 1), ("dense", 2)]:
        stored = dataset.with_config(replace(dataset.prepared.config, aggregation=backend))
        outputs = Probe(stored)(*stored.whole_batch(stored.split.train, True), Tensor([seed], ms.int32))
        results.append(np.concatenate([output.asnumpy().ravel() for output in outputs]))
    np.testing.assert_allclose(results[1], results[0], atol=1e-3)
    np.testing.assert_allclose(results[2], results[0], atol=1e-3)
    assert not np.allclose(results[3], results[0], atol=0.1)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
@pytest.mark.parametrize("backend", ["compiled", "portable"])
def test_set_train_turns_on_hidden_dropout_and_batch_norm(backend, compiled):
    graph = data_set(backend, dense=True).graph
    adj, features = normalized_adjacency(graph, aggregation=backend), Tensor(graph.features)
    network = GCN(ConfigGCN(dropout=0.5, input_dropout=0, norm="batch", aggregation=backend), 5, CLASSES)
    for training in (True, False):
        network.set_train(training)

        def forward(features):
            return network(adj, features)

        run, mean_before = ms.jit(forward) if compiled else forward, network.between[0].mean.asnumpy().copy()
        assert np.array_equal(run(features).asnumpy(), run(features).asnumpy()) != training
        assert np.array_equal(network.between[0].mean.asnumpy(), mean_before) != training


def test_accuracy_ignores_padding():
    logits = Tensor([[2.0, -1.0], [2.0, 1.0], [0.0, 1.0]])
    assert Accuracy()(logits, Tensor([[0.5, 0], [0, 0.5], [0, 0]])).item() == 0.5
    assert MultiLabelCounts()(logits, Tensor([[0.5, -0.5], [-0.5, 0.5], [0, 0]]))[0].item() == 0.5


def test_the_example_in_the_method_prints_what_the_page_shows(monkeypatch, capsys):
    program, output = re.findall(r"```\w*\n(.*?)```", (ROOT / "docs/method.md").read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.setitem(sys.modules, "mindgcn", src)
    exec(program, {})
    assert capsys.readouterr().out == output
