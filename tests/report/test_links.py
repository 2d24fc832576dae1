"""The page, `inspect` and `compare` for missing links."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from report.made_up import sections, table_of
from sklearn.metrics import roc_auc_score

from src import compare, fit, inspect, load
from src.analysis.baselines.base import Method
from src.analysis.scoreboard import Comparison
from src.config import ConfigGCN
from src.report.panels import diagnostics_of, ranking
from src.tasks import split_for_task
from src.tasks.targets import Ranking

NETWORK = nx.planted_partition_graph(6, 30, 0.45, 0.01, seed=0)


@pytest.fixture(scope="module")
def graph():
    return load(NETWORK, task="links")


def test_the_page_ranks_and_suggests_and_calls_no_score_a_probability(graph, tmp_path, caplog):
    run = fit(graph, preset="paper", layers=1, epochs=3, output_dir=tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text()
    assert "Could not draw" not in caplog.text and list(tmp_path.glob("run/*.gif"))
    panels = ["result", "ranking", "suggested_links", "settings", "curves", "maps", "repeat"]
    assert sections(page) == panels
    assert f"{len(run.findings.split.test)} test edges" in page
    assert page.count("probability") == page.count("not a probability")

    assert run.findings.snapshots[-1].val_score == run.metrics["val_auc"]

    suggested = [[*map(float, row.values())] for row in table_of(diagnostics_of(run.findings), ranking.suggested_links)]
    assert len({frozenset(row[:2]) for row in suggested}) == 10
    assert suggested[0][2] == pytest.approx(run.model.predictions(graph, top=1)["score"].max(), abs=0.005)
    for source, target, _, shared in suggested:
        assert not NETWORK.has_edge(source, target)
        assert shared == len([*nx.common_neighbors(NETWORK, source, target)])


def test_the_heuristics_see_only_the_training_edges_and_get_the_models_test_pairs(graph):
    rows = {row["method"]: row for row in compare(graph, preset="paper", epochs=3, runs=1).rows}
    assert {"Common neighbours", "Adamic-Adar", "Resource allocation", "Untrained cosine", "GCN"} <= {*rows}
    split = split_for_task(graph, ConfigGCN())[1]
    known, (pairs, is_edge) = nx.empty_graph(graph.num_nodes), split.labelled_pairs("test")
    known.add_edges_from(split.train.tolist())
    scores = [score for *_, score in nx.adamic_adar_index(known, pairs.tolist())]
    assert rows["Adamic-Adar"]["auc"] == pytest.approx(roc_auc_score(is_edge, scores), abs=1e-3)


def test_on_purchases_that_follow_popularity_alone_the_gcn_is_not_crowned():
    random = np.random.default_rng(0)
    bought = {"user_id": random.integers(300, size=3000), "item_id": (400 * random.random(3000) ** 3).astype(int)}
    graph = load(edges={("user", "item"): pl.DataFrame(bought)}, task="links")
    comparison = compare(graph, preset="paper", layers=1, epochs=3, runs=1, directed=True)
    rows = {row["method"]: row for row in comparison.rows}
    assert "Item-based neighbours" in rows and "Common neighbours" not in rows
    assert "the same score: common neighbours, Adamic-Adar, resource allocation." in str(comparison)
    assert "GCN wins" not in comparison.verdict and "top 10" in comparison.verdict

    shown, split = split_for_task(graph, ConfigGCN(directed=True))
    items, wanted = graph.kinds.nodes("item"), split.scored("test")
    items, known = items[np.argsort(-shown.adjacency.sum(axis=0)[items])], np.r_[split.train, split.val]
    recalls = [
        np.isin(wanted[wanted[:, 0] == user, 1], items[~np.isin(items, known[known[:, 0] == user, 1])][:10]).mean()
        for user in np.unique(wanted[:, 0])
    ]
    assert rows["Popularity"]["recall_at_10"] == pytest.approx(np.mean(recalls), abs=0.01)


@pytest.mark.parametrize(
    ("found", "words"), [(80, "The GCN wins"), (52, "No method clearly"), (20, "No method clearly")]
)
def test_a_lead_in_auc_alone_does_not_win(found, words):
    target, is_edge, noise = Ranking("auc"), np.arange(400) < 200, np.random.default_rng(0).normal(size=400)

    def method(name, lead, found):
        scores, recalls = lead * is_edge + noise, 1.0 * (np.arange(100) < found)
        run = target.scores(scores, is_edge) | {"recall_at_10": recalls.mean()}
        return Method(name, True, target, [run], scores, 0.0, {"recall_at_10": recalls})

    methods = [method("a", 1, 10), method("b", 0, 50), method("GCN", 2, found)]
    verdict = Comparison("graph", methods, is_edge, []).verdict
    assert verdict.startswith(words) and "AUC above the best other method (a)" in verdict and "(b)" in verdict


def test_inspect_splits_the_edges_and_counts_triangles(graph):
    inspection = inspect(graph)
    closed = np.mean([any(True for _ in nx.common_neighbors(NETWORK, *edge)) for edge in NETWORK.edges])
    assert inspection.facts["Triangles"].startswith(f"{closed:.1%} of edges")
    assert inspection.facts["Split"].endswith("test edges") and "no labels" not in str(inspection)
    assert "training_nodes" not in inspection.pictures
