"""What is predicted. `Task` says what a task owns, and each kind of target has a file of its own."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..graph import Graph, Split
from .classes import Classes
from .labels import Labels
from .links import Links
from .node_task import NodeTask
from .numbers import Numbers
from .task import Task
from .two_classes import TwoClasses

__all__ = ["Task", "label_task", "label_type_of", "split_for_task", "task_from_json", "task_of", "task_type_of"]

TASK_TYPES: dict[str, type[Task]] = {each.name: each for each in (Classes, TwoClasses, Labels, Numbers, Links)}


def task_of(graph: Graph, train: np.ndarray | None = None, config: ConfigGCN | None = None) -> Task:
    """The task that the graph poses. Only the labels of the examples `train`, or else all, decide how it is set up."""
    try:
        return task_type_of(graph).set_up(graph, train, config or ConfigGCN())
    except MindGCNError as error:
        raise MindGCNError(f"{graph.name}: {error}") from None


def label_task(graph: Graph) -> NodeTask:
    """The task that a graph's labels pose, which knows how to show them."""
    return label_type_of(graph).of(graph, None)


def split_for_task(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
    """See `Task.split`."""
    return task_type_of(graph).split(graph, config)


def task_type_of(graph: Graph) -> type[Task]:
    return Links if graph.reading.predicts_links else label_type_of(graph)


def label_type_of(graph: Graph) -> type[NodeTask]:
    labels = np.zeros(0, int) if graph.labels is None else graph.labels
    if labels.dtype.kind == "f":
        return Numbers
    return Labels if labels.ndim == 2 else TwoClasses if graph.num_classes == 2 else Classes


def task_from_json(stored: Mapping[str, Any]) -> Task:
    """The reverse of `Task.as_json`. Other keys are ignored."""
    task_type = TASK_TYPES[stored["task"]]
    stored = Numbers.from_version_2(stored) if task_type is Numbers and "lowest" in stored else stored
    stored = {"walks_by_id": False, **stored}  # which the links of format 2 lack
    values: Any = {field.name: stored[field.name] for field in fields(task_type)}
    return task_type(**values | {name: tuple(value) for name, value in values.items() if isinstance(value, list)})


def task_from_version_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What `Task.as_json` would have given for a model of format 1."""
    task_type = Labels if stored["multi_label"] else Classes
    names = stored["class_names"]
    return task_type(task_type.metrics[0], names, names, temperature=stored["temperature"]).as_json()
