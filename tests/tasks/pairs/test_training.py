import signal

import numpy as np
import polars as pl
import pytest
from conftest import ROOT
from link_graphs import (
    clustered,
    clustered_edges,
    graph_of,
    listed,
    pair_set,
    pairs_of,
    purchases,
    random_edges,
    sampler,
    trained,
)

from src import load
from src.errors import MindGCNError
from src.tasks.examples.pairs import schedule
from src.training.trainer import Trainer


@pytest.mark.parametrize("settings", [{}, {"batch_size": 16}, {"directed": True}])
def test_a_step_never_sees_its_own_edges(settings):
    split, steps = sampler(clustered(), "train", **settings)
    train, taught = pair_set(split.train), set()
    draws = list(steps.epoch(7))
    for draw in draws:
        seen = pair_set(np.column_stack(draw.prepared.cutter.adjacency.nonzero()))
        assert seen < train and len(seen) >= 0.89 * len(train)
        assert pair_set(pairs_of(draw)) <= train - seen
        assert not pair_set(pairs_of(draw, "other_")) & train
        taught |= pair_set(pairs_of(draw))
    assert len(draws) == len(steps) and len(taught) > 0.97 * len(train)


def test_a_large_graph_shares_one_copy_among_a_bounded_number_of_steps(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_EDGES", 8)
    draws = list(sampler(clustered(), "train")[1].epoch(0))
    assert len(draws) == 10 and len({id(draw.prepared.cutter) for draw in draws}) == 1


@pytest.mark.parametrize("part", ["train", "val"])
def test_workers_share_the_edges_and_the_weight(part):
    first, second = (next(sampler(clustered(), part, rank, 2, batch_size=16)[1].epoch(3)) for rank in (0, 1))
    assert not pair_set(pairs_of(first)) & pair_set(pairs_of(second))
    assert (first.prepared.cutter.adjacency != second.prepared.cutter.adjacency).nnz == 0
    assert sum(np.abs(draw.targets(0).asnumpy()).sum() for draw in (first, second)) == pytest.approx(1)


@pytest.mark.parametrize("has_features", [True, False])
def test_replacing_the_test_edges_changes_no_weight(has_features):
    graph = clustered(200, 700)
    edges = np.array(sorted(pair_set(np.column_stack(graph.undirected.nonzero()))))
    edges = np.random.default_rng(0).permutation(edges)
    others = np.array(sorted(pair_set(random_edges(200, 900)) - pair_set(edges) - {(at, at) for at in range(200)}))
    runs = []
    for test in (edges[:60], others):
        table = pl.DataFrame(np.concatenate([edges[60:100], test]), ["source", "target"], orient="row")
        table = table.with_columns(split=pl.Series(["val"] * 40 + ["test"] * len(test)))
        changed = graph_of(np.concatenate([edges[60:], test]), 200, graph.features if has_features else None)
        runs.append(trained(changed, split_file=table, epochs=3))
    one, other = runs
    assert one.findings.history == other.findings.history
    assert all(np.array_equal(weights, other.model.weights[name]) for name, weights in one.model.weights.items())
    assert one.metrics["test_auc"] > other.metrics["test_auc"] + 0.2


def test_the_backends_agree():
    runs = [
        trained(clustered(), aggregation=name, input_dropout=0, epochs=2) for name in ("compiled", "portable", "dense")
    ]
    for run in runs:
        assert run.findings.history["train_loss"] == pytest.approx(runs[0].findings.history["train_loss"], rel=1e-3)
        assert run.metrics["test_auc"] > 0.9


def test_mini_batches_learn_with_two_layers():
    assert trained(clustered(), batch_size=32, layers=2, hidden1=32, fanout=3, epochs=2).metrics["test_auc"] > 0.9


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    graph, epoch = clustered(200, 700), Trainer.epoch
    whole = trained(graph, epochs=4)

    def interrupted(trainer, seed, number, certain):
        result = epoch(trainer, seed, number, certain)
        if number == 2:
            signal.raise_signal(signal.SIGINT)
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="--resume"):
        patch.setattr(Trainer, "epoch", interrupted)
        trained(graph, epochs=4, output_dir=tmp_path / "run")
    resumed = trained(graph, epochs=4, output_dir=tmp_path / "run", resume=True)
    assert resumed.findings.history == whole.findings.history
    assert resumed.metrics["runs"][0]["weights_crc32"] == whole.metrics["runs"][0]["weights_crc32"]


def test_direction_is_learned_and_kept():
    edges = np.sort(clustered_edges(400, 1600), axis=1)  # every edge leads to a higher number
    graph = graph_of(edges, 400)
    run = trained(graph, directed=True, epochs=10)
    suggested = listed(run.predictions)
    assert not pair_set(suggested, True) & pair_set(edges, True)
    held_out = run.findings.split.test
    forth, back = (run.model.predict(graph, pairs=pairs)["score"] for pairs in (held_out, held_out[:, ::-1]))
    assert np.mean(forth > back) > 0.8


def test_a_split_by_time_trains_on_what_came_next():
    table = pl.DataFrame(clustered_edges(400, 2000), ["source", "target"], orient="row").with_row_index("day")
    graph = load(edges=table, time="day", task="links")
    split, steps = sampler(graph, "train")
    time_of = dict(zip(map(frozenset, split.train.tolist()), split.train_times, strict=True))
    for draw in steps.epoch(0):
        seen = np.column_stack(draw.prepared.cutter.adjacency.nonzero())
        before, after = ([time_of[frozenset(pair)] for pair in pairs.tolist()] for pairs in (seen, pairs_of(draw)))
        assert max(before) < min(after)
    assert trained(graph).metrics["test_auc"] > 0.8


def test_a_graph_in_which_every_edge_brings_a_newcomer_cannot_be_judged():
    graph = load(edges=ROOT / "examples" / "fraud" / "trades.csv", time="date", task="links")
    with pytest.raises(MindGCNError, match="none of its 300 test edges joins two nodes that have a training edge"):
        trained(graph)


def test_only_users_and_products_are_paired():
    graph = purchases()
    run = trained(graph)
    table = run.predictions
    assert list(table) == ["source_kind", "source", "target_kind", "target", "score", "rank"]
    assert (table["source_kind"] != table["target_kind"]).all() and run.metrics["test_auc"] > 0.9
    with pytest.raises(MindGCNError, match="no link between nodes like user:1 and user:2"):
        run.model.predict(graph, pairs=[("user:1", "user:2")])
    assert run.model.explain(graph, ("user:1", "product:11")).distance == 3


@pytest.mark.parametrize(
    "settings",
    [{"position": True}, {"aggregates": True}, {"consistency": 1}, {"threshold": 0.3}, {"monitor": "accuracy"}],
)
def test_a_setting_that_does_not_apply_says_so(settings):
    with pytest.raises(MindGCNError, match=f"--{next(iter(settings))} "):
        trained(clustered(), **settings)
