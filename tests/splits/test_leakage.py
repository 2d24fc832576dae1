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


def giveaway_names(*arguments):
    return list(find_giveaways(*arguments))


def beside(columns, graph=GRAPH):
    return replace(graph, attributes={**graph.attributes, **columns})


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found_in_a_table_and_in_a_named_matrix(kind):
    graph = beside(LEAKS[kind])
    for same in (graph, in_matrix(graph), in_matrix(graph, sparse.csr_array)):
        assert giveaway_names(same, TRAIN) == [*LEAKS[kind]]


def test_one_label_of_several_is_found():
    labels = np.random.default_rng(0).integers(2, size=(N, 3), dtype=np.int8)
    graph = replace(beside({"tag": labels[:, 1] * 1.0}), labels=labels)
    assert giveaway_names(graph, TRAIN) == giveaway_names(in_matrix(graph, sparse.csr_array), TRAIN) == ["tag"]


def test_a_rare_class_is_found_in_a_large_table(monkeypatch):
    monkeypatch.setattr("src.splits.leakage.MAX_ROWS", 30)
    labels = (NODES % 24 == 1).astype(int)
    assert giveaway_names(replace(beside({"blocked": labels * 1.0}), labels=labels), TRAIN) == ["blocked"]


def test_only_training_labels_are_read():
    graph = replace(beside(LEAKS["recoding"]), labels=np.where(NODES < 144, LABELS, 0))
    assert giveaway_names(graph, TRAIN) == ["code"] and giveaway_names(graph, TRAIN[:6]) == []


def test_the_message_names_both_ways_out_and_each_column_can_be_allowed():
    graph = beside({"team code": LABELS * 1.0, "$x": SUBGROUP * 1.0})
    with pytest.raises(MindGCNError, match=r"--ignore 'team code' '\$x'\..*--allow_leak 'team code' '\$x'\."):
        check_for_leaks(graph, TRAIN)
    assert giveaway_names(replace(graph, reading=Reading(allow_leak=("Team Code",))), TRAIN) == ["$x"]
    check_for_leaks(replace(graph, reading=Reading(allow_leak=("team code", "$x"))), TRAIN)


def test_good_features_are_no_leak():
    random = np.random.default_rng(0)
    columns = {"measurement": LABELS + np.linspace(0, 0.5, N), "hint": np.where(NODES % 6 == 0, 0.0, LABELS)}
    columns |= {f"word {k}": ((k % 3 == LABELS) & (random.random(N) < 0.2)) * 1.0 for k in range(60)}
    assert giveaway_names(beside(columns), TRAIN) == []


@given(st.integers(0, 10**6), st.integers(2, N), st.floats(0.02, 0.5))
def test_unrelated_columns_raise_no_alarm(seed, rows, rare_share):
    random = np.random.default_rng(seed)
    columns = {f"x{values}": random.integers(values, size=N).astype(float) for values in (2, 3, 8, 20, 40, 100)}
    columns |= {f"{name} with blanks": np.where(random.random(N) < 0.6, np.nan, x) for name, x in columns.items()}
    columns |= {f"flag {place}": (random.random(N) < rare_share) * 1.0 for place in range(10)}
    graph = replace(beside(columns), labels=(random.random(N) < rare_share).astype(int))
    assert giveaway_names(graph, np.arange(rows)) == []


def test_the_example_raises_no_alarm():
    graph = load(edges=ROOT / "examples/friends.csv", nodes=ROOT / "examples/people.csv", label="segment")
    assert giveaway_names(graph, np.flatnonzero(graph.labelled)) == []


def twitch(real_data, label):
    edges, nodes, features = (
        real_data / "tables/twitch" / f"PTBR{end}" for end in ("_edges.csv", "_target.csv", ".json")
    )
    return load(edges=edges, nodes=nodes, features=features, label=label)


def test_three_of_twitchs_features_are_its_partner_column(real_data):
    graph = twitch(real_data, "partner")
    assert giveaway_names(graph, np.arange(1000)) == ["feature 119", "feature 920", "feature 2814"]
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
            assert giveaway_names(graph, np.flatnonzero(graph.labelled)[:count]) == []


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
    assert giveaway_names(graph, TRAIN) == list(copies)


def unnamed(graph, form=np.asarray):
    return replace(in_matrix(graph, form), feature_names=())


