"""The cut-down matrix of a convolution over several hops, against the exact one."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import random_graph, random_model

import src as api
from src.config import ConfigGCN
from src.dataset import Dataset
from src.features.prepared import block_cutter
from src.graph import dense
from src.model.adjacency import normalized_matrix
from src.ops.cpu.diffusion import Diffusion, hop_weights, propagate
from src.runtime.device import on_device
from src.runtime.workers import Team
from src.splits.drawing import choose_split
from src.training.propagated import PropagatedBatches

SETTINGS = {"layers": 1, "hops": 3, "teleport": 0.3, "batch_size": 8, "consistency": 1.0, "node_dropout": 0.5}


def exact_matrix(graph, config, weights):
    step = normalized_matrix(graph, config).toarray().astype(float)
    return sum(weight * np.linalg.matrix_power(step, hop) for hop, weight in enumerate(weights))


@given(st.integers(0, 999), st.booleans(), st.sampled_from([0.0, 0.4]), st.booleans())
def test_whole_rows_are_the_exact_ones(seed, directed, teleport, sparse_features):
    graph = random_graph(25, seed, sparse_features=sparse_features)
    config = ConfigGCN(directed=directed, self_loop_weight=2, adjacency_norm=("symmetric", "random_walk")[seed % 2])
    weights = hop_weights(3, teleport)
    nodes = np.random.default_rng(seed).integers(25, size=40)
    rows, exact = Diffusion(block_cutter(graph, config), weights, 25).rows(nodes), exact_matrix(graph, config, weights)
    np.testing.assert_allclose(rows.toarray(), exact[nodes], atol=5e-3)
    np.testing.assert_allclose(propagate(rows, graph.features), rows @ dense(graph.features), atol=1e-5)


@given(st.integers(0, 999))
def test_cut_rows_keep_the_largest_entries_and_the_sum(seed):
    graph, weights = random_graph(25, seed, degree=5), hop_weights(2, 0.2)
    rows = Diffusion(block_cutter(graph, ConfigGCN()), weights, 4).rows(np.arange(25)).toarray()
    exact = exact_matrix(graph, ConfigGCN(), weights)
    np.testing.assert_allclose(rows.sum(axis=1), exact.sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose((exact * (rows > 0)).sum(axis=1), np.sort(exact)[:, -4:].sum(axis=1), rtol=1e-4)


def test_a_random_walk_takes_the_mean_over_a_node_and_its_neighbours():
    graph = random_graph(25)
    looped = graph.undirected.toarray() + 2 * np.eye(25)
    found = normalized_matrix(graph, ConfigGCN(self_loop_weight=2, adjacency_norm="random_walk")).toarray()
    np.testing.assert_allclose(found, looped / looped.sum(axis=1, keepdims=True), atol=1e-6)


def test_the_unlabelled_nodes_of_a_step_come_from_the_whole_graph(monkeypatch):
    graph = random_graph(200)
    dataset = Dataset.of(graph, choose_split(graph), on_device(ConfigGCN(**SETTINGS), 200))
    asked, rows = [], Diffusion.rows
    monkeypatch.setattr(Diffusion, "rows", lambda self, nodes: asked.append(nodes[8:108]) or rows(self, nodes))
    list(PropagatedBatches(dataset, "train", Team()).epoch(0))
    assert np.isin(asked, dataset.split.test).mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("backend", ["compiled", "portable"])
def test_training_on_propagated_features_agrees_with_prediction(backend):
    digits = api.load("digits")
    graph = replace(digits, splits=(choose_split(digits, train_nodes_num=50),))
    extras = {"input_norm": True, "gradient_clip": 0.5, "consistency_loss": "cross_entropy", "fanout": 0, "bias": True}
    run = api.fit(graph, preset="paper", epochs=12, input_dropout=0.1, aggregation=backend, **SETTINGS, **extras)
    assert run.test_accuracy > 0.85
    assert run.val_accuracy == pytest.approx(run.findings.history["val_acc"][run.metrics["best_epoch"] - 1], abs=0.015)


def test_the_input_norm_is_exported(tmp_path):
    graph = random_graph(30, sparse_features=True)
    model = random_model(graph, layers=1, hops=2, input_norm=True)
    model.export(tmp_path / "model.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, model.export_inputs(graph))
    np.testing.assert_allclose(found, model.predict_proba(graph), atol=2e-5)
