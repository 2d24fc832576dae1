"""The kernels, against plain formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from link_graphs import graph_of, random_edges
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics.pairwise import cosine_similarity

from src.analysis.baselines import heuristics
from src.tasks.examples.pairs import nearest
from src.tasks.examples.pairs.cosines import cosines
from src.tasks.examples.pairs.neighbours import Neighbours
from src.tasks.examples.pairs.pair_features import pair_features

NODES = 16
PAIRS = np.argwhere(~np.eye(NODES, dtype=bool))


def measured(graph, pairs, directed=False):
    kinds = np.zeros(graph.num_nodes, np.int32)
    return pair_features(Neighbours.of(graph, directed), kinds, np.asarray(pairs), 21 if directed else 13)


def without_pair(graph, start, end):
    arcs = graph.adjacency.toarray() * (1 - np.eye(NODES))
    arcs[[start, end], [end, start]] = 0
    return arcs, np.maximum(arcs, arcs.T)


@given(st.integers(0, 1000), st.integers(5, 40))
def test_features_are_those_of_the_graph_without_the_pair(seed, count):
    graph = graph_of(random_edges(NODES, count, seed), NODES)
    for (u, v), row in [*zip(PAIRS, measured(graph, PAIRS, True), strict=True)][seed % 5 :: 5]:
        arcs, edges = without_pair(graph, u, v)
        degrees = edges.sum(axis=1)
        inverse, steps = 1 / np.maximum(degrees, 1), shortest_path(edges, indices=u)[v]
        around = edges @ np.log1p(degrees) * inverse
        paths = (edges[u] * inverse**0.5) @ edges @ (edges[v] * inverse**0.5)
        assert np.allclose(row[:2], np.log1p(sorted(degrees[[u, v]])))
        assert np.allclose(sorted(row[4:6]), sorted(around[[u, v]]), atol=1e-5)
        sums = [edges[u] @ edges[v], 10 * edges[u] * edges[v] @ inverse, 10 * paths]
        assert np.allclose(row[6:9], np.log1p(sums) / [1, 1, 2], atol=1e-5)
        assert np.isclose(row[9], 4 / steps) and row[11] == np.isinf(steps)
        counts = [arcs[u].sum(), arcs[:, u].sum(), arcs[v].sum(), arcs[:, v].sum()]
        counts += [arcs[u] @ arcs[v], arcs[:, u] @ arcs[:, v], arcs[u] @ arcs[:, v], arcs[v] @ arcs[:, u]]
        assert np.allclose(row[13:], np.log1p(counts))


def test_hubs_cost_a_bounded_sample_and_get_a_fair_estimate():
    spokes = np.arange(3, 6003)
    graph = graph_of(
        [(0, at) for at in spokes] + [(1, at) for at in spokes[:3000]] + [(2, at + 6000) for at in spokes], 12003
    )
    together, apart = measured(graph, [(0, 1), (0, 2)])
    assert np.expm1(together[6]) == pytest.approx(3000, rel=0.01)
    assert apart[12] == 1 and apart[9] == 0


def test_hiding_edges_equals_never_having_had_them():
    edges = np.unique(np.sort(random_edges(NODES, 40), axis=1), axis=0)
    hidden = Neighbours.of(graph_of(edges, NODES), True).without(edges[:9, ::-1])
    assert all(map(np.array_equal, hidden, Neighbours.of(graph_of(edges[9:], NODES), True)))


def test_cosines_of_sparse_and_dense_rows():
    rows = np.random.default_rng(0).poisson(0.3, (NODES, 9)).astype(np.float32)
    rows[3] = 0
    unit = nearest.unit_rows(rows)
    for matrix in (rows, sparse.csr_array(rows)):
        assert np.allclose(cosines(matrix, PAIRS), (unit @ unit.T)[tuple(PAIRS.T)], atol=1e-6)


def test_heuristics_follow_their_formulas(monkeypatch):
    monkeypatch.setattr(heuristics, "PAIRS_AT_ONCE", 100)
    monkeypatch.setattr(heuristics, "VALUES_AT_ONCE", 500)
    graph = graph_of(random_edges(NODES, 40), NODES)
    edges = graph.undirected.toarray()
    degrees = np.maximum(edges.sum(axis=1), 1)
    expected = [np.outer(edges.sum(axis=1) + 1, edges.sum(axis=1) + 1)]
    expected += [edges * weights @ edges for weights in (1, 1 / np.log(np.maximum(degrees, 2)), 1 / degrees)]
    expected.append(edges / degrees**0.5 @ edges / degrees**0.5 @ edges)
    expected.append(edges @ cosine_similarity(edges))
    for score, matrix in zip(heuristics.HEURISTICS.values(), expected, strict=True):
        assert np.allclose(score(graph, PAIRS), (matrix + matrix.T)[tuple(PAIRS.T)] / 2)
        assert np.allclose(score.with_all(graph, np.arange(5), False), matrix[:5])
    arcs = graph.adjacency.toarray() * (1 - np.eye(NODES))
    by_items = heuristics.HEURISTICS["item-based neighbours"](graph, PAIRS, directed=True)
    assert np.allclose(by_items, (arcs @ cosine_similarity(arcs.T))[tuple(PAIRS.T)])

    from sklearn.feature_extraction.text import TfidfTransformer

    counts, scale = (
        np.random.default_rng(0).poisson(0.6, (NODES, 9)).astype(np.float32),
        (edges.sum(axis=1) + 1) ** -0.5,
    )
    normalised = scale[:, None] * (edges + np.eye(NODES)) * scale
    unit = nearest.unit_rows(normalised @ normalised @ TfidfTransformer().fit_transform(counts).toarray())
    for features in (counts, sparse.csr_array(counts)):
        cosine = heuristics.UntrainedCosine(features)
        assert np.allclose(cosine(graph, PAIRS), (unit @ unit.T)[tuple(PAIRS.T)], atol=1e-5)
        assert np.allclose(cosine.with_all(graph, np.arange(5), False), unit[:5] @ unit.T, atol=1e-5)


def test_the_search_within_clusters_finds_most_of_the_nearest(monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(30, 16))[random.integers(30, size=3000)] + random.normal(0, 0.3, (3000, 16))
    vectors, queries, among = nearest.unit_rows(vectors.astype(np.float32)), np.arange(500), np.arange(300, 3000)
    exact = among[np.argsort(-vectors[queries] @ vectors[among].T, axis=1)[:, :5]]
    assert np.mean(nearest.nearest(vectors, queries, among, 5) == exact) > 0.999
    for name, value in {"EXACT_UP_TO": 100, "CLUSTER_SIZE": 64, "POOL_SIZE": 256}.items():
        monkeypatch.setattr(nearest, name, value)
    assert np.mean(nearest.nearest(vectors, queries, among, 5) == exact) > 0.9
    assert nearest.nearest(vectors, queries, among[:3], 5)[:, 3:].max() == -1
