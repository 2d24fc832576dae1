"""Small graphs whose missing links can be found, or cannot, and a short training on them."""

import numpy as np
import polars as pl
from scipy import sparse

from src import fit, load
from src.config import ConfigGCN
from src.dataset import Dataset
from src.graph import Graph, Reading
from src.runtime.device import on_device
from src.splits.edges import split_edges
from src.tuning.candidates import ENCODER

SHORT = ENCODER | {"preset": "paper", "epochs": 5, "save_TSNE": False, "report": False}


def trained(graph, **settings):
    return fit(graph, **SHORT | settings)


def sampler(graph, part, rank=0, workers=1, **settings):
    config = on_device(ConfigGCN(**SHORT | {"batch_size": 0} | settings), graph.num_nodes)
    data = Dataset.of(*split_edges(graph, config), config)
    return data.split, data.task.examples.sampler(data, data.task.target, part, rank, workers)


def pairs_of(draw, prefix=""):
    places = draw.for_readout()
    return draw.nodes[np.column_stack([places[prefix + end].asnumpy() for end in ("starts", "ends")])]


def graph_of(edges, nodes, features=None, weights=None):
    """Each edge is stored in the direction given."""
    edges = np.asarray(edges)
    values = np.ones(len(edges), bool) if weights is None else weights
    adjacency = sparse.csr_array((values, tuple(edges.T)), (nodes, nodes)).astype(np.float32)
    return Graph(adjacency, np.arange(nodes), features, reading=Reading(task="links"))


def random_edges(nodes, count, seed=0):
    return np.random.default_rng(seed).integers(nodes, size=(count, 2))


def clustered_edges(nodes, count, seed=0, groups=20):
    """Each edge stays within a group, which is a node's number modulo `groups`."""
    starts, ends = random_edges(nodes, count, seed).T
    return np.column_stack([starts, ends // groups * groups + starts % groups])


def clustered(nodes=400, count=1400, seed=0):
    """The features tell a node's group, through some noise."""
    features = np.eye(20)[np.arange(nodes) % 20] + np.random.default_rng(seed).normal(0, 0.3, (nodes, 20))
    return graph_of(clustered_edges(nodes, count, seed), nodes, features.astype(np.float32))


def purchases(count=1500):
    """Users and products are both numbered from 0."""
    edges = clustered_edges(200, count, groups=10) % [200, 100]
    return load(edges=pl.DataFrame(edges, ["user_id", "product_id"], orient="row"), task="links")


def pair_set(pairs, directed=False):
    return {tuple(pair if directed else sorted(pair)) for pair in np.asarray(pairs).tolist()}


def listed(table):
    return np.column_stack([table["source"], table["target"]])
