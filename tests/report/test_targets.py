"""The page and the animation for a rare class, a number, and several kinds of node."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from made_up_targets import authors_and_papers, priced, with_fraud
from PIL import Image
from report.made_up import made_up_outputs, sections

from src import inspect
from src.graph import UNLABELLED
from src.report import draw_run, plots, render_page
from src.report.maps import Maps
from src.report.palette import look


def test_a_rare_class_leads_with_precision_and_recall_and_names_the_threshold():
    findings = made_up_outputs(with_fraud(2400, 400))
    page = render_page(findings)
    assert re.findall("<dt>(.*?)</dt>", page)[:3] == ["Test average precision", "Test precision", "Test recall"]
    assert sections(page)[:3] == ["result", "precision_recall", "top_nodes"]
    stated = re.search(r"the class fraud where its probability exceeds ([\d.]+)%, the threshold with the best F1", page)
    assert float(stated[1]) == pytest.approx(100 * findings.task.target.threshold, rel=0.05)


def test_test_nodes_without_the_rare_class_get_no_curve_but_a_sentence():
    findings = made_up_outputs(with_fraud(300, 20))
    test = findings.split.test[findings.graph.labels[findings.split.test] == 0]
    page = render_page(replace(findings, split=replace(findings.split, test=test)))
    assert "precision_recall" not in sections(page) and "precision and recall are unknown" in page


@pytest.mark.parametrize("shape", ["plain", "skewed", "skewed, with losses"])
def test_a_number_gets_its_panels_and_a_scale(tmp_path, caplog, shape):
    graph = priced(300, skewed=shape != "plain")
    graph = replace(graph, labels=np.r_[np.nan, graph.labels[1:] - 100_000 * shape.endswith("losses")])
    findings = made_up_outputs(graph)
    draw_run(findings, tmp_path, animation=True, page=True)
    page = (tmp_path / "report.html").read_text()
    assert not caplog.messages
    assert sections(page) == [
        "result",
        "predicted_against_true",
        "coverage",
        "largest_errors",
        "settings",
        "curves",
        "maps",
        "repeat",
    ]
    assert f"<dd>{findings.metrics['test_mae']:,.0f}</dd>" in page
    assert f"to {np.nanmax(graph.labels):,.0f}</span>" in page
    with Image.open(next(tmp_path.glob("*.gif"))) as gif:
        colours = {"#" + bytes(colour).hex() for _, colour in gif.convert("RGB").crop((0, 0, 490, 500)).getcolors()}
    assert colours >= {look(step, 8).colour for step in range(8)}


@pytest.mark.parametrize(
    ("graph", "label", "column", "expected"),
    [
        (priced(90), "$x_{ <b>", "$x_{ <b>", {"predicted $x_{ <b>", "true $x_{ <b>"}),
        (with_fraud(300, 20), "sued", "sued", {"recall (sued = fraud)", "predicted sued", "true sued"}),
        (authors_and_papers(), "author.area", "area", {"predicted area", "true area"}),
    ],
    ids=["number", "rare class", "kinds"],
)
def test_the_header_and_the_axes_name_the_predicted_column(monkeypatch, graph, label, column, expected):
    titles, png = set(), plots.png

    def spy(drawing):
        titles.update(title for axes in drawing.figure.axes for title in (axes.get_xlabel(), axes.get_ylabel()))
        return png(drawing)

    monkeypatch.setattr(plots, "png", spy)
    page = render_page(made_up_outputs(replace(graph, reading=replace(graph.reading, label=label))))
    heading = re.sub("<.*?>", "", re.search("<h1>.*</h1>", page)[0])
    assert html.unescape(heading) == f"{graph.name}: predicting {column}"
    assert expected <= titles and not {"prediction", "label"} & titles


def test_the_likeliest_nodes_are_listed_apart_as_unlabelled_and_held_out():
    graph = with_fraud(900, 10)
    findings = made_up_outputs(replace(graph, labels=np.r_[graph.labels[:-50], [UNLABELLED] * 50]))
    findings.estimates[-20] = findings.estimates[findings.split.train[0]] = [0, 1]
    section = re.search('<section id="likeliest">.*?</section>', render_page(findings), re.DOTALL)[0]
    for table, nodes in zip(section.split("<h3>")[1:], (range(850, 900), findings.split.test), strict=True):
        expected = sorted(nodes, key=lambda node: -findings.estimates[node, 1])[:10]
        assert re.findall('data-title="Node">(.*?)<', table) == graph.id_texts[expected].tolist()
    assert (
        f"flags {(findings.estimates[850:, 1] > findings.task.target.threshold).sum()} of the 50 unlabelled" in section
    )


def test_inspect_describes_a_number():
    graph = priced(200)
    inspection = inspect(graph)
    assert inspection.facts["Target"].startswith(
        f"a number from {graph.labels.min():,.0f} to {graph.labels.max():,.0f}"
    )
    assert "class" not in str(inspection) and "target_distribution" in inspection.pictures


def test_the_maps_show_the_labelled_kind_and_nodes_are_named_with_it():
    findings = made_up_outputs(authors_and_papers())
    maps, page = Maps(findings), render_page(findings)
    assert maps.sample.tolist() == list(range(60, 120)) and maps.film.frames[0].shape[1] == 60
    assert "All 60 author nodes" in page and '"author:0"' in page and "paper:" not in page


def test_inspect_names_kinds_and_relations():
    graph = authors_and_papers()
    facts = inspect(graph).facts
    assert facts["Kinds"] == "author (60), paper (60)"
    assert facts["Relations"] == f"writes (author to paper, {graph.num_edges})"
    assert facts["Classes"] == "2; 60 author nodes are labelled"
