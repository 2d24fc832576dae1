import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from feature_graphs import fit, part_of, text
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

from src import features
from src.config import ConfigGCN
from src.errors import MindGCNError
from src.features import fit_preparation
from src.formats import load
from src.graph import Graph, dense, numbered
from src.splits.drawing import choose_split
from src.splits.leakage import find_giveaways

N = 60


def graph_with(seed=0, **parts):
    adjacency = sparse.csr_array(sparse.random(N, N, 0.06, dtype=np.float32, random_state=seed))
    return Graph(adjacency, numbered(N), **parts)


def people(seed=0):
    random = np.random.default_rng(seed)
    words = ["graph", "node", "edge", "deep", "wide", "tree", "path", "cycle", "rank", "flow", "cut", "walk"]
    return {
        "age": np.where(np.arange(N) % 9 == 0, np.nan, random.integers(18, 80, N)),
        "city": text(random.choice(["Lyon", "lyon", "Graz", ""], N)),
        "about": text(" ".join(random.choice(words, 7, replace=False)) for _ in range(N)),
        "joined": text((np.datetime64("2020-01-01") + random.integers(999, size=N)).astype(str)),
        "email": text(f"user{number}@example.org" for number in range(N)),
        "id": random.choice(10**6, N, replace=False).astype(float),
        "planet": text(["Earth"] * N),
    }


def reordered(graph, order):
    """The nodes in this order, and the columns in reverse."""
    return part_of(replace(graph, attributes=dict(reversed(graph.attributes.items()))), order)


