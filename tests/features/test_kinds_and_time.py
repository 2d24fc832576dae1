"""Inputs on graphs with several kinds of node or edge, and on graphs whose edges have times."""

from dataclasses import replace

import numpy as np
import pytest
from feature_graphs import SPLIT, SPREAD, N, communities, fit, text
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import src as api
from src.config import ConfigGCN
from src.dataset import Dataset
from src.errors import MindGCNError
from src.graph import EdgeTable, Graph, Kinds, Relation, dense, sum_of

ITEMS = 30


def relation(name, source, target, ends, nodes=N + ITEMS):
    edges = sparse.csr_array((np.ones(len(ends[0]), bool), ends), (nodes, nodes))
    return Relation(name, source, target, edges.astype(np.float32))


def shop(seed=0):
    """Users, each of whom buys three items of the price class that is their label."""
    random, blank = np.random.default_rng(seed), np.full(N + ITEMS, np.nan)
    labels = random.integers(3, size=N)
    items = N + 3 * random.integers(ITEMS // 3, size=(N, 3)) + labels[:, None]
    buys = relation("buys", "user", "item", (np.repeat(np.arange(N), 3), items.ravel()))
    attributes = {
        "user.age": np.r_[random.normal(40, 10, N), blank[N:]],
        "item.price": np.r_[blank[:N], 10 * (np.arange(ITEMS) % 3) + random.uniform(1, 5, ITEMS)],
        "item.shelf": text([""] * N + ["top", "low"] * (ITEMS // 2)),
    }
    return Graph(
        buys.adjacency,
        np.r_[np.arange(N), np.arange(ITEMS)],
        attributes=attributes,
        labels=np.r_[labels, np.full(ITEMS, -1)],
        class_names=("a", "b", "c"),
        splits=(SPLIT,),
        kinds=Kinds(("user", "item"), np.r_[np.zeros(N, int), np.ones(ITEMS, int)], "user"),
        relations=(buys,),
    )


def features(dataset):
    return dict(zip(dataset.preparation.feature_names, dense(dataset.prepared.features).T, strict=True))


def test_each_kind_of_node_has_its_own_columns():
    found = features(Dataset.of(shop(), SPLIT, ConfigGCN()))
    assert not any("blank" in name for name in found)
    assert found["kind = item"].tolist() == [0] * N + [1] * ITEMS
    assert not found["item.price"][:N].any() and not found["user.age"][N:].any()
    np.testing.assert_allclose([found["item.price"][N:].mean(), found["item.price"][N:].std()], [0, 1], atol=1e-5)


def test_a_small_part_may_lack_a_relation_but_a_whole_graph_may_not():
    graph = shop()
    visits = relation("visits", "user", "item", (np.arange(N), N + np.arange(N) % ITEMS))
    preparation = fit(replace(graph, relations=(*graph.relations, visits)), aggregates=True, labelled_kind="user")
    part = graph.subgraph(np.r_[0, graph.undirected[[0]].indices])
    assert not preparation.compare(part).problems and preparation.apply(part).shape[1] == len(preparation.feature_names)
    assert "no edges to item (visits)" in preparation.compare(graph).problems[0]


def test_drift_is_measured_within_each_kind():
    graph, other = shop(), shop(seed=1)
    preparation, price = fit(graph), other.attributes["item.price"]
    assert not preparation.compare(other).problems

    def compared(prices):
        return preparation.compare(replace(other, attributes=other.attributes | {"item.price": prices}))

    assert "'item.price'" in compared(100 * price).problems[0]
    assert np.flatnonzero(compared(np.where(np.arange(N + ITEMS) == N + 4, 1e6, price)).odd).tolist() == [N + 4]
    with pytest.raises(MindGCNError, match="has no kinds"):
        preparation.apply(communities())


def test_aggregates_and_labels_follow_the_relations():
    graph = shop()
    found = features(Dataset.of(graph, SPLIT, SPREAD))
    bought = dense(graph.adjacency)[:N]
    expected = bought @ found["item.price"] / bought.sum(axis=1)
    np.testing.assert_allclose(np.corrcoef(found["mean item.price of item (buys)"][:N], expected)[0, 1], 1, atol=1e-5)
    spread = np.column_stack([found[f"known label {name} of item (buys) > user (buys)"] for name in "abc"])
    assert (spread[:N].argmax(axis=1) == graph.labels[:N]).all()

    labels = np.where(np.arange(N + ITEMS) == 5, (graph.labels[5] + 1) % 3, graph.labels)
    changed = features(Dataset.of(replace(graph, labels=labels), SPLIT, SPREAD))
    assert all(found[name][5] == changed[name][5] for name in found)


def test_relations_within_one_kind_are_kept_apart():
    graph, random = communities(), np.random.default_rng(0)
    ends = np.tile(np.arange(N), 6), random.integers(N, size=6 * N)
    alike = graph.labels[ends[0]] == graph.labels[ends[1]]
    sides = {"friend": alike, "foe": ~alike}
    relations = tuple(relation(name, None, None, (ends[0][kept], ends[1][kept]), N) for name, kept in sides.items())
    merged = replace(graph, adjacency=sum_of(relations))

    def accuracy(graph):
        found = Dataset.of(graph, SPLIT, SPREAD).prepared.features
        return (
            LogisticRegression(max_iter=500).fit(found[:150], graph.labels[:150]).score(found[150:], graph.labels[150:])
        )

    assert accuracy(replace(merged, relations=relations)) > 0.9 > 0.7 > accuracy(merged)


def test_auto_learns_a_label_that_only_another_kind_of_node_tells(tmp_path):
    run = api.fit(shop(), epochs=40, save_TSNE=False, report=False)
    assert run.test_accuracy > 0.9
    run.model.save(tmp_path)
    other = shop(seed=1)
    assert (
        np.mean(api.load_model(tmp_path).predictions(other)["prediction"] == np.array(list("abc"))[other.labels[:N]])
        > 0.9
    )


def growing(seed_of_later_edges, later_than):
    """Node i joins at the time i, and an edge appears when both its ends have."""
    graph = communities()
    first, second = (np.column_stack(communities(seed).adjacency.nonzero()) for seed in (0, seed_of_later_edges))
    ends = np.vstack([first[first.max(axis=1) < later_than], second[second.max(axis=1) >= later_than]])
    history = EdgeTable(ends, ends.max(axis=1).astype(float))
    return replace(graph, adjacency=history.adjacency(N), edges=history, times=np.arange(N) * 1.0, splits=(SPLIT,))


@pytest.mark.parametrize(("part", "end"), [("train", 150), ("val", 195)])
def test_a_period_is_prepared_without_any_later_edge(part, end):
    one, other = (Dataset.of(growing(seed, end), SPLIT, replace(SPREAD, position=True)) for seed in (0, 1))
    np.testing.assert_array_equal(one.during(part).prepared.features, other.during(part).prepared.features)
    assert one.during(part).prepared.cutter.adjacency[end:].nnz == 0
    assert not np.array_equal(one.prepared.features, other.prepared.features)
    joined_later = np.flatnonzero(one.graph.undirected[:, :150].sum(axis=1)[150:]) + 150
    assert features(one)["community 1"][joined_later].all()


def dated_orders(seed_of_later_rows, later_than):
    """Users join one by one. Their orders are dated, and the edges to those are not."""
    first, second = np.random.default_rng(0), np.random.default_rng(seed_of_later_rows)
    times = np.r_[np.arange(N), np.arange(4 * N) / 3]
    is_later = times >= later_than
    amount = np.where(is_later, second.lognormal(size=5 * N), first.lognormal(size=5 * N))
    share = np.where(is_later, second.random(5 * N), first.random(5 * N))[N:]
    buyers = (share * np.minimum(times[N:] + 1, N)).astype(int)
    placed, is_user = relation("placed", "user", "order", (buyers, np.arange(N, 5 * N)), 5 * N), np.arange(5 * N) < N
    return Graph(
        placed.adjacency,
        np.arange(5 * N),
        attributes={"user.age": np.where(is_user, amount, np.nan), "order.amount": np.where(is_user, np.nan, amount)},
        labels=np.r_[first.integers(3, size=N), np.full(4 * N, -1)],
        class_names=("a", "b", "c"),
        splits=(SPLIT,),
        times=times,
        kinds=Kinds(("user", "order"), (~is_user).astype(int), "user"),
        relations=(placed,),
    )


@pytest.mark.parametrize("settings", [{"norm": "batch", "consistency": 1.0}, vars(SPREAD)])
def test_no_part_sees_a_row_from_after_its_period(settings):
    def trained(seed, later_than):
        quick = {"preset": "paper", "epochs": 5, "save_TSNE": False, "report": False}
        return api.fit(dated_orders(seed, later_than), **settings | quick)

    usual = trained(1, np.inf)
    assert trained(1, 149.1).findings.history["train_loss"] == usual.findings.history["train_loss"]
    during_test, after_test = trained(1, 194.1), trained(1, N - 0.9)
    assert during_test.findings.history == usual.findings.history
    assert during_test.metrics["test_loss"] != usual.metrics["test_loss"] == after_test.metrics["test_loss"]
    assert api.evaluate(usual.model, usual.findings.graph)["test_loss"] == pytest.approx(usual.metrics["test_loss"])


def test_an_undated_order_among_dated_ones_stops_a_split_by_time():
    graph = dated_orders(0, 0)
    graph.times[-1] = np.nan
    with pytest.raises(MindGCNError, match="'order:1199' has no time, though its kind is dated"):
        api.fit(graph)


def test_an_edge_is_no_older_than_its_ends():
    graph = replace(growing(0, N), times=np.arange(N)[::-1] * 1.0)
    ends = np.column_stack(graph.until(150).adjacency.nonzero())
    assert ends.min() >= N - 1 - 150 and ends.max() <= 150
    assert graph.first_times(graph.edges.ends).min() >= N // 2


def test_without_times_every_period_is_the_data_set_itself():
    dataset = Dataset.of(communities(), SPLIT, ConfigGCN())
    assert dataset.during("train") is dataset.during("val") is dataset


def test_edges_of_the_test_period_change_neither_the_race_nor_a_weight():
    one, other = (api.fit(growing(seed, 195), epochs=10, save_TSNE=False, report=False) for seed in (0, 1))
    assert one.findings.reasons[0] == other.findings.reasons[0]
    assert one.metrics["runs"][0]["weights_crc32"] == other.metrics["runs"][0]["weights_crc32"]
    assert one.model.task == other.model.task
