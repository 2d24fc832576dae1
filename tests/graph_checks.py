"""Assertions shared by the tests of the readers."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from src.errors import MindGCNError
from src.formats import load


def assert_same_array(actual, expected):
    assert (actual is None) == (expected is None)
    assert sparse.issparse(actual) == sparse.issparse(expected)
    if sparse.issparse(expected):
        assert actual.shape == expected.shape
        for part in ("data", "indices", "indptr"):
            assert_same_array(getattr(actual, part), getattr(expected, part))
    elif expected is not None:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_same_columns(actual, expected):
    assert list(actual) == list(expected)
    for name, column in expected.items():
        assert_same_array(actual[name], column)


def assert_same_graph(actual, expected):
    for field in ("adjacency", "ids", "features", "labels", "times"):
        assert_same_array(getattr(actual, field), getattr(expected, field))
    for field in ("name", "feature_names", "class_names", "label_columns", "notes", "reading", "made_up_ids"):
        assert getattr(actual, field) == getattr(expected, field)
    assert list(map(type, actual.class_names)) == list(map(type, expected.class_names))
    assert_same_columns(actual.attributes, expected.attributes)
    for ours, theirs in zip(
        (actual.kinds, actual.edges, *actual.relations),
        (expected.kinds, expected.edges, *expected.relations),
        strict=True,
    ):
        assert type(ours) is type(theirs)
        for field, value in vars(theirs).items() if theirs else ():
            if hasattr(value, "shape"):
                assert_same_array(getattr(ours, field), value)
            elif field == "columns":
                assert_same_columns(ours.columns, value)
            else:
                assert getattr(ours, field) == value
    for ours, theirs in zip(actual.splits, expected.splits, strict=True):
        for part, nodes in theirs.parts().items():
            assert_same_array(ours.parts()[part], nodes)


def refusal(*source, **options):
    """The one line with which `load` turns the input down."""
    with pytest.raises(MindGCNError) as caught:
        load(*source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def sample_frames(count=60, seed=0):
    """Edges and nodes of a small graph in three classes. Every node has an edge, and the ids count from 0."""
    random = np.random.default_rng(seed)
    ring = np.stack([np.arange(count), np.roll(np.arange(count), -1)], axis=1)
    pairs = np.unique(np.vstack([ring, random.integers(count, size=(2 * count, 2))]), axis=0)
    edges = pd.DataFrame(pairs[pairs[:, 0] != pairs[:, 1]], columns=["source", "target"])
    kinds = np.array(["red", "green", "blue"])[np.arange(count) % 3]
    return edges, pd.DataFrame({"id": np.arange(count), "score": random.normal(size=count).round(3), "kind": kinds})


def saved(frame, path, **options):
    frame.to_csv(path, **{"index": False} | options)
    return path


def meaning(graph, rename=str):
    """What a graph says about each node and edge, whatever the order and the type of its ids."""
    ids, entries = [rename(node) for node in graph.id_texts], graph.adjacency.tocoo()
    classes = [*graph.class_texts, None]
    return {
        "edges": {(ids[i], ids[j]): w for i, j, w in zip(entries.row, entries.col, entries.data, strict=True)},
        "labels": dict(zip(ids, (classes[number] for number in graph.labels), strict=True)),
        **{name: dict(zip(ids, map(str, values.tolist()), strict=True)) for name, values in graph.attributes.items()},
    }
