from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from feature_graphs import N, communities, in_matrix, text
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.errors import MindGCNError
from src.formats import load
from src.graph import Reading
from src.splits.leakage import check_for_leaks, find_giveaways

GRAPH, TRAIN = communities(), np.arange(144)
LABELS, NODES = GRAPH.labels, np.arange(N)
SUBGROUP = 2 * LABELS + NODES % 2

LEAKS = {
    "recoding": {"code": LABELS * 10.0},
    "finer grouping": {"team": text(f"g{group}" for group in SUBGROUP)},
    "one-hot": {f"is_{label}": (label == LABELS) * 1.0 for label in range(3)},
    "one-hot in words": {f"is_{label}": text(np.where(label == LABELS, "yes", "no")) for label in range(3)},
    "one-hot of a finer grouping": {f"in_{group}": (group == SUBGROUP) * 1.0 for group in range(6)},
    "one class": {"is_not_b": np.where(LABELS == 1, -1.0, 1)},
    "one class with blanks": {"is_b": np.where(NODES % 7 == 0, np.nan, LABELS == 1)},
    "a few blanks": {"team": text(np.where(NODES % 20 == 0, "", LABELS.astype(str) + text("x" * N)))},
    "mostly blank": {"code": np.where(NODES % 3 > 0, np.nan, LABELS)},
    "a placeholder": {"code": np.where(NODES % 5 == 0, -1.0, LABELS)},
    "two slips": {"code": np.where(NODES < 2, (LABELS + 1.0) % 3, LABELS)},
    "filled in for one class": {"refund": np.where(LABELS == 2, NODES * 1.37, np.nan)},
}


def beside(columns, graph=GRAPH):
    return replace(graph, attributes={**graph.attributes, **columns})


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found_in_a_table_and_in_a_named_matrix(kind):
    graph = beside(LEAKS[kind])
    for same in (graph, in_matrix(graph), in_matrix(graph, sparse.csr_array)):
        assert find_giveaways(same, TRAIN) == [*LEAKS[kind]]


def test_one_label_of_several_is_found():
    labels = np.random.default_rng(0).integers(2, size=(N, 3), dtype=np.int8)
    graph = replace(beside({"tag": labels[:, 1] * 1.0}), labels=labels)
    assert find_giveaways(graph, TRAIN) == find_giveaways(in_matrix(graph, sparse.csr_array), TRAIN) == ["tag"]


def test_a_rare_class_is_found_in_a_large_table(monkeypatch):
    monkeypatch.setattr("src.splits.leakage.MAX_ROWS", 30)
    labels = (NODES % 24 == 1).astype(int)
    assert find_giveaways(replace(beside({"blocked": labels * 1.0}), labels=labels), TRAIN) == ["blocked"]


def test_only_training_labels_are_read():
    graph = replace(beside(LEAKS["recoding"]), labels=np.where(NODES < 144, LABELS, 0))
    assert find_giveaways(graph, TRAIN) == ["code"] and find_giveaways(graph, TRAIN[:6]) == []


def test_the_message_names_both_ways_out_and_each_column_can_be_allowed():
    graph = beside({"team code": LABELS * 1.0, "$x": SUBGROUP * 1.0})
    with pytest.raises(MindGCNError, match=r"--ignore 'team code' '\$x'\..*--allow_leak 'team code' '\$x'\."):
        check_for_leaks(graph, TRAIN)
    assert find_giveaways(replace(graph, reading=Reading(allow_leak=("Team Code",))), TRAIN) == ["$x"]
    check_for_leaks(replace(graph, reading=Reading(allow_leak=("team code", "$x"))), TRAIN)


def test_good_features_are_no_leak():
    random = np.random.default_rng(0)
    columns = {"measurement": LABELS + np.linspace(0, 0.5, N), "hint": np.where(NODES % 6 == 0, 0.0, LABELS)}
    columns |= {f"word {k}": ((k % 3 == LABELS) & (random.random(N) < 0.2)) * 1.0 for k in range(60)}
    assert find_giveaways(beside(columns), TRAIN) == []


@given(st.integers(0, 10**6), st.integers(2, N), st.floats(0.02, 0.5))
def test_unrelated_columns_raise_no_alarm(seed, rows, rare_share):
    random = np.random.default_rng(seed)
    columns = {f"x{values}": random.integers(values, size=N).astype(float) for values in (2, 3, 8, 20, 40, 100)}
    columns |= {f"{name} with blanks": np.where(random.random(N) < 0.6, np.nan, x) for name, x in columns.items()}
    columns |= {f"flag {place}": (random.random(N) < rare_share) * 1.0 for place in range(10)}
    graph = replace(beside(columns), labels=(random.random(N) < rare_share).astype(int))
    assert find_giveaways(graph, np.arange(rows)) == []


def test_the_example_raises_no_alarm():
    graph = load(edges=ROOT / "examples/friends.csv", nodes=ROOT / "examples/people.csv", label="segment")
    assert find_giveaways(graph, np.flatnonzero(graph.labelled)) == []


def twitch(real_data, label):
    edges, nodes, features = (
        real_data / "tables/twitch" / f"PTBR{end}" for end in ("_edges.csv", "_target.csv", ".json")
    )
    return load(edges=edges, nodes=nodes, features=features, label=label)


def test_three_of_twitchs_features_are_its_partner_column(real_data):
    graph = twitch(real_data, "partner")
    assert find_giveaways(graph, np.arange(1000)) == ["feature 119", "feature 920", "feature 2814"]
    np.testing.assert_array_equal(graph.features[:, [119]].toarray()[:, 0], graph.labels)


def test_real_graphs_raise_no_alarm(real_data):
    bitcoin = real_data / "tables/bitcoin"
    cora = load(real_data / "planetoid", dataset="cora")
    for graph in (
        load(edges=bitcoin / "edges.csv", nodes=bitcoin / "nodes.csv", label="fraud"),
        twitch(real_data, "mature"),
        replace(cora, feature_names=tuple(f"word {place}" for place in range(1433))),
    ):
        for count in (40, 140, 1500):
            assert find_giveaways(graph, np.flatnonzero(graph.labelled)[:count]) == []


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_copy_of_a_number_is_found_in_any_unit_and_a_good_predictor_is_not(as_matrix):
    random = np.random.default_rng(0)
    price = random.lognormal(12, 1, N)
    copies = {
        "same": price,
        "thousands": (price / 1000).round(),
        "log": -np.log(price),
        "some": np.where(NODES % 3, np.nan, price),
    }
    fair = {
        "last year": price * random.lognormal(0, 0.1, N),
        "flag": (price > np.median(price)) * 1.0,
        "one": np.ones(N),
    }
    graph = replace(GRAPH, labels=price, class_names=(), attributes=copies | fair)
    if as_matrix:
        graph = in_matrix(graph, sparse.csr_array)
    assert find_giveaways(graph, TRAIN) == list(copies)
