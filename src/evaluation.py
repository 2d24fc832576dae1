"""Scoring a model on nodes that it has not learned from."""

import time

import numpy as np

from .calibration import cross_entropy, probabilities
from .errors import MindGCNError
from .graph import Graph, Split
from .progress import log
from .scores import calibration_error, score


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
    return {"seen_ids": _text(graph.ids[seen]), "seen_labels": labels[seen], "test_ids": _text(graph.ids[split.test])}


def labels_in_terms_of(graph: Graph, class_names: tuple[str, ...], multi_label: bool) -> np.ndarray:
    """The graph's labels, numbered as a model's classes. A graph may have only some of them."""
    if graph.labels is None or not graph.labelled.any():
        raise MindGCNError(f"{graph.name} has no labels to score against. Name their column with --label.")
    unknown = [name for name in graph.class_names if name not in class_names]
    if unknown or graph.multi_label != multi_label:
        cause = f"class {unknown[0]!r} is not among the model's" if unknown else "only one of the two is multi-label"
        raise MindGCNError(f"{graph.name} cannot be scored with this model: {cause}. Check --label and --model.")
    numbers = np.array([class_names.index(name) for name in graph.class_names])
    if not multi_label:
        return numbers[graph.labels]
    labels = np.zeros((graph.num_nodes, len(class_names)), np.int8)
    labels[:, numbers] = graph.labels
    return labels


def unseen_nodes(graph: Graph, labels: np.ndarray, known: dict[str, np.ndarray]) -> tuple[np.ndarray, str]:
    """The nodes to score, and in words which they are."""
    position = {node: index for index, node in enumerate(graph.ids) if graph.labelled[index]}
    seen, tested = (
        np.array([position.get(node.decode(), -1) for node in known[name].tolist()], np.int64)
        for name in ("seen_ids", "test_ids")
    )
    # Two graphs may number their nodes alike, so the same ids mean the same nodes only if the labels agree too.
    agreement = labels[seen[seen >= 0]] == known["seen_labels"][seen >= 0]
    if agreement.size and agreement.reshape(len(agreement), -1).all(axis=1).mean() > 0.9:
        if (tested >= 0).any():
            return tested[tested >= 0], "test nodes of the training run"
        return np.setdiff1d(np.flatnonzero(graph.labelled), seen), "labelled nodes that training did not see"
    if graph.splits and len(test := graph.splits[0].test):
        return test[graph.labelled[test]], f"test nodes of {graph.name}"
    return np.flatnonzero(graph.labelled), f"labelled nodes of {graph.name}"


def _text(ids: np.ndarray) -> np.ndarray:
    return np.array([node.encode() for node in ids], dtype=bytes)
