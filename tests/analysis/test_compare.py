import csv
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from src import Graph, MindGCNError, Split, compare, load
from src.analysis import baselines, comparing
from src.analysis.scoreboard import Comparison, Method
from src.features import fit_preparation
from src.graph import numbered
from src.tasks import task_of
from src.tasks.classes import Classes


def known_of(labels, train, val, test, classes=2):
    nodes, names = len(labels), tuple(map(str, range(classes)))
    graph = Graph(sparse.csr_array((nodes, nodes)), numbered(nodes), labels=np.array(labels), class_names=names)
    return baselines.Known.of(task_of(graph), graph, Split(*map(np.array, (train, val, test))))


def method(name, uses_edges, right, labels):
    """One that gets the first `right` nodes right."""
    answers = np.eye(3)[np.where(np.arange(len(labels)) < right, labels, (labels + 1) % 3)]
    task = Classes("accuracy", (0, 1, 2), ("0", "1", "2"))
    return Method(name, uses_edges, task, [task.scores(answers, labels)], answers, 0.0)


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
    monkeypatch.setattr(baselines, "MOST_PER_PART", 25)
    monkeypatch.setattr(baselines, "MOST_NODES", 100)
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


def test_test_labels_change_no_answer():
    graph = load("digits")
    split = Split(*np.split(np.arange(600), 3))
    labels, features = graph.labels.copy(), fit_preparation(graph, row_normalize=False).apply(graph)
    labels[400:] = labels[400:][::-1]
    honest, shuffled = (
        comparing._simple_methods(one, baselines.Known.of(task_of(one), one, split), split, features, False)
        for one in (graph, replace(graph, labels=labels))
    )
    for one, other in zip(honest, shuffled, strict=True):
        assert np.array_equal(one.estimates, other.estimates)
    assert all(one.mean("accuracy") > 0.6 for one in honest[1:])  # 0.1 by chance


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 4), st.booleans(), st.booleans())
def test_the_svm_is_scikit_learns_default(seed, classes, dense, multi_label):
    random = np.random.default_rng(seed)
    features = np.maximum(random.normal(size=(90, 6)), 0)
    labels = (features[:, :classes] > 0).astype(np.int8) if multi_label else features[:, :classes].argmax(axis=1)
    known = known_of(labels, range(50), [50], range(51, 90), classes)
    answers = baselines.svm(known, features if dense else sparse.csr_array(features))
    reference = (OneVsRestClassifier(SVC()) if multi_label else SVC()).fit(features[:50], labels[:50])
    assert np.array_equal(known.task.predicted(answers), reference.predict(features[51:]))


def test_an_svm_that_sees_one_class_and_equal_rows_gives_that_class():
    answers = baselines.svm(known_of([2, 2, 0, 1], [0, 1], [2], [3], classes=3), np.ones((4, 2)))
    assert answers.tolist() == [[0, 0, 1]]


def test_labels_spread_from_the_nearer_end_and_an_island_gets_the_commonest():
    network = nx.path_graph(8)
    network.add_nodes_from([8, 9])
    known = known_of([0] * 4 + [1] * 6, train=[0, 7, 8], val=[3, 4], test=[1, 2, 5, 6, 9])
    answers = baselines.propagation(known, nx.to_scipy_sparse_array(network, dtype=np.float32))
    assert answers.argmax(axis=1).tolist() == [0, 0, 1, 1, 1]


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


@pytest.mark.parametrize(("given", "words"), [({"test_nodes_num": 0}, "no test nodes"), ({"hops": 0}, "is the MLP")])
def test_an_empty_comparison_is_refused(given, words):
    with pytest.raises(MindGCNError, match=words):
        compare("karate", **given)
