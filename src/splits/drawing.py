"""Which nodes train, which validate and which test."""

from dataclasses import replace

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split

TRAIN_SHARE = 0.6
FLAGS = ("--train_nodes_num", "--eval_nodes_num", "--test_nodes_num")

Sizes = tuple[int | None, int | None, int | None]


def split_of(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for."""
    if config.split_file is not None and not (isinstance(config.split_file, str) and not config.split_file):
        from .reading import read_split  # loads the table library

        graph = replace(graph, splits=read_split(config.split_file, graph))
    sizes = {name: getattr(config, name) for name in ("train_nodes_num", "eval_nodes_num", "test_nodes_num")}
    return choose_split(graph, split_index=config.split_index, **sizes)


def choose_split(
    graph: Graph,
    *,
    split_index: int = 0,
    train_nodes_num: int | None = None,
    eval_nodes_num: int | None = None,
    test_nodes_num: int | None = None,
) -> Split:
    """The source's split if it has one, else the stratified 60/20/20 draw of that number.

    Either way the labelled nodes stand in one line, and the counts cut it as in the model zoo: training nodes from the
    front, validation nodes after them, test nodes from the back.
    """
    _check_labels(graph)
    if not graph.splits:
        line, usual = _line_of_draw(graph, seed=split_index)
    elif split_index < len(graph.splits):
        line, usual = _line_of_source(graph, graph.splits[split_index], seed=0)
    else:
        raise MindGCNError(
            f"{graph.name}: --split_index is {split_index}, but it has splits 0 to {len(graph.splits) - 1}."
        )
    train, val, test = _sizes(graph, (train_nodes_num, eval_nodes_num, test_nodes_num), usual, len(line))
    return Split(np.sort(line[:train]), np.sort(line[train : train + val]), np.sort(line[len(line) - test :]))


def _check_labels(graph: Graph) -> None:
    if graph.labels is None or not graph.labelled.any():
        raise MindGCNError(f"{graph.name}: no node has a label. Name the column that holds the classes with --label.")
    known = graph.labels[graph.labelled]
    if (known == known[0]).all():
        raise MindGCNError(
            f"{graph.name}: every labelled node has the same class. Label two classes or more, or check --label."
        )


def _line_of_source(graph: Graph, split: Split, seed: int) -> tuple[np.ndarray, list[int]]:
    train, val, test = (np.sort(nodes[graph.labelled[nodes]]) for nodes in split.parts().values())
    if len(train) < (1 if len(val) else 2):
        raise MindGCNError(f"{graph.name}: its split has too few labelled training nodes. Check --split_file.")
    if not len(val):  # training needs some to stop on, and they must not be the test nodes
        train, val = np.split(_stratified_line(graph, train, seed)[0], [len(train) - max(1, len(train) // 5)])
    unused = graph.labelled.copy()
    unused[np.concatenate([train, val, test])] = False
    return np.concatenate([train, val, np.flatnonzero(unused), test]), [len(train), len(val), len(test)]


def _line_of_draw(graph: Graph, seed: int) -> tuple[np.ndarray, list[int]]:
    line, classes = _stratified_line(graph, np.flatnonzero(graph.labelled), seed)
    if classes == len(line) and not graph.multi_label:
        raise MindGCNError(
            f"{graph.name}: each of the {classes:,} labelled nodes has a class of its own, which leaves none to "
            "validate on. Label more nodes, or check that --label names a column of classes."
        )
    train = min(max(round(TRAIN_SHARE * len(line)), classes), len(line) - 1)
    test = (len(line) - train) // 2
    return line, [train, len(line) - train - test, test]


def _stratified_line(graph: Graph, nodes: np.ndarray, seed: int) -> tuple[np.ndarray, int]:
    """The nodes in an order that starts with one of each class and then keeps the classes' proportions throughout."""
    by_id = np.array(sorted(nodes.tolist(), key=graph.id_texts.tolist().__getitem__))  # forgets the order of the rows
    shuffled = np.random.default_rng(seed).permutation(by_id)
    _, strata, sizes = np.unique(_strata(graph, shuffled), return_inverse=True, return_counts=True)
    rank = np.empty(len(nodes))
    rank[np.argsort(strata, kind="stable")] = np.arange(len(nodes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    place = np.where(rank == 0, 0, (rank + 0.5) / sizes[strata])
    return shuffled[np.argsort(place, kind="stable")], len(sizes)


def _strata(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Each node's class or, where it has several, the rarest of them."""
    labels = np.asarray(graph.labels)[nodes]
    if not graph.multi_label:
        return labels
    return labels[:, np.argsort(labels.sum(axis=0), kind="stable")].argmax(axis=1)


def _sizes(graph: Graph, asked: Sizes, usual: list[int], available: int) -> list[int]:
    """The sizes asked for. The other parts keep their usual size, or shrink in proportion to make room."""
    least = (1, 1, 0)
    for flag, count, minimum in zip(FLAGS, asked, least, strict=True):
        if count is not None and count < minimum:
            raise MindGCNError(f"{flag} is {count}. It must be {minimum} or more.")
    sizes = [minimum if count is None else count for count, minimum in zip(asked, least, strict=True)]
    if sum(sizes) > available:
        given = " and ".join(f"{flag} {count}" for flag, count in zip(FLAGS, asked, strict=True) if count is not None)
        raise MindGCNError(
            f"{graph.name}: with {given} the split needs {sum(sizes):,} labelled nodes, and there are {available:,}. "
            "Ask for fewer."
        )
    wanted = [full - size if count is None else 0 for count, full, size in zip(asked, usual, sizes, strict=True)]
    room = min(available - sum(sizes), sum(wanted))
    return [size + more * room // max(1, sum(wanted)) for size, more in zip(sizes, wanted, strict=True)]
