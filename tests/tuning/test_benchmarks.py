"""A recipe is for a graph's content, whatever its format, and for no other graph of that size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from src import load
from src.splits.drawing import choose_split
from src.tuning.benchmarks import BENCHMARKS, benchmark_name
from src.tuning.presets import prepare_training


def raster(features, labels):
    """100 by 100 cells, each joined to the eight around it."""
    line = sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (100, 100))
    return load(sparse.kron(line, line, "csr"), features=features, label=labels)


def test_another_raster_is_searched_and_gets_no_recipe(monkeypatch):
    random = np.random.default_rng(0)
    graph = raster(np.eye(7)[random.integers(7, size=10_000)], random.integers(2, size=10_000))
    assert BENCHMARKS[graph.num_nodes, graph.num_edges].name == "minesweeper"
    monkeypatch.setattr("src.tuning.search.search", lambda *_: ({}, "searched"))
    assert prepare_training(graph, choose_split(graph), {"preset": "best"}).reasons[0] == "Preset best: searched."


@pytest.mark.parametrize(
    ("source", "dataset", "name"),
    [
        *(("planetoid", name, name) for name in ("cora", "citeseer", "pubmed")),
        *((f"npz/{name}.npz", None, name) for name in ("cora", "amazon_photo", "coauthor_cs", "minesweeper")),
        ("npz/chameleon_filtered.npz", None, "chameleon"),
        ("tables/linqs-cora.zip", None, "cora"),
    ],
)
def test_each_benchmark_is_recognised(real_data, source, dataset, name):
    assert benchmark_name(load(real_data / source, dataset=dataset)) == name


def test_a_recipe_follows_the_content_into_a_shuffled_table(real_data):
    graph, random = load(real_data / "npz/minesweeper.npz"), np.random.default_rng(0)
    order = random.permutation(graph.num_nodes)
    columns = {f"x{place}": graph.features[order, place] * 2.0 for place in random.permutation(7)}
    table = replace(graph, features=None, attributes=columns, labels=graph.labels[order])
    assert benchmark_name(table) is None  # the rows no longer go with their edges
    table = replace(table, adjacency=graph.adjacency[order][:, order])
    assert "recipe for minesweeper" in prepare_training(table, graph.splits[0], {"preset": "best"}).reasons[0]
    assert benchmark_name(replace(table, labels=random.normal(size=graph.num_nodes), class_names=())) is None
