"""Times of nodes and edges, and the graph as it was at a time."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_checks import assert_same_array, assert_same_graph, refusal, saved
from hypothesis import given
from hypothesis import strategies as st

from src.errors import MindGCNError
from src.formats import load, mindrecord

DAYS = pd.to_datetime(["2024-01-13", "2024-02-01", "2024-03-05", "2024-04-20"])
SECONDS = [day.timestamp() for day in DAYS]
NODES = pd.DataFrame({"id": list("abcd"), "joined": DAYS, "size": [1.5, 2, 3, 4], "y": list("xyxy")})
EDGES = pd.DataFrame(
    {"source": list("aaac"), "target": list("bbcd"), "amount": [1, 2, 4, 8], "day": DAYS[[1, 2, 2, 3]]}
)


def read(edges=EDGES, nodes=NODES, **options):
    return load(edges=edges, nodes=nodes, **{"label": "y", "time": "joined"} | options)


def first_times(graph):
    return graph.first_times(np.column_stack(graph.adjacency.nonzero())).tolist()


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
    assert first_times(graph) == SECONDS[1:]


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
    options = options | {"spelling": "steps"}
    graph = read(edges, nodes, **options)
    known = graph.known_at(np.array([node]))
    edges["joined"] = np.max([edges.joined, *(edges[end].map("abcd".index) for end in ("source", "target"))], axis=0)
    earlier = read(edges[edges.joined <= node].reset_index(drop=True), nodes, **options)
    assert weights(known) == weights(earlier)
    assert sum(each.adjacency.sum() for each in known.relations or [known]) == known.adjacency.sum()
    edges = edges[edges.w > 0] if "weight" in options else edges
    pairs = [{*pair} for pair in zip(edges.source, edges.target, strict=True)]
    assert first_times(graph) == [edges.joined[[{*ends} == pair for pair in pairs]].min() for ends in weights(graph)]


def test_without_the_flag_nothing_has_times():
    graph = read(time=None)
    assert graph.times is graph.edges.times is None and "joined" in graph.attributes
    assert graph.known_at(np.array([0])) is graph
    assert not load(edges=EDGES, nodes=NODES, like=graph.reading).has_edge_times


def test_unix_times_compare_with_dates_and_a_table_without_times_is_as_old_as_its_nodes():
    stamped = EDGES.drop(columns="day").assign(timestamp=[SECONDS[place] for place in (1, 2, 2, 3)])
    graph = read([stamped, pd.DataFrame({"source": ["d", "b"], "target": ["a", "a"]})])
    assert weights(graph.known_at(np.array([1]))) == {"ab": 1, "ba": 1}


def test_links_take_the_time_from_the_edges():
    graph = load(edges=EDGES, task="links", time="day")
    assert graph.times is None and first_times(graph) == SECONDS[1:]
    assert not load(edges=EDGES.drop(columns="day"), like=graph.reading).has_edge_times


def test_a_prediction_needs_no_times():
    like = read().reading
    assert load(edges=EDGES.drop(columns="day"), nodes=NODES.drop(columns="joined"), like=like).times is None
    again = load(edges=EDGES.assign(day=[None, *DAYS[1:]]), nodes=NODES, like=like)
    assert list(again.attributes) == ["size"] and len(weights(again)) == 3


START = pd.Timestamp("2021-01-01")
JOINED = START + pd.to_timedelta(np.arange(60) * 17, "D")
MADE = JOINED + pd.Timedelta(days=40)
LONG_NODES = pd.DataFrame({"id": range(60), "joined": JOINED, "y": ["a", "b"] * 30})
LONG_EDGES = pd.DataFrame({"source": range(60), "target": np.arange(60) // 2}).sample(frac=1, random_state=0)
LONG_EDGES, MADE = LONG_EDGES.reset_index(drop=True), MADE[LONG_EDGES.source]


def seconds(days):
    return ((days - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()


def written(days, form):
    """`form` is a pattern for strftime, or how many of the numbers make a second."""
    if form in ("excel", "days"):
        return seconds(days).astype(int) // 86400 + (25569 if form == "excel" else -18628)
    return days.strftime(form) if isinstance(form, str) else seconds(days).astype(np.int64) * form


def long_tables(of_nodes, of_edges, column="createdAt"):
    edges, nodes = (
        LONG_EDGES.assign(**{column: written(MADE, of_edges)}),
        LONG_NODES.assign(joined=written(JOINED, of_nodes)),
    )
    return {"edges": edges, "nodes": nodes, "label": "y", "time": "joined"}


EVIDENT = st.sampled_from(
    [1, 10**3, 10**6, 10**9, "%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m%d%H%M%S", "%m/%d/%y", "%d-%b-%y"]
)


@given(of_nodes=EVIDENT, of_edges=EVIDENT, column=st.sampled_from(["createdAt", "joined", "x7"]))
def test_times_that_show_their_scale_come_out_alike_under_any_name(of_nodes, of_edges, column):
    graph = load(**long_tables(of_nodes, of_edges, column))
    assert graph.times.tolist() == seconds(JOINED).tolist() and graph.edges.times.tolist() == seconds(MADE).tolist()


@pytest.mark.parametrize("form", ["%Y%m", "%m.%Y", "%m%Y", "%Y.%m", "%Y.%-m", "%m/%Y", "%Y-%m", "%b %Y"])
def test_months_are_in_their_order_and_beside_days_count_from_their_end(form):
    graph = load(**long_tables(form, form, "joined"))
    assert graph.times.tolist() == seconds(JOINED.to_period("M").start_time).tolist()
    assert graph.edges.times.tolist() == seconds(MADE.to_period("M").start_time).tolist()
    assert (
        load(**long_tables(1, form, "joined")).edges.times.tolist()
        == (seconds((MADE.to_period("M") + 1).start_time) - 1).tolist()
    )


@pytest.mark.parametrize(
    ("of_nodes", "of_edges", "spelling"),
    [
        ("%Y", "%Y%m", "joined=years"),
        (1, "excel", "edges.createdAt=excel"),
        ("%Y-%m-%d", "%Y", "edges.createdAt=years"),
        ("%d%m%y", "%Y%m%d", "joined=ddmmyy"),
        ("%Y", "excel", "joined=years edges.createdAt=excel"),
    ],
)
def test_a_scale_in_doubt_is_asked_for_and_remembered(of_nodes, of_edges, spelling):
    tables = long_tables(of_nodes, of_edges)
    message = refusal(**tables, edge_time="createdAt")
    assert all(f"--spelling {each}" in message for each in spelling.split())
    graph = load(**tables, spelling=spelling.split(), edge_time="createdAt")
    for times, days in ((graph.times, JOINED), (graph.edges.times, MADE)):
        assert (pd.to_datetime(times, unit="s").year == days.year).all()
    again = load(edges=tables["edges"][:1], nodes=tables["nodes"], like=graph.reading)
    assert (again.times[0], again.edges.times[0]) == (graph.times[0], graph.edges.times[0])


def test_plain_steps_are_compared_only_on_evidence():
    tables = long_tables("days", "days", "joined")
    assert load(**tables).edges.times.tolist() == written(MADE, "days").tolist()
    weeks = tables | {"edges": tables["edges"].assign(joined=written(MADE, "days") // 7)}
    assert "--spelling steps" in refusal(**weeks) and load(**weeks, spelling="steps").has_edge_times
    assert load(**long_tables("%Y", "%Y"), edge_time="createdAt").times[0] == 2021


@pytest.mark.parametrize(
    "cells", [None, *(written(MADE, form) for form in ("days", "excel", "%Y", "week %W", "%Y-W%W"))]
)
def test_a_column_that_could_date_the_edges_is_asked_about(cells):
    tables = {"edges": LONG_EDGES.assign(x7=cells), "nodes": LONG_NODES, "label": "y", "time": "joined"}
    assert "--edge_time" in refusal(**tables) and "--spelling edges.x7=not_time" in refusal(**tables)
    assert load(**tables, spelling="edges.x7=not_time").edges.times is load(**tables, ignore="x7").edges is None


def test_counts_amounts_and_words_are_no_times():
    random = np.random.default_rng(0)
    edges = LONG_EDGES.assign(time=random.geometric(0.25, 60), date=random.lognormal(3, 1, 60), year=["a", "b"] * 30)
    assert read(edges, LONG_NODES).edges.times is None


def test_each_table_of_edges_has_its_own_times():
    edges = [LONG_EDGES.assign(made=MADE), LONG_EDGES.assign(at=written(MADE, 1))]
    graph = read(edges, LONG_NODES, edge_time="made")
    for each in (graph, load(edges=edges, nodes=LONG_NODES, like=graph.reading)):
        assert each.edges.times.tolist() == 2 * seconds(MADE).tolist()


@pytest.mark.parametrize(("form", "odd"), [("%d%m%Y", "32012023"), (1, 1_700_000_000_000)])
def test_one_odd_cell_does_not_turn_dates_into_steps(form, odd):
    nodes = LONG_NODES.assign(joined=[*written(JOINED, form)[:-1], odd])
    assert f"'{odd}' in row 60" in refusal(edges=LONG_EDGES, nodes=nodes, label="y", time="joined")


@pytest.mark.parametrize("form", ["%W%Y", "%W.%Y", "%m%y", "%m.%y", "%d.%m", "%Y%d%m", "%m%d%y"])
def test_numbers_that_may_have_another_order_are_not_sorted_unasked(form):
    tables = {"edges": LONG_EDGES, "nodes": LONG_NODES.assign(joined=written(JOINED, form)), "time": "joined"}
    assert "--spelling joined=steps" in refusal(**tables)
    assert load(**tables, spelling="steps").times.tolist() == [*map(float, written(JOINED, form))]


def test_every_kind_of_node_has_its_times(tmp_path):
    orders = pd.DataFrame({"order": [f"o{row}" for row in range(60)], "placed": written(MADE, "%Y%m%d")})
    edges = pd.DataFrame({"user": range(60), "order": orders.order})
    orders.loc[59, "placed"] = None

    def tables(orders):
        return {"edges": edges, "nodes": {"user": LONG_NODES, "order": orders}, "label": "y"}

    graph = load(**tables(orders), time="joined")
    assert "order.placed" in graph.attributes
    for each in (
        graph,
        load(**tables(orders.rename(columns={"placed": "joined"})), time="joined"),
        load(**tables(orders.assign(sent=JOINED)), time="joined", spelling="order.placed=time"),
        load(**tables(orders.assign(sent=JOINED)), like=graph.reading),
        load(mindrecord.write(load(**tables(orders)), tmp_path / "plain")[0], time="joined"),
    ):
        np.testing.assert_array_equal(each.times, [*seconds(JOINED), *seconds(MADE)[:-1], np.nan])
    assert "--spelling order.placed=time" in refusal(**tables(orders.assign(sent=JOINED)), time="joined")
    serials = tables(orders.assign(placed=written(MADE, "excel")))
    assert "--spelling order.placed=excel" in refusal(**serials, time="joined")
    years = tables(orders.assign(placed=MADE.year))
    assert "--spelling order.placed=time" in refusal(**years, time="joined")
    assert "order.placed=years" in refusal(**years, time="joined", spelling="order.placed=time")
    assert load(**serials, time="joined", spelling="order.placed=excel").times[60] == seconds(MADE)[0]
    assert np.isnan(load(**years, time="joined", spelling="order.placed=not_time").times[60:]).all()


def test_other_routes(tmp_path):
    graph = read(weight="amount")
    assert_same_graph(load(mindrecord.write(graph, tmp_path / "timed")[0], time="joined"), graph)
    assert "without taking day as the time of its edges" in refusal(read(time=None), time="joined")
    later = load(mindrecord.write(read(time=None, ignore=["day", "amount"]), tmp_path / "plain")[0], time="joined")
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


def with_orders(**columns):
    orders = pd.DataFrame({"id": [f"o{row}" for row in range(200)], **columns})
    placed = pd.DataFrame({"user": list("abcd") * 50, "order": orders.id})
    return {"nodes": {"user": NODES, "order": orders}, "edges": {"placed": placed}}


AGES = np.random.default_rng(0).exponential(60, 200).astype(int)
MOMENTS = pd.Timestamp("2024-06-30") - pd.to_timedelta(AGES, "D")


@pytest.mark.parametrize(
    "cells",
    [AGES, [f"{age} days ago" for age in AGES], *map(MOMENTS.strftime, ("%b-%y", "%G-W%V", "%B"))],
    ids=["days ago", "in words", "months", "weeks", "names of months"],
)
def test_a_time_that_cannot_be_read_is_asked_about_in_any_table(cells):
    with pytest.raises(MindGCNError, match=r"order.when may say when a node came about"):
        read(**with_orders(when=cells))
    with pytest.raises(MindGCNError, match="when may say when an edge came about"):
        read(pd.DataFrame({"source": list("abcd") * 50, "target": list("bcda") * 50, "when": cells}))
    assert np.isnan(read(**with_orders(when=cells), spelling={"order.when": "not_time"}).times[4:]).any()


def test_a_copy_of_the_nodes_time_does_not_outrank_a_tables_own_date():
    with pytest.raises(MindGCNError, match="day, joined may say when an edge came about"):
        read(EDGES.assign(joined=DAYS[0]))
    assert read(EDGES.assign(joined=DAYS[0]), edge_time="day").reading.edge_time == "day"
    tables = with_orders(joined=DAYS[0], ordered=MOMENTS)
    with pytest.raises(MindGCNError, match=r"order.ordered, order.joined may say when a node came about"):
        read(**tables)
    for name, expected in {"ordered": MOMENTS.max(), "joined": DAYS[0]}.items():
        graph = read(**tables, spelling={f"order.{name}": "time"})
        assert graph.times[graph.kinds.nodes("order")].max() == expected.timestamp()
