"""Run folders that a release has written still open. Each archive holds the tables that its runs were trained on."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

from src.cli import main
from src.runs.checkpoint import load_checkpoint, save_checkpoint

TABLES = ("--edges", "friends.csv", "--nodes", "people.csv", "--label", "segment")
RESUME = (*TABLES, "--save_TSNE", "False", "--report", "False", "--resume")


@pytest.fixture(autouse=True, params=["runs_v1", "runs_v2", "runs_v3"])
def unpacked(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / f"{request.param}.tar.xz", tmp_path)


def test_each_model_predicts_what_it_did():
    folders = sorted(Path().glob("finished*"))
    assert folders
    for folder in folders:
        assert main(["predict", "--model", str(folder), *TABLES[:4], "--output", "now.csv"]) == 0
        now, then = pd.read_csv("now.csv"), pd.read_csv(folder / "predictions.csv")
        then = then.drop(columns=["split", *{"label"}.difference(now.columns)], errors="ignore")
        pd.testing.assert_frame_equal(now, then, atol=1e-4)


def test_a_killed_run_carries_on(capsys):
    assert main(["train", *RESUME, "--output_dir", "stopped"]) == 0
    printed = capsys.readouterr().out
    assert "after epoch 1." in printed
    assert "Epoch: 3000" in printed


def test_a_killed_search_carries_on(capsys):
    assert main(["tune", *RESUME, "--trials", "3", "--epochs", "30", "--output_dir", "search"]) == 0
    printed = capsys.readouterr().out
    assert "Trial 2," not in printed
    assert "the best of 3 trials" in printed


@pytest.mark.parametrize("unpacked", ["runs_v2"], indirect=True)
def test_an_older_run_whose_inputs_are_now_prepared_otherwise_starts_again(capsys):
    arrays, note = load_checkpoint(Path("stopped/resume.ckpt"))
    save_checkpoint(Path("stopped/resume.ckpt"), arrays, note | {"settings": note["settings"] | {"epochs": 5}})
    assert main(["train", *RESUME, "--ignore", "age", "--output_dir", "stopped"]) == 1
    assert main(["train", *RESUME, "--time", "joined", "--output_dir", "stopped"]) == 0
    printed = capsys.readouterr()
    assert "started on other data" in printed.err and "train from the start" in printed.out + printed.err
    assert "Epoch: 0001" in printed.out and Path("stopped/earlier_resume.ckpt").exists()
