"""Which nodes train, which validate and which test."""

from dataclasses import replace

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from ..system.wording import listing

TRAIN_SHARE = 0.6
FLAGS = ("--train_nodes_num", "--eval_nodes_num", "--test_nodes_num")
LEAST = (1, 1, 0)

Sizes = tuple[int | None, int | None, int | None]


def split_of(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for."""
    if hasattr(config.split_file, "columns") or config.split_file:  # a data frame has no truth value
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

    The counts resize the parts. No node ever moves from one part of the source's split into another. With too few
    labels to spare any, every labelled node trains, and the validation and test parts are empty.
    """
    _check_labels(graph)
    asked = (train_nodes_num, eval_nodes_num, test_nodes_num)
    for flag, count, minimum in zip(FLAGS, asked, LEAST, strict=True):
        if count is not None and count < minimum:
            raise MindGCNError(f"{flag} is {count}. It must be {minimum} or more.")
    if not graph.splits:
        return _drawn(graph, asked, seed=split_index)
    if split_index >= len(graph.splits):
        raise MindGCNError(
            f"{graph.name}: --split_index is {split_index}, but it has splits 0 to {len(graph.splits) - 1}."
        )
    return _resized(graph, graph.splits[split_index], asked)


def _check_labels(graph: Graph) -> None:
    if graph.labels is None:
        columns = listing(list(graph.attributes), 12)
        way_out = (
            f"Name the column to predict with --label, from: {columns}"
            if columns
            else ("Give a table of nodes and their classes with --nodes FILE --label COLUMN")
        )
        raise MindGCNError(
            f"{graph.name}: no node has a label, and mindgcn learns from nodes whose class is known. {way_out}."
        )
    if not graph.labelled.any():
        raise MindGCNError(
            f"{graph.name}: no node has a label, since every one is blank. "
            "Fill in some nodes of each class, or check --label and --unlabelled."
        )
    known = graph.labels[graph.labelled]
    if (known == known[0]).all():
        raise MindGCNError(
            f"{graph.name}: every labelled node has the same class. Label two classes or more, or check --label."
        )


def _resized(graph: Graph, split: Split, asked: Sizes) -> Split:
    """A smaller part is a stratified draw from that part. A larger one adds labelled nodes that are in no part."""
    parts = [np.sort(nodes[graph.labelled[nodes]]) for nodes in split.parts().values()]
    if not len(parts[0]):
        raise MindGCNError(f"{graph.name}: its split has no labelled training nodes. Check the split.")
    unused = graph.labelled.copy()
    unused[np.concatenate(parts)] = False
    spare = np.flatnonzero(unused)
    if not len(parts[1]):  # training needs some to stop on, and they must not be the test nodes
        line, classes = _stratified_line(graph, parts[0], seed=0)
        lent = min(asked[1] or max(1, len(line) // 5), len(line) - classes)
        parts[:2] = np.split(line, [len(line) - lent])
    for place, (flag, count) in enumerate(zip(FLAGS, asked, strict=True)):
        nodes = parts[place]
        if count is None or count == len(nodes):
            continue
        if count > len(nodes) + len(spare):
            raise MindGCNError(
                f"{graph.name}: {flag} is {count}, but that part of its split has {len(nodes):,} labelled nodes, and "
                f"{len(spare):,} more are in no part. Ask for fewer, or give another split with --split_file."
            )
        if count < len(nodes):
            parts[place] = _stratified_line(graph, nodes, seed=0)[0][:count]
        else:
            added, spare = np.split(_stratified_line(graph, spare, seed=0)[0], [count - len(nodes)])
            parts[place] = np.concatenate([nodes, added])
    return Split(*map(np.sort, parts))


def _drawn(graph: Graph, asked: Sizes, seed: int) -> Split:
    """The labelled nodes stand in one line: training nodes at the front, validation after them, test at the back."""
    line, classes = _stratified_line(graph, np.flatnonzero(graph.labelled), seed)
    if classes == len(line) and asked[0] in (None, classes) and not any(asked[1:]):
        return Split(np.sort(line), line[:0], line[:0])
    train = min(max(round(TRAIN_SHARE * len(line)), classes), len(line) - 1)
    test = (len(line) - train) // 2
    train, val, test = _sizes(graph, asked, [train, len(line) - train - test, test], len(line))
    return Split(np.sort(line[:train]), np.sort(line[train : train + val]), np.sort(line[len(line) - test :]))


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
    if labels.ndim == 1:
        return labels
    return labels[:, np.argsort(labels.sum(axis=0), kind="stable")].argmax(axis=1)


def _sizes(graph: Graph, asked: Sizes, usual: list[int], available: int) -> list[int]:
    """The sizes asked for. The other parts keep their usual size, or shrink in proportion to make room."""
    sizes = [minimum if count is None else count for count, minimum in zip(asked, LEAST, strict=True)]
    if sum(sizes) > available:
        given = " and ".join(f"{flag} {count}" for flag, count in zip(FLAGS, asked, strict=True) if count is not None)
        raise MindGCNError(
            f"{graph.name}: with {given} the split needs {sum(sizes):,} labelled nodes, and there are {available:,}. "
            "Ask for fewer."
        )
    wanted = [full - size if count is None else 0 for count, full, size in zip(asked, usual, sizes, strict=True)]
    room = min(available - sum(sizes), sum(wanted))
    return [size + more * room // max(1, sum(wanted)) for size, more in zip(sizes, wanted, strict=True)]
