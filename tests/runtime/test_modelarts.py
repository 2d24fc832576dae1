"""Both kinds of ModelArts job, with a stand-in for MoXing."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import pytest
from conftest import ROOT

from src import pipeline
from src.cli import main
from src.runtime import modelarts
from src.training import seeds

STAND_INS = ROOT / "tests" / "stand_ins"
QUICK = ["--preset", "paper", "--epochs", "5", "--save_TSNE", "False", "--report", "False"]
TABLES = ["--edges", "friends.csv", "--nodes", "people.csv", "--label", "segment"]
RESULTS = {"gcn.ckpt", "model.json", "metrics.json", "predictions.csv", "history.csv", "log"}
OUT = "--train_url=obs://bucket/out/"


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """obs://bucket, with the example tables in data/."""
    for name in ("bucket", "cache", "work"):
        (tmp_path / name).mkdir()
    shutil.copytree(ROOT / "examples", tmp_path / "bucket" / "data")
    monkeypatch.setenv("BUCKETS", str(tmp_path))
    monkeypatch.syspath_prepend(STAND_INS)
    monkeypatch.setattr(modelarts, "CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "bucket"


@pytest.fixture
def trained(monkeypatch):
    """Takes the place of training where only the way in and out is at issue. Lists the graphs that reach it."""
    graphs = []

    def run_training(graph, given, folder, *_):
        graphs.append(graph)
        (folder / "metrics.json").write_text(json.dumps(given))

    monkeypatch.setattr(pipeline, "run_training", run_training)
    return graphs


def fails(capsys, *words):
    assert main(["train", *words]) == 1
    message = capsys.readouterr().err
    assert message.startswith("Error: ") and message.count("\n") == 1
    return message


def test_an_old_job_given_only_the_two_urls_trains_cora(real_data, bucket):
    (bucket / "cora").mkdir()
    for file in (real_data / "planetoid").glob("ind.cora.*"):
        shutil.copy(file, bucket / "cora")
    urls = ["--data_url=s3://bucket/cora/", "--train_url=s3://bucket/out/V0025/"]
    added = ["--init_method=tcp://127.0.0.1:6666", "--task_index", "0", "--num_gpus=1"]
    environment = os.environ | {"PYTHONPATH": str(STAND_INS)}
    result = subprocess.run(
        [sys.executable, ROOT / "main.py", *urls, *added], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    out = bucket / "out" / "V0025"
    assert RESULTS | {"report.html", "t-SNE_visualization_on_Cora.gif"} <= names(out)
    assert "confusion_matrix.png" in names(out / "plots")
    assert json.loads((out / "metrics.json").read_text())["test_accuracy"] > 0.78
    assert f"Ignoring {' '.join(added)}" in (out / "log").read_text()
    assert "[WARNING]" not in result.stdout
    assert names(Path.cwd()) == set()  # no rank_0/, no train/


def test_a_stopped_job_leaves_its_checkpoint_and_the_next_finishes_it(bucket, monkeypatch, capsys):
    job = ["train", "--data_url=obs://bucket/data", OUT, *TABLES, *QUICK]
    with monkeypatch.context() as patch:
        stop_after_two = lambda _, progress: len(progress.history) == 2 and signal.raise_signal(signal.SIGTERM)  # noqa: E731
        patch.setattr(seeds.EpochLog, "__call__", stop_after_two)
        assert main(job) == 130
    assert names(bucket / "out") == {"log", "resume.ckpt"}
    assert "start the job again with --resume" in capsys.readouterr().err
    assert "unfinished run" in fails(capsys, *job[1:])

    assert main([*job, "--resume=True"]) == 0
    assert names(bucket / "out") >= RESULTS and "resume.ckpt" not in names(bucket / "out")
    log = (bucket / "out" / "log").read_text()
    assert log.index("Stopped.") < log.index("after epoch 2") < log.index("Test set results")
    assert names(modelarts.CACHE) == set()

    assert "already holds a run" in fails(capsys, *job[1:])
    assert (bucket / "out" / "log").read_text() == log


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_new_job_uses_its_local_folders(bucket, trained, monkeypatch, by_variable):
    urls = {"data_url": bucket / "data", "train_url": bucket / "outputs" / "train_url_0"}
    for name, url in urls.items() if by_variable else ():
        monkeypatch.setenv(name, str(url))
    flags = [] if by_variable else [f"--{name}={url}/" for name, url in urls.items()]
    monkeypatch.setitem(sys.modules, "moxing", None)
    assert main(["train", *flags, *TABLES]) == 0
    assert trained[0].num_nodes == 150
    assert names(urls["train_url"]) == {"log", "metrics.json"}


@pytest.mark.parametrize(
    "flags",
    [
        ["--data_url=obs://bucket/graphs/club.zip"],
        ["--data_url=obs://bucket/graphs/", "--data_dir=club.zip"],
        ["--data_url=obs://bucket/graphs/", "--data_dir=/cache/data/club.zip", "--enable_modelarts=True"],
        [
            "--data_url=obs://bucket/graphs/",
            "--need_modelarts_dataset_unzip=True",
            "--modelarts_dataset_unzip_name=club",
        ],
    ],
)
def test_ways_to_name_the_graph_in_a_bucket(bucket, trained, tmp_path, flags):
    import networkx

    (tmp_path / "club").mkdir()
    networkx.write_gml(networkx.karate_club_graph(), tmp_path / "club" / "club.gml")
    shutil.make_archive(bucket / "graphs" / "club", "zip", tmp_path / "club")
    shutil.copy(bucket / "graphs" / "club.zip", bucket / "graphs" / "other.zip")
    assert main(["train", OUT, "--label=club", "--save_ckptpath=/cache/train/ckpts/", *flags]) == 0
    assert trained[0].num_nodes == 34
    assert names(bucket / "out" / "ckpts") == {"log", "metrics.json"}


def test_an_unknown_flag_is_an_error_outside_a_job(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["train", "--dataset", "karate", "--learning", "0.1"])
    assert stop.value.code == 2 and "--learning" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data_url=obs://bucket/nothing/"], "Cannot read obs://bucket/nothing: no file arrived"),
        (["--data_url=obs://elsewhere/data/"], "KeyError('request-id')"),
        (["--data_url=obs://bucket/data/"], "obs://bucket/data holds no graph"),
        (["--data_url=obs://bucket/data/", "--edges=absent.csv"], "obs://bucket/data/absent.csv"),
        (["--data_url=ftp://bucket/data/"], "neither a local path nor in a bucket"),
        (["--dataset=karate", "--dropout=2"], "dropout cannot be '2'"),
    ],
)
def test_a_failure_reaches_the_log_in_train_url(bucket, capsys, flags, cause):
    message = fails(capsys, OUT, *flags)
    assert cause in message
    assert (bucket / "out" / "log").read_text().endswith(message)
    assert names(modelarts.CACHE) == set()


