"""Changes that mean nothing give the same graph or a refusal, and never another graph."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from graph_checks import meaning, sample_frames, saved

from src.errors import MindGCNError
from src.formats import load
from src.splits.from_file import read_split

END_NAMES = [("source", "target"), ("sender", "receiver"), ("id1", "id2"), ("user", "friend"), ("p", "q"), None]
EXTRA_NAMES = ["amount", "n", "k", "id", "start", "kind"]


def extra_column(random, rows, ids):
    return [
        random.integers(3, size=rows),
        random.choice(ids, rows),
        random.integers(1, 500, rows),
        random.random(rows).round(2),
        np.arange(rows),
        random.choice(["knows", "likes"], rows),
        np.ones(rows, int),
    ][random.integers(7)]


def renumbered(random, count):
    return [
        np.arange(count),
        np.arange(count) + 1,
        random.permutation(count),
        random.permutation(count) + 1,
        random.choice(3 * count, count, replace=False),
        np.array([f"n{number}" for number in random.permutation(count)]),
    ][random.integers(6)]


def changed_graph(seed, folder):
    """The graph from changed tables, or None if they are refused, with the graph that it should be."""
    random = np.random.default_rng(seed)
    edges, nodes = sample_frames(30, seed)
    expected = meaning(load(edges=edges, nodes=nodes, label="kind"))
    ids = renumbered(random, len(nodes))
    names = END_NAMES[random.integers(len(END_NAMES))]
    edges = pd.DataFrame(ids[edges.to_numpy()], columns=names)
    for name in random.choice(EXTRA_NAMES, random.integers(3), replace=False):
        edges.insert(random.integers(edges.shape[1] + 1), str(name), extra_column(random, len(edges), ids))
    if names in END_NAMES[:3]:  # without such names, only the order of the two ends gives the direction
        edges = edges[random.permutation(edges.columns)]
    nodes = nodes.assign(id=ids).rename(columns={"id": str(random.choice(["id", "node_id", "user", "p"]))})
    nodes = nodes[random.permutation(nodes.columns)].sample(frac=1, random_state=seed).reset_index(drop=True)
    files = {
        "edges": saved(edges, folder / "edges.csv", header=bool(names), index=random.random() < 0.3),
        "nodes": saved(nodes, folder / "nodes.csv", index=random.random() < 0.3),
    }
    with suppress(MindGCNError):
        return meaning(load(**files, label="kind"), {str(new): str(old) for old, new in enumerate(ids)}.get), expected
    return None, expected


def test_tables(tmp_path):
    read = 0
    for seed in range(120):
        actual, expected = changed_graph(seed, tmp_path)
        assert actual in (None, expected), seed
        read += actual is not None
    assert read > 60  # refusing everything would be no achievement


@pytest.mark.parametrize("name", ["id", "node_id", "author"])
def test_split_files(tmp_path, name):
    edges, nodes = sample_frames(30)
    parts = np.repeat(["train", "val", "test"], 10)
    for seed in range(10):
        random = np.random.default_rng(seed)
        ids = renumbered(random, len(nodes))
        graph = load(edges=ids[edges.to_numpy()], nodes=nodes.assign(id=ids))
        split = pd.DataFrame({name: ids, "split": parts}).sample(frac=1, random_state=seed).reset_index(drop=True)
        split = split[random.permutation(split.columns)]
        for source in (split, saved(split, tmp_path / "split.csv", index=True)):
            (found,) = read_split(source, graph)
            assert np.array_equal(list(found.parts().values()), np.arange(30).reshape(3, 10))
