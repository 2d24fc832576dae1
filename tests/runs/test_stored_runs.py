"""Run folders that a release has written still open. Each archive holds the tables that its runs were trained on."""

import shutil

import pandas as pd
import pytest
from conftest import ROOT

TABLES = ("--edges", "friends.csv", "--nodes", "people.csv", "--label", "segment")
RESUME = (*TABLES, "--save_TSNE", "False", "--report", "False", "--resume")


@pytest.fixture(autouse=True, params=["runs_v1"])
def unpacked(request, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / f"{request.param}.tar.xz", tmp_path)


def test_a_model_predicts_what_it_did(mindgcn, tmp_path):
    mindgcn("predict", "--model", "finished", *TABLES, "--output", "now.csv")
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(tmp_path / "finished" / "predictions.csv")
    pd.testing.assert_frame_equal(now, then.drop(columns="split"), atol=1e-4)


def test_a_killed_run_carries_on(mindgcn):
    printed = mindgcn("train", *RESUME, "--output_dir", "stopped").stdout
    assert "after epoch 1." in printed
    assert "Epoch: 3000" in printed


def test_a_killed_search_carries_on(mindgcn):
    printed = mindgcn("tune", *RESUME, "--trials", 3, "--epochs", 30, "--output_dir", "search").stdout
    assert "Trial 2," not in printed
    assert "the best of 3 trials" in printed