def test_a_crash_leaves_its_traceback_in_the_log(bucket, monkeypatch):
    monkeypatch.setattr(pipeline, "run_training", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main(["train", OUT, "--dataset=karate"])
    assert "ZeroDivisionError" in (bucket / "out" / "log").read_text()


def test_a_download_that_loses_a_file_is_noticed(bucket, capsys, monkeypatch):
    monkeypatch.setenv("MOXING_LOSES", "people.csv")
    assert "people.csv did not arrive" in fails(capsys, "--data_url=obs://bucket/data/", OUT, *TABLES)


def test_folders_travel_whole_in_both_directions(bucket, monkeypatch):
    with modelarts.published("obs://bucket/out", False, 0) as folder:
        (folder / "plots" / "more").mkdir(parents=True)
        (folder / "plots" / "more" / "log").write_text("below")
    assert (bucket / "out" / "plots" / "more" / "log").read_text() == "below"
    assert (bucket / "out" / "log").read_text() == ""
    (bucket / "out" / "plots" / "more" / "lost.png").touch()
    monkeypatch.setenv("MOXING_LOSES", "lost.png")
    with (
        pytest.raises(modelarts.MindGCNError, match=r"lost\.png did not arrive"),
        modelarts.fetched("obs://bucket/out"),
    ):
        pass


def test_the_animations_early_frames_follow_a_stopped_job_and_go_when_it_ends(bucket):
    with modelarts.published("obs://bucket/out", False, 0) as folder:
        for name in ("resume.ckpt", "snapshots.ckpt"):
            (folder / name).write_text(name)
    with modelarts.published("obs://bucket/out", True, 0) as folder:
        (folder / "resume.ckpt").unlink()
        (folder / "snapshots.ckpt").rename(folder / "metrics.json")
    assert names(bucket / "out") == {"log", "metrics.json"}


def test_an_upload_that_loses_a_file_fails_the_job_and_keeps_the_results(bucket, trained, capsys, monkeypatch):
    monkeypatch.setenv("MOXING_LOSES", "metrics.json")
    message = fails(capsys, OUT, "--dataset=karate")
    (kept,) = modelarts.CACHE.iterdir()
    assert "metrics.json did not arrive" in message and str(kept) in message
    assert "metrics.json" in names(kept)


def test_a_lost_copy_is_noticed_behind_an_older_file(bucket, tmp_path, monkeypatch):
    (bucket / "log").write_text("old")
    (tmp_path / "work" / "log").write_text("new")
    monkeypatch.setenv("MOXING_LOSES", "log")
    with pytest.raises(modelarts.MindGCNError, match="log did not arrive whole"):
        modelarts.Bucket("obs://bucket").upload(tmp_path / "work", ["log"])


def test_an_output_that_cannot_be_written_is_refused_before_training(bucket, trained, capsys, monkeypatch):
    assert "outside --train_url" in fails(capsys, OUT, "--dataset=karate", "--output_dir=../other")
    monkeypatch.setenv("MOXING_LOSES", ".*")
    assert "Cannot write to obs://bucket/out" in fails(capsys, OUT, "--dataset=karate")
    assert trained == []


def test_the_checkpoint_goes_up_while_the_job_runs(bucket, monkeypatch):
    monkeypatch.setattr(modelarts, "SECONDS_BETWEEN_UPLOADS", 0.01)
    with modelarts.published("obs://bucket/out", False, 0) as folder:
        (folder / "resume.ckpt").write_text("state")
        assert any(time.sleep(0.05) or (bucket / "out" / "resume.ckpt").exists() for _ in range(400))


@pytest.mark.parametrize("module", [None, types.ModuleType("moxing")], ids=["absent", "the namesake on PyPI"])
def test_a_bucket_without_moxing(bucket, capsys, monkeypatch, module):
    monkeypatch.setitem(sys.modules, "moxing", module)
    assert "needs MoXing" in fails(capsys, OUT, "--dataset=karate")


@pytest.mark.parametrize("local", [False, True])
def test_one_process_per_card_overwrites_nothing(bucket, trained, capsys, monkeypatch, local):
    job = [f"--train_url={bucket / 'out'}" if local else OUT, "--dataset=karate", "--device_target=CPU"]
    monkeypatch.setenv("RANK_SIZE", "3")
    for rank in (1, 0, 2):
        monkeypatch.setenv("RANK_ID", str(rank))
        assert main(["train", *job, f"--seed={rank}"]) == 0
    assert len(trained) == 1 and json.loads((bucket / "out" / "metrics.json").read_text())["seed"] == 0
    message = fails(capsys, *job, "--epochs=0")
    assert names(bucket / "out") == {"log", "metrics.json", "log_rank_2"}
    assert (bucket / "out" / "log_rank_2").read_text() == message


@pytest.mark.parametrize("file", ["main.py", "scripts/environment.py"])
def test_old_pythons_can_read_what_starts_first(file):
    assert ast.parse((ROOT / file).read_text(encoding="utf-8"), feature_version=(3, 7)).body


@pytest.mark.parametrize(
    ("pretence", "message"),
    [("sys.version_info = (3, 7, 10)", "needs Python 3.10"), ("sys.modules['tqdm'] = None", "tqdm is not installed")],
)
def test_main_says_plainly_what_the_image_lacks(pretence, message):
    code = f"import runpy, sys; {pretence}; runpy.run_path({str(ROOT / 'main.py')!r}, run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
