from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_targets import priced, with_fraud
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from src import Graph, Split
from src.analysis.baselines import simple, trees
from src.analysis.baselines.nodes import NodeBaselines
from src.analysis.baselines.visible import Rows, VisibleLabels
from src.config import ConfigGCN
from src.graph import EdgeTable, numbered
from src.tasks import Task
from src.tasks.labels import Labels
from src.tasks.targets import Classes

SPLIT = Split(*np.split(np.arange(600), [360, 480]))
AGGREGATES = "Boosted trees with aggregates"


def known_of(labels, train, val, test, classes=2):
    nodes, names = len(labels), tuple(map(str, range(classes)))
    graph = Graph(sparse.csr_array((nodes, nodes)), numbered(nodes), labels=np.array(labels), class_names=names)
    return VisibleLabels.of(Task.of(graph).target, Labels.of_nodes(graph), Split(*map(np.array, (train, val, test))))


def rows_of(known, features):
    return Rows(*(features[nodes] for nodes in known.split.parts().values()))


def baselines(graph):
    others = NodeBaselines(Task.of(graph, SPLIT.train), graph, SPLIT, ConfigGCN())
    return {method.name: method for method in others.methods()}


@pytest.mark.parametrize(
    "graph", [priced(600), priced(600, skewed=True), with_fraud(600, 8)], ids=["plain", "skewed", "rare"]
)
def test_aggregates_help_the_trees_and_test_labels_change_no_answer(graph):
    honest = baselines(graph)
    shuffled = baselines(replace(graph, labels=np.r_[graph.labels[:480], graph.labels[:479:-1]]))
    for name, method in honest.items():
        assert np.array_equal(method.estimates, shuffled[name].estimates) and method.target == shuffled[name].target
    metric = honest[AGGREGATES].target.metric
    assert honest[AGGREGATES].mean(metric) > honest["Boosted trees"].mean(metric) + 0.1


def test_each_baseline_gets_its_own_threshold_from_the_validation_nodes():
    methods = baselines(with_fraud(600, 8))
    assert methods.pop("Majority class").mean("recall") == 0
    assert len({0.5, *(method.target.threshold for method in methods.values())}) == len(methods) + 1
    assert all(method.mean("recall") > 0 for method in methods.values())


def test_later_edges_do_not_reach_what_is_learned_but_do_reach_the_test_nodes():
    graph = priced(600)
    ends = np.column_stack(graph.adjacency.nonzero())
    late = np.random.default_rng(1).integers(600, size=(900, 2))

    def with_history(ends, times):
        history = EdgeTable(ends, times.astype(float))
        return baselines(replace(graph, adjacency=history.adjacency(600), edges=history, times=np.arange(600.0)))

    one = with_history(ends, ends.max(axis=1))
    other = with_history(np.vstack([ends, late]), np.r_[ends.max(axis=1), np.full(900, 590)])
    for name in (AGGREGATES, "Label propagation, graph"):
        assert (
            one[name].target == other[name].target
        )  # whose intervals come from the predictions for the validation nodes
        assert not np.array_equal(one[name].estimates, other[name].estimates)


def test_the_trees_get_few_columns_and_bounded_work():
    known = known_of(np.arange(300) % 3, range(200), range(200, 250), range(250, 300), 3)
    words = sparse.csr_array(sparse.random(300, 20_000, 0.01, random_state=0))
    assert [part.shape for part in trees.narrowed(rows_of(known, words))] == [(200, 256), (50, 256), (50, 256)]
    plan = trees.Plan.of(Classes("accuracy", (0,) * 40, ("",) * 40), 10**7, 512)
    assert plan.rows * plan.rounds * 40 * 512 <= trees.WORK


def test_the_trees_take_classes_that_only_some_parts_have():
    labels = np.r_[np.arange(60) % 2 * 2, 0, 1, 2, 0, 2]
    known = known_of(labels, range(60), [60, 61, 62], [63, 64], 4)
    assert trees.boosted_trees(known, rows_of(known, labels[:, None] * 1.0))[3:].argmax(axis=1).tolist() == [0, 2]


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 4), st.booleans(), st.booleans())
def test_the_svm_is_scikit_learns_default(seed, classes, dense, multi_label):
    random = np.random.default_rng(seed)
    features = np.maximum(random.normal(size=(90, 6)), 0)
    labels = (features[:, :classes] > 0).astype(np.int8) if multi_label else features[:, :classes].argmax(axis=1)
    known = known_of(labels, range(50), [50], range(51, 90), classes)
    outputs = simple.svm(known, rows_of(known, features if dense else sparse.csr_array(features)))
    reference = (OneVsRestClassifier(SVC()) if multi_label else SVC()).fit(features[:50], labels[:50])
    assert np.array_equal(known.target.predicted(known.target.estimates(outputs)), reference.predict(features[50:]))


def test_an_svm_that_sees_one_class_and_equal_rows_gives_that_class():
    known = known_of([2, 2, 0, 1], [0, 1], [2], [3], classes=3)
    assert simple.svm(known, rows_of(known, np.ones((4, 2)))).argmax(axis=1).tolist() == [2, 2]


def test_labels_spread_from_the_nearer_end_and_an_island_gets_the_commonest():
    network = nx.path_graph(8)
    network.add_nodes_from([8, 9])
    known = known_of([0] * 4 + [1] * 6, train=[0, 7, 8], val=[3, 4], test=[1, 2, 5, 6, 9])
    edges = nx.to_scipy_sparse_array(network, dtype=np.float32)
    assert simple.propagation(known, edges, edges)[2:].argmax(axis=1).tolist() == [0, 0, 1, 1, 1]
