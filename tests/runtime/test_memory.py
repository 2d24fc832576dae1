"""Choosing between the whole graph and mini-batches. test_cards.py compares the estimates with a card's peaks."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from control_groups import limited
from scipy import sparse

from src import fit
from src.config import ConfigGCN
from src.dataset import Dataset
from src.errors import MindGCNError
from src.formats import load
from src.graph import Graph, Split
from src.runtime import memory, ranks
from src.splits.drawing import choose_split
from src.system import cgroups
from src.tasks.examples.results import Encoded
from src.tuning.candidates import epoch_seconds

ON_CPU = ConfigGCN(hidden1=16_000, fanout=2, device_target="CPU", precision="fp32", aggregation="compiled")
ON_CARD = ConfigGCN(hidden1=2000, fanout=2, device_target="GPU", precision="fp16", aggregation="portable")


@pytest.fixture(scope="module")
def digits():
    graph = load("digits")
    return Dataset.of(graph, choose_split(graph), ON_CPU)


@pytest.fixture(autouse=True)
def small_batches_and_no_card(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_SIZE", 8)
    monkeypatch.setattr(memory, "card_bytes", lambda: None)
    monkeypatch.setattr(memory, "kernel_route", lambda: "shared memory")


def test_the_containers_limit_decides_between_whole_graph_mini_batches_and_refusal(digits, tmp_path, monkeypatch):
    def under(limit, **settings):
        monkeypatch.setattr(cgroups, "PROCESS", limited(tmp_path, "version 2", [{}, {"memory": limit}]))
        return memory.fitted_to_memory(digits, replace(ON_CPU, **settings))[0].batch_size

    assert under("max") == 0
    assert under(1_300_000_000) == 8
    with pytest.raises(MindGCNError, match=r"whole graph needs about 1\.\d GB, and 0\.8 GB is available"):
        under(800_000_000, norm="batch")
    with pytest.raises(MindGCNError, match="need the whole graph"):
        under("max", hops=4, batch_size=8)


def test_the_workers_of_a_host_have_to_fit_together(digits, tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS", limited(tmp_path, "version 1", [{"memory": 3 * 10**9}]))
    config = replace(ON_CPU, hidden1=16, batch_size=8)
    monkeypatch.setattr(ranks, "on_this_host", 4)
    assert "2.4 GB of the 3.0 GB available to the 4 workers" in memory.fitted_to_memory(digits, config)[1]
    monkeypatch.setattr(ranks, "on_this_host", 8)
    with pytest.raises(MindGCNError, match=r"4\.8 GB, and 3\.0 GB is available to the 8 workers on this host"):
        memory.fitted_to_memory(digits, config)


def test_the_cards_own_memory_decides_and_has_to_hold_only_the_step(digits, monkeypatch):
    def on_card(size, **settings):
        monkeypatch.setattr(memory, "card_bytes", lambda: size)
        return memory.fitted_to_memory(digits, replace(ON_CARD, **settings))

    assert on_card(64e9)[0].batch_size == 0
    config, sentence = on_card(50e6)  # far less than the libraries take on the host
    assert config.batch_size == 8 and sentence.endswith("available on the card.")
    with pytest.raises(MindGCNError, match=r"whole graph needs .* on the card"):
        on_card(50e6, batch_size=0)


def test_the_estimate_follows_the_route_of_the_kernels(digits, monkeypatch):
    shared = memory.step_bytes(digits, ON_CPU)
    monkeypatch.setattr(memory, "kernel_route", lambda: "copies")
    assert memory.step_bytes(digits, ON_CPU) > 1.3 * shared
    assert memory.step_bytes(digits, replace(ON_CPU, aggregation="portable")) > 1.3 * shared


@pytest.mark.parametrize("aggregation", ["compiled", "portable", "dense"])
@pytest.mark.parametrize("settings", [{}, {"layers": 1, "dropout": 0}, {"hops": 0}, {"head": True, "batch_size": 64}])
def test_a_wider_or_deeper_model_never_needs_less(digits, aggregation, settings):
    config = replace(ON_CPU, hidden1=32, aggregation=aggregation, **settings)
    needed = memory.step_bytes(digits, config)
    assert 0 < needed <= memory.step_bytes(digits, replace(config, hidden1=128))
    assert needed < memory.step_bytes(digits, replace(config, layers=config.layers + 1))


def ring(nodes, classes):
    features = np.random.default_rng(0).normal(size=(nodes, 2)).astype(np.float32)
    edges, names = sparse.csr_array(sparse.eye(nodes, k=1, dtype=np.float32)), tuple(map(str, range(classes)))
    return Graph(edges, np.arange(nodes), features, labels=np.arange(nodes) % classes, class_names=names)


def test_ten_thousand_classes_are_refused_before_the_race_or_train_in_mini_batches(monkeypatch):
    graph = ring(30_000, 10_000)
    monkeypatch.setattr(memory, "available_bytes", lambda *_: 4e9)
    monkeypatch.delattr("src.tuning.presets.race")
    with pytest.raises(MindGCNError, match=r"30,000 nodes in 10,000 classes needs about 5\.8 GB, and 4\.0 GB"):
        fit(graph)

    monkeypatch.setattr(memory, "available_bytes", lambda *_: 64e9)
    config = replace(ON_CPU, hidden1=16)
    many, few = (Dataset.of(each, choose_split(each), config) for each in (graph, ring(30_000, 10)))
    assert [memory.fitted_to_memory(each, config)[0].batch_size for each in (many, few)] == [8, 0]
    assert epoch_seconds(many, config) > 50 * epoch_seconds(few, config)  # so the race gives it fewer epochs


@pytest.mark.parametrize("shares", [(60, 20, 20), (10, 80, 10), (5, 5, 90)])
def test_scoring_many_classes_stays_within_the_estimate(shares):
    graph = ring(3000, 1000)
    split = Split(*np.split(np.arange(3000), 30 * np.cumsum(shares)[:2]))
    dataset = Dataset.of(graph, split, replace(ON_CPU, hidden1=16))
    tracemalloc.start()
    outputs = np.random.default_rng(0).random((3000, 1000), np.float32)
    encoded = Encoded(graph, dataset.preparation, graph.features, outputs, outputs, {})
    task = dataset.task
    target = task.target.calibrated(*task.examples.held_out(task.target, encoded, split, "val"))
    task.with_target(target).test_scores(encoded, split)
    kept = target.estimates(outputs)
    target.columns(target.estimates(outputs))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2 * kept.nbytes < peak < memory._output_bytes(dataset) + 150 * graph.num_nodes
