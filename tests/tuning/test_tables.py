"""What `auto` does with columns: rare classes, numbers, columns of noise, and the user's own settings."""

from dataclasses import replace

import numpy as np
import pytest
from feature_graphs import SPLIT, N, communities, with_columns
from scipy import sparse

import src as api
from src.config import ConfigGCN
from src.dataset import Dataset
from src.graph import Graph, numbered
from src.splits.drawing import choose_split
from src.tuning.trials import Trials

QUIET = {"save_TSNE": False, "report": False}
ALL_INPUTS = {"preset": "paper", "hops": 0, "quantiles": True, "aggregates": True, "spread_labels": True}


def raced(graph, **given):
    return Trials(graph, SPLIT, given).candidates()[1]


@pytest.mark.parametrize("target", ["classes", "two classes", "labels", "numbers"])
def test_shuffled_test_targets_change_no_weight_threshold_or_interval(target):
    graph = replace(communities(), splits=(SPLIT,))
    group, score = graph.labels, graph.attributes["score"]
    labels, names = {
        "classes": (group, ("a", "b", "c")),
        "two classes": (((group == 2) & (score > 1)).astype(int), ("no", "yes")),
        "labels": (np.column_stack([group > 0, group > 1]).astype(np.int8), ("a", "b")),
        "numbers": (group + np.random.default_rng(0).normal(0, 0.3, N), ()),
    }[target]
    shuffled = np.concatenate([labels[:195], np.random.default_rng(0).permutation(labels[195:])])
    settings = QUIET | {"epochs": 15} | ({} if target == "two classes" else ALL_INPUTS)
    one, other = (api.fit(replace(graph, labels=each, class_names=names), **settings) for each in (labels, shuffled))
    assert one.metrics["runs"][0]["test_loss"] != other.metrics["runs"][0]["test_loss"]
    assert one.findings.reasons[0] == other.findings.reasons[0]
    for first, second in zip(*([run.model, run.model.fallback or run.model] for run in (one, other)), strict=True):
        assert first.task == second.task
        np.testing.assert_equal(first.weights, second.weights)


def test_one_positive_in_400_is_found():
    """Only a large amount together with a neighbour's high risk marks a case."""
    random, nodes = np.random.default_rng(0), 20_000
    positive = np.arange(nodes) % 400 == 0
    amount, risk = random.lognormal(3 + 2 * positive), random.normal(size=nodes)
    targets = random.integers(nodes, size=(nodes, 2))
    targets[positive, 0] = random.choice(np.flatnonzero(risk > 2.5), positive.sum())
    edges = sparse.csr_array((np.ones(2 * nodes, bool), (np.arange(2 * nodes) // 2, targets.ravel())), (nodes, nodes))
    columns = {"amount": amount, "risk": risk}
    graph = Graph(edges.astype(np.float32), numbered(nodes), None, (), columns, 1 * positive, ("no", "yes"))
    settings = Trials(graph, choose_split(graph), {}).candidates()[1]["aggregates"]
    metrics = api.fit(graph, preset="paper", **settings, **QUIET).metrics
    assert metrics["test_average_precision"] > 0.25 and metrics["test_recall"] > 0


def test_a_column_of_noise_leaves_the_candidates_of_a_graph_without_columns():
    plain = raced(with_columns(communities()))
    noisy = raced(with_columns(communities(), noise=np.random.default_rng(5).normal(size=N)))
    assert noisy.pop("skip with columns") == plain["skip"]
    assert noisy == {name: settings | {"own_columns": False} for name, settings in plain.items()}


def test_words_without_columns_race_no_further_inputs():
    words = sparse.csr_array(np.random.default_rng(0).random((N, 300)) < 0.05, dtype=np.float32)
    assert list(raced(communities(features=words))) == ["paper", "no edges", "skip"]
    beside_noise = replace(communities(features=words), attributes={"noise": np.random.default_rng(5).normal(size=N)})
    assert raced(beside_noise) == raced(communities(features=words))


def test_long_texts_get_batch_norm_unless_they_need_mini_batches(monkeypatch):
    shares = np.random.default_rng(0).random((N, 300))
    short, long = (communities(features=sparse.csr_array(shares < share, dtype=np.float32)) for share in (0.05, 0.4))
    assert raced(long)["skip"]["norm"] == "batch"
    assert raced(short)["skip"]["norm"] == raced(long, batch_size=64)["skip"]["norm"] == "layer"
    monkeypatch.setattr("src.tuning.candidates.MANY_LABELS", len(SPLIT.train))
    assert list(raced(long)) == ["skip"] != list(raced(short))
    monkeypatch.setattr("src.runtime.memory.available_bytes", lambda workers=1: 700e6)
    assert raced(long)["skip"]["norm"] == "layer"


def test_the_users_hops_rule_out_candidates():
    assert "spread labels" in raced(communities()).keys() - raced(communities(), hops=1).keys()
    for settings in raced(communities(), hops=0).values():
        assert not (settings["aggregates"] or settings["spread_labels"] or settings["position"])


def test_a_model_can_leave_out_the_columns_beside_its_matrix():
    words = sparse.csr_array(np.random.default_rng(0).random((N, 300)) < 0.05, dtype=np.float32)
    graph = replace(communities(features=words), attributes={"age": np.random.default_rng(5).normal(size=N)})
    dataset = Dataset.of(graph, choose_split(graph), ConfigGCN())
    assert "age" in dataset.preparation.feature_names
    assert len(dataset.with_config(ConfigGCN(table_columns=False)).preparation.feature_names) == 300
