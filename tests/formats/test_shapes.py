"""Tables in other shapes than a list of nodes and a list of edges between them."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_checks import meaning, refusal, sample_frames, saved
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.formats import load, mindrecord
from src.formats.tables import delimited
from src.splits import checked_split
from src.splits.edges import split_edges

EDGES, NODES = sample_frames()


def test_a_graph_tells_given_ids_from_row_numbers():
    bare, square = NODES.drop(columns="id"), sparse.eye(60, k=1)
    named = [load(edges=EDGES), load(edges=EDGES, nodes=NODES), load(edges=square, nodes=NODES, features=np.eye(60))]
    numbered = [load(edges=EDGES, nodes=bare), load(edges=EDGES, features=np.eye(60)), load(edges=square), load(square)]
    assert all(graph.has_given_id.all() for graph in named)
    assert not any(graph.has_given_id.any() for graph in [*numbered, load("karate")])
    kinds = load(edges={("user", "item"): EDGES}, nodes={"user": NODES, "item": bare})
    assert kinds.has_given_id.tolist() == [True] * 60 + [False] * 60

    for graph in (named[1], numbered[0], kinds):  # as stored by a release that did not record it
        arrays = mindrecord._to_arrays(graph)
        about = json.loads(arrays["about"].tobytes())
        assert tuple(about.pop("made_up_ids")) == graph.made_up_ids
        assert mindrecord._to_graph(arrays | {"about": mindrecord._to_json(about)}).made_up_ids == graph.made_up_ids


def test_labels_under_a_header_join_features_without_one(tmp_path):
    random, ids = np.random.default_rng(0), np.random.default_rng(1).permutation(9000)[:60] + 230_000
    values = pd.DataFrame(random.normal(size=(60, 40)).round(3))
    values.insert(0, "step", np.arange(60) // 6 + 1)
    values.insert(0, "id", ids)
    labels = pd.DataFrame({"txId": ids, "class": ["1", "2", "unknown"] * 20})
    classes = saved(labels, tmp_path / "classes.csv")
    features = saved(values[::-1], tmp_path / "features.csv", header=False)
    edges = pd.DataFrame(ids[EDGES], columns=["txId1", "txId2"])
    for files in (
        {"nodes": classes, "features": features},
        {"nodes": [classes, features]},
        {"nodes": [features, classes]},
    ):
        trained = load(edges=edges, **files, label="class", time=2, ignore=3)
        for graph in (trained, load(edges=edges, **files, like=trained.reading)):
            nodes = pd.Index(graph.ids).get_indexer(ids.astype(str))
            assert graph.times[nodes].tolist() == values.step.tolist() and not graph.attributes
            assert graph.labels[nodes].tolist() == [0, 1, -1] * 20
            np.testing.assert_allclose(graph.features[nodes], values.iloc[:, 3:], rtol=1e-6)
    halves = [saved(labels[:30], tmp_path / "a.csv"), saved(labels[30:], tmp_path / "b.csv", header=False)]
    assert "Give each table a header" in refusal(edges=edges, nodes=halves, label="class")


def many_graphs(sizes):
    """Rings, each of which numbers its nodes from 0."""
    nodes = pd.DataFrame([(f"d{place}", node) for place, size in enumerate(sizes) for node in range(size)])
    nodes = nodes.set_axis(["document", "word"], axis=1).assign(kind=lambda rows: np.where(rows.word % 2, "x", "y"))
    following = (nodes.word + 1) % nodes.groupby("document").word.transform("size")
    return pd.DataFrame({"document": nodes.document, "source": nodes.word, "target": following}), nodes


@pytest.mark.parametrize("sizes", [[20] * 50, [30, 12], [5, 9, 7, 14]])
def test_ids_that_start_again_in_each_graph_are_not_row_numbers(sizes):
    edges, nodes = many_graphs(sizes)
    shuffled, numbered = nodes.sample(frac=1, random_state=0).reset_index(drop=True), nodes.assign(id=nodes.index)
    for table, options in ((nodes, {}), (shuffled, {}), (numbered, {}), (nodes, {"id": "word"})):
        assert "'word', which the edges use, start again in each 'document'" in refusal(
            edges=edges, nodes=table, label="kind", **options
        )
    whole = {end: edges.document + "-" + edges[end].astype(str) for end in ("source", "target")}
    graph = load(edges=edges.assign(**whole), nodes=nodes.assign(word=whole["source"]), label="kind")
    assert graph.num_nodes == graph.num_edges == sum(sizes)

    assert load(edges=edges, nodes=numbered, id="id").num_nodes == sum(sizes)
    by_row = load(edges=edges, nodes=nodes, label="kind", rows_from=0)
    assert meaning(load(edges=edges, nodes=nodes, like=by_row.reading)) == meaning(by_row)


def test_edges_that_name_only_the_first_rows_are_a_doubt():
    edges, nodes = many_graphs([20] * 5)
    for rows in ({"nodes": nodes.drop(columns="word")}, {"features": np.ones((100, 3))}):
        assert "no node beyond 19" in refusal(edges=edges, **rows)
        assert load(edges=edges, rows_from=0, **rows).num_nodes == 100
    assert load(edges=edges, features=np.ones((25, 3))).num_nodes == 25


def test_labelled_nodes_without_edges_stop_training():
    customers = pd.DataFrame({"customer_id": range(60), "age": NODES.score, "churn": ["yes", "no"] * 30})
    orders = pd.DataFrame({"order_id": range(1000, 1120), "amount": 2.5})
    lines = pd.DataFrame({"order_id": orders.order_id, "product_id": ["p1", "p2", "p3"] * 40})
    placed = orders.assign(customer_id=np.arange(120) // 2)

    def split(nodes, edges=lines, **settings):
        return checked_split(load(edges=edges, nodes=nodes, label="churn"), ConfigGCN(**settings))

    for nodes in ({"customer": customers, "order": orders}, [customers, orders]):
        with pytest.raises(MindGCNError, match=r"no labelled customer has an edge.*customer_id,order_id.*--hops 0"):
            split(nodes)
        assert len(split(nodes, hops=0).train) == 36
    with pytest.raises(MindGCNError, match="table of the kind order joins them by its column customer_id"):
        split({"customer": customers, "order": placed})
    assert len(split({"customer": customers, "order": placed}, {"has": lines, "placed": placed}).train) == 36
    everyone = pd.DataFrame({"id": range(120), "churn": [*customers.churn, *[""] * 60]})
    with pytest.raises(MindGCNError, match="no labelled node has an edge"):
        split(everyone, np.vstack([EDGES + 60, [[0, 0]]]))


RATINGS = pd.DataFrame(np.random.default_rng(0).integers(1, [91, 61, 6], (900, 3)))


def rated(graph):
    assert graph.num_nodes == 150
    entries = graph.adjacency.tocoo()
    return set(zip(*(graph.own_id_texts[ends].astype(int) for ends in (entries.row, entries.col)), strict=True))


RATED = set(map(tuple, RATINGS[[0, 1]].to_numpy()))


@pytest.mark.parametrize(
    ("header", "kinds"),
    [(None, ("source", "target")), ("from_user to_item", ("user", "item")), ("bee flower", ("bee", "flower"))],
)
def test_columns_that_count_to_different_ends_are_two_kinds(tmp_path, header, kinds):
    path = saved(RATINGS, tmp_path / "ratings.csv", header=bool(header) and [*header.split(), "stars"])
    graph, merged = load(edges=path), load(edges=path, one_kind=True)
    assert graph.kinds.names == kinds and rated(graph) == rated(load(edges=path, like=graph.reading)) == RATED
    earlier_model = replace(merged.reading, one_kind=False)
    assert merged.num_nodes == load(edges=path, like=earlier_model).num_nodes == 90


@pytest.mark.parametrize("header", [None, "drug target", "buyer product", "u i"])
def test_either_answer_about_the_kinds_is_remembered(tmp_path, header):
    header, users = bool(header) and header.split(), pd.DataFrame({"id": range(1, 91), "age": 30})
    path = saved(RATINGS[[0, 1]], tmp_path / "pairs.csv", header=header)
    one, two = re.search(
        r"--one_kind if they are one, or --edges (\w+):(\w+)=FILE", refusal(edges=path, nodes=users)
    ).groups()
    with suppress(MindGCNError):  # the name of one kind may settle it, but must not merge the two
        assert rated(load(edges=path, nodes={one: users})) == RATED
    merged = load(edges=path, nodes=users, one_kind=True)
    apart = load(edges=f"{one}:{two}={path}", nodes={one: users})
    assert merged.num_nodes == 90 and rated(apart) == RATED

    later = saved(RATINGS[[0, 1]][:3], tmp_path / "later_pairs.csv", header=header)  # too few to show anything
    assert load(edges=later, nodes=users, like=merged.reading).kinds is None
    for nodes in (users, {one: users}):
        graph = load(edges=later, nodes=nodes, like=apart.reading)
        assert graph.reading.relations == apart.reading.relations and graph.num_nodes == 93


def test_ids_that_tell_their_kinds_come_before_what_is_remembered():
    edges = ("u" + EDGES.astype(str)).assign(target="i" + EDGES.target.astype(str))
    nodes = {"user": edges[["source"]].drop_duplicates(), "item": edges[["target"]].drop_duplicates()}
    nodes = {kind: table.set_axis(["id"], axis=1).reset_index(drop=True) for kind, table in nodes.items()}
    trained = load(edges=edges, nodes=nodes)
    turned = load(edges=edges.to_numpy()[:, ::-1], nodes=nodes, like=trained.reading)
    assert turned.num_nodes == 120 and not (turned.adjacency != trained.adjacency).nnz


def test_links_between_ends_that_share_no_id_need_their_kinds():
    edges = EDGES.to_numpy() + np.array([0, 100])
    with pytest.raises(MindGCNError, match="--edges user:product=FILE"):
        split_edges(load(edges=edges, task="links"), ConfigGCN())
    for stated in ({"edges": edges, "one_kind": True}, {"edges": {("user", "user"): edges}}):
        assert split_edges(load(**stated, task="links"), ConfigGCN())[0].num_nodes == 120


def test_a_further_kind_does_not_hide_in_a_table_without_a_header():
    nodes = {"user": pd.DataFrame({"id": range(1, 91)}), "shop": pd.DataFrame({"id": ["north", "south"]})}
    assert "--edges user:user=FILE if they are one" in refusal(edges=RATINGS[[0, 1]].to_numpy(), nodes=nodes)
    assert load(edges={("user", "user"): RATINGS[[0, 1]].to_numpy()}, nodes=nodes).num_nodes == 92


@pytest.mark.parametrize(
    "header", ["source target", "from to", "citing cited", "node_1 node_2", "follower followee", "payer payee"]
)
def test_usual_headers_say_that_there_is_one_kind(header):
    assert load(edges=RATINGS[[0, 1]].set_axis(header.split(), axis=1)).num_nodes == 90


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_edge_lists_need_no_flag(seed):
    grown, ring = nx.barabasi_albert_graph(300, 2, seed), nx.watts_strogatz_graph(300, 6, 0.3, seed)
    directed = np.array(nx.gnm_random_graph(300, 400, seed, directed=True).edges)
    both_ways = np.array(sorted(ring.to_directed().edges))
    for edges in (
        np.array(grown.edges),
        np.array(nx.balanced_tree(3 + seed, 4).edges),
        np.array(nx.gn_graph(300, seed=seed).edges),
        directed,
        pd.factorize(directed.T.ravel())[0].reshape(2, -1).T,  # numbered with all starts first
        both_ways[:900],
        [directed[directed[:, 0] < 150], directed[directed[:, 0] >= 150]],
    ):
        assert load(edges=edges).kinds is None


def test_real_edge_lists_need_no_flag(real_data):
    for name, kinds in {
        "ratings/lastfm.csv.gz": ("user", "artist"),
        "ratings/movielens/future.csv.gz": ("user", "movie"),
        "tables/dblp/appears_in.csv.gz": ("paper", "venue"),
        "tables/airports/europe-airports.edgelist": None,
        "tables/wikipedia-traffic/edges.csv.gz": None,
    }.items():
        graph = load(edges=real_data / name)
        assert (graph.kinds and graph.kinds.names) == kinds


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: "\n".join(map(json.dumps, rows)),
        lambda rows: "\r\n".join(json.dumps({"source": start, "target": end}) for start, end in rows) + "\r\n\r\n",
        lambda rows: json.dumps(rows),
        lambda rows: json.dumps([{"to": str(end), "from": str(start)} for start, end in rows], indent=2),
        lambda rows: "\n".join(f"{start}::{end}::{start % 5 + 1}::{978300760 + end}" for start, end in rows),
    ],
)
def test_json_and_double_colons(tmp_path, monkeypatch, write):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 3000)
    (tmp_path / "pairs").write_text(write(EDGES.to_numpy().tolist()), newline="")
    assert meaning(load(edges=tmp_path / "pairs", nodes=NODES, label="kind")) == meaning(
        load(edges=EDGES, nodes=NODES, label="kind")
    )


def test_a_node_table_as_json(tmp_path):
    nodes = NODES.assign(vector=[[0.5, node] for node in range(60)], note=['say "a,\tb"', None] * 30)
    nodes.to_json(tmp_path / "nodes.jsonl", orient="records", lines=True)
    graph, expected = (load(edges=EDGES, nodes=each, label="kind") for each in (tmp_path / "nodes.jsonl", nodes))
    assert meaning(graph) == meaning(expected) and np.array_equal(graph.features, expected.features)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(1, 2)\n(2, 3)\n", "rows in brackets"),
        ("['a', 'b']\n['b', 'c']\n", "rows in brackets"),
        ("[(1, 2), (2, 3), (3, 4)]", "rows in brackets"),
        ("[1, 2]\n[2, 3]\n[3,\n", "line 3 is none"),
        ("[1, [2, 3]]\n[2, [3]]\n", "a row of its own"),
        ('{"nodes": [{"id": 1}], "links": []}', "JSON, but not a table"),
        ('[1, 2]\n{"source": 2}\n', "JSON, but not a table"),
    ],
)
def test_brackets_never_become_part_of_an_id(tmp_path, text, message):
    (tmp_path / "pairs").write_text(text)
    assert message in refusal(edges=tmp_path / "pairs")


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(
    "ids", [["Gene::1", "Drug::2", "Gene::3"], ["[a]", "[b]", "[c]"], ["2001::1", "2001::2", "2001::3"]]
)
def test_ids_may_hold_colons_and_brackets(tmp_path, separator, ids):
    (tmp_path / "pairs").write_text("".join(f"{start}{separator}{end}\n" for start, end in pairwise(ids)))
    assert set(load(edges=tmp_path / "pairs").ids) == set(ids)


def test_cells_that_look_like_json_stay_ids(tmp_path):
    (tmp_path / "grid").write_text("[0, 0]\t[0, 1]\n[0, 1]\t[1, 1]\n[1, 1]\t[0, 0]\n")
    assert load(edges=tmp_path / "grid").ids.tolist() == ["[0, 0]", "[0, 1]", "[1, 1]"]


def test_movielens_as_it_is_shipped(tmp_path):
    titles = ["Toy Story (1995)", "Misérables, Les (1995)", '"Great Performances" Cats: 2 (1998)']
    tables = {
        "ratings": RATINGS.assign(time=978300760 + RATINGS.index).to_numpy(),
        "users": [(user, "FM"[user % 2], 18 + user % 7, f"{user:05d}0") for user in range(1, 91)],
        "movies": [(movie, titles[movie % 3], "Drama|Children's"[: 5 + movie % 2 * 11]) for movie in range(1, 61)],
    }
    for name, rows in tables.items():
        (tmp_path / f"{name}.dat").write_text("".join("::".join(map(str, row)) + "\n" for row in rows), "cp1252")
    ratings, users, movies = (tmp_path / f"{name}.dat" for name in tables)
    assert rated(load(edges=ratings)) == RATED and load(edges=ratings, task="links", time=4).has_edge_times
    trained = load(edges=f"user:movie={ratings}", nodes={"user": users, "movie": movies}, label="user.2")
    for graph in (trained, load(edges=ratings, nodes=[users, movies], like=trained.reading)):
        assert rated(graph) == RATED and graph.class_names == ("F", "M")
        assert set(graph.attributes["movie.column_2"]) == {"", *titles}


@given(
    st.permutations(["rates", "knows", "blocks"]),
    st.lists(st.text("abz1_", min_size=1), min_size=3, max_size=3, unique=True),
    st.integers(0, 999),
    st.booleans(),
)
def test_the_order_of_rows_and_the_names_and_order_of_relations_mean_nothing(order, names, seed, in_one_table):
    users, items = NODES.assign(id="u" + NODES.id.astype(str)), pd.DataFrame({"id": [f"i{n}" for n in range(60)]})
    among_users = "u" + EDGES.astype(str)
    relations = {
        "rates": among_users.assign(target="i" + EDGES.target.astype(str)),
        "knows": among_users[::2],
        "blocks": among_users[::3],
    }

    def read(renamed, arrange):
        edges = {new: arrange(relations[old]) for old, new in renamed.items()}
        if in_one_table:
            edges = arrange(pd.concat(table.assign(type=name) for name, table in edges.items()))
        nodes = {"user": arrange(users), "item": arrange(items)}
        graph = load(edges=edges, nodes=nodes, label="kind", relation="type" if in_one_table else None)
        own = {
            each.name: (each.source, each.target, meaning(replace(graph, adjacency=each.adjacency)))
            for each in graph.relations
        }
        return {old: own[new] for old, new in renamed.items()}

    changed = read(
        dict(zip(order, names, strict=True)), lambda rows: rows.sample(frac=1, random_state=seed).reset_index(drop=True)
    )
    assert changed == read({name: name for name in relations}, lambda rows: rows.reset_index(drop=True))


@given(
    st.integers(0, 999),
    st.integers(20, 150),
    st.integers(20, 150),
    st.sampled_from([None, "bee flower stars", "drug target n"]),
)
def test_what_a_table_is_taken_for_does_not_depend_on_the_order_of_its_rows(
    tmp_path_factory, seed, starts, ends, header
):
    rows = pd.DataFrame(np.random.default_rng(seed).integers(1, [starts, ends, 6], (600, 3)))
    path = tmp_path_factory.mktemp("rows") / "pairs.csv"

    def outcome(rows):
        try:
            graph = load(edges=saved(rows, path, header=bool(header) and header.split()))
        except MindGCNError as error:
            return str(error)
        return graph.id_texts.tolist(), graph.adjacency.toarray().tolist()

    assert outcome(rows) == outcome(rows.sort_values([0, 1])) == outcome(rows.sort_values(2))
