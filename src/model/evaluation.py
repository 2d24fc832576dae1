"""Scoring a model on nodes that it has not learned from."""

import time
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph, Split
from ..system.progress import log
from ..tasks.calibration import cross_entropy, probabilities
from ..tasks.scores import calibration_error, score

if TYPE_CHECKING:
    from .model import Model


def evaluate(model: "Model", graph: Any, *, test_nodes_num: int | None = None) -> dict[str, float]:
    """Test figures on the training run's test nodes or, on another graph, on its own. Never on a node it learned from.

    Args:
        test_nodes_num: Score this many: the last of those nodes, or all of them and other labelled ones besides.
    """
    graph, started = load(graph), time.perf_counter()
    labels = labels_in_terms_of(graph, model.class_names, model.multi_label)
    nodes, which = unseen_nodes(graph, labels, model.known, test_nodes_num)
    logits = model.outputs(graph).logits
    log.info("Scoring %s %s.", f"{len(nodes):,}", which)
    return score_test_nodes(logits[nodes], labels[nodes], model.temperature, started)


def score_test_nodes(logits: np.ndarray, labels: np.ndarray, temperature: float, started: float) -> dict[str, float]:
    """The test figures of metrics.json, also logged as the model zoo's line. Empty without nodes."""
    if len(labels) == 0:
        log.info("There are too few labels to spare any for a test.")
        return {}
    calibrated = probabilities(logits, temperature, labels.ndim == 2)
    figures = score(calibrated, labels)
    figures |= {"loss": cross_entropy(logits, labels), "calibration_error": calibration_error(calibrated, labels)}
    line = "Test set results: loss= %.5f accuracy= %.5f time= %.5f"
    log.info(line, figures["loss"], figures["accuracy"], time.perf_counter() - started)
    if "auc" in figures:
        log.info("Test AUC: %.5f", figures["auc"])
    if "f1_micro" in figures:
        log.info("Test F1: micro= %.5f macro= %.5f", figures["f1_micro"], figures["f1_macro"])
    return {f"test_{name}": value for name, value in figures.items()}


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


def labels_in_terms_of(graph: Graph, class_names: tuple[str, ...], multi_label: bool) -> np.ndarray:
    """The graph's labels, numbered as a model's classes. A graph may have only some of them."""
    if graph.labels is None or not graph.labelled.any():
        raise MindGCNError(f"{graph.name} has no labels to score against. Name their column with --label.")
    unknown = [name for name in graph.class_texts if name not in class_names]
    if unknown or (graph.multi_label and not multi_label):
        cause = f"class {unknown[0]!r} is not among the model's" if unknown else "its nodes have several classes each"
        raise MindGCNError(f"{graph.name} cannot be scored with this model: {cause}. Check --label and --model.")
    numbers = np.array([class_names.index(name) for name in graph.class_texts])
    if not multi_label:
        return numbers[graph.labels]
    labels = np.zeros((graph.num_nodes, len(class_names)), np.int8)
    labels[:, numbers] = graph.labels if graph.multi_label else graph.labels[:, None] == np.arange(len(numbers))
    return labels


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
