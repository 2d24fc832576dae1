"""The page of a real run."""

import html
import json
import logging
import re
import shlex

import pytest
from made_up_targets import priced
from report.made_up import made_up_run

from src import fit


def test_the_page_names_each_setting_once_and_its_command_repeats_the_run(mindgcn, tmp_path):
    def train(*words):
        assert "Could not draw" not in mindgcn(*words).stdout
        folder = max(tmp_path.glob("**/report.html"), key=lambda path: path.stat().st_mtime).parent
        return (folder / "report.html").read_text(encoding="utf-8"), folder

    page, first = train("train", "--dataset", "karate", "--preset", "paper", "--epochs", 5, "--output_dir", "out")
    settings = re.search(r'<section id="settings">.*?</section>', page, re.DOTALL)[0]
    assert len(re.findall(r"\bepochs\b", settings)) == 1
    program, *words = shlex.split(html.unescape(re.search(r"<pre>(.*?)</pre>", page, re.DOTALL)[1]))
    _, second = train(*words)
    assert program == "mindgcn"
    assert second != first
    assert (second / "predictions.csv").read_text() == (first / "predictions.csv").read_text()


@pytest.mark.parametrize(
    ("graph", "settings"),
    [
        (made_up_run(multi_label=True).graph, {"runs": 2}),
        (priced(300, skewed=True), {"batch_size": 64, "fanout": 1}),
    ],
    ids=["a threshold and two seeds", "sampled neighbours"],
)
def test_the_tile_the_animation_the_log_and_the_metrics_give_one_validation_score(graph, settings, caplog):
    caplog.set_level(logging.INFO, "mindgcn")
    run = fit(graph, preset="paper", epochs=4, save_TSNE=True, **settings)
    found, page = run.findings, run.report()
    metric, score = found.task.target.describe(), run.metrics["runs"][0][f"val_{found.task.target.metric}"]
    text = metric.form.format(score)
    assert metric.form.format(found.history[f"val_{metric.short}"][found.best_epoch - 1]) != text
    tile = re.search(f"<dt>Validation {metric.title}</dt><dd>(.*?)</dd>", page)[1]
    assert tile.endswith(f"Saved model: {text}</small>") if "runs" in settings else tile == text
    assert json.loads(re.search('id="map-data">(.*?)</script>', page)[1])["captions"][-1].endswith(text)
    assert f"the validation {metric.title} is {text}." in page
    assert f"of the finished model (epoch {found.best_epoch}): {score:.5f}" in caplog.text
    assert f"{run.metrics[f'val_{found.task.target.metric}']:.5f}" in caplog.text
