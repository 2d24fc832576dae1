"""Each of several label columns is read as it would be alone."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_checks import assert_same_array, assert_same_graph, refusal, sample_frames, saved
from scipy.io import savemat

from src.formats import load, mindrecord
from src.graph import Reading

NAMES = ["churned", "spend", "zone", "change"]


def frames(seed=0):
    """In `zone`, -1 means no label, and in `change` it is a value."""
    edges, nodes = sample_frames(seed=seed)
    random, count = np.random.default_rng(seed), len(nodes)
    labels = pd.DataFrame(
        {
            "churned": random.choice(["yes", "no"], count),
            "spend": random.gamma(2, 50, count).round(2),
            "zone": np.arange(count) % 4 - 1.0,
            "change": np.r_[-1, random.normal(0, 3, count - 1).round(2)],
        }
    )
    return edges, nodes.join(labels.mask(random.random(labels.shape) < 0.25))


def source_of(route, edges, nodes, folder):
    if route == "csv":
        return {"edges": saved(edges, folder / "e.csv"), "nodes": saved(nodes, folder / "n.csv", sep=";")}
    if route == "kinds":
        return {"edges": {("user", "item"): edges}, "nodes": {"user": nodes}}
    if route == "joined":
        return {"edges": edges, "nodes": [nodes[["id", "churned"]], nodes.drop(columns="churned")[::-1]]}
    if route == "frame":
        return {"edges": edges, "nodes": nodes}
    network = nx.from_pandas_edgelist(edges)
    network.add_nodes_from((node, row.dropna().to_dict()) for node, row in nodes.set_index("id").iterrows())
    nx.write_graphml(network, folder / "g.graphml")
    return {"source": network if route == "networkx" else folder / "g.graphml"}


@pytest.mark.parametrize(("seed", "route"), list(enumerate(["frame", "csv", "joined", "kinds", "networkx", "graphml"])))
def test_each_column_is_read_as_it_would_be_alone_and_again_for_a_model(seed, route, tmp_path):
    edges, nodes = frames(seed)
    source, prefix = source_of(route, edges, nodes, tmp_path), "user." * (route == "kinds")
    graph = load(**source, label=NAMES)
    assert graph.reading.label == tuple(graph.by_target) == tuple(prefix + name for name in NAMES)
    assert sorted(graph.attributes) == [f"{prefix}kind", f"{prefix}score"]
    assert graph.labels.dtype == np.float64 and not (graph.has_numbers or graph.class_names)
    assert graph.labelled.sum() == nodes[NAMES].replace({"zone": {-1: np.nan}}).notna().any(axis=1).sum()
    for name in NAMES:
        alone, target = load(**source, label=name), graph.by_target[prefix + name]
        assert_same_array(target.labels, alone.labels)
        assert_same_array(target.labelled, alone.labelled)
        assert (target.class_names, target.has_numbers, target.by_target) == (alone.class_names, alone.has_numbers, {})
        assert all(
            getattr(target.reading, key) == getattr(alone.reading, key) for key in ("label", "task", "unlabelled")
        )
        assert target.undirected is graph.undirected

    like = Reading.from_json(json.loads(json.dumps(graph.reading.as_json())))
    assert like == graph.reading
    assert_same_array(load(**source, like=like).labels, graph.labels)
    for absent in (["spend"], NAMES[1:], NAMES)[: 2 if route == "joined" else 3]:
        again = load(**source_of(route, edges, nodes.drop(columns=absent), tmp_path), like=like)
        assert_same_array(again.labels, np.where(np.isin(NAMES, absent), np.nan, graph.labels))
        assert [each.has_numbers for each in again.by_target.values()] == [False, True, False, True]
        assert again.attributes.keys() == graph.attributes.keys()


def test_arrays_in_pyg_and_matlab(tmp_path):
    columns = {"sick": np.arange(40) % 2, "dose": np.linspace(0.5, 3, 40)}
    savemat(tmp_path / "g.mat", {"network": np.eye(40), **columns})
    for source in (SimpleNamespace(edge_index=np.array([[0], [1]]), num_nodes=40, **columns), tmp_path / "g.mat"):
        graph = load(source, label=list(columns))
        assert graph.label_columns == (("sick", (0, 1)), ("dose", ()))
        assert_same_array(graph.labels, np.column_stack(list(columns.values())))
        assert_same_array(load(source, like=graph.reading).labels, graph.labels)
        assert "'age'" in refusal(source, label=["sick", "age"])


def test_a_stored_graph_keeps_them_and_can_be_restated(tmp_path):
    edges, nodes = frames()
    graph = load(edges=edges, nodes=nodes, label=["zone", "spend"])
    stored = mindrecord.write(graph, tmp_path / "stored")[0]
    assert_same_graph(load(stored), graph)
    as_numbers = load(stored, task="numbers")
    assert_same_array(as_numbers.labels, graph.labels)
    assert as_numbers.label_columns == (("zone", ()), ("spend", ()))
    for_model = load(stored, like=load(edges=edges, nodes=nodes, label=["spend", "churned", "zone"]).reading)
    assert_same_array(for_model.labels[:, [2, 0]], graph.labels)
    assert not for_model.by_target["churned"].labelled.any()


def test_new_tables_may_change_the_letter_case_or_ignore_a_column():
    edges, nodes = frames()
    graph = load(edges=edges, nodes=nodes, label=NAMES)
    again = load(edges=edges, nodes=nodes.rename(columns=str.upper), ignore="zone", label="spend", like=graph.reading)
    assert_same_array(again.labels, np.where(np.equal(NAMES, "zone"), np.nan, graph.labels))
    assert list(again.attributes) == ["SCORE", "KIND"]


def test_refusals_name_the_column():
    edges, nodes = frames()
    tables = {"edges": edges, "nodes": nodes.assign(tags=["a;b", "a", "b"] * 20, stars=np.arange(60) % 5 + 1)}
    assert load(**tables, label=["spend"]).reading.label == "spend"
    assert "'spend' twice" in refusal(**tables, label=["spend", "Spend"])
    assert "'spend' twice" in refusal(**tables, label=["spend", "5"])
    assert "up to 100 columns" in refusal(**tables, label=[f"c{number}" for number in range(101)])
    assert "'tags' holds lists" in refusal(**tables, label=["spend", "tags"])
    assert "no column 'age'" in refusal(**tables, label=["spend", "age"])
    assert "--label and --ignore" in refusal(**tables, label=NAMES, ignore="zone")
    assert "--time and --label" in refusal(**tables, label=NAMES, time="change")
    assert "--numbers stars" in refusal(**tables, label=["churned", "stars"])
    graph = load(**tables, label=["churned", "stars"], numbers="stars", task="classes")
    assert graph.by_target["stars"].has_numbers
    assert "predicts churned, stars" in refusal(**tables, label="spend", like=graph.reading)
    kinds = {"user": nodes[["id", "spend"]], "item": nodes[["id", "churned"]]}
    assert "one kind of node" in refusal(edges={("user", "item"): edges}, nodes=kinds, label=["spend", "churned"])
