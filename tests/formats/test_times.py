"""Times of nodes and edges, and the graph as it was at a time."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_checks import assert_same_array, assert_same_graph, refusal, saved
from hypothesis import given
from hypothesis import strategies as st

from src.formats import load, mindrecord

DAYS = pd.to_datetime(["2024-01-13", "2024-02-01", "2024-03-05", "2024-04-20"])
SECONDS = [day.timestamp() for day in DAYS]
NODES = pd.DataFrame({"id": list("abcd"), "joined": DAYS, "size": [1.5, 2, 3, 4], "y": list("xyxy")})
EDGES = pd.DataFrame(
    {"source": list("aaac"), "target": list("bbcd"), "amount": [1, 2, 4, 8], "day": DAYS[[1, 2, 2, 3]]}
)


def read(edges=EDGES, nodes=NODES, **options):
    return load(edges=edges, nodes=nodes, **{"label": "y", "time": "joined"} | options)


def weights(graph):
    entries = graph.adjacency.tocoo()
    return {graph.ids[i] + graph.ids[j]: w for i, j, w in zip(entries.row, entries.col, entries.data, strict=True)}


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %B %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d"])
def test_dates_in_any_spelling(tmp_path, form):
    graph = read(nodes=saved(NODES, tmp_path / "nodes.csv", date_format=form))
    assert graph.times.tolist() == SECONDS and list(graph.attributes) == ["size"]
    assert (graph.reading.time, graph.reading.edge_time) == ("joined", "day")


def test_a_later_share_of_a_weight_is_not_known():
    graph = read(weight="amount")
    assert [weights(graph.known_at(np.array(nodes))) for nodes in ([0], [1, 0], [2])] == [
        {},
        {"ab": 1},
        {"ab": 3, "ac": 4},
    ]
    assert graph.known_at(np.array([3])) is graph
    assert graph.edge_times.data.tolist() == SECONDS[1:]


@given(
    rows=st.lists(
        st.tuples(*[st.sampled_from("abcd")] * 2, st.integers(0, 3), st.integers(0, 3), st.sampled_from("pq")),
        min_size=1,
    ),
    options=st.sampled_from([{}, {"weight": "w"}, {"relation": "r"}, {"weight": "w", "relation": "r"}]),
    node=st.integers(0, 3),
)
def test_the_known_graph_is_that_of_the_earlier_rows(rows, options, node):
    edges, nodes = pd.DataFrame(rows, columns=["source", "target", "w", "joined", "r"]), NODES.assign(joined=range(4))
    graph = read(edges, nodes, **options)
    known = graph.known_at(np.array([node]))
    earlier = read(edges[edges.joined <= node].reset_index(drop=True), nodes, **options)
    assert weights(known) == weights(earlier)
    assert sum(each.adjacency.sum() for each in known.relations or [known]) == known.adjacency.sum()
    first = (edges[edges.w > 0] if "weight" in options else edges).groupby(["source", "target"]).joined.min()
    assert graph.edge_times.data.tolist() == first.tolist()


def test_without_the_flag_nothing_has_times():
    graph = read(time=None)
    assert graph.times is graph.history is graph.edge_times is None and "joined" in graph.attributes
    assert graph.known_at(np.array([0])) is graph and load(edges=EDGES, nodes=NODES, like=graph.reading).history is None


def test_unix_times_compare_with_dates_and_a_table_without_times_is_always_known():
    stamped = EDGES.drop(columns="day").assign(timestamp=[SECONDS[place] for place in (1, 2, 2, 3)])
    graph = read([stamped, pd.DataFrame({"source": ["d"], "target": ["a"]})])
    assert weights(graph.known_at(np.array([1]))) == {"ab": 1, "da": 1}


def test_links_take_the_time_from_the_edges():
    graph = load(edges=EDGES, task="links", time="day")
    assert graph.times is None and graph.edge_times.data.tolist() == SECONDS[1:]
    assert load(edges=EDGES.drop(columns="day"), like=graph.reading).edge_times is None


def test_a_prediction_needs_no_times():
    like = read().reading
    assert load(edges=EDGES.drop(columns="day"), nodes=NODES.drop(columns="joined"), like=like).times is None
    again = load(edges=EDGES.assign(day=[None, *DAYS[1:]]), nodes=NODES, like=like)
    assert list(again.attributes) == ["size"] and len(weights(again)) == 3


def test_other_routes(tmp_path):
    graph = read(weight="amount")
    assert_same_graph(load(mindrecord.write(graph, tmp_path / "timed")[0], time="joined"), graph)
    assert "stored without the day of its edges" in refusal(read(time=None), time="joined")
    later = load(mindrecord.write(read(time=None, ignore="day"), tmp_path / "plain")[0], time="joined")
    assert later.times.tolist() == SECONDS and list(later.attributes) == ["size"] and "no times" in later.notes[-1]
    network = nx.from_pandas_edgelist(EDGES.astype({"day": str}), edge_attr=True, create_using=nx.MultiDiGraph)
    nx.set_node_attributes(network, NODES.astype({"joined": str}).set_index("id").to_dict("index"))
    same = load(network, label="y", time="joined", weight="amount")
    assert_same_array(same.times, graph.times)
    assert weights(same.known_at(np.array([1]))) == {"ab": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": EDGES.assign(paid=DAYS)}, "day, paid may say when an edge came about"),
        ({"edges": EDGES.drop(columns="day").assign(time=[3, 1, 2, 5])}, "--edge_time"),
        ({"edges": EDGES.assign(day=[*DAYS[:3], None])}, "row 4 has no 'day'"),
        ({"edges": EDGES.assign(day=2024), "edge_time": "day"}, "cannot be compared"),
        ({"nodes": NODES.assign(joined=["2024-01-02", "soon", "", "2024-01-03"])}, "'soon' in row 2"),
        ({"nodes": NODES.assign(joined=["01/02/2024"] * 4)}, "the day or the month first"),
        ({"time": "born"}, "no column 'born'"),
        ({"time": "y"}, "Both --time and --label"),
        ({"time": None, "edge_time": "day"}, "Name the time of the nodes with --time"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(**{"edges": EDGES, "nodes": NODES, "label": "y", "time": "joined"} | options)
