"""What is predicted. `Task` says what a task owns, and each kind of target has a file of its own."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph
from .classes import Classes
from .labels import Labels
from .numbers import Numbers
from .task import Task
from .two_classes import TwoClasses

__all__ = ["Task", "task_from_json", "task_of"]

KINDS: dict[str, type[Task]] = {kind.name: kind for kind in (Classes, TwoClasses, Labels, Numbers)}


def task_of(graph: Graph, train_nodes: np.ndarray | None = None, config: ConfigGCN | None = None) -> Task:
    """The task that the graph's labels pose. Only those of `train_nodes`, or else all, decide which metric suits it."""
    labels = np.zeros(0, int) if graph.labels is None else graph.labels
    if graph.labels is not None:
        labels = labels[graph.labelled if train_nodes is None else train_nodes]
    kind: type[Task] = Labels if labels.ndim == 2 else TwoClasses if graph.num_classes == 2 else Classes
    if labels.dtype.kind == "f":
        kind = Numbers
    try:
        return kind.of(graph, labels).configured(config or ConfigGCN())
    except MindGCNError as error:
        raise MindGCNError(f"{graph.name}: {error}") from None


def task_from_json(stored: Mapping[str, Any]) -> Task:
    """The reverse of `Task.as_json`. Other keys are ignored."""
    kind = KINDS[stored["task"]]
    values: Any = {field.name: stored[field.name] for field in fields(kind)}
    return kind(**values | {name: tuple(value) for name, value in values.items() if isinstance(value, list)})


def task_from_version_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What `Task.as_json` would have given for a model of format 1."""
    kind = Labels if stored["multi_label"] else Classes
    names = stored["class_names"]
    return kind(kind.metrics[0], names, names, temperature=stored["temperature"]).as_json()
