"""Training as users run it: the same numbers from the same seed, and a clear line when it cannot go on."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import src as api
from src.config import ConfigGCN
from src.dataset import Dataset
from src.errors import MindGCNError
from src.runtime.device import on_device
from src.runtime.inference import Predictor
from src.runtime.workers import Team
from src.splits.drawing import choose_split
from src.training.batches import MiniBatches
from src.training.samplers import ShuffledNodes
from src.training.trainer import Trainer

QUIET = ("--save_TSNE", "False", "--report", "False")
PAPER = {"preset": "paper", "save_TSNE": False, "report": False}


@pytest.fixture(scope="module")
def cora(real_data):
    return api.load(real_data / "planetoid")


@pytest.fixture(scope="module")
def digits():
    return api.load("digits")


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def start(folder, *flags):
    """A `train` process, once it has written its first checkpoint."""
    process = subprocess.Popen(
        [sys.executable, ROOT / "main.py", *map(str, flags), "--output_dir", folder],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    while not (folder / "resume.ckpt").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def test_cora_from_files_to_a_run_folder(mindgcn, real_data, tmp_path):
    printed = mindgcn("train", "--data_dir", real_data / "planetoid", *QUIET)
    folder, number = tmp_path / "train" / "latest", r"\d+\.\d{5}"
    assert printed.stderr == ""
    assert re.search(
        f"^Epoch: 0001 train_loss= {number} train_acc= {number} val_loss= {number} val_acc= {number} time= {number}$",
        printed.stdout,
        re.M,
    )
    assert (folder / "log").read_text() == printed.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["train"]

    metrics = metrics_of(folder)
    assert metrics["test_accuracy"] > 0.8
    assert metrics["test_calibration_error"] < 0.05
    tested = [row for row in csv.DictReader((folder / "predictions.csv").open()) if row["split"] == "test"]
    assert np.mean([row["prediction"] == row["label"] for row in tested]) == metrics["test_accuracy"]
    result = re.compile(f"Test set results: loss= {number} accuracy= {number}")
    evaluated = mindgcn("evaluate", "--data_dir", real_data / "planetoid")
    assert result.search(evaluated.stdout)[0] == result.search(printed.stdout)[0]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("backend", ["compiled", "portable", "dense"])
def test_each_backend_trains_cora(cora, backend, precision):
    quick = {"epochs": 12, "learning_rate": 0.1, "input_dropout": 0}
    assert api.fit(cora, aggregation=backend, precision=precision, **quick, **PAPER).test_accuracy > 0.7


def test_early_stopping_keeps_the_best_weights(digits):
    settings = {"learning_rate": 0.3, "train_nodes_num": 30, "weight_decay": 0, **PAPER}
    stopped = api.fit(digits, early_stopping=1, **settings)
    assert stopped.metrics["best_epoch"] < 50 <= stopped.metrics["epochs_run"] < 200  # not in its first epochs
    ended_there = api.fit(digits, epochs=stopped.metrics["best_epoch"], **settings)
    assert ended_there.metrics["runs"][0]["weights_crc32"] == stopped.metrics["runs"][0]["weights_crc32"]
    best = stopped.metrics["best_epoch"] - 1
    assert stopped.val_accuracy == pytest.approx(stopped.findings.history["val_acc"][best], abs=1e-5)


@pytest.mark.parametrize(
    ("flags", "stop"),
    [
        ("--epochs 200 --precision fp16 --norm batch --learn_self_loop", signal.SIGKILL),
        ("--epochs 900 --hidden1 64", signal.SIGINT),  # two seeds get several epochs in a call, and one alone does not
        ("--epochs 80 --batch_size 128 --fanout 3 --optimizer sgd", signal.SIGINT),
    ],
)
def test_a_seed_alone_among_others_and_resumed_gives_the_same_weights(mindgcn, tmp_path, digits, flags, stop):
    flags = ["--dataset", "digits", "--preset", "paper", "--early_stopping", "0", *flags.split(), *QUIET]
    process = start(tmp_path / "broken", *flags, "--seed", 5, "--runs", 2)
    process.send_signal(stop)
    complaint = process.communicate()[1]
    if stop == signal.SIGINT:
        assert (process.returncode, len(complaint.splitlines())) == (130, 1)
        assert "--resume" in complaint
    assert "--resume" in mindgcn("train", *flags, "--output_dir", "broken", status=1).stderr
    assert "Resuming seed" in mindgcn("train", *flags, "--output_dir", "broken", "--resume").stdout

    resumed = [run["weights_crc32"] for run in metrics_of(tmp_path / "broken")["runs"]]
    settings = vars(api.load_model(tmp_path / "broken").config) | {"runs": 1}
    alone = [api.fit(digits, **settings | {"seed": seed}).metrics["runs"][0]["weights_crc32"] for seed in (5, 6)]
    assert resumed == alone
    assert alone[0] != alone[1]


def test_mini_batches_share_one_shape_and_cover_every_node(digits):
    config = on_device(ConfigGCN(batch_size=100, fanout=3), digits.num_nodes)
    dataset = Dataset.of(digits, choose_split(digits), config)
    batches = MiniBatches(ShuffledNodes(dataset, dataset.split.train, Team()), True)
    drawn = [pair for seed in range(5) for pair in batches.epoch(seed)]
    assert len({tuple(re.findall(r"shape=\[.*?]", repr(b))) for b, _ in drawn}) == 1
    assert sum(np.count_nonzero(batch.targets.asnumpy()) for batch, _ in drawn) == 5 * len(dataset.split.train)
    assert sum(share for _, share in drawn) == pytest.approx(5)


def test_overflow_in_half_precision_skips_the_step_and_lowers_the_scale(digits):
    config = on_device(ConfigGCN(precision="fp16"), digits.num_nodes)
    trainer = Trainer(Dataset.of(digits, choose_split(digits), config))
    (scale,) = (name for name in trainer.state() if "scale" in name)
    trainer.restore(trainer.state() | {scale: np.array(2.0**40, np.float32)})
    before = trainer.weights()
    trainer.epoch(0, 1)
    assert trainer.state()[scale] == 2.0**39
    assert all(np.array_equal(before[name], after) for name, after in trainer.weights().items())
    assert all(weights.dtype == np.float32 for weights in before.values())


def test_a_loss_that_turns_nan(digits, tmp_path):
    with pytest.raises(MindGCNError, match=r"NaN or infinite in epoch \d+\. Lower --learning_rate.*best weights"):
        api.fit(digits, optimizer="sgd", learning_rate=1e6, output_dir=tmp_path, **PAPER)
    assert len(api.load_model(tmp_path).predict(digits)) == digits.num_nodes


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--dropout 1.5", "dropout cannot be '1.5'. Give a number of at least 0 and below 1"),
        ("--hidden1 2.5", "hidden1 cannot be '2.5'. Give a whole number"),
        ("--save_TSNE maybe", "True or False"),
        ("--config_path absent.yaml", "Cannot read absent.yaml"),
        ("--config_path misspelt.yaml", "misspelt.yaml: There is no setting called epoch. Did you mean epochs?"),
        ("--device_target Ascend", "There is no Ascend here; MindSpore finds: CPU"),
        ("--output_dir misspelt.yaml/run", "Cannot write misspelt.yaml/run"),
        ("--output_dir old", "old already holds a run"),
    ],
)
def test_one_clear_line(mindgcn, tmp_path, flags, words):
    (tmp_path / "misspelt.yaml").write_text("epoch: 3")
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "gcn.ckpt").write_text("kept")
    (line,) = mindgcn("train", "--dataset", "karate", *flags.split(), status=1).stderr.splitlines()
    assert words in line
    assert (tmp_path / "old" / "gcn.ckpt").read_text() == "kept"
    assert not (tmp_path / "train").exists()


def test_a_full_disk(tmp_path):
    command = (
        f"trap '' XFSZ; ulimit -f 12; exec {sys.executable} {ROOT}/main.py --dataset digits --preset paper --epochs 2"
    )
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "no_kernels_yet")}
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "Cannot write train/1/" in line
    assert not any(path.name.startswith(".") for path in (tmp_path / "train" / "1").iterdir())


def test_several_seeds_name_the_saved_models_own_score(digits, caplog):
    caplog.set_level("INFO", "mindgcn")
    run = api.fit(digits, runs=2, epochs=5, **PAPER)
    own = api.evaluate(run.model, digits)["test_accuracy"]
    assert own != run.test_accuracy
    assert f"The saved model is that of seed 123, with a test accuracy of {own:.5f}" in caplog.text


def test_the_model_is_saved_before_scoring_can_fail(digits, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Predictor, "__call__", Mock(side_effect=MemoryError))
        api.fit(digits, epochs=20, output_dir=tmp_path, **PAPER)
    saved = api.load_model(tmp_path).predict(digits)
    assert saved.tolist() == api.fit(digits, output_dir=tmp_path, resume=True, **PAPER).model.predict(digits).tolist()


def test_pictures_that_were_cut_off_are_drawn_on_resuming(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="--resume"):
        patch.setattr(api.Run, "draw", Mock(side_effect=KeyboardInterrupt))
        api.fit("karate", preset="paper", epochs=9, output_dir=tmp_path)
    scores = metrics_of(tmp_path)
    resumed = api.fit("karate", output_dir=tmp_path, resume=True)
    assert metrics_of(tmp_path) == scores
    assert [snapshot.epoch for snapshot in resumed.findings.snapshots] == list(range(scores["best_epoch"] + 1))
    assert {path.suffix for path in tmp_path.iterdir()} >= {".gif", ".html"}
    assert [path.name for path in tmp_path.glob("*.ckpt")] == ["gcn.ckpt"]


def test_fits_from_several_threads_take_turns(digits):
    def weights(seed):
        return api.fit(digits, epochs=5, seed=seed, **PAPER).metrics["runs"][0]["weights_crc32"]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(weights, (1, 2))) == [weights(1), weights(2)]


def test_one_label_in_each_group_is_enough_to_predict(caplog):
    caplog.set_level("INFO", "mindgcn")
    karate = api.load("karate")
    two_known = np.where(np.isin(np.arange(34), (0, 33)), karate.labels, -1)
    run = api.fit(replace(karate, labels=two_known))
    assert (run.test_accuracy, run.val_accuracy) == (None, None)
    assert "No score is possible" in caplog.text
    assert np.mean(run.model.predict(karate) == np.array(karate.class_names)[karate.labels]) > 0.9

    triangles = pd.DataFrame({"source": [*"abcdefc"], "target": [*"bcaefdd"]})
    graph = api.load(edges=triangles, nodes=pd.DataFrame({"id": [*"af"], "side": ["left", "right"]}), label="side")
    predicted = dict(zip(graph.ids, api.fit(graph).model.predict(graph), strict=True))
    assert [predicted[node] for node in "abcdef"] == ["left"] * 3 + ["right"] * 3


def communities_with_a_useless_column(seed):
    random, classes = np.random.default_rng(seed), np.arange(300) % 3
    sources = random.integers(300, size=900)
    targets = np.where(random.random(900) < 0.9, 3 * random.integers(100, size=900) + classes[sources], sources[::-1])
    nodes = pd.DataFrame({"id": np.arange(300), "year": random.integers(1990, 2020, 300), "kind": classes})
    return api.load(edges=pd.DataFrame({"source": sources, "target": targets}), nodes=nodes, label="kind")


def test_a_weak_column_costs_no_accuracy_and_the_model_still_predicts_other_graphs(tmp_path, caplog):
    graph, other = communities_with_a_useless_column(0), communities_with_a_useless_column(1)
    run = api.fit(graph)
    assert run.test_accuracy > 0.9
    run.model.save(tmp_path)
    model = api.load_model(tmp_path)
    np.testing.assert_array_equal(model.predict_proba(graph), run.findings.estimates)
    assert "fallback" not in caplog.text
    np.testing.assert_array_equal(model.predict_proba(other), run.model.fallback.predict_proba(other))
    assert "fallback for other graphs" in caplog.text
