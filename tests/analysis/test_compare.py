import csv
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from made_up_targets import priced

from src import MindGCNError, compare, load
from src.analysis.baselines import simple
from src.analysis.baselines.base import Method
from src.analysis.scoreboard import Comparison
from src.tasks.targets.classes import Classes


def method(name, uses_edges, right, labels):
    """One that gets the first `right` nodes right."""
    answers = np.eye(3)[np.where(np.arange(len(labels)) < right, labels, (labels + 1) % 3)]
    target = Classes("accuracy", (0, 1, 2), ("0", "1", "2"))
    return Method(name, uses_edges, target, [target.scores(answers, labels)], answers, 0.0)


def test_cora_gives_the_published_scores(mindgcn, real_data, tmp_path):
    result = mindgcn("compare", "--dataset", "cora", "--data_dir", real_data / "planetoid")
    with (tmp_path / "compare/Cora/comparison.csv").open() as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    accuracy = {name: 100 * float(row["accuracy"]) for name, row in rows.items()}
    assert accuracy["Majority class"] == pytest.approx(31.9)
    assert accuracy["SVM"] == pytest.approx(56)
    assert 54 < accuracy["MLP"] < 60
    assert 68 < accuracy["Label propagation, graph"] < 72
    assert accuracy["GCN"] > 81
    assert float(rows["GCN"]["accuracy_std"]) > 0
    assert "The edges help: the best method that uses them (GCN)" in result.stdout
    assert "Epoch" not in result.stdout
    assert {path.name for path in tmp_path.rglob("*.*")} == {"comparison.csv", "comparison.png"}


def test_several_classes_per_node_without_features_and_from_a_sample(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(simple, "MOST_PER_PART", 25)
    monkeypatch.setattr(simple, "MOST_NODES", 100)
    network = nx.planted_partition_graph(3, 50, 0.3, 0.01, seed=0)
    labels = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]], np.int8).repeat(50, axis=0)
    graph = replace(load(nx.to_scipy_sparse_array(network)), labels=labels, class_names=("a", "b", "c"), name="<b>")
    comparison = compare(graph, preset="paper", runs=1, epochs=60, bias=True)

    worst, *others = comparison.rows
    assert (worst["method"], worst["uses_edges"]) == ("Majority class", False)
    assert all(row["uses_edges"] and row["f1_micro"] > 0.85 > worst["f1_micro"] for row in others)
    assert "a random sample: 25 training, 25 validation and 25 test nodes" in str(comparison)
    assert "points of micro-F1 above" in comparison.verdict
    html = comparison._repr_html_()
    assert "&lt;b&gt;" in html
    assert "data:image/png" in html
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("with_edges", "words"),
    [(90, "edges help: "), (62, "no clear difference"), (60, "no clear difference"), (30, "do not help here")],
)
def test_the_verdict_allows_for_chance(with_edges, words):
    labels = np.arange(100) % 3
    methods = [method("a", False, 10, labels), method("b", False, 60, labels), method("c", True, with_edges, labels)]
    verdict = Comparison("graph", methods, labels, []).verdict
    assert words in verdict
    assert f"(c) is {abs(with_edges - 60)}.0 points" in verdict


@pytest.mark.parametrize(
    ("right", "words"),
    [(95, "The GCN wins: it is 25.0 points of accuracy above"), (72, "No method clearly wins"), (40, "The GCN loses")],
)
def test_the_verdict_says_plainly_when_the_trees_win(right, words):
    labels = np.arange(100) % 3
    methods = [method("a", False, 10, labels), method("trees", True, 70, labels), method("GCN", True, right, labels)]
    sentence = Comparison("graph", methods, labels, []).verdict.splitlines()[-1]
    assert sentence.startswith(words) and "the best other method (trees)" in sentence


def test_numbers_are_compared_in_their_units_and_the_mlp_gets_nothing_from_the_edges():
    comparison = compare(priced(400), preset="paper", runs=1, epochs=40, bias=True, aggregates=True, position=True)
    rows = {row["method"]: row for row in comparison.rows}
    assert [name for name, row in rows.items() if row["uses_edges"]] == [
        "Label propagation, graph",
        "Boosted trees with aggregates",
        "GCN",
    ]
    assert abs(rows["Mean"]["r2"]) < 0.1 and rows["Mean"]["mae"] > 1000
    assert f"{rows['GCN']['mae']:,.0f}" in str(comparison)
    assert comparison.verdict.startswith("The edges help") and " in R² " in comparison.verdict
    assert comparison.picture.startswith(b"\x89PNG")


@pytest.mark.parametrize(("given", "words"), [({"test_nodes_num": 0}, "no test part"), ({"hops": 0}, "is the MLP")])
def test_an_empty_comparison_is_refused(given, words):
    with pytest.raises(MindGCNError, match=words):
        compare("digits", **given)
