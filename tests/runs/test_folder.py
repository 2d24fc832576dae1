"""No run takes another's folder, and train/latest always holds a model."""

import shlex
from pathlib import Path

import pytest

from src.cli import main
from src.errors import MindGCNError
from src.runs.folder import LATEST, METRICS, RESUME, claimed, latest_run

KARATE = ["train", "--dataset", "karate", "--preset", "paper", "--epochs", "2", "--save_TSNE", "False"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("flags", [["--output_dir", "train/1"], ["--output_dir", "train/1", "--resume"], ["--resume"]])
def test_a_second_run_is_refused_while_the_first_works(flags, capsys):
    with claimed(None) as folder:
        assert main([*KARATE, *flags]) == 1
        assert not (folder / "log").exists()
        with pytest.raises(MindGCNError, match="Another run"), claimed(folder):
            pass
    assert "Another run is working in train/1" in capsys.readouterr().err
    with claimed(folder):
        pass
    assert not list(folder.iterdir())


def test_latest_stays_on_the_last_finished_run_and_resume_finds_the_unfinished_one():
    assert main([*KARATE, "--report", "False"]) == 0
    with claimed(None) as stopped:
        (stopped / RESUME).touch()
    assert main([*KARATE, "--train_nodes_num", "999"]) == 1
    assert LATEST.resolve().name == "1"
    with claimed(None, resume=True) as found:
        assert found == stopped


def test_without_links_the_latest_run_is_the_newest_finished_one():
    for number in (2, 10, 11):
        Path("train", str(number)).mkdir(parents=True)
        Path("train", str(number), "log" if number == 11 else METRICS).touch()
    assert latest_run() == Path("train/10")


@pytest.mark.parametrize(
    "place", [["--output_dir", "a b"], ["--output_dir=x", "--resume"], ["--config_path", "in.yaml"]]
)
def test_the_command_that_a_run_names_for_repeating_it_runs(place, monkeypatch):
    commands = []
    monkeypatch.setattr("src.model.run.Run.draw", lambda run, _: commands.append(run.findings.command))
    Path("in.yaml").write_text("output_dir: there")
    assert main([*KARATE, *place]) == 0
    assert main(shlex.split(commands[0])[1:]) == 0
    assert (LATEST / METRICS).exists()
