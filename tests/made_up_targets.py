"""Small graphs with a number, a rare class or two kinds of node. A label follows a column and the neighbours'."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from src.graph import UNLABELLED, Graph, Kinds, LabelColumn, Reading, Relation, numbered


def with_signal(nodes):
    """A graph, and a standardised number, half of whose variance comes from the neighbours' `size`."""
    random = np.random.default_rng(0)
    ends = random.integers(nodes, size=(2, 2 * nodes))
    adjacency = sparse.csr_array((np.ones(2 * nodes, bool), tuple(ends)), (nodes, nodes)).astype(np.float32)
    size, noise = random.normal(size=(2, nodes))
    graph = Graph(adjacency, numbered(nodes), attributes={"size": size, "noise": noise})
    around = graph.undirected @ size / np.maximum(graph.undirected.sum(axis=1), 1)
    signal = size + around / around.std() + 0.2 * random.normal(size=nodes)
    return graph, signal / signal.std()


def priced(nodes, skewed=False):
    graph, signal = with_signal(nodes)
    return replace(graph, labels=np.round(200_000 * np.exp(signal) if skewed else 200_000 + 30_000 * signal))


def with_fraud(nodes, one_in):
    graph, signal = with_signal(nodes)
    return replace(
        graph, labels=(signal > np.quantile(signal, 1 - 1 / one_in)).astype(int), class_names=("no", "fraud")
    )


def with_several(nodes, blank=0.3):
    """A skewed price, a rare fraud and a common `big`. Each is blank on its own share of the nodes."""
    graph, signal = with_signal(nodes)
    size, random = graph.attributes["size"], np.random.default_rng(1)
    labels = np.column_stack([np.round(1000 * np.exp(signal)), signal > np.quantile(signal, 0.85), size > 0])
    labels[random.random(labels.shape) < blank] = np.nan
    columns = LabelColumn("price", ()), LabelColumn("fraud", ("no", "yes")), LabelColumn("big", (False, True))
    reading = Reading(label=("price", "fraud", "big"), allow_leak=("size",))
    return replace(graph, labels=labels, label_columns=columns, reading=reading)


def authors_and_papers(each=60):
    """Papers come first, and both kinds have the ids 0, 1, ... Only authors have labels."""
    random = np.random.default_rng(0)
    authors, papers = each + np.arange(each).repeat(3), random.integers(each, size=3 * each)
    writes = sparse.csr_array((np.ones(3 * each, bool), (authors, papers)), (2 * each,) * 2).astype(np.float32)
    blank, (pages, age) = np.full(each, np.nan), random.normal(size=(2, each))
    return Graph(
        writes,
        np.tile(numbered(each), 2),
        attributes={"paper.pages": np.r_[pages, blank], "author.age": np.r_[blank, age]},
        labels=np.r_[np.full(each, UNLABELLED), writes[each:, :each] @ pages > 0],
        class_names=("brief", "wordy"),
        kinds=Kinds(("author", "paper"), np.repeat([1, 0], each), "author"),
        relations=(Relation("writes", "author", "paper", writes),),
    )
