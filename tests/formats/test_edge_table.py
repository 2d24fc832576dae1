"""Edges keep their columns, by every route, and those change nothing else."""

from dataclasses import replace
from datetime import date, time
from decimal import Decimal
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from graph_checks import assert_same_array, assert_same_columns, assert_same_graph, refusal, saved

from src.config import ConfigGCN
from src.formats import limits, load, mindrecord
from src.splits.edges import split_edges

COLUMNS = ["amount", "channel", "paid"]
NO_TIMES = ["amount=not_time", "paid=not_time"]


def payments(seed, count=200):
    """Some pairs repeat, and any cell beside the ends may be blank."""
    random = np.random.default_rng(seed)
    ends = pd.DataFrame(random.integers(25, size=(count, 2)), columns=["source", "target"])
    days = pd.Timestamp("2024-01-13") + pd.to_timedelta(random.integers(30, size=count), "D")
    columns = pd.DataFrame(
        {
            "amount": random.normal(0, 2000, count).round(2),
            "channel": random.choice(["web", "shop", "李"], count),
            "paid": days.strftime("%Y-%m-%dT%H:%M:%S"),
        }
    )
    return ends.join(columns.mask(random.random(columns.shape) < 0.1))


def rows_of(graph, names=COLUMNS):
    ends = graph.own_id_texts[graph.edges.ends].T
    return sorted(zip(*ends, *(map(str, graph.edges.columns[name].tolist()) for name in names), strict=True))


def expected_rows(frame):
    frame = frame.fillna({"channel": "", "paid": ""})
    return sorted(tuple(map(str, row)) for row in frame[["source", "target", *COLUMNS]].itertuples(index=False))


def source_of(route, frame, folder):
    if route == "csv":
        european = frame.assign(paid=pd.to_datetime(frame.paid).dt.strftime("%d.%m.%Y"))
        return {"edges": saved(european, folder / "e.csv", sep=";", decimal=",", index=True), "one_kind": True}
    if route == "files":
        first = saved(frame[:90], folder / "a.csv", sep=";", decimal=",")
        return {"edges": {"calls": first, "mails": frame[90:].rename(columns=str.upper).reset_index(drop=True)}}
    if route in ("frame", "kinds"):
        return {"edges": frame if route == "frame" else {("user", "shop"): frame}}
    network = nx.MultiDiGraph((row.source, row.target, row[COLUMNS].dropna().to_dict()) for _, row in frame.iterrows())
    if route == "networkx":
        return {"source": network}
    getattr(nx, f"write_{route}")(network, folder / f"g.{route}")
    return {"source": folder / f"g.{route}"}


@pytest.mark.parametrize(
    ("seed", "route"), list(enumerate(["frame", "csv", "files", "kinds", "networkx", "graphml", "gexf"]))
)
def test_every_row_keeps_its_columns_until_they_are_ignored(seed, route, tmp_path):
    frame = payments(seed)
    source = source_of(route, frame, tmp_path)
    graph, plain = load(**source), load(**source, ignore=COLUMNS)
    assert sorted(graph.edges.columns) == COLUMNS and rows_of(graph) == expected_rows(frame)
    assert plain.edges is None and not graph.has_edge_times
    assert_same_array(graph.adjacency, plain.adjacency)
    for place, relation in enumerate(graph.relations):
        rows = graph.edges.rows(graph.edges.relations == place)
        assert (rows.adjacency(graph.num_nodes) != relation.adjacency).nnz == 0
    assert_same_columns(load(**source, like=graph.reading).edges.columns, graph.edges.columns)
    assert sorted(load(graph, ignore="Amount").edges.columns) == COLUMNS[1:]
    assert load(graph, ignore=COLUMNS).edges is None


@pytest.mark.parametrize("seed", range(10))
def test_parts_of_a_graph_keep_just_their_rows(seed):
    random, frame = np.random.default_rng(seed), payments(seed)
    frame = frame.assign(w=random.integers(1, 4, len(frame)), step=random.integers(25, size=len(frame)))
    times = {"edge_time": "step", "spelling": "steps"} if seed % 2 else {"ignore": "step", "spelling": NO_TIMES}
    graph = load(edges=frame, nodes=pd.DataFrame({"id": range(25), "t": range(25)}), time="t", weight="w", **times)
    latest, nodes = frame[["source", "target", *["step"] * (seed % 2)]].max(axis=1), random.permutation(25)[:15]
    shown, split = split_edges(replace(graph, times=None), ConfigGCN())
    pairs = {frozenset(pair) for pair in split.train.tolist()}
    is_shown = np.array([frozenset(pair) in pairs for pair in frame[["source", "target"]].to_numpy().tolist()])
    for part, kept in (
        (graph.until(17), latest <= 17),
        (graph.period_of(np.array([12]))[0], latest <= 12),
        (graph.subgraph(nodes), frame.source.isin(nodes) & frame.target.isin(nodes)),
        (shown, is_shown & (frame.step <= (split.train_times.max() if seed % 2 else np.inf))),
    ):
        assert rows_of(part) == expected_rows(frame[kept])
        assert (part.edges.adjacency(part.num_nodes) != part.adjacency).nnz == 0


