"""Training where matrix products round to fp16: on the first Ascend 910 always, and elsewhere by --precision."""

from dataclasses import replace

import numpy as np
import pytest
from link_graphs import ENCODER, clustered, clustered_edges, graph_of
from made_up_targets import with_several
from scipy import sparse

from src import framework
from src.config import ConfigGCN
from src.dataset import Dataset
from src.framework import Tensor, ms, nn, ops
from src.graph import Reading
from src.ops import sums
from src.runtime import device
from src.tasks import split_for_task
from src.training.trainer import Trainer

EXACT = ops.MatMul


class RoundedMatMul(nn.Cell):
    """Rounds its inputs and its result, in both passes."""

    def __init__(self, transpose_a=False, transpose_b=False):
        super().__init__()
        self.turn_a, self.turn_b = transpose_a, transpose_b

    def construct(self, a, b):
        return product(a.T if self.turn_a else a, b.T if self.turn_b else b)

    def bprop(self, a, b, _out, gradient):
        of_a, of_b = product(gradient, b if self.turn_b else b.T), product(a if self.turn_a else a.T, gradient)
        return of_a.T if self.turn_a else of_a, of_b.T if self.turn_b else of_b


def product(a, b):
    return rounded(EXACT()(rounded(a), rounded(b))).astype(a.dtype)


def rounded(values):
    return values.astype(ms.float16).astype(ms.float32)


@pytest.fixture
def first_910(monkeypatch):
    monkeypatch.setattr(ops, "MatMul", RoundedMatMul)
    monkeypatch.setattr(ops, "matmul", product)
    monkeypatch.setattr(framework, "_is_first_910", lambda: True)


def skipped_steps(graph, monkeypatch, **settings):
    """In two epochs, with the backend that a card would take."""
    with monkeypatch.context() as card:
        card.setattr(device, "use_device", lambda *_: ("Ascend", 0))
        config = replace(device.on_device(ConfigGCN(**settings), graph.num_nodes), device_target="CPU")
    trainer = Trainer(Dataset.of(*split_for_task(graph, config), config))
    trainer.start(0)
    assert np.isfinite([list(trainer.epoch(0, number).values()) for number in (1, 2)]).all()
    return 2 * trainer.steps_per_epoch - trainer.state()["global_step"].item()


def test_links_learn_from_every_step_though_some_vectors_are_zero(first_910, monkeypatch):
    words = sparse.csr_array(np.random.default_rng(0).random((200, 20)) < 0.05, dtype=np.float32)
    assert skipped_steps(graph_of(clustered_edges(200, 300), 200, words), monkeypatch, **ENCODER) == 0


def test_large_labels_and_edge_weights_overflow_nothing(first_910, monkeypatch):
    graph, prices = clustered(200, 600), np.random.default_rng(0).lognormal(14, 2, 200)
    graph = replace(graph, adjacency=graph.adjacency * np.float32(1e6), labels=prices, reading=Reading(task="numbers"))
    assert skipped_steps(graph, monkeypatch, learn_self_loop=True) == 0


def test_several_targets_learn_from_every_step(first_910, monkeypatch):
    assert skipped_steps(with_several(200), monkeypatch) == 0


@pytest.mark.parametrize("size", [1e-9, 1e6])
def test_sums_keep_the_range_of_fp32(first_910, size):
    values = np.random.default_rng(0).random((5, 3), np.float32) * np.float32(size)
    matrix, factors = Tensor(values), Tensor(values[:, :1].copy())
    np.testing.assert_allclose(sums.row_sums(matrix).asnumpy(), values.sum(1, keepdims=True), rtol=1e-5)
    np.testing.assert_allclose(sums.column_means(matrix).asnumpy(), values.mean(0), rtol=1e-5)
    np.testing.assert_allclose(sums.scaled_rows(matrix, factors).asnumpy(), values * values[:, :1], rtol=1e-5)
