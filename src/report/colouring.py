"""What the colour of a node stands for in a picture."""

from typing import NamedTuple

import numpy as np

from ..graph import UNLABELLED, Graph
from ..system.amounts import amount
from ..tasks.labels import Labels

STEPS = 8


class Colouring(NamedTuple):
    """The group that colours each of some nodes, or UNLABELLED; the name of each group that occurs; what they mean.

    `steps` is the number of groups if they are the steps of a scale, from the lowest up, and otherwise 0.
    """

    groups: np.ndarray
    names: dict[int, str]
    meaning: str
    steps: int = 0


def colouring(graph: Graph, nodes: np.ndarray) -> Colouring:
    """By their labels or, if there are several columns of those, by the first."""
    if graph.labels is None and graph.kinds:
        return Colouring(graph.kinds.of_node[nodes], dict(enumerate(graph.kinds.names)), "Colour shows a node's kind.")
    if graph.labels is None:
        return Colouring(np.full(len(nodes), UNLABELLED), {}, "")
    labels, kind = Labels.of_nodes(graph), graph.kinds and graph.kinds.labelled
    labels = next(iter(labels.by_target.values()), labels)
    column = "" if labels.column.lower() in ("", "label") else f" ({labels.column})"
    node = f"the label of each {kind} node" if kind else "a node's label"
    groups, meaning, texts = labels.values[nodes], f"Colour shows {node}{column}.", labels.class_texts
    if not texts:
        return on_a_scale(groups, labels.known_among(None), meaning)
    if groups.ndim == 2:  # or small classes would never show
        rarest_first = np.argsort(labels.class_sizes(), kind="stable")
        meaning = f"Colour shows a node's rarest label{column}."
        has = groups[:, rarest_first] == 1
        groups = np.where(has.any(axis=1), rarest_first[has.argmax(axis=1)], UNLABELLED)
    names = {number: texts[number] for number in np.unique(groups[groups != UNLABELLED]).tolist()}
    return Colouring(groups, names | _unlabelled(groups), meaning)


def on_a_scale(numbers: np.ndarray, among: np.ndarray, meaning: str, steps: int = STEPS) -> Colouring:
    """Each step holds about equally many of the numbers `among`, so that a few large ones do not take up the scale."""
    if not len(among):
        return Colouring(np.full(len(numbers), UNLABELLED), {}, "")
    starts = np.unique(np.quantile(among, np.arange(steps) / steps, method="higher"))
    groups = np.where(np.isnan(numbers), UNLABELLED, np.searchsorted(starts[1:], numbers, side="right"))
    ends = [among[among < start].max() for start in (*starts[1:], np.inf)]
    ranges = [" to ".join(dict.fromkeys(map(amount, limits))) for limits in zip(starts, ends, strict=True)]
    return Colouring(groups, dict(enumerate(ranges)) | _unlabelled(groups), meaning, len(starts))


def _unlabelled(groups: np.ndarray) -> dict[int, str]:
    return {UNLABELLED: "no label"} if UNLABELLED in groups else {}
