import gc

import numpy as np
import psutil
import pytest
from scipy import sparse
from small_models import random_graph

import src as mindgcn_api
from src.framework import Tensor, ms, nn, ops


class TheirNetwork(nn.Cell):
    def __init__(self, dropout=None):
        super().__init__()
        self.encoder = nn.Dense(6, 8)
        self.convolution = mindgcn_api.GraphConvolution(8, 3, dropout, "relu")

    def construct(self, adj, features):
        return self.convolution(adj, self.encoder(features))


def by_hand(graph):
    looped = np.maximum(graph.adjacency.toarray(), graph.adjacency.toarray().T).astype(float)
    np.fill_diagonal(looped, 1)
    return looped / np.sqrt(np.outer(looped.sum(axis=1), looped.sum(axis=1)))


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
@pytest.mark.parametrize("aggregation", ["dense", "portable", "compiled"])
def test_the_layer_gives_value_and_gradient_in_another_network(aggregation, compiled):
    graph, network = random_graph(30), TheirNetwork()
    adj = mindgcn_api.normalized_adjacency(sparse.coo_matrix(graph.adjacency), aggregation=aggregation)

    def loss(features):
        return ops.square(network(adj, features)).sum() / 2

    step = ms.value_and_grad(loss, None, [network.encoder.weight, network.convolution.weight])
    value, gradients = (ms.jit(step) if compiled else step)(Tensor(graph.features))

    hidden = graph.features @ network.encoder.weight.asnumpy().T + network.encoder.bias.asnumpy()
    weight = network.convolution.weight.asnumpy()
    output = np.maximum(by_hand(graph) @ hidden @ weight, 0)
    back = by_hand(graph).T @ output
    assert value.asnumpy() == pytest.approx((output**2).sum() / 2, rel=1e-4)
    np.testing.assert_allclose(gradients[0].asnumpy(), weight @ back.T @ graph.features, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(gradients[1].asnumpy(), hidden.T @ back, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
def test_dropout_follows_set_train(compiled):
    graph, network = random_graph(30), TheirNetwork(dropout=0.5)
    adj, features = mindgcn_api.normalized_adjacency(graph), Tensor(graph.features)
    for training in (True, False):
        network.set_train(training)

        def forward(adj, features):
            return network(adj, features)

        run = ms.jit(forward) if compiled else forward
        assert np.array_equal(run(adj, features).asnumpy(), run(adj, features).asnumpy()) != training


def resident_megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 2**20


def test_many_calls_are_quiet_write_nothing_and_keep_memory_flat(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    layer, inputs = ms.jit(TheirNetwork()), (ops.eye(30), Tensor(random_graph(30).features))
    before, resident = layer(*inputs).asnumpy(), []
    for seed in range(5):
        graph = random_graph(300 + seed, seed)
        model = mindgcn_api.fit(graph, preset="paper", epochs=1, hidden1=256).model
        for _ in range(20):
            model.predict(graph)
        resident.append(resident_megabytes())
    assert np.median(np.diff(resident)) < 5  # a compiled step that stayed would take over 10 MB
    assert capfd.readouterr() == ("", "") and not any(tmp_path.iterdir())
    np.testing.assert_array_equal(layer(*inputs).asnumpy(), before)  # the user's own compiled code still runs
