from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from link_graphs import graph_of, pair_set, purchases, random_edges

from src import load
from src.config import ConfigGCN
from src.errors import MindGCNError
from src.splits.edges import split_edges
from src.splits.pair_tables import read_pairs


def split(graph, **settings):
    return split_edges(graph, ConfigGCN(**settings))


def stored(graph):
    return np.column_stack(graph.adjacency.nonzero())


@given(st.integers(0, 1000), st.booleans())
def test_a_held_out_pair_is_absent_in_both_directions(seed, directed):
    edges = random_edges(25, 150, seed)
    graph = graph_of(edges, 25)
    shown, parts = split(graph, split_index=seed, directed=directed)
    train, val, test = map(pair_set, parts.parts().values())
    assert train | val | test == pair_set(edges[edges[:, 0] != edges[:, 1]])
    assert len(train) + len(val) + len(test) == graph.num_edges
    assert pair_set(stored(shown)) == train
    assert abs(len(val) - 0.05 * graph.num_edges) <= 1 and abs(len(test) - 0.1 * graph.num_edges) <= 1
    assert not pair_set(parts.val_non_edges) & (train | val)
    assert not pair_set(parts.test_non_edges) & (train | val | test)
    assert len(parts.test_non_edges) == len(parts.test) and (np.diff(parts.test_non_edges) != 0).all()
    if directed:
        found = pair_set(np.concatenate([*parts.parts().values()]), True)
        assert found == pair_set(edges[edges[:, 0] != edges[:, 1]], True)


def test_the_split_forgets_the_order_of_rows_and_ends():
    graph, order = graph_of(random_edges(60, 300), 60), np.random.default_rng(1).permutation(60)
    shuffled = replace(graph, adjacency=graph.adjacency.T.tocsr()[order][:, order], ids=graph.ids[order])
    one, other = split(graph)[1], split(shuffled)[1]
    for name, pairs in [*vars(one).items()][:5]:
        assert np.array_equal(graph.ids[pairs], shuffled.ids[getattr(other, name)])
    assert pair_set(split(graph, split_index=1)[1].test) != pair_set(one.test)


def test_shares_size_the_parts():
    graph = graph_of([(node, node + 1) for node in range(100)], 101)
    assert [*map(len, split(graph, split_shares="70 10 20")[1].parts().values())] == [70, 10, 20]
    assert [*map(len, split(graph, split_shares="90 10 0")[1].parts().values())] == [90, 10, 0]


def test_time_holds_out_the_latest_pairs_and_their_later_weight():
    rows = [(node, node + 1, node // 5, 1.0) for node in range(100)] + [(1, 0, 19, 1.0), (2, 3, 19, 7.0)]
    table = pl.DataFrame(rows, ["source", "target", "day", "calls"], orient="row")
    shown, parts = split(load(edges=table, time="day", weight="calls", task="links"))
    assert [sorted(part.min(axis=1)) for part in parts.parts().values()] == [
        [*range(85)],
        [*range(85, 90)],
        [*range(90, 100)],
    ]
    assert shown.adjacency.sum() == 85 and shown.edges is None


def test_non_edges_join_only_kinds_that_are_linked():
    graph = purchases()
    shown, parts = split(graph)
    for pairs in [*vars(parts).values()][:5]:
        assert (np.diff(graph.kinds.of_node[pairs]) != 0).all()
    assert shown.relations[0].adjacency.nnz == len(parts.train)


def test_a_file_names_the_held_out_edges(tmp_path):
    graph, path = graph_of([(node, node + 1) for node in range(40)], 41), tmp_path / "split.csv"
    path.write_text("source,target,split\n1,0,test\n5,6,Test\n7,8,valid\n")
    parts = split(graph, split_file=path)[1]
    assert (pair_set(parts.test), pair_set(parts.val), len(parts.train)) == ({(0, 1), (5, 6)}, {(7, 8)}, 37)
    path.write_text("1,0,test\n5,6,test\n")
    parts = split(graph, split_file=path)[1]
    assert (pair_set(parts.test), len(parts.val), len(parts.train)) == ({(0, 1), (5, 6)}, 2, 36)
    for rows, cause in {
        "1,0,test\n0,1,train": "row 2 is also in another part",
        "1,0,test\n0,9,val": "not an edge",
    }.items():
        path.write_text(f"source,target,split\n{rows}\n")
        with pytest.raises(MindGCNError, match=cause.replace("row 2", "row .")):
            split(graph, split_file=path)


@pytest.mark.parametrize(
    ("edges", "settings", "cause"),
    [
        ([(0, 1), (1, 2)], {}, "takes at least 10"),
        ([(one, other) for one in range(6) for other in range(one)], {}, "nearly all pairs"),
        ([(node, node + 1) for node in range(20)], {"test_nodes_num": 3}, "Use --split_shares"),
        ([(node % 5, 10 + node % 7) for node in range(20)], {}, "may hold two kinds"),
    ],
)
def test_what_cannot_be_split_says_why(edges, settings, cause):
    with pytest.raises(MindGCNError, match=cause):
        split(load(edges=pl.DataFrame(edges, ["source", "target"], orient="row"), task="links"), **settings)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nann,bo\ncy,ann\ncy,ann\n",
        "ann bo\ncy ann\ncy ann",
        "\ufefftarget;note;source\r\nbo;x;ann\r\nann;y;cy\r\nann;z;cy\r\n",
        "source,target,score,rank\nann,bo,0.5,1\ncy,ann,0.2,1\ncy,ann,0.1,2\n",
    ],
)
def test_pairs_keep_their_rows_however_they_are_saved(tmp_path, text):
    graph = replace(graph_of([(0, 1)], 3), ids=np.array(["ann", "bo", "cy"], object))
    (tmp_path / "asked.csv").write_bytes(text.encode())
    assert read_pairs(tmp_path / "asked.csv", graph).tolist() == [[0, 1], [2, 0], [2, 0]]


def test_a_wrong_pair_is_named():
    graph = graph_of([(0, 1)], 3)
    with pytest.raises(MindGCNError, match="row 2 has '7', which is no node"):
        read_pairs([(0, 1), (2, 7)], graph)
    with pytest.raises(MindGCNError, match="row 1 pairs a node with itself"):
        read_pairs([(2, 2)], graph)


@pytest.mark.parametrize(
    "columns",
    [
        {"source": [3], "target": [5]},
        {"user_id": [3], "product_id": [5]},
        {"product": [5], "user": [3]},
        {"source": ["user:3"], "target": ["product:5"]},
        {"source_kind": ["product"], "source": [5], "target_kind": ["user"], "target": [3]},
    ],
)
def test_pairs_of_two_kinds_that_share_their_numbers(columns):
    graph = purchases()
    assert set(graph.id_texts[read_pairs(pl.DataFrame(columns), graph)[0]]) == {"user:3", "product:5"}
