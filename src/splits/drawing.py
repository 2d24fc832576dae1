"""Which nodes train, which validate and which test."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from ..system.wording import listing
from .coverage import check_each_target, covering, rarest_values

SHARES = (60, 20, 20)
STEP_BACK = 0.02  # the share of the nodes by which each further split by time starts its later parts earlier
FLAGS = ("--train_nodes_num", "--eval_nodes_num", "--test_nodes_num")
LEAST = (1, 1, 0)

Sizes = tuple[int | None, int | None, int | None]


def split_of(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for."""
    if config.has_split_file:
        from .from_file import read_split  # loads the table library

        graph = replace(graph, splits=read_split(config.split_file, graph))
    sizes = {name: getattr(config, name) for name in ("train_nodes_num", "eval_nodes_num", "test_nodes_num")}
    return choose_split(graph, split_index=config.split_index, shares=config.split_shares, **sizes)


def choose_split(
    graph: Graph,
    *,
    split_index: int = 0,
    shares: Sequence[float] | None = None,
    train_nodes_num: int | None = None,
    eval_nodes_num: int | None = None,
    test_nodes_num: int | None = None,
) -> Split:
    """The source's split if it has one, else one by time if the nodes have times, else a stratified draw.

    The counts resize the parts. No node ever moves from one part of the source's split into another. With too few
    labels to spare any, every labelled node trains, and the validation and test parts are empty.
    """
    _check_labels(graph)
    asked = (train_nodes_num, eval_nodes_num, test_nodes_num)
    for flag, count, minimum in zip(FLAGS, asked, LEAST, strict=True):
        if count is not None and count < minimum:
            raise MindGCNError(f"{flag} is {count}. It must be {minimum} or more.")
    if shares and (graph.splits or asked != (None, None, None)):
        other = "the split that is supplied" if graph.splits else "the numbers of nodes that are given"
        raise MindGCNError(f"{graph.name}: --split_shares and {other} both set the sizes of the parts. Keep one.")
    if graph.times is not None:
        _check_times(graph, graph.times)
    if graph.splits:
        split = _supplied(graph, asked, split_index)
    elif graph.times is not None:
        split = _by_time(graph, graph.times, asked, shares or SHARES, split_index)
    else:
        split = _drawn(graph, asked, shares or SHARES, seed=split_index)
    check_each_target(graph, split.train)
    return split


def _supplied(graph: Graph, asked: Sizes, split_index: int) -> Split:
    if split_index >= len(graph.splits):
        raise MindGCNError(
            f"{graph.name}: --split_index is {split_index}, but it has splits 0 to {len(graph.splits) - 1}."
        )
    split = _resized(graph, graph.splits[split_index], asked)
    if graph.times is not None and len(split.test) and graph.times[split.train].max() > graph.times[split.test].min():
        raise MindGCNError(
            f"{graph.name}: the split that is supplied trains on nodes from after its test nodes, and --time asks for "
            "the earliest. Leave out --time, or that split."
        )
    return split


def _check_labels(graph: Graph) -> None:
    if graph.labels is None:
        columns = listing(list(graph.attributes), 12)
        way_out = (
            f"Name the column to predict with --label, from: {columns}"
            if columns
            else ("Give a table of nodes and their labels with --nodes FILE --label COLUMN")
        )
        raise MindGCNError(
            f"{graph.name}: no node has a label. {way_out}. To predict missing edges instead, give --task links."
        )
    if not graph.labelled.any():
        raise MindGCNError(
            f"{graph.name}: no node has a label, since every one is blank. "
            "Fill in some nodes of each class, or check --label and --unlabelled."
        )
    if graph.label_columns:
        return
    known = graph.labels[graph.labelled]
    if (known == known[0]).all() and graph.has_numbers:
        raise MindGCNError(f"{graph.name}: every labelled node has the same number, {known[0]:g}. Check --label.")
    if (known == known[0]).all():
        raise MindGCNError(
            f"{graph.name}: every labelled node has the same class. Label two classes or more, or check --label."
        )


def _check_times(graph: Graph, times: np.ndarray) -> None:
    if (blank := np.flatnonzero(graph.labelled & np.isnan(times))).size:
        others = f", nor have {len(blank) - 1:,} others" if len(blank) > 1 else ""
        raise MindGCNError(
            f"{graph.name}: the labelled node {graph.id_texts[blank[0]]!r} has no {graph.reading.time or 'time'}"
            f"{others}. A split by time needs one for each. Fill it in, or blank the label."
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


def _drawn(graph: Graph, asked: Sizes, shares: Sequence[float], seed: int) -> Split:
    """The labelled nodes stand in one line: training nodes at the front, validation after them, test at the back."""
    line, classes = _stratified_line(graph, np.flatnonzero(graph.labelled), seed)
    if classes == len(line) and asked[0] in (None, classes) and not any(asked[1:]):
        return Split(np.sort(line), line[:0], line[:0])
    train, val, test = _sizes(graph, asked, _usual_sizes(len(line), shares, classes), len(line))
    parts = slice(train), slice(train, train + val), slice(len(line) - test, None)
    line = covering(graph, line, parts) if graph.label_columns else line
    return Split(*(np.sort(line[part]) for part in parts))


def _by_time(graph: Graph, times: np.ndarray, asked: Sizes, shares: Sequence[float], index: int) -> Split:
    """The same line in order of time. It is cut only where the time changes, as near to the sizes as that allows."""
    nodes = np.flatnonzero(graph.labelled)
    line = nodes[np.argsort(times[nodes], kind="stable")]
    train, val, test = _sizes(graph, asked, _usual_sizes(len(line), shares, 1), len(line))
    changes = np.flatnonzero(np.diff(times[line])) + 1
    if len(changes) < 1 + bool(test):
        raise MindGCNError(
            f"{graph.name}: the labelled nodes have {len(changes) + 1} different values of "
            f"{graph.reading.time or 'time'}, and each part of a split by time needs its own. Check --time."
        )
    back = index * max(1, round(STEP_BACK * len(line)))
    if back >= train:
        raise MindGCNError(f"{graph.name}: --split_index {index} leaves no nodes to train on. Give a smaller one.")

    def nearest(cuts: np.ndarray, wanted: int) -> int:
        return int(cuts[np.abs(cuts - (wanted - back)).argmin()])

    train_end = nearest(changes[:-1] if test else changes, train)
    later = changes[changes > train_end]
    test_start = nearest(later, len(line) - test) if test else len(line)
    is_rest = train + val + test == len(line)
    val_end = test_start if is_rest else nearest(np.append(later[later < test_start], test_start), train + val)
    return Split(np.sort(line[:train_end]), np.sort(line[train_end:val_end]), np.sort(line[test_start:]))


def _usual_sizes(count: int, shares: Sequence[float], least_train: int) -> list[int]:
    train = min(max(round(shares[0] / sum(shares) * count), least_train), count - 1)
    test = min(int((count - train) * shares[2] / (shares[1] + shares[2])), count - train - 1)
    return [train, count - train - test, test]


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
    """Each node's class or, where it has several, the rarest of them. Numbers are all in one stratum."""
    if graph.label_columns:
        return rarest_values(graph, nodes)
    labels = np.asarray(graph.labels)[nodes]
    if graph.has_numbers:
        return np.zeros(len(nodes), int)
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
