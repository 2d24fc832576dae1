"""The race of `auto` saves work without changing the run that follows it."""

import logging
import re
import signal

import numpy as np
import pytest
from scipy import sparse

import src as api
from src.config import ConfigGCN
from src.graph import Graph, Split, numbered
from src.splits.drawing import choose_split
from src.training.trainer import Trainer
from src.tuning import race, trials
from src.tuning.candidates import SKIP
from src.tuning.upper_bound import best_reachable

BRIEF = {"report": False, "epochs": 40}


@pytest.fixture
def two_candidates(monkeypatch):
    monkeypatch.setattr(trials, "candidates_for", lambda _: {"no edges": {"hops": 0}, "skip": SKIP})


def snapshots(run):
    return [vars(snapshot) for snapshot in run.findings.snapshots]


def epoch_lines(caplog):
    lines = [re.sub(r" time= .*", "", line) for line in caplog.messages if line.startswith(("Epoch", "Early"))]
    caplog.clear()
    return lines


@pytest.mark.parametrize(
    ("race_seconds", "given"), [(0, {"runs": 2}), (0, {"batch_size": 400}), (15, {"early_stopping": 2, "epochs": 200})]
)
def test_the_winner_is_carried_on_to_the_result_of_a_fresh_run(
    two_candidates, monkeypatch, caplog, race_seconds, given
):
    monkeypatch.setattr(race, "RACE_SECONDS", race_seconds)
    caplog.set_level(logging.INFO, "mindgcn")
    starts, start = [], Trainer.start
    monkeypatch.setattr(Trainer, "start", lambda self, seed: starts.append(seed) or start(self, seed))
    raced, raced_lines = api.fit("digits", **BRIEF | given), epoch_lines(caplog)
    assert raced.findings.reasons[0].endswith("Taking skip.")
    assert starts.count(123) == 2  # once for each candidate

    fresh = api.fit("digits", preset="paper", **SKIP | BRIEF | given)
    assert raced_lines == epoch_lines(caplog)
    assert len(raced_lines) >= fresh.metrics["epochs_run"]
    assert raced.findings.history == fresh.findings.history
    assert len({tuple(seed["weights_crc32"] for seed in run.metrics["runs"]) for run in (raced, fresh)}) == 1
    assert len(fresh.findings.snapshots) > 5
    np.testing.assert_equal(snapshots(raced), snapshots(fresh))


def test_a_run_that_is_stopped_after_the_race_resumes(two_candidates, monkeypatch, tmp_path):
    monkeypatch.setattr(race, "RACE_SECONDS", 0)
    monkeypatch.setattr("src.model.run.Run.draw", lambda *_: None)
    unbroken = api.fit("digits", **BRIEF)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="--resume"):
        patch.setattr("src.pipeline._announce", lambda *_: signal.raise_signal(signal.SIGINT))
        api.fit("digits", **BRIEF, output_dir=tmp_path)
    resumed = api.fit("digits", **BRIEF, output_dir=tmp_path, resume=True)
    assert resumed.findings.history == unbroken.findings.history
    np.testing.assert_equal(snapshots(resumed), snapshots(unbroken))


def results(given):
    graph = api.load("digits")
    return race.race(trials.Trials(graph, choose_split(graph), given | {"save_TSNE": False})).why


@pytest.fixture
def costly_epochs(monkeypatch):
    monkeypatch.setattr(race, "epoch_seconds", lambda *_: 1)


def test_a_hopeless_candidate_is_dropped_after_its_warm_up(costly_epochs, monkeypatch):
    monkeypatch.setattr(trials, "candidates_for", lambda _: {"stuck": {"learning_rate": 1e-9}, "skip": SKIP})
    assert re.search(r"stuck \S+ \(dropped after 50 epochs\), skip \S+ Taking skip$", results({"epochs": 80}))


def test_the_only_possible_fallback_is_never_dropped(costly_epochs, monkeypatch):
    candidates = {"stuck": {"learning_rate": 1e-9}, "tied": SKIP | {"position": True}}
    monkeypatch.setattr(trials, "candidates_for", lambda _: candidates)
    assert "dropped" not in results({"epochs": 80})


@pytest.mark.parametrize(
    ("curve", "config", "reached"),
    [
        ([0.375] * 50, ConfigGCN(**SKIP), 0.92),  # flat at first, as on Amazon Computers
        (np.linspace(0.1, 0.6, 100), ConfigGCN(epochs=600, consistency=1), 0.85),  # still climbing steadily
    ],
)
def test_a_slow_start_leaves_hope(curve, config, reached):
    assert best_reachable(curve[-1], curve, config) >= reached


def test_a_candidate_that_has_levelled_off_has_little_left_to_gain():
    assert 0.8 < best_reachable(0.8, [0.8] * 100, ConfigGCN(epochs=600, consistency=1)) < 0.87


def few_labels_graph(alike, telling):
    """Three classes. `alike` of the edges stay within a class, and `telling` of a node's words are its class's own."""
    random, nodes = np.random.default_rng(0), 1500
    labels, senders = np.arange(nodes) % 3, np.arange(2 * nodes) % nodes
    classes = np.where(random.random(len(senders)) < alike, labels[senders], random.integers(3, size=len(senders)))
    receivers = 3 * random.integers(nodes // 3, size=len(senders)) + classes
    topics = np.where(random.random((nodes, 10)) < telling, labels[:, None], random.integers(3, size=(nodes, 10)))
    words = 3 * random.integers(100, size=topics.shape) + topics
    features = sparse.csr_array((np.ones(words.size, np.float32), (np.arange(words.size) // 10, words.ravel())))
    edges = sparse.csr_array((np.ones(len(senders), np.float32), (senders, receivers)), (nodes, nodes))
    graph = Graph(edges, numbered(nodes), features, labels=labels, class_names=("a", "b", "c"))
    return graph, Split(*np.split(np.arange(nodes), [60, 1000]))


def test_the_smallest_candidates_are_not_tried_where_smoothing_is_far_ahead():
    why = race.race(trials.Trials(*few_labels_graph(0.9, 0.15), {"save_TSNE": False})).why
    assert re.search(r"paper not tried, no edges not tried, wide .* Taking smooth over 8 hops$", why)


def test_no_edges_still_wins_where_smoothing_only_does_less_harm_than_a_convolution():
    why = race.race(trials.Trials(*few_labels_graph(0.4, 0.9), {"save_TSNE": False})).why
    assert why.endswith("Taking no edges")
