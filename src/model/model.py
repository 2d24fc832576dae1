"""A trained model: weights, and all else that it takes to use them on a graph."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..config import ConfigGCN, checked
from ..dataset import Dataset
from ..errors import MindGCNError
from ..formats import load
from ..graph import dense
from ..ops.turns import exclusive
from ..runs.description import model_files
from ..runs.folder import DESCRIPTION, METRICS, RESUME
from ..runs.stored_model import StoredModel
from ..runtime.device import use_device
from ..system import interrupts
from ..system.progress import log
from ..tasks import Task, part_for
from ..tasks.examples.results import Columns, Encoded, Question
from .adjacency import normalized_matrix
from .application import Application

if TYPE_CHECKING:
    from .explain.explanation import Explanation
    from .explain.pair_explanation import PairExplanation

EXPORT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Model(StoredModel):
    """Every method takes a Graph, or anything else that `load` takes.

    They also take these keywords:
        as_of: The present, from which the age of each date counts. By default the graph's dates tell it.
        same_nodes: Whether the ids that the graph shares with the training graph mean the same nodes.
        allow_drift: Go on although the graph's columns or edges are far from those of training.
    """

    fallback: "Model | None" = None

    @classmethod
    def untrained(cls, dataset: Dataset) -> "Model":
        known = dataset.task.examples.remember(dataset.graph, dataset.split, dataset.preparation)
        return cls(dataset.config, dataset.task, dataset.preparation, {}, known, dataset.graph.reading)

    def __repr__(self) -> str:
        return f"<Model: {self.config.layers} layers of {self.config.hidden1}, {self.task}>"

    @property
    def class_names(self) -> tuple[Any, ...]:
        return self.task.target.class_names

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The columns that the first layer reads."""
        return self.preparation.feature_names

    def predict(self, graph: Any, *, top: int | None = None, pairs: Any = None, **options: Any) -> Any:
        """(N,) each node's class, its tuple of labels, or its number; (N, T) for several targets.

        A model of links returns `predictions`.
        """
        return self._by_example(
            graph, options, lambda task, each: task.examples.answer(task.target, each, Question(top, pairs))
        )

    def predict_proba(self, graph: Any, **options: Any) -> np.ndarray:
        """(N, C) probabilities, in the order of `class_names`."""
        return self._by_example(graph, options, lambda task, each: task.examples.probabilities(task.target, each))

    def predictions(self, graph: Any, *, top: int | None = None, pairs: Any = None, **options: Any) -> Columns:
        """The columns that `mindgcn predict` writes, ready for `pandas.DataFrame`.

        Args:
            top: For a model of links, so many likely new neighbours of each node. The default is 10.
            pairs: In place of that, the pairs to score: a table of two ids, or a list of pairs.
        """
        return self.applied_to(graph, **options).table(Question(top, pairs)).columns

    def embed(self, graph: Any, **options: Any) -> np.ndarray:
        """(N, H) a vector for each node: what the last layer reads or, for links, what it gives."""
        applied = self.applied_to(graph, **options)
        return applied.task.examples.embeddings(applied.encoded())

    def with_threshold(self, threshold: float) -> "Model":
        """The same model, giving the rarer of two classes, or a label, above another probability."""
        task = self.task.with_target(self.task.target.with_threshold(checked({"threshold": threshold})["threshold"]))
        return replace(self, task=task, fallback=self.fallback and self.fallback.with_threshold(threshold))

    def applied_to(self, graph: Any, **options: Any) -> Application:
        """`graph` is read as the training graph was, wherever it does not say otherwise."""
        return Application.of(self, load(graph, like=self.reading), **options)

    @exclusive()
    def explain(self, graph: Any, node: Any, class_name: Any = None, **options: Any) -> "Explanation | PairExplanation":
        """The neighbours and features that moved a prediction most. `node` is an id, or for links a pair of ids.

        Args:
            class_name: The class whose probability to explain; by default the predicted one. Of several targets, the
                one to explain, or `target=class`.
        """
        from .explain.explainers import EXPLAINERS

        with interrupts.deferred():
            asked = None if class_name is None else str(class_name)
            return part_for(EXPLAINERS, self.task.examples)(self.applied_to(graph, **options), node, asked)

    @exclusive()
    def export(self, path: str | os.PathLike) -> None:
        """Write a .mindir or .onnx file that takes the `export_inputs` of any graph, and returns `predict_proba`."""
        from .export import Exported, export

        use_device(self.config.device_target, self.config.device_id)
        network = self.network(replace(self.plain_config(), aggregation="portable"))
        metadata = {
            "format_version": EXPORT_VERSION,
            **self.task.target.export_metadata(),
            "self_loop_weight": self.self_loop_weight,
            "directed": self.config.directed,
            "adjacency_norm": self.config.adjacency_norm,
        }
        with interrupts.deferred():
            export(Exported(network, self.task.target.output_layer()), Path(path), metadata)

    def export_inputs(self, graph: Any, *, pairs: Any = None, **options: Any) -> dict[str, np.ndarray]:
        """An exported model's inputs, by name and in order: features (N, F), and the rows, columns and values of Â.

        Those of a model of links go on with the `pairs` to score.
        """
        applied = self.applied_to(graph, **options)
        if applied.for_fallback is not None and applied.fallback is None:
            raise MindGCNError(
                f"{applied.graph.name} is not the training graph, on which alone this model's inputs exist. "
                "Export its fallback for other graphs instead: --fallback, or `model.fallback` in Python."
            )
        graph = applied.graph
        entries = normalized_matrix(graph, self.plain_config()).tocoo()
        return {
            "features": dense(applied.model.preparation.apply(graph)),
            "rows": entries.row.astype(np.int32),
            "columns": entries.col.astype(np.int32),
            "values": entries.data,
            **self.task.examples.export_inputs(applied.encoded, Question(pairs=pairs)),
        }

    def _by_example(self, graph: Any, options: dict[str, Any], ask: Callable[[Task, Encoded], Any]) -> Any:
        applied = self.applied_to(graph, **options)
        if applied.for_fallback is not None:  # a bare array has no column to say so
            message = f"The model's fallback answers for nodes of {applied.graph.name}. `predictions` says for which."
            warnings.warn(message, stacklevel=3)
        return applied.by_example(ask)


@exclusive()
def load_model(
    path: str | os.PathLike, *, layer: Any = None, device_target: str = "auto", device_id: int | None = None
) -> Model:
    """The model of a run folder, or of a checkpoint in one. If `fit` was given a `layer`, give it here again."""
    device = ConfigGCN(device_target=device_target, device_id=device_id)
    use_device(device.device_target, device.device_id)
    folder = model_files(Path(path))[0]
    if (folder / DESCRIPTION).exists() and (folder / RESUME).exists() and not (folder / METRICS).exists():
        log.warning("%s is unfinished, so its confidences may be uncalibrated. `train --resume` finishes it.", folder)
    return Model.read(Path(path), {"device_target": device_target, "device_id": device_id}, layer)