def test_counts_are_divided_by_their_row_sum_on_request():
    counts = np.random.default_rng(0).poisson(0.03, (N, 100)).astype(np.float32)
    expected = (counts.astype(float) / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    for stored in (counts, sparse.csr_array(counts)):
        graph = graph_with(features=stored)
        prepared = fit(graph).apply(graph)
        assert fit(graph).kind == "counts" and isinstance(prepared, sparse.csr_array) and prepared.dtype == np.float32
        np.testing.assert_array_equal(prepared.toarray(), expected)
        np.testing.assert_array_equal(
            fit_preparation(graph, ConfigGCN(row_normalize=False)).apply(graph).toarray(), counts
        )


def test_numbers_are_standardised_in_chunks(monkeypatch):
    monkeypatch.setattr(features.lookup, "CELLS_PER_CHUNK", 50)
    values = np.random.default_rng(0).normal([0, 1e4, 5], [1, 300, 0], (N, 3)).astype(np.float32)
    values[3, 1] = np.nan
    graph = graph_with(features=values)
    prepared, exact = fit(graph).apply(graph), values.astype(float)
    expected = np.nan_to_num((exact - np.nanmean(exact, axis=0)) / np.maximum(np.nanstd(exact, axis=0), 1e-9))
    assert fit(graph).kind == "numeric" and prepared.flags.c_contiguous and prepared.dtype == np.float32
    np.testing.assert_allclose(prepared, expected, atol=1e-5)


def test_each_column_is_used_for_what_it_holds():
    preparation = fit(graph_with(attributes=people()))
    assert set(preparation.notes) == {
        "Used as text: about.",
        "Used as numbers: age.",
        "Used as dates: joined.",
        "A date counts by its age. The present is 2022-09-06, the latest in joined; --as_of names another.",
        "Used as categories: city.",
        "Left out, as the same for all: planet.",
        "Left out, as identifiers: email, id.",
    }
    assert preparation.kind == "mixed"
    assert preparation.feature_names[-5:] == ("age", "age is blank", "city = graz", "city = lyon", "joined")


def test_new_data_is_prepared_with_the_stored_figures():
    training, other = people(0), people(1)
    other["city"][0] = "Atlantis"
    preparation = fit(graph_with(attributes=training))
    columns = dict(zip(preparation.feature_names, preparation.apply(graph_with(attributes=other)).T, strict=True))
    expected = np.nan_to_num((other["age"] - np.nanmean(training["age"])) / np.nanstd(training["age"]))
    np.testing.assert_allclose(columns["age"], expected, atol=1e-5)
    assert columns["city = graz"][0] == columns["city = lyon"][0] == 0


def test_a_category_still_matches_when_the_new_table_reads_it_as_numbers():
    preparation = fit(graph_with(attributes={"zone": text(["007", "12", "A"] * 20)}))
    prepared = preparation.apply(graph_with(attributes={"zone": np.tile([7.0, 12, np.nan], 20)}))
    assert prepared[:3].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_named_features_match_by_name_wherever_they_are():
    values = np.random.default_rng(0).normal(size=(N, 3)).astype(np.float32)
    graph = graph_with(features=values, feature_names=("a", "b", "c"))
    for other in (
        graph_with(features=values[:, [2, 0, 0, 1]], feature_names=("C", "extra", "a", "b")),
        graph_with(features=values[:, 1:], feature_names=("b", "c"), attributes={"a": values[:, 0].astype(float)}),
    ):
        np.testing.assert_array_equal(fit(graph).apply(other), fit(graph).apply(graph))


def test_the_order_of_named_features_does_not_change_the_model(monkeypatch):
    monkeypatch.setattr(features.lookup, "CELLS_PER_CHUNK", 50)
    values, age = np.random.default_rng(0).normal(size=(N, 3)).astype(np.float32), {"age": people()["age"]}
    graph = graph_with(features=values, feature_names=("x1", "x2", "x10"), attributes=age)
    backwards = graph_with(features=values[:, ::-1], feature_names=("x10", "x2", "x1"), attributes=age)
    assert fit(backwards).feature_names == ("age", "age is blank", "x1", "x10", "x2")
    for same in (backwards, replace(backwards, feature_names=())):
        np.testing.assert_allclose(fit(backwards).apply(same), fit(graph).apply(graph), atol=1e-6)
    np.testing.assert_array_equal(fit(graph).apply(graph)[:, 1], np.isnan(age["age"]))


def test_index_lists_need_not_reach_the_last_feature():
    counts, names = sparse.csr_array(np.eye(N, 40, dtype=np.float32)), tuple(f"feature {k}" for k in range(40))
    preparation = fit(graph_with(features=counts, feature_names=names))
    prepared = preparation.apply(graph_with(features=counts[:, :30], feature_names=names[:30]))
    np.testing.assert_array_equal(prepared.toarray(), np.eye(N, 40) * (np.arange(40) < 30))


KINDS = {
    "table": {"attributes": people()},
    "counts": {"features": sparse.csr_array(sparse.random(N, 90, 0.05, dtype=np.float32, random_state=0))},
    "none": {},
}


@pytest.mark.parametrize("kind", KINDS)
@given(order=st.permutations(range(N)))
def test_reordering_or_renaming_nodes_changes_no_row(kind, order):
    graph = graph_with(**KINDS[kind])
    preparation = fit(graph)
    expected = dense(preparation.apply(graph))
    np.testing.assert_allclose(dense(preparation.apply(reordered(graph, order))), expected[order], atol=1e-5)
    if not preparation.is_tied_to_graph:  # a position goes with the id
        np.testing.assert_allclose(dense(preparation.apply(replace(graph, ids=graph.ids[order]))), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("trained", "given_parts", "message"),
    [
        ("counts", {"features": np.ones((N, 7), np.float32)}, "90 features per node, and this graph has 7"),
        ("counts", {}, "--features"),
        ("table", {"attributes": {"age": np.ones(N), "about": people()["about"]}}, "'city', which this graph lacks"),
        ("table", {"attributes": people() | {"age": text(["old"] * N)}}, "'age', which here holds 'old'"),
    ],
)
def test_a_model_that_cannot_carry_over_says_why(trained, given_parts, message):
    with pytest.raises(MindGCNError, match=message):
        fit(graph_with(**KINDS[trained])).apply(graph_with(**given_parts))


def test_a_new_node_takes_its_community_from_its_neighbours():
    graph = graph_with(attributes={"title": text(f"Book {number}" for number in range(N))})
    preparation = fit(graph)
    adjacency = sparse.lil_array(sparse.block_diag([graph.adjacency, [[0]]]))
    adjacency[N, 5] = 1
    grown = preparation.apply(Graph(sparse.csr_array(adjacency, dtype=np.float32), numbered(N + 1)))
    community = [name.startswith("community") for name in preparation.feature_names]
    assert preparation.kind == "structure" and grown[5, community].any()
    np.testing.assert_allclose(grown[N, community], preparation.apply(graph)[5, community], atol=1e-6)


def test_preparing_a_matrix_imports_nothing_heavy():
    check = "import sys, src.features, src.splits.drawing, src.splits.leakage, src.formats.labels; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], cwd=Path(__file__).parents[2], text=True).split()
    assert not {"polars", "pandas", "sklearn", "numba", "mindspore"} & set(loaded)


FEATURELESS = {
    "Brazil": ("airports/brazil-airports.edgelist", "airports/labels-brazil-airports.txt", "label", 131, 1003),
    "Europe": ("airports/europe-airports.edgelist", "airports/labels-europe-airports.txt", "label", 399, 5993),
    "books": (
        *(f"political-books/political-books-{n}.csv" for n in ("edges", "nodes")),
        "political_ideology",
        105,
        441,
    ),
    "school": ("sp_school_day_1.gml", None, "gt", 236, 5899),
    "BlogCatalog": ("blogcatalog.mat", None, None, 10312, 333983),
}


@pytest.mark.parametrize("name", FEATURELESS)
def test_featureless_graphs_clearly_beat_the_majority_class(real_data, name):
    edges, nodes, label, *counts = FEATURELESS[name]
    if nodes:
        graph = load(edges=real_data / "tables" / edges, nodes=real_data / "tables" / nodes, label=label)
    else:
        graph = load(real_data / "networks" / edges, label=label)
    split, preparation = choose_split(graph), fit(graph)
    assert [graph.num_nodes, graph.num_edges] == counts
    assert preparation.kind == "structure" and not find_giveaways(graph, split.train)

    looped = graph.undirected + sparse.eye(graph.num_nodes)
    scale = sparse.diags((looped @ np.ones(graph.num_nodes)) ** -0.5)
    normalised = scale @ looped @ scale
    smoothed = normalised @ (normalised @ preparation.apply(graph))
    truth = graph.labels if graph.labels.ndim == 2 else np.eye(graph.num_classes)[graph.labels]
    model = RidgeClassifier(0.1).fit(smoothed[split.train], truth[split.train])
    hits = truth[split.test, model.decision_function(smoothed[split.test]).argmax(axis=1)]
    assert hits.mean() > truth[split.test].mean(axis=0).max() + 0.15