@pytest.mark.parametrize("kind", LEAKS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_leak_is_found_in_a_matrix_without_names(kind, form):
    graph = beside(LEAKS[kind])
    names = in_matrix(graph).feature_names
    expected = [f"feature {names.index(name)}" if name in names else name for name in LEAKS[kind]]
    assert giveaway_names(unnamed(graph, form), TRAIN) == expected


def bag_of_words(random, labels, words=600):
    """Each class favours a third of the words."""
    return (random.random((N, words)) < np.where(np.arange(words) % 3 == labels[:, None], 0.06, 0.01)) * 1.0


@pytest.mark.parametrize("groups", [LABELS, SUBGROUP], ids=["label", "finer grouping"])
def test_a_one_hot_copy_is_found_among_many_words(groups):
    words, copy = bag_of_words(np.random.default_rng(0), LABELS), np.eye(groups.max() + 1)[groups]
    honest, leaky = (
        load(GRAPH.adjacency, features=sparse.csr_array(features), label=LABELS)
        for features in (words, np.hstack([words, copy]))
    )
    assert giveaway_names(honest, TRAIN) == []
    assert {f"feature {600 + place}" for place in range(copy.shape[1])} <= {*giveaway_names(leaky, TRAIN)}


def test_a_one_hot_copy_is_found_in_rows_that_were_divided_by_their_sums():
    features = np.hstack([np.eye(3)[LABELS], bag_of_words(np.random.default_rng(0), LABELS)])
    graph = load(GRAPH.adjacency, features=features / features.sum(axis=1, keepdims=True), label=LABELS)
    assert giveaway_names(graph, TRAIN) == ["feature 0", "feature 1", "feature 2"]


def test_the_ways_out_of_a_leak_in_a_matrix_work():
    features = np.column_stack([np.random.default_rng(0).normal(size=N), LABELS])
    with pytest.raises(MindGCNError, match=r"Delete feature 1 from the matrix.*--allow_leak 'feature 1'") as error:
        check_for_leaks(load(GRAPH.adjacency, features=features, label=LABELS), TRAIN)
    assert "--ignore" not in str(error.value)
    check_for_leaks(load(GRAPH.adjacency, features=features, label=LABELS, allow_leak="feature 1"), TRAIN)
    check_for_leaks(load(GRAPH.adjacency, features=features[:, :1], label=LABELS), TRAIN)


def prose(endings, seed=0):
    words = bag_of_words(np.random.default_rng(seed), LABELS)
    sentences = (" ".join(f"w{word}" for word in np.flatnonzero(row)) for row in words)
    return text(f"{sentence}. {ending}" for sentence, ending in zip(sentences, endings, strict=True))


RATINGS, PRICES = 1.0 + NODES % 5, np.random.default_rng(0).lognormal(12, 1, N).round()
TAGS = np.random.default_rng(0).integers(2, size=(N, 3), dtype=np.int8)
IN_WORDS = {
    "the class": (LABELS, np.array(["Gold", "Silver", "Bronze"])[LABELS]),
    "one class": (LABELS, np.where(LABELS == 1, "Account closed", "")),
    "in most texts": (LABELS, np.where(NODES % 5, np.array(["gold", "silver", "bronze"])[LABELS], "")),
    "a finer grouping": (LABELS, [f"team t{group}" for group in SUBGROUP]),
    "one of several labels": (TAGS, np.where(TAGS[:, 1], "#sport", "")),
    "a rating": (RATINGS, np.array(["awful", "poor", "fair", "good", "great"])[NODES % 5]),
    "a price": (PRICES, [f"Sold for ${price:,.2f} in 2021" for price in PRICES]),
}


@pytest.mark.parametrize("kind", IN_WORDS)
def test_a_leak_is_found_in_the_words_of_a_text(kind):
    labels, endings = IN_WORDS[kind]
    graph = replace(GRAPH, labels=labels, class_names=() if labels.dtype == float else GRAPH.class_names)
    assert giveaway_names(beside({"notes": prose(endings)}, graph), TRAIN) == ["notes"]
    shuffled = np.random.default_rng(0).permutation(endings)
    assert giveaway_names(beside({"notes": prose(shuffled)}, graph), TRAIN) == []


def test_the_message_names_the_word_and_its_column():
    graph = beside({"notes": prose(np.where(LABELS == 1, "Closed", ""))})
    with pytest.raises(MindGCNError, match=r"from 'closed' in 'notes'.*--ignore notes\..*--allow_leak notes\."):
        check_for_leaks(graph, TRAIN)
    check_for_leaks(load(graph, ignore="notes"), TRAIN)


def test_a_word_that_marks_a_class_among_few_nodes_must_do_so_among_the_validation_nodes_too():
    graph = beside({"notes": prose(np.where((LABELS == 1) & (NODES < 60), "insulin", ""))})
    assert giveaway_names(graph, NODES[:60]) == ["notes"]
    assert giveaway_names(graph, NODES[:60], NODES[60:144]) == []


@pytest.mark.parametrize("labels", [TAGS, RATINGS, PRICES], ids=["several labels", "a rating", "a price"])
def test_other_targets_are_found_in_a_matrix_without_names(labels):
    copy = labels[:, 1:2] if labels is TAGS else np.eye(5)[NODES % 5] if labels is RATINGS else np.log(labels)[:, None]
    features = np.hstack([np.random.default_rng(0).normal(size=(N, 4)), copy])
    graph = load(GRAPH.adjacency, features=features, label=labels, task="auto" if labels is TAGS else "numbers")
    assert giveaway_names(graph, TRAIN) == [f"feature {place}" for place in range(4, features.shape[1])]
