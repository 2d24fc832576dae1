"""Several kinds of node, and several relations."""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graph_checks import assert_same_graph, refusal, sample_frames, saved
from graph_checks import meaning as plain_meaning
from scipy import sparse

from src.cli.graph_flags import add_graph_flags, input_paths, read_graph
from src.cli.job_flags import add_job_flags, with_data_at
from src.errors import MindGCNError
from src.formats import load, mindrecord
from src.splits.from_file import read_split

RANDOM = np.random.default_rng(0)
NODES = {
    "author": pd.DataFrame(
        {"author": range(12), "age": RANDOM.normal(size=12).round(2), "year": 7, "area": list("xyz") * 4}
    ),
    "paper": pd.DataFrame({"paper": range(20), "age": RANDOM.normal(size=20).round(2), "year": [3, 4] * 10}),
}
EDGES = {
    "writes": pd.DataFrame({"author": np.arange(40) % 12, "paper": np.arange(40) // 2}),
    "appears_in": pd.DataFrame({"paper": range(20), "venue": np.arange(20) % 3}),
    "cites": pd.DataFrame({"citing_paper": range(1, 20), "cited_paper": np.arange(1, 20) // 2}),
}
GRAPH = load(edges=EDGES, nodes=NODES, label="area")


def pairs(graph, adjacency, rename=str):
    entries = adjacency.tocoo()
    return {
        (rename(graph.id_texts[i]), rename(graph.id_texts[j])) for i, j in zip(entries.row, entries.col, strict=True)
    }


def meaning(graph, rename=str):
    edges = {(each.name, each.source, each.target): pairs(graph, each.adjacency, rename) for each in graph.relations}
    return plain_meaning(graph, rename) | {"edges": edges}


def files(folder, frames, **options):
    return [str(saved(frame, folder / f"{name}.csv", **options)) for name, frame in frames.items()]


def parsed(*words):
    parser = argparse.ArgumentParser()
    add_graph_flags(parser)
    add_job_flags(parser)
    parser.set_defaults(split_file=None, config_path=None)
    return parser.parse_args(words)


def test_one_graph_with_one_numbering():
    assert (GRAPH.kinds.names, GRAPH.kinds.labelled) == (("author", "paper", "venue"), "author")
    assert np.bincount(GRAPH.kinds.of_node).tolist() == [12, 20, 3]
    assert GRAPH.id_texts[[1, 13, 33]].tolist() == ["author:1", "paper:1", "venue:1"]
    assert {name: column.tolist() for name, column in GRAPH.id_columns([1, 33]).items()} == {
        "kind": ["author", "venue"],
        "id": [1, 1],
    }
    assert meaning(GRAPH)["edges"]["writes", "author", "paper"] == {
        (f"author:{a}", f"paper:{p}") for a, p in EDGES["writes"].to_numpy()
    }
    assert not (GRAPH.adjacency != sum(each.adjacency for each in GRAPH.relations)).nnz
    assert list(GRAPH.attributes) == ["author.age", "author.year", "paper.age", "paper.year"]
    assert np.flatnonzero(~np.isnan(GRAPH.attributes["paper.age"])).tolist() == [*range(12, 32)]
    assert np.flatnonzero(GRAPH.labelled).tolist() == [*range(12)]


def test_the_command_line_and_mindrecord(tmp_path):
    edges, nodes = files(tmp_path, EDGES), files(tmp_path, NODES)
    arguments = parsed("--edges", *edges, "--nodes", f"author={nodes[0]}", f"paper={nodes[1]}", "--label", "area")
    graph = read_graph(arguments)
    assert meaning(graph) == meaning(GRAPH) == meaning(load(edges=edges, nodes=nodes, label="author.area"))
    assert input_paths(arguments) == [*map(Path, edges + nodes)]
    assert_same_graph(load(mindrecord.write(graph, tmp_path / "stored")[0]), graph)
    assert list(load(tmp_path / "stored", ignore=["year", "paper.age"]).attributes) == ["author.age"]
    in_job = with_data_at(parsed("--edges", "writes.csv", "--nodes", "author=author.csv"), tmp_path)
    assert in_job.nodes == [f"author={nodes[0]}"]


def test_options_name_a_column_of_one_kind_or_of_all():
    graph = load(edges=EDGES, nodes=NODES, label="area", ignore="age", categories="paper.year")
    assert {name: column.dtype.kind for name, column in graph.attributes.items()} == {
        "author.year": "f",
        "paper.year": "O",
    }
    assert meaning(load(edges=EDGES, nodes=NODES, like=graph.reading)) == meaning(graph)


def test_a_prediction_needs_only_the_files(tmp_path):
    edges = {
        "authorships": EDGES["writes"][["paper", "author"]],
        "appears_in_2": EDGES["appears_in"],
        "c": EDGES["cites"],
    }
    nodes = {"p": NODES["paper"], "a": NODES["author"].drop(columns="area")}
    graph = load(edges=files(tmp_path, edges), nodes=files(tmp_path, nodes), like=GRAPH.reading)
    assert graph.labels is None and graph.kinds.labelled == "author"
    assert [pairs(graph, each.adjacency) for each in graph.relations] == [*meaning(GRAPH)["edges"].values()]
    assert graph.reading.relations == GRAPH.reading.relations
    assert "knows no relation 'reviews'" in refusal(
        edges=EDGES | {"reviews": EDGES["writes"]}, nodes=NODES, like=GRAPH.reading
    )


def test_matrices_stay_in_their_own_rows_and_sparse():
    wide = pd.DataFrame(RANDOM.random((20, 40), np.float32)).add_prefix("w").assign(paper=range(20))
    graph = load(edges=EDGES, nodes=NODES | {"paper": wide}, features={"author": np.ones((12, 2))}, label="area")
    assert sparse.issparse(graph.features) and graph.features.nnz == 24 + 800
    assert graph.feature_names[1:3] == ("author.feature 1", "paper.w0")
    np.testing.assert_array_equal(graph.features[12:32, 2:].toarray(), wide.drop(columns="paper"))


def test_splits_name_the_labelled_kind():
    nodes, parts = dict(reversed(NODES.items())), ["train", "val", "test"] * 4
    graph = load(edges=EDGES, nodes=nodes, label="area")
    table = pd.DataFrame({"author": range(12), "split": parts})
    with_kinds = pd.DataFrame(graph.id_columns()).assign(split=[""] * 20 + parts + [""] * 3)
    inline = load(edges=EDGES, nodes=nodes | {"author": NODES["author"].assign(split=parts)}, label="area")
    for (split,) in (read_split(table, graph), read_split(with_kinds, graph), inline.splits):
        assert graph.id_texts[split.val].tolist() == ["author:1", "author:4", "author:7", "author:10"]


def test_times_and_numbers_on_kinds():
    authors = NODES["author"].assign(year=range(2000, 2012))
    edges = EDGES | {"writes": EDGES["writes"].assign(year=np.arange(40) + 2000)}
    graph = load(
        edges=edges,
        nodes=NODES | {"author": authors},
        label="author.age",
        time="author.year",
        spelling="paper.year=not_time",
    )
    assert graph.has_numbers and graph.labelled.sum() == 12 and "paper.year" in graph.attributes
    assert [each.adjacency.nnz for each in graph.known_at(np.array([4])).relations] == [20, 19, 5]


def test_one_table_of_all_edges():
    nodes = {kind: frame.assign(**{kind: kind + frame[kind].astype(str)}) for kind, frame in NODES.items()}
    edges = pd.DataFrame(
        [("author0", "paper1", "has"), ("paper1", "paper2", "cites"), ("author1", "author0", "has")],
        columns=["source", "target", "type"],
    )
    graph = load(edges=edges, nodes=nodes, relation="type")
    assert graph.reading.relations == (
        "author:author_has_author:author",
        "author:author_has_paper:paper",
        "paper:cites:paper",
    )


@pytest.mark.parametrize(
    ("names", "relations"),
    [
        (("edges-first-half", "edges-second-half"), []),
        (("calls_2024-01", "calls_2024-02"), []),
        (("edges", "more_edges"), []),
        (("part-00000-9f3a17c2", "part-00001-be41d0aa"), []),
        (("friends", "calls"), ["calls", "friends"]),
        (("layer1", "layer2"), ["layer1", "layer2"]),
    ],
)
def test_files_are_parts_of_one_table_or_relations(tmp_path, names, relations):
    edges, nodes = sample_frames()
    paths = files(tmp_path, dict(zip(names, (edges[:90], edges[90:]), strict=True)))
    graph, whole = load(edges=paths, nodes=nodes), load(edges=edges, nodes=nodes)
    assert graph.kinds is None and [each.name for each in graph.relations] == relations
    assert not (graph.adjacency != whole.adjacency).nnz
    assert load(edges=paths, nodes=nodes, like=whole.reading).relations == ()


NUMBERS, NAMES = [(0, 1), (1, 2), (2, 2)], [("a", "b"), ("b", "c"), ("c", "c")]
RATINGS = RANDOM.integers([30, 50], size=(400, 2))


@pytest.mark.parametrize(
    ("header", "rows", "nodes", "kinds"),
    [
        (("userId", "movieId"), RATINGS, None, ("user", "movie")),
        (("userId", "movieId"), NUMBERS, None, "--edges user:movie=FILE"),
        (("userId", "movieId"), RATINGS, {"movieId": range(50)}, ("user", "movie")),
        (("dog", "kennel"), [("a", "x"), ("b", "y"), ("c", "y")], {"id": list("abc")}, ("dog", "kennel")),
        (("dog", "kennel"), [("a", "x"), ("b", "y"), ("c", "y")], {"id": list("abcxy")}, None),
        (("dog", "sire"), NAMES, {"dog": list("abc")}, None),
        (("employee", "manager"), NUMBERS, {"employee": range(3)}, None),
        (("dog", "sire"), NUMBERS, {"dog": range(3)}, "--one_kind if they are one, or --edges dog:sire=FILE"),
        (("userId", "movieId"), RATINGS, {"id": range(50)}, "--nodes user=FILE"),
    ],
)
def test_kinds_that_only_a_header_names(header, rows, nodes, kinds):
    given = {"edges": pd.DataFrame(rows, columns=header), "nodes": nodes and pd.DataFrame(nodes)}
    if isinstance(kinds, str):
        assert kinds in refusal(**given)
    else:
        graph = load(**given)
        assert (graph.kinds and graph.kinds.names) == kinds
        assert load(**given, like=graph.reading).id_texts.tolist() == graph.id_texts.tolist()
    assert load(**given, one_kind=True).kinds is None


PLAIN = EDGES["writes"].set_axis(["source", "target"], axis=1)


def test_headers_above_names_and_above_no_rows(tmp_path):
    tables = {"a": "dog,coat\nrex,long\nfido,short", "b": "dog,kennel\nrex,north\nfido,north", "c": "dog,park\n"}
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    graph = load(edges=[tmp_path / "b", tmp_path / "c"], nodes={"dogs": tmp_path / "a"})
    assert graph.id_texts.tolist() == ["dogs:rex", "dogs:fido", "kennel:north"]
    (tmp_path / "d").write_text("author,paper\nfirst,alpha\nsecond,alpha\nsecond,beta\n")
    assert load(edges=tmp_path / "d").id_texts.tolist() == [
        "author:first",
        "author:second",
        "paper:alpha",
        "paper:beta",
    ]


def test_a_key_says_what_a_table_joins():
    for edges in (PLAIN, PLAIN.to_numpy()):
        graph = load(edges={("author", "writes", "paper"): edges}, nodes=NODES)
        assert pairs(graph, graph.adjacency) == meaning(GRAPH)["edges"]["writes", "author", "paper"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": PLAIN}, "--edges author:paper=FILE"),
        ({"label": "age"}, "--label author.age"),
        ({"label": "colour"}, "one of: author.author, author.age"),
        ({"ignore": "paper.area"}, "no column 'area'"),
        ({"one_kind": True}, "--one_kind is given beside the kinds author, paper"),
        ({"relation": "type"}, "no column 'type'"),
        ({"features": np.ones((12, 2))}, "once for each kind"),
        ({"nodes": {"a.b": NODES["paper"]}}, "the name of one kind"),
    ],
)
def test_refusals(options, message):
    assert message in refusal(**{"edges": EDGES, "nodes": NODES} | options)


def changed_graph(seed, folder):
    """The meaning of the tables under other ids, headers and orders, or None if they are refused."""
    random = np.random.default_rng(seed)
    style, ids = random.choice(["{}", "{}_id", "{}Id", "{} ID"]), {}
    for kind in GRAPH.kinds.names:
        numbers = random.permutation(20) + random.choice([0, 1, 500])
        ids[kind] = numbers if random.random() < 0.7 else np.array([f"{kind[0]}{number}" for number in numbers])

    def changed(frame):
        of_ids = {name: ids[kind][frame[name]] for name in frame if (kind := name.rpartition("_")[2]) in ids}
        frame = frame.assign(**of_ids).rename(columns={name: style.format(name) for name in of_ids})
        return frame.sample(frac=1, random_state=seed).reset_index(drop=True)

    edges = {name: changed(frame) for name, frame in EDGES.items()}
    edges["writes"].insert(random.integers(3), str(random.choice(["position", "amount"])), random.integers(3, size=40))
    nodes = {
        kind + random.choice(["", "s"]): changed(frame)[lambda each: random.permutation(each.columns)]
        for kind, frame in NODES.items()
    }
    if random.random() < 0.3:
        nodes = {name: frame.rename(columns={style.format(name.rstrip("s")): "id"}) for name, frame in nodes.items()}
    paths = files(folder, nodes, index=random.random() < 0.3)
    given = paths if random.random() < 0.4 else [f"{kind}={path}" for kind, path in zip(NODES, paths, strict=True)]
    old = {f"{kind}:{new}": f"{kind}:{place}" for kind, own in ids.items() for place, new in enumerate(own)}
    with suppress(MindGCNError):
        edge_files = random.permutation(files(folder, edges, index=random.random() < 0.3)).tolist()
        return meaning(load(edges=edge_files, nodes=given[:: random.choice([1, -1])], label="area"), old.get)
    return None


def test_changes_that_mean_nothing_give_the_same_graph_or_a_refusal(tmp_path):
    results = [changed_graph(seed, tmp_path) for seed in range(40)]
    assert [seed for seed, result in enumerate(results) if result not in (None, meaning(GRAPH))] == []
    assert results.count(None) < 10  # refusing everything would be no achievement
