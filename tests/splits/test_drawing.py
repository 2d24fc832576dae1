from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.graph import Graph, Split, numbered
from src.splits import checked_split
from src.splits.drawing import choose_split


def labelled(labels, *splits):
    labels = np.array(labels)
    names = tuple(numbered(labels.shape[1] if labels.ndim == 2 else labels.max() + 1))
    adjacency = sparse.csr_array((len(labels), len(labels)), dtype=np.float32)
    return Graph(adjacency, numbered(len(labels)), labels=labels, class_names=names, splits=splits)


def lists(split):
    return [nodes.tolist() for nodes in split.parts().values()]


def test_the_draw_is_stratified_and_seeded():
    graph = labelled([0] * 100 + [1] * 20 + [-1] * 7)
    split = choose_split(graph)
    assert [np.bincount(graph.labels[nodes]).tolist() for nodes in lists(split)] == [[60, 12], [20, 4], [20, 4]]
    assert lists(split) == lists(choose_split(graph)) != lists(choose_split(graph, split_index=1))
    assert list(map(len, lists(choose_split(graph, train_nodes_num=10, test_nodes_num=50)))) == [10, 24, 50]
    assert list(map(len, lists(choose_split(graph, train_nodes_num=100)))) == [100, 10, 9]


@given(st.lists(st.integers(-1, 6), max_size=40), st.randoms())
def test_any_labels_split_well_in_any_row_order(more, random):
    graph = labelled([0, 0, 1, *more])
    split = choose_split(graph)
    assert sorted(np.concatenate(lists(split))) == list(np.flatnonzero(graph.labelled))
    assert set(graph.labels[split.train]) == set(graph.labels) - {-1} and len(split.val)
    order = random.sample(range(graph.num_nodes), graph.num_nodes)
    shuffled = replace(graph, ids=graph.ids[order], labels=graph.labels[order])
    assert [sorted(order[node] for node in nodes) for nodes in lists(choose_split(shuffled))] == lists(split)


def test_a_rare_class_of_a_multi_label_target_reaches_training():
    graph = labelled([[1, 0, 0]] * 20 + [[1, 1, 0]] * 9 + [[1, 1, 1], [-1, -1, -1]])
    for index in range(10):
        split = choose_split(graph, split_index=index)
        assert 29 in split.train and sum(map(len, lists(split))) == 30


def test_counts_resize_a_source_split_and_keep_its_parts_apart():
    labels = np.repeat([0, 1, 2], 100)  # sorted by class
    train, val, test, unused = (
        np.flatnonzero(np.isin(np.arange(300) % 10, ends)) for ends in ([0, 1, 2, 3, 4], [5], [6, 7], [8, 9])
    )
    graph = labelled(labels, Split(train, val, test))
    assert lists(choose_split(graph, train_nodes_num=150, eval_nodes_num=30, test_nodes_num=60)) == lists(
        graph.splits[0]
    )

    fewer = choose_split(graph, train_nodes_num=39, eval_nodes_num=9, test_nodes_num=12)
    for nodes, part, each in zip(lists(fewer), (train, val, test), (13, 3, 4), strict=True):
        assert set(nodes) <= set(part) and np.bincount(labels[nodes]).tolist() == [each] * 3

    more = choose_split(graph, train_nodes_num=180, eval_nodes_num=60)
    assert set(train) < set(more.train) and set(val) < set(more.val) and more.test.tolist() == test.tolist()
    assert {*more.train, *more.val} == {*train, *val, *unused} and np.bincount(labels[more.train]).tolist() == [60] * 3
    with pytest.raises(MindGCNError, match=r"--train_nodes_num is 211.*150 labelled nodes, and 60 more"):
        choose_split(graph, train_nodes_num=211)


def test_with_one_label_for_each_class_every_label_trains():
    assert lists(choose_split(labelled([0, -1, -1, 1, -1]))) == [[0, 3], [], []]
    given = Split(np.array([0, 3]), np.arange(0), np.array([1, 2]))
    assert lists(choose_split(labelled([0, 0, 1, 1], given))) == [[0, 3], [], [1, 2]]


