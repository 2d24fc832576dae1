"""Tables in other shapes than a list of nodes and a list of edges between them."""

import json

import numpy as np
import pandas as pd
from graph_checks import refusal, sample_frames, saved
from scipy import sparse

from src.formats import load, mindrecord

EDGES, NODES = sample_frames()


def test_a_graph_tells_given_ids_from_row_numbers():
    bare, square = NODES.drop(columns="id"), sparse.eye(60, k=1)
    given = [load(edges=EDGES), load(edges=EDGES, nodes=NODES), load(edges=square, nodes=NODES, features=np.eye(60))]
    numbered = [load(edges=EDGES, nodes=bare), load(edges=EDGES, features=np.eye(60)), load(edges=square), load(square)]
    assert all(graph.has_given_id.all() for graph in given)
    assert not any(graph.has_given_id.any() for graph in [*numbered, load("karate")])
    kinds = load(edges={("user", "item"): EDGES}, nodes={"user": NODES, "item": bare})
    assert kinds.has_given_id.tolist() == [True] * 60 + [False] * 60

    for graph in (given[1], numbered[0], kinds):  # as stored by a release that did not record it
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
