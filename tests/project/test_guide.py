"""The commands in the guides to users' own tables. The search for settings and the animation are left out."""

import csv
import json
import re
import runpy
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest
from conftest import ROOT

import src
from src.cli import main

GUIDE = (ROOT / "docs" / "your-own-graph.md").read_text(encoding="utf-8")


def blocks(language, page=GUIDE):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def column(path, name):
    with Path(path).open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "mindgcn", src)
    Path("examples").symlink_to(ROOT / "examples")


def test_the_guide(monkeypatch):
    monkeypatch.setattr(src, "fit", partial(src.fit, preset="paper"))
    for command in blocks("bash"):
        quicker = " --preset paper --save_TSNE False" if command.startswith("mindgcn train") else ""
        assert main(shlex.split(command + quicker)[1:]) == 0
    names = {}
    exec(*blocks("python"), names)

    predicted = column("segments.csv", "prediction")
    assert column("segments.csv", "id") == column("examples/people.csv", "id")
    assert predicted == column("train/latest/predictions.csv", "prediction") == list(names["segments"])
    assert predicted == list(names["run"].model.predict(src.load("data_mr/people")))
    assert names["run"].test_accuracy > 0.7
    assert Path("train/latest/report.html").exists()


@pytest.mark.parametrize(
    ("name", "score", "least"),
    [
        ("rare-classes", "average_precision", 0.2),
        ("numbers", "r2", 0.4),
        ("kinds", "accuracy", 0.6),
        ("several-targets", "r2/price", 0.4),
    ],
)
def test_the_pages_on_other_targets_and_graphs(name, score, least):
    page = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    sessions = [block.splitlines() for block in blocks("console", page)]
    quicker = " --preset paper --skip True --bias True --epochs 60 --save_TSNE False --report False"
    for command, *_ in sessions:
        assert main(shlex.split(command + (quicker if "mindgcn train" in command else ""))[2:]) == 0
    for code in blocks("python", page):
        exec(code, {})

    run, (train, *printed) = Path("train/latest"), sessions[0]
    assert set(printed[: printed.index("...")]) <= set((run / "log").read_text(encoding="utf-8").splitlines())
    assert (run / "predictions.csv").read_text(encoding="utf-8-sig").split()[0] == blocks("text", page)[0].split()[0]
    assert json.loads((run / "metrics.json").read_text())[f"test_{score}"] > least
    files = re.search(r"train (.*) --label", train)[1].split()
    assert main(["predict", "--model", str(run), *files, "--output", "again.csv"]) == 0
    predicted = next(name for name in blocks("text", page)[0].split(",") if name.endswith("prediction"))
    assert column("again.csv", predicted) == column(run / "predictions.csv", predicted)


def test_the_examples_are_what_their_generator_writes():
    runpy.run_path("examples/generate.py")["write_all"](Path("fresh"))
    fresh, kept = (
        {file.relative_to(folder): file.read_text() for file in folder.glob("*/*.csv")}
        for folder in (Path("fresh"), Path("examples"))
    )
    assert len(fresh) == 10 and fresh == kept
