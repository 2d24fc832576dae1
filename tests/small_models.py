"""Small graphs, and models of every shape that need no training."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from src.config import ConfigGCN
from src.features import fit_preparation
from src.features.recognition import KnownNodes
from src.gcn import GCN
from src.graph import Graph, Split
from src.model.model import Model
from src.splits.unseen import roles_in
from src.tasks import Task

VARIANTS = {
    "paper": {},
    "one layer": {"layers": 1, "bias": True},
    "deep": {"layers": 3, "bias": True, "skip": True, "norm": "layer", "head": True},
    "batch norm": {"norm": "batch", "hidden1": 4, "self_loop_weight": 2.5},
    "elu": {"activation": "elu", "norm": "layer"},
    "gelu": {"activation": "gelu"},
    "no hops": {"hops": 0, "skip": True},
    "three hops": {"hops": 3, "bias": True},
    "teleport": {"hops": 3, "teleport": 0.3, "adjacency_norm": "random_walk", "layers": 1, "head": True, "bias": True},
    "learned loop": {"learn_self_loop": True, "hops": 2, "skip": True},
    "directed": {"directed": True, "learn_self_loop": True},
    "multi-label": {"multi_label": True, "head": True},
}


def random_graph(nodes, seed=0, *, degree=3, multi_label=False, sparse_features=False):
    """Directed and weighted, with self-loops and isolated nodes as chance has them."""
    random = np.random.default_rng(seed)
    ends = random.integers(nodes, size=(2, degree * nodes // 2))
    adjacency = sparse.csr_array((random.uniform(0.5, 2, ends.shape[1]), tuple(ends)), (nodes, nodes), np.float32)
    if sparse_features:
        features = sparse.csr_array(random.random((nodes, 60)) < 0.07, dtype=np.float32)
    else:
        features = random.normal(size=(nodes, 6)).astype(np.float32)
    return Graph(
        adjacency,
        np.array([f"n{number}" for number in range(nodes)], object),
        features,
        labels=random.integers(2, size=(nodes, 3), dtype=np.int8) if multi_label else random.integers(3, size=nodes),
        class_names=("red", "green", "blue"),
    )


def random_model(graph, **settings):
    """Random weights. It has seen the first half of the graph, and was tested on the last quarter."""
    config = ConfigGCN(**{name: value for name, value in settings.items() if name != "multi_label"})
    preparation = fit_preparation(graph, ConfigGCN())
    random = np.random.default_rng(1)
    weights = {}
    for parameter in GCN(config, len(preparation.feature_names), graph.num_classes).get_parameters():
        low = 0.3 if parameter.name.endswith(("variance", "gamma", "log_self_loop")) else -0.7
        weights[parameter.name] = random.uniform(low, 0.7, parameter.shape).astype(np.float32)
    train, val, _, test = np.array_split(np.arange(graph.num_nodes), 4)
    known = KnownNodes.of(graph, roles_in(graph, Split(train, val, test)), preparation.columns).arrays()
    task = Task.of(graph)
    return Model(
        config, task.with_target(replace(task.target, temperature=1.7)), preparation, weights, known, graph.reading
    )
