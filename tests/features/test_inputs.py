"""Quantiles, aggregates and spread labels: their values, and that no node's own label reaches it."""

from dataclasses import replace

import numpy as np
import pytest
from feature_graphs import SPLIT, SPREAD, N, communities, fit, part_of, text, with_columns
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression

from src.dataset import Dataset
from src.errors import MindGCNError
from src.features import aggregates
from src.features.paths import TrainingLabels
from src.graph import Graph, Split, dense, numbered


def features(graph, preparation):
    return dict(zip(preparation.feature_names, dense(preparation.apply(graph)).T, strict=True))


def inputs(graph, split=SPLIT):
    return dense(Dataset.of(graph, split, SPREAD).prepared.features)


def standardised(values):
    return (values - np.mean(values)) / np.std(values)


@pytest.mark.parametrize("width", [1, 40])
def test_quantiles_turn_any_distribution_into_a_normal_one(width):
    values = np.random.default_rng(0).exponential(size=(width, N))
    graph = with_columns(communities(), **{f"x{at}": column for at, column in enumerate(values)})
    found = features(graph, fit(graph, quantiles=True))["x0"]
    assert stats.spearmanr(found, values[0]).statistic > 0.9999
    assert np.abs(found - stats.norm.ppf((stats.rankdata(values[0]) - 0.5) / N)).mean() < 0.03


def test_quantiles_keep_a_rare_flag_and_a_blank_apart():
    flag = np.r_[1, np.nan, np.zeros(N - 2)]
    graph = with_columns(communities(), flag=flag)
    found = features(graph, fit(graph, quantiles=True))
    assert found["flag"][0] > 2 > 0.1 > abs(found["flag"][2])
    assert np.flatnonzero(found["flag is blank"]).tolist() == [1]


@pytest.mark.parametrize("seed", range(3))
def test_aggregates_equal_their_definition_in_each_direction(seed):
    random = np.random.default_rng(seed)
    edges = (random.random((N, N)) < 0.1) * random.uniform(1, 3, (N, N))
    graph = replace(communities(seed), adjacency=sparse.csr_array(edges, dtype=np.float32))
    found, score = features(graph, fit(graph, aggregates=True)), graph.attributes["score"]
    np.fill_diagonal(edges, 0)
    for name, degree, rows in (("targets", "degree out", edges), ("sources", "degree in", edges.T)):
        expected = {
            f"mean score of {name}": rows @ score / rows.sum(axis=1),
            f"maximum score of {name}": [score[row > 0].max() for row in rows],
            f"minimum score of {name}": [score[row > 0].min() for row in rows],
            degree: np.log1p((rows > 0).sum(axis=1)),
        }
        for feature, values in expected.items():
            np.testing.assert_allclose(found[feature], standardised(values), atol=1e-3)


def test_an_undirected_list_gives_the_same_features_whichever_way_its_pairs_are_written():
    graph = communities()
    preparation = fit(graph, aggregates=True)
    assert not any("sources" in name for name in preparation.feature_names)
    both_ways = replace(graph, adjacency=graph.undirected)
    np.testing.assert_array_equal(fit(both_ways, aggregates=True).apply(both_ways), preparation.apply(graph))
    assert "degree in" in fit(graph, aggregates=True, directed=True).feature_names


def test_aggregates_carry_over_to_another_graph_and_to_one_without_edges():
    graph, other = communities(), communities(seed=1, nodes=300)
    preparation = fit(graph, aggregates=True, quantiles=True)
    assert preparation.uses_edges and not preparation.is_tied_to_graph and not preparation.compare(other).problems

    def accuracy(preparation):
        model = LogisticRegression(max_iter=500).fit(preparation.apply(graph), graph.labels)
        return model.score(preparation.apply(other), other.labels)

    assert accuracy(preparation) > accuracy(fit(graph)) + 0.1
    alone = replace(other, adjacency=sparse.csr_array((300, 300), dtype=np.float32))
    assert not features(alone, preparation)["mean score of neighbours"].any()


