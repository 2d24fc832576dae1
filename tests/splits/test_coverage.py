"""Splits and the leak guard with several targets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.graph import Graph, LabelColumn, Split
from src.splits import checked_split
from src.splits.drawing import choose_split

COLUMNS = (LabelColumn("a", ("no", "yes")), LabelColumn("b", ()), LabelColumn("c", ("x", "y", "z")))


def graph_of(labels, **fields):
    ring = sparse.csr_array(np.roll(np.eye(len(labels), dtype=np.float32), 1, axis=1))
    return Graph(ring, np.arange(len(labels)), labels=labels, label_columns=COLUMNS, **fields)


def random_labels(random, count=120):
    """Each class, and the quantity, is known for a few nodes or for many."""
    labels = np.full((count, 3), np.nan)
    for place, (_, classes) in enumerate(COLUMNS):
        sizes = random.choice([3, 4, 30], len(classes) or 1)
        values = np.repeat(range(len(classes)), sizes) if classes else random.normal(size=sizes[0])
        labels[random.choice(count, len(values), replace=False), place] = values
    return labels


@pytest.mark.parametrize("seed", range(40))
def test_each_part_has_every_target_and_class_in_any_order_of_rows(seed):
    random = np.random.default_rng(seed)
    labels = random_labels(random)
    labels[:30, 0] = np.nan_to_num(labels[:30, 0])
    graph, sizes = graph_of(labels), {"train_nodes_num": 12} if seed % 2 else {}
    split = choose_split(graph, split_index=seed, **sizes)
    for nodes in split.parts().values():
        assert graph.labelled[nodes].all()
        for target in graph.by_target.values():
            known = target.labels[nodes][target.labelled[nodes]]
            assert len(set(known)) >= (target.num_classes or 1)
    nodes = np.concatenate(list(split.parts().values()))
    assert len(set(nodes)) == len(nodes) and (len(split.train) == 12 if sizes else len(nodes) == graph.labelled.sum())
    order = random.permutation(len(labels))
    assert set(order[choose_split(graph.subgraph(order), split_index=seed, **sizes).test]) == set(split.test)


def test_a_target_with_nothing_to_train_on_is_named():
    labels = np.column_stack(
        [np.arange(60) % 2, np.where(np.arange(60) < 50, np.nan, np.arange(60)), np.arange(60) % 3]
    )
    graph = graph_of(labels)
    for late in (replace(graph, times=np.arange(60.0)), replace(graph, splits=(Split(*np.split(np.arange(60), 3)),))):
        with pytest.raises(MindGCNError, match=r"'b' is blank for all .* training nodes"):
            choose_split(late)
    with pytest.raises(MindGCNError, match="'b' is blank for every node"):
        choose_split(graph_of(labels * [1, np.nan, 1]))
    with pytest.raises(MindGCNError, match="'c' has the same value"):
        choose_split(graph_of(labels * [1, 1, 0]))


@pytest.mark.parametrize("place", range(3))
def test_the_leak_guard_runs_for_each_target(place):
    random = np.random.default_rng(place)
    whole = np.column_stack([random.integers(2, size=400), random.normal(size=400), random.integers(3, size=400)])
    graph = graph_of(np.where(random.random(whole.shape) < 0.4, np.nan, whole), attributes={"fair": random.random(400)})
    checked_split(graph, ConfigGCN())
    with pytest.raises(MindGCNError, match=f"label '{COLUMNS[place].name}' can be read straight from 'copy'"):
        checked_split(replace(graph, attributes={"copy": 2 * whole[:, place]}), ConfigGCN())
