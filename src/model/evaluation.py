"""Scoring a model on nodes that it has not learned from."""

import time
from typing import Any

import numpy as np

from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph, Split
from ..system.progress import log
from ..tasks import Task


def evaluate(model: Any, graph: Any, *, test_nodes_num: int | None = None) -> dict[str, float]:
    graph, started = load(graph), time.perf_counter()
    labels = model.task.labels_of(graph)
    nodes, which = unseen_nodes(graph, labels, model.known, test_nodes_num)
    logits = model.outputs(graph).logits
    log.info("Scoring %s %s.", f"{len(nodes):,}", which)
    return score_test_nodes(model.task, logits[nodes], labels[nodes], started)


def score_test_nodes(task: Task, outputs: np.ndarray, labels: np.ndarray, started: float) -> dict[str, float]:
    """The test scores of metrics.json, which are also logged. Empty without nodes."""
    if len(labels) == 0:
        log.info("No score is possible, since there are too few labels to spare any for a test.")
        return {}
    scores = task.scores(task.estimates(outputs), labels) | {"loss": task.loss(outputs, labels)}
    for line in task.test_lines(scores, time.perf_counter() - started):
        log.info("%s", line)
    return {f"test_{name}": value for name, value in scores.items()}


def known_nodes(graph: Graph, split: Split, labels: np.ndarray) -> dict[str, np.ndarray]:
    """What a model keeps in order to tell later which nodes are fair to score."""
    seen = np.concatenate([split.train, split.val])
    return {
        "seen_ids": _text(graph.id_texts[seen]),
        "seen_labels": labels[seen],
        "test_ids": _text(graph.id_texts[split.test]),
        "weighted": np.array(is_weighted(graph)),
    }


def is_weighted(graph: Graph) -> bool:
    return bool((graph.adjacency.data != 1).any())


def unseen_nodes(
    graph: Graph, labels: np.ndarray, known: dict[str, np.ndarray], count: int | None = None
) -> tuple[np.ndarray, str]:
    """The nodes to score, and in words which they are."""
    position = dict(zip(graph.id_texts[graph.labelled].tolist(), np.flatnonzero(graph.labelled).tolist(), strict=True))
    seen, tested = (
        np.array([position.get(node.decode(), -1) for node in known[name].tolist()], np.int64)
        for name in ("seen_ids", "test_ids")
    )
    fair, candidates = graph.labelled.copy(), {}
    if _same_nodes(labels[seen[seen >= 0]], known["seen_labels"][seen >= 0]):
        fair[seen[seen >= 0]] = False
        candidates["test nodes of the training run"] = tested[tested >= 0]
    if graph.splits:
        candidates[f"test nodes of {graph.name}"] = graph.splits[0].test
    any_fair = f"labelled nodes of {graph.name} that training did not see"
    if not fair.any():
        raise MindGCNError(f"The model has learned from every labelled node of {graph.name}. Give it new labels.")
    candidates[any_fair] = np.flatnonzero(fair)
    which, nodes = next((which, nodes[fair[nodes]]) for which, nodes in candidates.items() if fair[nodes].any())
    if count is None:
        return nodes, which
    if not 0 < count <= fair.sum():
        raise MindGCNError(f"--test_nodes_num is {count}. Give 1 to {fair.sum():,}, the number of {any_fair}.")
    line = np.concatenate([np.setdiff1d(np.flatnonzero(fair), nodes), np.sort(nodes)])
    return line[-count:], which if count <= len(nodes) else any_fair


def _same_nodes(labels: np.ndarray, remembered: np.ndarray) -> bool:
    """Two graphs may number their nodes alike, so the same ids are the same nodes only if their labels agree too.

    Some labels may have been corrected since: it is enough that they differ half as often as by chance.
    """
    if len(labels) == 0:
        return False
    _, codes = np.unique(np.concatenate([labels, remembered]), axis=0, return_inverse=True)
    now, then = codes.reshape(2, -1)
    shares = [np.bincount(side, minlength=codes.max() + 1) / len(side) for side in (now, then)]
    return bool((now != then).mean() <= (1 - shares[0] @ shares[1]) / 2)


def _text(ids: np.ndarray) -> np.ndarray:
    return np.array([node.encode() for node in ids], dtype=bytes)