def test_mindrecord_keeps_them(tmp_path):
    graph = load(edges=payments(0))
    assert_same_graph(load(mindrecord.write(graph, tmp_path / "stored")[0]), graph)


def test_a_column_in_doubt_stays_text_until_its_spelling_is_stated(tmp_path):
    frame = payments(0, 30)[["source", "target"]].assign(day="01/02/2024", fee=[*map(str, range(100, 129)), "free"])
    path = saved(frame, tmp_path / "e.csv")
    graph = load(edges=path)
    assert graph.edges.columns["day"][0] == "01/02/2024" and graph.edges.columns["fee"][-1] == "free"
    assert any("unclear: day, fee" in note for note in graph.notes)
    stated = load(edges=path, spelling="edges.day=day_first")
    assert load(edges=path, like=stated.reading).edges.columns["day"][0] == "2024-02-01T00:00:00"
    assert load(stated, like=graph.reading).edges is stated.edges  # a model does not mind how they were read


def test_a_column_is_blank_where_a_table_lacks_it_and_text_if_one_has_text():
    ends = {"source": [1, 2], "target": [2, 3]}
    graph = load(edges=[pd.DataFrame(ends | more) for more in ({"code": [7, None]}, {"fee": -1}, {"code": ["A", "B"]})])
    assert graph.edges.columns["code"].tolist() == ["7", "", "", "", "A", "B"]
    np.testing.assert_array_equal(graph.edges.columns["fee"], [np.nan, np.nan, -1, -1, np.nan, np.nan])


@pytest.mark.parametrize(
    "cell", [True, None, date(2024, 1, 2), time(9), Decimal("1.5"), [1.5, 2], ["a"], [], {"a": 1}, b"\xff", np.inf]
)
def test_cells_of_any_type_are_taken(cell):
    frame = pl.DataFrame({"source": [1, 2, 3, 4], "target": [2, 3, 4, 1], "x": [cell, cell, cell, None]})
    network = nx.DiGraph([(1, 2, {"x": cell, "y": 1}), (2, 3, {"x": pd.NA})])
    for graph in (load(edges=frame), load(network)):
        assert all(values.dtype in (np.float64, object) for values in graph.edges.columns.values())


def test_arrays_of_features(tmp_path):
    ends, values = np.array([[0, 1], [1, 2], [0, 1]]), np.array([[1, -2], [3, 4], [5, 0.5]], np.float32)
    np.savez(tmp_path / "g.npz", edges=ends, edge_features=values)
    (raw := tmp_path / "ogb" / "raw").mkdir(parents=True)
    for name, table in {"edge": ends, "edge-feat": values, "num-node-list": [3]}.items():
        np.savetxt(raw / f"{name}.csv", table, "%g", ",")
    pyg = SimpleNamespace(edge_index=ends.T, edge_attr=values, num_nodes=3)
    for name, source in {"edge_features": tmp_path / "g.npz", "edge_feat": raw.parent, "edge_attr": pyg}.items():
        graph = load(source)
        assert graph.edges.ends.tolist() == ends.tolist()
        assert_same_columns(graph.edges.columns, {f"{name}[{k}]": values[:, k].astype(float) for k in (0, 1)})
        assert load(source, ignore=name).edges is None and name in refusal(source, ignore="other")
    (raw / "edge-feat.csv").write_text("1\nx\n")
    assert load(raw.parent).notes == ("Left out edge-feat.csv.",)


def test_too_many_cells_leave_the_columns_out(monkeypatch):
    monkeypatch.setattr(limits, "EDGE_CELLS", 500)
    graph = load(edges=payments(0))
    assert graph.edges is None and "too large" in graph.notes[1]
    assert load(edges=payments(0), ignore="paid").edges is not None
