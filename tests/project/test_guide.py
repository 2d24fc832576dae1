"""The commands in docs/your-own-graph.md. Only the search for settings and the animation are left out."""

import csv
import re
import shlex
import sys
from functools import partial
from pathlib import Path

from conftest import ROOT

import src
from src.cli import main

GUIDE = (ROOT / "docs" / "your-own-graph.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def column(path, name):
    with Path(path).open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "mindgcn", src)
    monkeypatch.setattr(src, "fit", partial(src.fit, preset="paper"))
    Path("examples").symlink_to(ROOT / "examples")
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
