from dataclasses import replace

import numpy as np
import pytest
from feature_graphs import N, communities, fit, in_matrix, part_of, text, unpack_version_1, with_columns
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.errors import MindGCNError
from src.features import Preparation, drift
from src.features.summaries import Ranges
from src.formats import load
from src.graph import numbered

WORDS = [f"word{number}" for number in range(60)]


def customers(seed=0, nodes=N, wide=False, years_later=0):
    random = np.random.default_rng(seed)
    days = random.integers(1000, size=nodes) + 365 * years_later
    columns = {
        "score": random.normal(size=nodes),
        "celsius": random.normal(15, 8, nodes),
        "income": random.lognormal(10, 2, nodes),
        "orders": random.poisson(2, nodes) * 1.0,
        "refunds": random.uniform(5, 50, nodes) * (random.random(nodes) < 0.2),
        "year": 2015.0 + days // 365,
        "timestamp": 1.4e9 + 86400.0 * days,
        "joined": text((np.datetime64("2015-01-01") + days).astype(str)),
        "city": text(random.choice(["Lyon", "Graz", "Porto"], nodes)),
        "about": text(" ".join(random.choice(WORDS, 8)) for _ in range(nodes)),
    }
    columns |= {f"x{place}": random.normal(size=nodes) for place in range(40 * wide)}
    return communities(seed, nodes, attributes=columns)


def changed(graph, name, change):
    return replace(graph, attributes={**graph.attributes, name: change(graph.attributes[name])})


def weighted(graph, scale=1):
    adjacency = graph.adjacency.copy()
    adjacency.data = np.random.default_rng(0).uniform(1, 9, adjacency.nnz).astype(np.float32) * scale
    return replace(graph, adjacency=adjacency)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("score", lambda x: 100 * x + 500),
        *((name, lambda x, k=k: x * k) for name in ("score", "income", "orders", "refunds") for k in (100, 0.01)),
        ("celsius", lambda x: 1.8 * x + 32),
        ("celsius", lambda x: x + 273.15),
        ("celsius", lambda x: x * np.nan),
        ("income", lambda x: x * 0),
        ("timestamp", lambda x: x * 1000),
        ("joined", lambda x: text(["1970-01-01"] * N)),
        ("joined", lambda x: np.full(N, np.nan)),
        ("city", lambda x: x + " (EU)"),
        ("city", lambda x: text([""] * N)),
        ("about", lambda x: text(words.replace("word", "mot") for words in x)),
    ],
)
def test_a_column_unlike_that_of_training_is_named(name, change, wide):
    other = changed(customers(1, wide=wide), name, change)
    for graph in (other, in_matrix(other)):
        (problem,) = fit(customers(wide=wide)).compare(graph).problems
        assert repr(name) in problem and "here" in problem and "in training" in problem


def test_a_problem_gives_both_ranges():
    euros = with_columns(communities(), price=np.linspace(2, 30, N))
    assert fit(euros).compare(changed(euros, "price", lambda x: 100 * x)).problems == [
        "the column 'price' runs from 200 to 3,000 here, and ran from 2 to 30 in training"
    ]


@given(st.integers(1, 10**6), st.sampled_from([1, 3, 12, 30, 600]), st.booleans(), st.integers(0, 8))
def test_other_nodes_of_the_same_kind_pass(seed, nodes, wide, years_later):
    preparation = fit(weighted(customers(seed, wide=wide)))
    other = weighted(customers(seed + 1, nodes, wide, years_later))
    other.attributes["city"][::2] = "Atlantis"
    present = str(np.datetime64(round(preparation.clock.present) + 365 * years_later + 30, "D"))
    assert preparation.in_the_present(other, present).compare(other).problems == []


@given(st.integers(0, 10**6), st.floats(0, 0.4), st.sampled_from([0, np.nan, 1e-3, 0.1, 10, -1, 1e3]))
def test_the_quick_test_of_a_column_passes_only_what_the_full_one_does(seed, share, factor):
    random = np.random.default_rng(seed)
    then, now = random.lognormal(size=(2, 400, 1)).astype(np.float32)
    now[random.random(400) < share] *= factor
    quick, full = (drift._range_problems(["x"], Ranges.of(then), form(now)) for form in (np.asarray, sparse.csr_array))
    assert quick == full


def test_parts_of_the_training_graph_pass_and_have_no_odd_row():
    graph = changed(weighted(customers()), "score", lambda x: np.r_[1e12, -1e9, x[2:]])
    preparation, by_income = fit(graph), np.argsort(graph.attributes["income"])
    no_edges = replace(graph, adjacency=sparse.csr_array((N, N), dtype=np.float32))
    for part in (graph, no_edges, part_of(graph, by_income[:20]), part_of(graph, by_income[-20:])):
        drift = preparation.compare(part)
        assert drift.problems == [] and drift.odd.tolist() == [""] * part.num_nodes


def test_the_later_half_of_bitcoin_passes(real_data):
    folder = real_data / "tables" / "bitcoin"
    graph = load(edges=folder / "edges.csv", nodes=folder / "nodes.csv", label="fraud")
    earlier, later = (part_of(graph, half) for half in np.array_split(np.argsort(graph.attributes["joined"]), 2))
    for other in (later, graph):
        assert fit(earlier).in_the_present(other, "2016-01-25").compare(other).problems == []


