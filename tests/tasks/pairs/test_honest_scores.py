"""Holding edges out must not give them away, and an answer must not depend on how it is asked for."""

import json
from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np
import polars as pl
import pytest
from link_graphs import clustered_edges, graph_of, listed, pair_set, pairs_of, random_edges, sampler, trained

from src import evaluate, load
from src.config import ConfigGCN
from src.report.panels import diagnostics_of
from src.runs.migration import task_description
from src.splits.edges import split_edges
from src.splits.non_edges import kind_numbers
from src.tasks import Task
from src.tasks.examples.pairs.neighbours import Neighbours
from src.tasks.examples.pairs.pair_features import pair_features
from src.tasks.targets.scores import RankingCurve

SIZES = {"sparse": (5000, 4500), "dense": (160, 4000)}  # nodes and edges
TABLES = (None, "all ids", "all with columns", "linked with columns")
SHARES = (70, 10, 20)


def edge_table(ends, kinds, **columns):
    table = pl.DataFrame(ends, ["source", "target"], orient="row").with_columns(**columns)
    return {("user", "item"): table} if kinds == 2 else table


def noise(density, kinds, is_timed, table, seed=0):
    """Uniformly random edges, with random times and columns."""
    (nodes, count), random = SIZES[density], np.random.default_rng(seed)
    ends = random.integers(nodes // kinds, size=(count, 2))
    columns = {"day": random.integers(300, size=count)} if is_timed else {}

    def table_of(linked):
        ids = np.unique(linked) if table.startswith("linked") else np.arange(nodes // kinds)
        return pl.DataFrame({"id": ids} | {name: random.normal(size=len(ids)) for name in "xy" if "columns" in table})

    options = {"time": "day"} if is_timed else {}
    if table:
        options["nodes"] = (
            {"user": table_of(ends[:, 0]), "item": table_of(ends[:, 1])} if kinds == 2 else table_of(ends)
        )
    return load(edges=edge_table(ends, kinds, **columns), task="links", **options)


def assert_nothing_tells_the_edges(graph, directed=False):
    """No input of the scorer ranks the held-out edges, in either order, by more than four standard errors."""
    shown, split = split_edges(graph, ConfigGCN(split_shares=SHARES, directed=directed))
    for part in ("val", "test"):
        pairs, is_edge = split.labelled_pairs(part)
        inputs = pair_features(Neighbours.of(shown, directed), kind_numbers(graph), pairs, 21 if directed else 13)
        aucs = np.array([RankingCurve.of(column, is_edge).scores()["auc"] for column in inputs.T])
        assert np.abs(aucs - 0.5).max() < 4 * (6 * is_edge.sum()) ** -0.5
    return split


@pytest.mark.parametrize(("seed", "shape"), [*enumerate(product(SIZES, (1, 2), (False, True), TABLES))], ids=str)
def test_nothing_tells_held_out_random_edges_from_their_non_edges(seed, shape):
    split = assert_nothing_tells_the_edges(noise(*shape, seed))
    density, *_, table = shape
    assert (split.left_out("test") > 0) == (density == "sparse" and table in (None, "linked with columns"))
    if split.left_out("test"):
        assert np.isin(np.r_[split.labelled_pairs("val")[0], split.labelled_pairs("test")[0]], split.train).all()


def five_each(kinds):
    ends = np.arange(1500).repeat(5), np.random.default_rng(0).integers(1500, size=7500)
    return load(edges=edge_table(np.column_stack(ends), kinds), task="links")


def largest_component():
    network = nx.gnm_random_graph(12_000, 9000, seed=0)
    return load(network.subgraph(max(nx.connected_components(network), key=len)).copy(), task="links")


@pytest.mark.parametrize(
    ("made", "directed"),
    [
        (lambda: load(nx.random_regular_graph(4, 2000, seed=0), task="links"), False),
        (lambda: load(nx.k_core(nx.gnm_random_graph(2000, 7500, seed=0), 5), task="links"), False),
        (lambda: five_each(kinds=2), False),
        (lambda: five_each(kinds=1), True),
        (largest_component, False),
    ],
    ids=["regular", "five-core", "five items each", "five citations each", "largest component"],
)
def test_nor_does_the_rule_by_which_a_random_graph_was_selected(made, directed):
    assert_nothing_tells_the_edges(made(), directed)


def test_popularity_still_tells_where_it_is_real():
    ends = (2000 * np.random.default_rng(0).random((8000, 2)) ** 3).astype(int)
    shown, split = split_edges(graph_of(ends, 2000), ConfigGCN())
    degrees = np.diff(shown.undirected.indptr)
    assert degrees[split.scored("test")].mean() > 5 * degrees[split.test_non_edges].mean()


def test_each_kind_is_listed_or_not_by_itself_and_a_few_strays_list_none():
    ends = random_edges(1000, 1500)
    users, items = (pl.DataFrame({"id": ids}) for ids in (np.r_[np.unique(ends[:, 0]), 5000:5008], range(1000)))
    graph = load(edges=edge_table(ends, 2), nodes={"user": users, "item": items}, task="links")
    assert np.array_equal(np.flatnonzero(split_edges(graph, ConfigGCN())[1].listed), graph.kinds.nodes("item"))


@pytest.mark.parametrize(
    "shape",
    [
        ("sparse", 2, False, None),
        ("sparse", 1, True, "linked with columns"),
        ("sparse", 2, True, "all with columns"),
        ("dense", 1, False, "all ids"),
    ],
    ids=str,
)
def test_a_model_of_noise_scores_at_chance(shape):
    graph = noise(*shape)
    run = trained(graph, split_shares=SHARES, epochs=3)
    metrics, split = run.metrics, run.findings.split
    for part, name in product(("val", "test"), ("auc", "average_precision")):
        assert metrics[f"{part}_{name}"] == pytest.approx(0.5, abs=1.5 * len(split.scored(part)) ** -0.5)
    assert metrics["test_hits_at_100"] == pytest.approx(100 / metrics["test_edges_scored"], abs=0.1)
    open_to_a_node = split.askable.sum() / shape[1] - 2 * (len(split.train) + len(split.val)) / graph.num_nodes
    assert metrics["test_recall_at_10"] == pytest.approx(10 / open_to_a_node, rel=0.3, abs=0.012)


@pytest.mark.parametrize("is_timed", [False, True])
def test_a_step_learns_only_from_nodes_that_have_an_edge_in_its_view(is_timed):
    for draw in sampler(noise("sparse", 2, is_timed, None), "train")[1].epoch(0):
        with_edges = draw.prepared.cutter.adjacency.nonzero()[0]
        assert np.isin(np.r_[pairs_of(draw), pairs_of(draw, "other_")], with_edges).all()


def test_the_edges_that_are_left_out_are_counted_everywhere(tmp_path, caplog):
    caplog.set_level("INFO", "mindgcn")
    graph = noise("sparse", 2, False, None)
    run = trained(graph, split_shares=SHARES, epochs=3, output_dir=tmp_path / "run")
    split, metrics = run.findings.split, json.loads((tmp_path / "run/metrics.json").read_text())
    count = np.count_nonzero(~np.isin(split.test, split.train).all(axis=1))
    assert metrics["test_edges_left_out"] == count == len(split.test) - metrics["test_edges_scored"] > 0
    assert f"and {count} left out" in caplog.text
    assert f"The other {count} test edges are left out" in " ".join(diagnostics_of(run.findings).remarks())

    rows = graph.own_id_texts[np.column_stack(graph.adjacency.nonzero())].astype(int)
    newcomers = np.column_stack([np.arange(9000, 9020), rows[:20, 1]])
    grown = load(edges=edge_table(np.r_[rows, newcomers], 2), task="links")
    scores = evaluate(run.model, grown)
    assert (scores["new_edges_left_out"], scores["new_edges_scored"]) == (20, 0) and "new_auc" not in scores
    for name in ("test_auc", "test_recall_at_10", "test_edges_left_out"):
        assert scores[name] == pytest.approx(metrics[name], abs=0.005)


@pytest.mark.parametrize("directed", [False, True])
def test_no_part_depends_on_what_came_after_it(directed):
    """The last period gains the reverses and repeats of all earlier edges, and its own edges move to new nodes."""
    edges, days = random_edges(300, 1000), np.arange(1000) // 100
    edges[days == 9] = np.column_stack([np.arange(100), np.arange(100) + 150])
    moved = np.where(days[:, None] == 9, edges + 1000, edges)
    seen = []
    for ends, times in ((edges, days), (np.r_[moved, edges[:900, ::-1], edges[:900]], np.r_[days, [9] * 1800])):
        graph = load(edges=edge_table(ends, 1, day=times, calls=1.0), time="day", weight="calls", task="links")
        settings = {"split_shares": (80, 10, 10), "directed": directed}
        split, steps = sampler(graph, "train", **settings)
        checks = sampler(graph, "val", **settings)[1]
        drawn = [
            pairs_of(draw, prefix) for each in (steps, checks) for draw in each.epoch(0) for prefix in ("", "other_")
        ]
        pairs = np.concatenate([split.train, split.val, split.val_non_edges, *drawn])
        seen.append((graph.id_texts[pairs].tolist(), steps.graph.adjacency.sum()))
    assert seen[0] == seen[1]


def test_an_answer_depends_neither_on_the_order_of_rows_nor_on_relation_names_nor_on_the_batch():
    """Node 0 is a hub, of whose neighbours the walks take a sample."""
    random, ids = np.random.default_rng(0), np.array([f"n{node}" for node in range(400)])
    ends = ids[np.r_[clustered_edges(400, 1500), np.column_stack([np.zeros(150, int), random.integers(400, size=150)])]]
    edges = pl.DataFrame({"source": ends[:, 0], "target": ends[:, 1], "type": random.choice(["a", "b"], len(ends))})
    nodes = pl.DataFrame({"id": ids, "x": random.normal(size=400), "y": np.arange(400) % 20 / 20})

    def graph(nodes=nodes, edges=edges):
        return load(nodes=nodes, edges=edges, relation="type", task="links")

    def shuffled(table):
        return table.sample(fraction=1, shuffle=True, seed=0)

    run = trained(graph(), epochs=3)
    model, asked = run.model, np.r_[listed(run.predictions)[::7], np.column_stack([["n0"] * 399, ids[1:]])]
    scores, reasons = model.predict(graph(), pairs=asked)["score"], str(model.explain(graph(), ("n0", "n1")))
    renamed = edges.with_columns(pl.col("type").replace("a", "z"))
    for other in (graph(edges=shuffled(edges)), graph(edges=renamed), graph(nodes=shuffled(nodes))):
        assert np.allclose(model.predict(other, pairs=asked)["score"], scores, atol=1e-5)
        assert pair_set(listed(model.predict(other)), True) == pair_set(listed(run.predictions), True)
        assert str(model.explain(other, ("n0", "n1"))) == reasons
    for row in (0, 100, -1):
        assert model.predict(graph(), pairs=asked[[row]])["score"] == pytest.approx(scores[row], abs=1e-5)

    stored = {name: value for name, value in model.task.as_json().items() if name not in ("walks_by_id", "examples")}
    of_format_2 = Task.from_json(task_description(stored, 2))
    assert not np.allclose(replace(model, task=of_format_2).predict(other, pairs=asked)["score"], scores, atol=1e-5)
