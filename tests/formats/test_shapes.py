"""Tables in other shapes than a list of nodes and a list of edges between them."""

import json

import numpy as np
from graph_checks import sample_frames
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
