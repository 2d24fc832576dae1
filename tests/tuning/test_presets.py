"""Presets and `tune` decide from training and validation labels alone."""

import signal
import subprocess
import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import optuna
import pytest
import yaml
from conftest import ROOT

import src as api
from src.config import ConfigGCN, read_settings
from src.dataset import Dataset
from src.splits.drawing import choose_split
from src.tuning import presets, search, trials
from src.tuning.benchmarks import BENCHMARKS
from src.tuning.candidates import PLAIN, Traits, candidates_for

QUICK = {"epochs": 20, "save_TSNE": False, "report": False}


@pytest.fixture(scope="module")
def digits():
    graph = api.load("digits")
    return replace(graph, splits=(choose_split(graph),))


def outcome(run):
    return run.model.config, run.metrics["runs"][0]["weights_crc32"], run.model.task


@pytest.mark.parametrize("preset", ["paper", "auto", "best"])
def test_shuffled_test_labels_change_no_weight(digits, monkeypatch, preset):
    monkeypatch.setattr(trials, "USUAL_TRIALS", 4)
    labels, test = digits.labels.copy(), digits.splits[0].test
    labels[test] = np.random.default_rng(0).permutation(labels[test])
    true, shuffled = (api.fit(graph, preset=preset, **QUICK) for graph in (digits, replace(digits, labels=labels)))
    assert outcome(true) == outcome(shuffled)
    assert true.test_accuracy > 0.6 > 0.2 > shuffled.test_accuracy


def test_auto_beats_paper_where_neighbours_differ_and_says_why(real_data):
    graph = replace(api.load(real_data / "npz" / "chameleon_filtered.npz"), name="cora")
    run = api.fit(graph, **QUICK, hidden1=32)
    why, *settings = run.findings.reasons
    assert why.startswith("Preset auto: 890 nodes")
    assert "paper" in why
    assert "Settings given: hidden1 32, epochs 20." in settings
    assert run.val_accuracy > api.fit(graph, **QUICK, hidden1=32, preset="paper").val_accuracy


@pytest.mark.parametrize(
    ("source", "expected"),
    [("planetoid", "smooth over 8 hops"), ("npz/minesweeper.npz", "deep"), ("npz/amazon_photo.npz", "skip")],
)
def test_candidates_follow_the_graph(real_data, source, expected):
    graph = api.load(real_data / source)
    candidates = candidates_for(Traits.of(Dataset.of(graph, choose_split(graph), ConfigGCN())))
    assert expected in candidates


def test_every_benchmark_has_a_valid_recipe():
    recipes = {path.stem: ConfigGCN(**read_settings(path)) for path in presets.RECIPES.iterdir()}
    assert recipes.keys() == {benchmark.name for benchmark in BENCHMARKS.values()}


def test_a_killed_search_ends_as_an_unbroken_one(mindgcn, tmp_path):
    flags = ["--dataset", "digits", "--trials", "5", "--epochs", "20", "--save_TSNE", "False", "--report", "False"]
    flags += ["--output_dir", str(tmp_path / "run")]
    process = subprocess.Popen([sys.executable, "-m", "src", "tune", *flags], cwd=ROOT, stdout=subprocess.DEVNULL)
    log = tmp_path / "run" / "log"
    while not (log.exists() and "Trial 2" in log.read_text()):
        assert process.poll() is None
        time.sleep(0.02)
    time.sleep(0.3)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert "unfinished search" in mindgcn("tune", *flags, status=1).stderr
    printed = mindgcn("tune", *flags, "--resume").stdout
    assert "Trial 2" not in printed
    assert printed.count("Test set results") == 1

    unbroken = api.tune("digits", trials=5, **QUICK)
    assert yaml.safe_load((tmp_path / "run" / "best.yaml").read_text())["epochs"] == 20
    assert outcome(api.fit("digits", config_path=tmp_path / "run" / "best.yaml", **QUICK)) == outcome(unbroken)


def test_optuna_4_gets_no_word_in_between_the_trials(monkeypatch, recwarn):
    sampler = optuna.samplers.TPESampler

    def as_in_version_4(**options):
        if options.get("multivariate"):
            warnings.warn("multivariate is experimental.", optuna.exceptions.ExperimentalWarning, stacklevel=2)
        return sampler(**options)

    monkeypatch.setattr(optuna.samplers, "TPESampler", as_in_version_4)
    api.tune("karate", trials=1, **QUICK | {"epochs": 2})
    assert [str(each.message) for each in recwarn if "optuna" in each.category.__module__] == []


def test_a_budget_in_minutes_ends_the_search():
    assert "best of 1 trials" in api.tune("karate", minutes=1e-6, **QUICK).findings.reasons[0]


def test_a_search_whose_last_line_was_cut_short_carries_on(tmp_path):
    whole = api.tune("karate", trials=3, output_dir=tmp_path / "whole", **QUICK)
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut" / "study.jsonl").write_bytes((tmp_path / "whole" / "study.jsonl").read_bytes()[:-25])
    resumed = api.tune("karate", trials=3, output_dir=tmp_path / "cut", resume=True, **QUICK)
    assert outcome(resumed)[1] == outcome(whole)[1]


def test_the_search_starts_from_each_candidate_as_it_is():
    assert ConfigGCN(**search._varied(PLAIN, dict.fromkeys(search.STEPS, 0))) == ConfigGCN(**PLAIN)


def test_mini_batches_race_on_exact_scores(digits):
    given = {"batch_size": 256, "fanout": 1, "epochs": 8, "learning_rate": 0.05}
    attempts = trials.Trials(digits, digits.splits[0], given)
    progress = attempts.run("sampled", {}, 100)
    exact = api.fit(digits, preset="paper", **given).val_accuracy
    assert attempts.score(progress) == exact > progress.best["val_acc"] + 0.05


@pytest.mark.parametrize(
    ("labels", "measure"),
    [(lambda digit: digit == 8, "average precision"), (lambda digit: np.stack([digit % 2, digit > 4], 1), "micro-F1")],
)
def test_the_race_goes_by_the_measure_that_suits_the_target(digits, labels, measure):
    graph = replace(digits, labels=labels(digits.labels).astype(np.int8), class_names=("a", "b"))
    assert f"Validation {measure}: " in api.fit(graph, **QUICK).findings.reasons[0]