def test_a_graph_without_labels_is_told_where_they_may_be():
    bare = replace(labelled([0, 1]), labels=None, class_names=())
    with pytest.raises(MindGCNError, match=r"no node has a label.*--nodes FILE --label COLUMN"):
        choose_split(bare)
    with pytest.raises(MindGCNError, match="--label, from: age"):
        choose_split(replace(bare, attributes={"age": np.ones(2)}))


def test_a_source_without_validation_nodes_lends_some_from_training():
    split = choose_split(labelled([0, 1] * 6, Split(np.arange(10), np.arange(0), np.arange(10, 12))))
    assert list(map(len, lists(split))) == [8, 2, 2] and split.test.tolist() == [10, 11]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([-1, -1], {}, "no node has a label.*--label"),
        ([1, 1, -1], {}, "same class.*--label"),
        ([0, 1, 0], {"train_nodes_num": 3}, "--train_nodes_num 3 the split needs 4"),
        ([0, 1, 0], {"eval_nodes_num": 0}, "--eval_nodes_num is 0"),
    ],
)
def test_errors_name_the_flag(labels, options, message):
    with pytest.raises(MindGCNError, match=message):
        choose_split(labelled(labels), **options)


def test_a_split_that_the_source_lacks():
    graph = labelled([0, 1, 0], Split(np.array([0]), np.array([1]), np.array([2])))
    with pytest.raises(MindGCNError, match="--split_index is 1, but it has splits 0 to 0"):
        choose_split(graph, split_index=1)


def timed(times, *splits):
    return replace(labelled(np.arange(len(times)) % 2, *splits), times=np.array(times, float))


@given(
    st.lists(st.integers(0, 40), min_size=20, max_size=80).filter(lambda times: len(set(times)) > 2), st.integers(0, 4)
)
def test_a_split_by_time_has_every_node_and_no_tie_across_a_boundary(times, index):
    graph = timed(times)
    train, val, test = (graph.times[nodes] for nodes in lists(choose_split(graph, split_index=index)))
    assert train.max() < val.min() <= val.max() < test.min()
    assert len(train) + len(val) + len(test) == len(times)


def test_sizes_of_splits_by_time():
    def sizes(**settings):
        return list(map(len, lists(choose_split(timed(np.arange(100)[::-1]), **settings))))

    assert [sizes(split_index=index) for index in (0, 1, 4)] == [[60, 20, 20], [58, 20, 22], [52, 20, 28]]
    assert sizes(shares=(8, 2, 0)) == [80, 20, 0]
    assert sizes(train_nodes_num=10, eval_nodes_num=5, test_nodes_num=7) == [10, 5, 7]


def test_shares_size_a_draw_and_numbers_have_no_strata():
    graph = replace(labelled([0] * 101), labels=np.append(np.arange(100.0), np.nan), class_names=())
    assert list(map(len, lists(choose_split(graph, shares=(70, 10, 20))))) == [70, 10, 20]
    assert lists(choose_split(graph)) == lists(choose_split(replace(graph, labels=-(graph.labels**2))))


EARLY_TEST = Split(np.array([2, 3]), np.array([1]), np.array([0]))


@pytest.mark.parametrize(
    ("graph", "settings", "message"),
    [
        (timed([1, 2, np.nan, 4]), {}, "labelled node '2' has no time"),
        (timed([1, 1, 1, 2, 2, 2]), {}, "2 different values"),
        (timed([1, 2, 3, 4], EARLY_TEST), {}, "Leave out --time, or that split"),
        (timed(range(100)), {"split_index": 30}, "no nodes to train on"),
        (labelled([0, 1, 0, 1], EARLY_TEST), {"shares": (6, 2, 2)}, "--split_shares and the split"),
        (labelled([0, 1] * 9), {"shares": (6, 2, 2), "test_nodes_num": 3}, "--split_shares and the numbers"),
        (replace(labelled([0, 1]), labels=None), {}, "--task links"),
    ],
)
def test_refusals_of_time_and_shares(graph, settings, message):
    with pytest.raises(MindGCNError, match=message):
        choose_split(graph, **settings)


def test_training_needs_edges_unless_it_ignores_them():
    graph = labelled([0, 1] * 9)
    assert len(checked_split(graph, ConfigGCN(hops=0)).train) == 11
    with pytest.raises(MindGCNError, match="no edges to learn from"):
        checked_split(graph, ConfigGCN())