@pytest.mark.parametrize("wide", [False, True])
def test_a_few_wild_values_mark_their_rows(wide):
    graph, other = customers(wide=wide), customers(wide=wide)
    other.attributes["income"][3], other.attributes["celsius"][7] = 1e12, -999
    other.attributes["joined"][9] = "9999-12-31"
    drift = fit(graph).compare(other)
    assert drift.problems == []
    expected = {3: "income", 7: "celsius", 9: "joined"}
    assert {node: why for node, why in enumerate(drift.odd) if why} == {
        node: f"{name} is far outside its training range" for node, name in expected.items()
    }


def test_a_position_reaches_only_new_nodes_that_are_connected():
    graph = with_columns(communities())
    adjacency = sparse.lil_array(sparse.block_diag([graph.adjacency, np.zeros((4, 4))]))
    adjacency[N, 5] = adjacency[N + 1, N + 2] = 1
    grown = replace(graph, adjacency=sparse.csr_array(adjacency, dtype=np.float32), ids=numbered(N + 4), labels=None)
    assert np.flatnonzero(~fit(graph).reaches(grown)).tolist() == [N + 1, N + 2, N + 3]


@pytest.mark.parametrize(("then", "now"), [(1, 100), (1, 0.01), (1, None), (None, 1)])
def test_other_weights_are_a_problem_for_a_model_that_uses_the_edges(then, now):
    training, other = (communities() if scale is None else weighted(communities(), scale) for scale in (then, now))
    (problem,) = fit(training).compare(other).problems
    assert "weights" in problem and ("--weight" in problem) == (None in (then, now))
    assert fit(training).compare(other, uses_edges=False).problems == []


def matrix_of(kind, seed):
    fixed, random, labels = np.random.default_rng(0), np.random.default_rng(seed), communities(seed).labels
    if kind == "words":
        return sparse.csr_array(random.random((N, 400)) < fixed.beta(0.1, 2, (3, 400))[labels], dtype=np.float32)
    if kind == "embeddings":
        return (fixed.normal(size=(3, 48))[labels] + random.normal(size=(N, 48))).astype(np.float32)
    return random.normal(fixed.normal(size=20), 1, (N, 20)).astype(np.float32)


@pytest.mark.parametrize("kind", ["words", "embeddings", "independent measurements"])
def test_a_matrix_without_names_is_known_by_its_columns(kind):
    preparation, other = fit(communities(1, features=matrix_of(kind, 1))), communities(2, features=matrix_of(kind, 2))
    for fine in (other, part_of(other, np.flatnonzero(other.labels == 0)), part_of(other, np.arange(4))):
        assert preparation.compare(fine).problems == []
    shuffled = other.features[:, np.random.default_rng(0).permutation(other.features.shape[1])]
    for wrong in (shuffled, other.features * 0):
        assert preparation.compare(replace(other, features=wrong)).problems


def test_a_model_of_version_1_is_compared_by_its_means_and_spreads(tmp_path):
    description, _, graph = unpack_version_1(tmp_path)
    preparation = Preparation.from_state(description["preparation"], {}, weighted=False)
    age = graph.attributes["age"]
    expected = np.nan_to_num((age - np.nanmean(age)) / np.nanstd(age)).astype(np.float32)
    np.testing.assert_allclose(preparation.apply(graph)[:, 0], expected, atol=1e-6)
    np.testing.assert_array_equal(Preparation.from_state(*preparation.state()).apply(graph), preparation.apply(graph))
    drift = preparation.compare(graph)
    assert drift.problems == [] and not any(drift.odd)
    for factor in (100, 0.01, np.nan):
        (problem,) = preparation.compare(changed(graph, "spend", lambda x, factor=factor: x * factor)).problems
        assert "'spend'" in problem
    assert "'city'" in preparation.compare(changed(graph, "city", lambda x: x + "!")).problems[0]
    assert "--weight" in preparation.compare(weighted(graph)).problems[0]
    with pytest.raises(MindGCNError, match="Upgrade"):
        Preparation.from_state(description["preparation"] | {"version": 99}, {})


def test_a_named_matrix_of_version_1_is_prepared_as_it_was():
    matrix = {"type": "matrix", "columns": ["b", "a"], "counts": False, "row_normalize": False, "filled": 2}
    arrays = {"0.mean": np.array([5.0, 1]), "0.spread": np.array([2.0, 4])}
    preparation = Preparation.from_state({"version": 1, "encoders": [matrix], "notes": []}, arrays)
    values = np.random.default_rng(0).normal([5, 1], [2, 4], (N, 2)).astype(np.float32)
    for names in ((), ("b", "a")):
        graph = communities(features=values, feature_names=names)
        np.testing.assert_allclose(preparation.apply(graph), ((values - [5, 1]) / [2, 4])[:, ::-1], atol=1e-6)
        assert preparation.compare(graph).problems == []
        assert len(preparation.compare(replace(graph, features=values * 100)).problems) == 2