def test_a_wide_vocabulary_gives_few_aggregates_that_keep_its_signal():
    random, graph = np.random.default_rng(0), communities()
    words = random.random((N, 3000)) < np.where(np.arange(3000) // 20 == graph.labels[:, None], 0.2, 0.002)
    graph = replace(graph, attributes={}, features=sparse.csr_array(words, dtype=np.float32))
    prepared = fit(graph, aggregates=True).apply(graph)
    assert sparse.issparse(prepared) and prepared.shape[1] <= 3000 + 2 * aggregates.MOST_MIXTURES + 5
    added = dense(prepared[:, 3000:])
    assert LogisticRegression().fit(added[:150], graph.labels[:150]).score(added[150:], graph.labels[150:]) > 0.9


def test_without_columns_aggregates_stand_in_for_the_position():
    preparation = fit(with_columns(communities()), aggregates=True)
    assert preparation.kind == "structure" and not preparation.is_tied_to_graph
    assert "maximum degree of neighbours" in preparation.feature_names


@pytest.mark.parametrize("target", ["classes", "two classes", "labels"])
@pytest.mark.parametrize("node", [0, 71, 149])
def test_a_node_never_sees_its_own_label(target, node):
    graph = communities()
    if target == "two classes":
        graph = replace(graph, labels=graph.labels % 2, class_names=("a", "b"))
    elif target == "labels":
        graph = replace(graph, labels=(graph.labels[:, None] >= np.array([1, 2, 1])).astype(np.int8))
    labels = graph.labels.copy()
    labels[node] = (labels[node] + 1) % (3 if target == "classes" else 2)
    before, after = inputs(graph), inputs(replace(graph, labels=labels))
    np.testing.assert_array_equal(before[node], after[node])
    assert np.abs(before - after)[graph.undirected[[node]].indices].max() > 0.1


def test_a_node_never_sees_its_own_number():
    graph = communities()
    graph = replace(graph, labels=graph.labels + graph.attributes["score"] / 3, class_names=())
    before, after = inputs(graph), inputs(replace(graph, labels=graph.labels + 3 * (np.arange(N) == 71)))
    np.testing.assert_allclose(before[71], after[71], atol=1e-4)  # the common scale of the labels cancels
    assert np.abs(before - after)[graph.undirected[[71]].indices].max() > 0.1


def test_only_training_labels_are_spread():
    graph = communities()
    labels = np.r_[graph.labels[:150], (graph.labels[150:] + 1) % 3]
    np.testing.assert_array_equal(inputs(graph), inputs(replace(graph, labels=labels)))


def test_true_labels_are_learned_from_their_spread_and_random_ones_are_not():
    graph, split = with_columns(communities(nodes=1500)), Split(*np.split(np.arange(1500), [900, 1200]))

    def accuracies(graph):
        found = inputs(graph, split)
        model = LogisticRegression(max_iter=500).fit(found[:900], graph.labels[:900])
        return model.score(found[:900], graph.labels[:900]), model.score(found[900:], graph.labels[900:])

    assert min(accuracies(graph)) > 0.9
    assert max(accuracies(replace(graph, labels=np.random.default_rng(1).permutation(graph.labels)))) < 0.45


def test_a_convolution_over_spread_labels_is_refused():
    with pytest.raises(MindGCNError, match="--hops 0"):
        Dataset.of(communities(), SPLIT, replace(SPREAD, hops=1))
    with pytest.raises(MindGCNError, match="--hops 0"):
        Dataset.of(communities(), SPLIT, SPREAD).with_config(replace(SPREAD, hops=2))


def test_stored_labels_follow_their_nodes_and_stay_on_their_graph():
    graph = with_columns(communities(), city=text("abcd" * (N // 4)), **communities().attributes)
    labels = TrainingLabels(SPLIT.train, np.eye(3)[graph.labels[:150]], ("a", "b", "c"))
    preparation, order = (
        fit(graph, aggregates=True, spread_labels=True, labels=labels),
        np.random.default_rng(0).permutation(N),
    )
    unlabelled = replace(part_of(graph, order), labels=None)
    np.testing.assert_allclose(preparation.apply(unlabelled), preparation.apply(graph)[order], atol=1e-4)
    assert preparation.apply(part_of(graph, np.arange(20, N))).shape[0] == N - 20
    assert preparation.is_tied_to_graph
    assert len(set(preparation.feature_names)) == len(preparation.feature_names)


def test_a_tiny_graph_with_one_training_node_gives_finite_inputs():
    edges = sparse.csr_array(([1], ([0], [1])), (3, 3), dtype=np.float32)
    graph = Graph(
        edges, numbered(3), attributes={"x": np.arange(3) / 2}, labels=np.arange(3) % 2, class_names=("a", "b")
    )
    assert np.isfinite(inputs(graph, Split(*np.arange(3)[:, None]))).all()
