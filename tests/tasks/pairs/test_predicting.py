import json
import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import ROOT
from link_graphs import clustered, clustered_edges, graph_of, listed, pair_set, trained

from src import evaluate, load_model
from src.cli import main
from src.errors import MindGCNError
from src.tasks.examples.pairs import shortlist


@pytest.fixture(scope="module")
def run():
    return trained(clustered(1000, 6000))


def edges(graph):
    return np.column_stack(graph.undirected.nonzero())


def test_the_scores_are_of_links(run):
    assert run.metrics["test_auc"] > 0.95 and run.test_accuracy is None
    assert min(run.metrics[f"test_{name}"] for name in ("average_precision", "hits_at_100", "recall_at_10")) > 0.2
    assert not [name for name in run.metrics if "accuracy" in name]
    assert run.findings.history["val_auc"][run.findings.best_epoch - 1] == pytest.approx(
        run.metrics["val_auc"], abs=0.02
    )


def test_hits_count_the_edges_above_the_hundredth_non_edge(run):
    scores, is_edge = np.r_[np.arange(200.0), 99.5, 100, 100.5, 300], np.arange(204) >= 200
    assert run.model.task.target.scores(scores, is_edge)["hits_at_100"] == 0.5
    assert "hits_at_100" not in run.model.task.target.scores(scores[150:], is_edge[150:])


def test_top_offers_new_neighbours_with_the_scores_of_their_pairs(run):
    graph = run.findings.graph
    table = run.model.predict(graph, top=3)
    assert list(table) == ["source", "target", "score", "rank"]
    assert table["rank"].tolist() == [1, 2, 3] * 1000 and (np.diff(table["score"].reshape(-1, 3)) <= 0).all()
    assert len(pair_set(listed(table), True)) == 3000 and (table["source"] != table["target"]).all()
    assert not pair_set(listed(table)) & pair_set(edges(graph))  # the held-out ones are known by now
    for pairs in (listed(table), listed(table)[:, ::-1]):
        assert np.allclose(run.model.predict(graph, pairs=pairs)["score"], table["score"], atol=1e-4)


def test_the_candidates_hold_nearly_all_of_the_best(run, monkeypatch):
    from src.tasks.examples.pairs.suggestions import suggest

    scores, sources = run.model.task.examples.scorer(run.findings.encoded), np.arange(0, 1000, 10)
    found = suggest(scores, sources, 10)
    monkeypatch.setattr(shortlist, "ALL_UP_TO", 1000)
    assert len(pair_set(found.pairs, True) & pair_set(suggest(scores, sources, 10).pairs, True)) > 950


def test_a_node_gets_as_many_as_there_are(run):
    small = clustered(40, 30)
    table = run.model.predict(small, top=100, allow_drift=True)
    assert len(table["rank"]) == 40 * 39 - 2 * small.num_edges


def test_vectors_have_unit_length_and_tell_the_groups(run):
    vectors = run.model.embed(run.findings.graph)
    alike = vectors @ vectors.T - 2 * np.eye(1000)
    assert (
        np.allclose(np.linalg.norm(vectors, axis=1), 1)
        and np.mean(alike.argmax(axis=1) % 20 == np.arange(1000) % 20) > 0.95
    )


