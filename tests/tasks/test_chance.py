"""With labels of pure noise, no score rises above chance, whichever candidate wins the race."""

import numpy as np
import pytest
from scipy import sparse

from src import fit
from src.graph import Graph, numbered

NODES, SHARES = 1600, (25, 10, 65)  # many test nodes narrow the range of chance, and cost no training
DEGREES = {"sparse": 2, "dense": 80}
TARGETS = {
    "classes": lambda random: (random.integers(4, size=NODES), ("a", "b", "c", "d")),
    "a rare class": lambda random: ((random.random(NODES) < 0.1).astype(int), ("no", "yes")),
    "several labels": lambda random: ((random.random((NODES, 3)) < 0.3).astype(np.int8), ("a", "b", "c")),
    "a number": lambda random: (random.normal(size=NODES), ()),
    "a skewed number": lambda random: (random.lognormal(size=NODES), ()),
}
CASES = [(target, density) for target in TARGETS for density in DEGREES]
# Compiling the candidates takes seconds, so each target races on one graph. Only the sparse graphs have a column.
RACED = [("classes", "dense"), ("a rare class", "sparse"), ("several labels", "dense"), ("a skewed number", "sparse")]


def noise(target, density):
    random = np.random.default_rng(CASES.index((target, density)))
    ends = random.integers(NODES, size=(2, DEGREES[density] * NODES // 2))
    adjacency = sparse.csr_array((np.ones(ends.shape[1], bool), tuple(ends)), (NODES, NODES)).astype(np.float32)
    columns = {"size": random.normal(size=NODES)} if density == "sparse" else {}
    labels, names = TARGETS[target](random)
    return Graph(adjacency, numbered(NODES), attributes=columns, labels=labels, class_names=names)


def assert_at_chance(run, graph):
    """Chance is what the same estimates score against the same labels in a random order."""
    found, random = run.findings, np.random.default_rng(0)
    estimates, labels = found.estimates[found.split.test], graph.labels[found.split.test]
    shuffled = [found.task.target.scores(estimates, random.permutation(labels)) for _ in range(100)]
    assert set(found.task.target.headline) <= shuffled[0].keys()
    for name in shuffled[0]:
        by_chance = [scores[name] for scores in shuffled]
        assert run.metrics[f"test_{name}"] == pytest.approx(np.mean(by_chance), abs=4 * np.std(by_chance) + 1e-9), name
    if graph.has_numbers:
        assert -0.05 < run.metrics["test_r2"] < 0.01 and 0.84 < run.metrics["test_coverage"] < 0.96


@pytest.mark.parametrize(("target", "density"), RACED)
def test_auto_scores_at_chance(target, density):
    graph = noise(target, density)
    run = fit(graph, split_shares=SHARES, epochs=15, hidden1=16, layers=1, save_TSNE=False)
    assert "spread labels" in run.findings.reasons[0]
    assert_at_chance(run, graph)


@pytest.mark.parametrize(("target", "density"), [case for case in CASES if case not in RACED])
def test_spread_labels_score_at_chance_also_where_they_would_lose_the_race(target, density):
    graph, settings = noise(target, density), {"hops": 0, "aggregates": True, "spread_labels": True, "bias": True}
    assert_at_chance(fit(graph, split_shares=SHARES, preset="paper", save_TSNE=False, **settings), graph)
