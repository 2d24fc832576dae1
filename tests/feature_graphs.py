"""Graphs with three communities, whose columns a test chooses."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
from conftest import ROOT
from scipy import sparse

from src.config import ConfigGCN
from src.features import Preparation, fit_preparation
from src.formats import load
from src.graph import Graph, Split, numbered

N = 240
SPLIT = Split(np.arange(150), np.arange(150, 195), np.arange(195, N))
SPREAD = ConfigGCN(hops=0, quantiles=True, aggregates=True, spread_labels=True)


def text(values):
    return np.array(list(values), object)


def communities(seed=0, nodes=N, **parts):
    """The labels are the communities. Without other parts, there is one noisy column, `score`."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=nodes)
    chance = np.where(labels[:, None] == labels, 20 / nodes, 1 / nodes)
    adjacency = sparse.csr_array(np.triu(random.random((nodes, nodes)) < chance, 1), dtype=np.float32)
    score = {"attributes": {"score": (labels - 1 + random.normal(size=nodes)).round(3)}}
    return Graph(adjacency, numbered(nodes), labels=labels, class_names=("a", "b", "c"), **(parts or score))


def with_columns(graph, **columns):
    return replace(graph, features=None, feature_names=(), attributes=columns)


def in_matrix(graph, store=np.asarray):
    """The same graph with its columns of numbers in a named matrix."""
    numbers = {name: values for name, values in graph.attributes.items() if values.dtype != object}
    matrix = store(np.column_stack([*numbers.values()]).astype(np.float32))
    others = {name: values for name, values in graph.attributes.items() if name not in numbers}
    return replace(graph, features=matrix, feature_names=tuple(numbers), attributes=others)


def part_of(graph, nodes):
    """The graph of just these nodes, in this order."""
    return graph.subgraph(np.arange(graph.num_nodes)[nodes])


def through_npz(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def fit(graph, **settings):
    """A preparation that has been saved and loaded."""
    given = {name: settings.pop(name) for name in ("labels", "labelled_kind", "whole") if name in settings}
    description, arrays = fit_preparation(graph, ConfigGCN(**settings), **given).state()
    return Preparation.from_state(json.loads(json.dumps(description, allow_nan=False)), through_npz(arrays))


def unpack_version_1(folder):
    """The stored model's description and arrays, and the graph that it was trained on."""
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "runs_v1.tar.xz", folder)
    description = json.loads((folder / "finished" / "model.json").read_text())
    graph = load(edges=folder / "friends.csv", nodes=folder / "people.csv", label="segment")
    with np.load(folder / "finished" / "model.npz") as arrays:
        return description, dict(arrays), graph