def test_an_explanation_names_what_each_shared_neighbour_adds(run, tmp_path):
    graph = run.findings.graph
    start, end = listed(run.predictions)[0].tolist()
    explanation = run.model.explain(graph, (start, end))
    shared = np.intersect1d(*(graph.undirected[[node]].indices for node in (start, end)))
    assert {each.id for each in explanation.neighbours} == set(shared) != set()
    assert explanation.score == pytest.approx(run.predictions["score"][0], abs=1e-4)
    assert all(each.effect == pytest.approx(explanation.score - each.without) != 0 for each in explanation.neighbours)
    assert f"and share {len(shared)}." in str(explanation) and "probability" not in str(explanation)
    explanation.save(tmp_path / "pair.png")
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_model_repeats_its_test_in_any_order_of_nodes(run, tmp_path):
    graph, order = run.findings.graph, np.random.default_rng(0).permutation(1000)
    run.model.save(tmp_path)
    shuffled = replace(graph, adjacency=graph.adjacency[order][:, order], ids=order, features=graph.features[order])
    scores = evaluate(load_model(tmp_path), shuffled)
    assert not [name for name in scores if name.startswith("new_")]
    with pytest.raises(MindGCNError, match="training graph under other ids"):
        evaluate(run.model, replace(shuffled, ids=np.arange(1000)))
    for name in ("test_auc", "test_hits_at_100", "test_loss"):
        assert scores[name] == pytest.approx(run.metrics[name], abs=1e-4)


def test_a_test_set_holds_no_edge_that_the_model_has_learned_or_is_shown(run):
    graph, split, model = run.findings.graph, run.findings.split, run.model
    learned, more = pair_set(np.r_[split.train, split.val]), clustered_edges(1000, 300, seed=5)
    grown = graph_of(np.r_[edges(graph), more], 1000, graph.features)
    renamed = replace(graph, ids=np.array([f"n{node}" for node in range(1000)], object))
    another = graph_of(np.r_[split.train[:900], clustered_edges(1000, 3000, seed=6)], 1000, -graph.features)
    for given, groups in ((grown, ["test", "new"]), (another, ["test"])):
        test_sets = model.task.examples.test_sets(model.task.target, given, model.known, None, None)
        assert list(test_sets) == groups
        for shown, parts, _ in test_sets.values():
            assert len(parts.test) > 100 and not pair_set(parts.test) & (learned | pair_set(edges(shown)))
            assert len(parts.test_non_edges) == len(parts.test) and not pair_set(parts.test_non_edges) & pair_set(
                edges(given)
            )
    with pytest.raises(MindGCNError, match="original ids"):
        evaluate(model, renamed)
    assert evaluate(model, grown)["new_auc"] > 0.95
    with pytest.raises(MindGCNError, match="learned from every edge"):
        evaluate(model, graph_of(split.train, 1000, graph.features))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model, graph: model.predict(graph, top=0), "--top cannot be 0"),
        (lambda model, graph: model.predict(graph, top=3, pairs=[(0, 1)]), "one at a time"),
        (lambda model, graph: model.predict_proba(graph), "no probabilities"),
        (lambda model, graph: model.explain(graph, 3), "Give two ids"),
        (lambda model, graph: model.explain(graph, (3, 4), "red"), "no class to explain"),
        (lambda model, graph: model.export_inputs(graph), "Name them with --pairs"),
        (lambda model, graph: evaluate(model, graph, test_nodes_num=5), "scored on edges"),
    ],
)
def test_what_does_not_apply_says_so(run, call, cause):
    with pytest.raises(MindGCNError, match=cause):
        call(run.model, run.findings.graph)


def test_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "links.md").read_text(encoding="utf-8")
    train, *others = re.findall(r"^(?:\$ )?mindgcn (.*)", page, re.MULTILINE)
    quicker = " --preset paper --layers 1 --epochs 5 --save_TSNE False --report False"
    for command in (train + quicker, *others):
        assert main(shlex.split(command)) == 0
    assert re.search(r"colleagues: .*", page)[0] in (tmp_path / "train/latest/log").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "train/latest/metrics.json").read_text())["test_auc"] > 0.85
    saved, top = (pl.read_csv(path) for path in ("train/latest/predictions.csv", "top.csv"))
    assert top.equals(saved.filter(pl.col("rank") <= 3)) and ",".join(top.columns) in page
    assert pl.read_csv("scores.csv").drop("score").equals(pl.read_csv("examples/links/asked.csv"))
    assert pl.read_csv("vectors.csv").columns == ["id", *(f"embedding_{at}" for at in range(64))]
    assert re.search(r"They have .*", page)[0] in capsys.readouterr().out
