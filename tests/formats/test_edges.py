"""The ends of an edge, and the layouts in which edges come."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from graph_checks import meaning, refusal, sample_frames, saved
from scipy import sparse

from src.formats import load

EDGES, NODES = sample_frames()
AMOUNTS = np.random.default_rng(1).integers(1, 60, len(EDGES))
SQUARE = sparse.coo_array((np.ones(len(EDGES), int), tuple(EDGES.to_numpy().T))).toarray()


def read(edges, nodes=NODES, **options):
    return meaning(load(edges=edges, nodes=nodes, label="kind", **options))


CLEAN = read(EDGES)


def with_amounts(start, between, end):
    return pd.DataFrame({start: EDGES.source, between: AMOUNTS, end: EDGES.target})


@pytest.mark.parametrize(
    "names",
    ["sender amount receiver", "txId1 fee txId2", "from_user n to_user", "u k v", "user rating friend", "源 n 目标"],
)
def test_names_tell_the_ends_from_a_column_between_them(names):
    assert read(with_amounts(*names.split())) == CLEAN


@pytest.mark.parametrize("nodes", [NODES, None])
def test_ends_that_nothing_tells_must_be_stated(tmp_path, nodes):
    assert "--source and --target, from: p, q, r" in refusal(edges=with_amounts(*"pqr"), nodes=nodes)
    headerless = saved(with_amounts(*"pqr"), tmp_path / "edges.csv", header=False)
    assert "--source and --target, from: 1, 2, 3" in refusal(edges=headerless, nodes=nodes)
    assert read(headerless, source=1, target=3) == read(with_amounts(*"pqr"), source="P", target="r") == CLEAN


def test_columns_that_cannot_be_ids_leave_no_doubt(tmp_path):
    for extra in (AMOUNTS / 7, "2024-01-31", 1, np.where(AMOUNTS > 30, "knows", "likes"), AMOUNTS + 1_600_000_000):
        assert read(saved(EDGES.assign(extra=extra), tmp_path / "edges.csv", header=False)) == CLEAN


def test_start_and_end_may_be_times():
    edges = EDGES.set_axis(["p", "q"], axis=1).assign(start=AMOUNTS, end=AMOUNTS + 1)
    assert "--source" in refusal(edges=edges, nodes=NODES)


def test_one_stated_end_gives_the_direction():
    assert read(EDGES[["target", "source"]].set_axis(["p", "q"], axis=1), source="q") == CLEAN
    assert "Both --source and --target" in refusal(edges=EDGES, source="source", target="source")


def test_every_table_of_edges_is_read(tmp_path):
    first, second = saved(EDGES[::2], tmp_path / "a.csv"), saved(EDGES[1::2][["target", "source"]], tmp_path / "b.csv")
    assert read([first, second]) == read([first, EDGES[1::2].to_numpy()]) == CLEAN
    weighted = load(edges=[EDGES.assign(w=2), EDGES[:1].assign(w=3)], weight="w")
    assert sorted(set(weighted.adjacency.data)) == [2, 5]
    assert "has no column 'w'" in refusal(edges=[EDGES.assign(w=2), first], weight="w")


@pytest.mark.parametrize("names", [["userId", "movieId"], ["author", "paper"]])
def test_two_kinds_of_node_are_not_merged(names):
    edges = EDGES.set_axis(names, axis=1)
    assert "--one_kind" in refusal(edges=edges, nodes=NODES)
    assert read(edges, one_kind=True) == CLEAN
    assert load(edges=edges.add([0, 100])).num_nodes == 120


def test_whole_numbers_are_one_id_however_they_are_written(tmp_path):
    np.savetxt(tmp_path / "edges.txt", EDGES)
    assert read(tmp_path / "edges.txt") == CLEAN
    (tmp_path / "mixed.csv").write_text("source,target\n1,2.0\n1.0,1e+05\n100000,2\n")
    assert load(edges=tmp_path / "mixed.csv").ids.tolist() == ["1", "2", "100000"]
    (tmp_path / "versions.csv").write_text("source,target\n1.0,1.1\n1.10,1\n")
    assert set(load(edges=tmp_path / "versions.csv").ids) == {"1.0", "1.1", "1.10", "1"}


def test_ids_that_have_lost_digits_are_refused(tmp_path):
    long = EDGES + 2**60
    assert load(edges=long).num_edges == load(edges=EDGES).num_edges
    (tmp_path / "sheet.csv").write_text("source,target\n1.23457E+15,7\n7,8\n")
    rounded = long.astype(float), saved(long.astype(float), tmp_path / "e.csv"), (EDGES + 2**25).astype(np.float32)
    for edges in (*rounded, tmp_path / "sheet.csv"):
        assert "floating-point numbers" in refusal(edges=edges)
    assert "floating-point numbers" in refusal(edges=long, nodes=NODES.assign(id=NODES.id + 2.0**60))


def test_an_adjacency_matrix_in_every_form(tmp_path):
    frame = pd.DataFrame(SQUARE)
    np.savetxt(tmp_path / "plain.txt", SQUARE)
    np.save(tmp_path / "square.npy", SQUARE)
    files = [
        saved(frame, tmp_path / "named.csv", index=True),
        saved(frame[::-1], tmp_path / "reversed.csv", index=True),
        saved(frame, tmp_path / "header.csv"),
        saved(frame > 0, tmp_path / "truths.csv", index=True),
        saved(frame.rename(columns=lambda place: f"V{place + 1}"), tmp_path / "from-r.csv"),
        saved(frame.rename(columns=lambda place: f"V{place + 1}"), tmp_path / "from-r-with-rows.csv", index=True),
        tmp_path / "plain.txt",
        tmp_path / "square.npy",
    ]
    for edges in (*files, frame, SQUARE, sparse.csr_matrix(SQUARE)):
        assert read(edges) == CLEAN
    assert set(load(edges=2.5 * SQUARE).adjacency.data) == {2.5}


@pytest.mark.parametrize("ids", [[f"n{number}" for number in range(60)], list(range(1, 61)), list(range(900, 0, -15))])
def test_the_rows_of_a_matrix_are_the_nodes_of_the_node_table(tmp_path, ids):
    nodes, original = NODES.assign(id=ids), {str(node): str(number) for number, node in enumerate(ids)}
    named = pd.DataFrame(SQUARE, index=ids, columns=ids)
    for edges in (SQUARE, named, saved(named, tmp_path / "named.csv", index=True)):
        assert meaning(load(edges=edges, nodes=nodes, label="kind"), original.get) == CLEAN


def test_an_index_with_a_column_for_each_edge(tmp_path):
    index = EDGES.to_numpy().T
    np.savetxt(tmp_path / "index.txt", index, "%d")
    np.savetxt(tmp_path / "long.txt", np.tile(index, 400), "%d", ",")
    with_index = saved(pd.DataFrame(index), tmp_path / "index.csv", index=True)
    for edges in (index, tmp_path / "index.txt", tmp_path / "long.txt", with_index, pd.DataFrame(index)):
        assert read(edges) == CLEAN


@pytest.mark.parametrize("rows", [[[0, 0], [1, 2]], [[0, 1, 2], [1, 2, 3]]])
def test_a_small_index_may_be_a_list(rows):
    assert "--edge_format index" in refusal(edges=np.array(rows))
    assert np.array_equal(load(edges=np.array(rows), edge_format="index").adjacency.nonzero(), rows)


def test_an_adjacency_list(tmp_path):
    network = nx.DiGraph(SQUARE)
    for name in ("graph.adjlist", "graph.txt"):
        nx.write_adjlist(network, tmp_path / name)
    assert read(tmp_path / "graph.adjlist") == read(tmp_path / "graph.txt", edge_format="adjlist") == CLEAN
    assert "--edge_format" in refusal(edges=tmp_path / "graph.txt", nodes=NODES)
    (tmp_path / "lone.adjlist").write_text("a b c\nd\n")
    assert load(edges=tmp_path / "lone.adjlist").ids.tolist() == ["a", "b", "c", "d"]


def test_attributes_as_networkx_writes_them_are_left_out(tmp_path):
    nx.write_edgelist(nx.DiGraph(SQUARE), tmp_path / "graph.edgelist")
    assert read(tmp_path / "graph.edgelist") == CLEAN


def test_a_table_without_edges(tmp_path):
    pl.DataFrame(schema={"source": int, "target": int}).write_parquet(tmp_path / "none.parquet")
    for edges in (EDGES[:0], saved(EDGES[:0], tmp_path / "none.csv"), tmp_path / "none.parquet", np.zeros((2, 0), int)):
        assert read(edges) == CLEAN | {"edges": {}}
    assert "Add --nodes" in refusal(edges=EDGES[:0])
