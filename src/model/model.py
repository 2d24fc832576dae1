"""A trained model: weights, and all else that it takes to use them on a graph."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..config import ConfigGCN, checked, layer_name
from ..dataset import Dataset
from ..errors import MindGCNError
from ..formats import load
from ..gcn import GCN
from ..graph import dense
from ..ops.turns import exclusive
from ..ops.weights import load_weights
from ..runs.description import model_files
from ..runs.folder import DESCRIPTION, METRICS, RESUME
from ..runs.stored_model import StoredModel
from ..runtime.device import use_device
from ..system import interrupts
from ..system.progress import log
from ..system.wording import listing
from ..tasks import Task
from ..tasks.results import Columns, Encoded, Question
from .adjacency import normalized_matrix
from .application import Application
from .pair_explanation import PairExplanation

if TYPE_CHECKING:
    from .explain.explanation import Explanation

EXPORT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Model(StoredModel):
    """Every method takes a Graph, or anything else that `load` takes.

    They also take these keywords:
        as_of: The present, from which the age of each date counts. By default the graph's dates tell it.
        same_nodes: Whether the ids that the graph shares with the training graph mean the same nodes.
        allow_drift: Go on although the graph's columns or edges are far from those of training.
    """

    @classmethod
    def untrained(cls, dataset: Dataset) -> "Model":
        known = dataset.task.remember(dataset.graph, dataset.split, dataset.preparation)
        return cls(dataset.config, dataset.task, dataset.preparation, {}, known, dataset.graph.reading)

    def __repr__(self) -> str:
        return f"<Model: {self.config.layers} layers of {self.config.hidden1}, {self.task}>"

    @property
    def class_names(self) -> tuple[Any, ...]:
        return self.task.class_names

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The columns that the first layer reads."""
        return self.preparation.feature_names

    @property
    def self_loop_weight(self) -> float:
        """λ in A + λI, as set or as learned."""
        learned = self.config.learn_self_loop
        return math.exp(self.weights["log_self_loop"].item()) if learned else self.config.self_loop_weight

    def predict(self, graph: Any, *, top: int | None = None, pairs: Any = None, **options: Any) -> Any:
        """(N,) each node's class, its tuple of labels, or its number. A model of links returns `predictions`."""
        return self._by_node(graph, options, lambda task, encoded: task.answer(encoded, Question(top, pairs)))

    def predict_proba(self, graph: Any, **options: Any) -> np.ndarray:
        """(N, C) probabilities, in the order of `class_names`."""
        return self._by_node(graph, options, lambda task, encoded: task.probabilities(encoded))

    def predictions(self, graph: Any, *, top: int | None = None, pairs: Any = None, **options: Any) -> Columns:
        """The columns that `mindgcn predict` writes, ready for `pandas.DataFrame`.

        Args:
            top: For a model of links, so many likely new neighbours of each node. The default is 10.
            pairs: In place of that, the pairs to score: a table of two ids, or a list of pairs.
        """
        return self.applied_to(graph, **options).columns(Question(top, pairs))

    def embed(self, graph: Any, **options: Any) -> np.ndarray:
        """(N, H) a vector for each node: what the last layer reads or, for links, what it gives."""
        applied = self.applied_to(graph, **options)
        return applied.task.embeddings(applied.encoded())

    def with_threshold(self, threshold: float) -> "Model":
        """The same model, giving the rarer of two classes, or a label, above another probability."""
        task = self.task.with_threshold(checked({"threshold": threshold})["threshold"])
        return replace(self, task=task, fallback=self.fallback and self.fallback.with_threshold(threshold))

    def applied_to(self, graph: Any, **options: Any) -> Application:
        """`graph` is read as the training graph was, wherever it does not say otherwise."""
        return Application.of(self, load(graph, like=self.reading), **options)

    @exclusive()
    def explain(self, graph: Any, node: Any, class_name: Any = None, **options: Any) -> "Explanation | PairExplanation":
        """The neighbours and features that moved a prediction most. `node` is an id, or for links a pair of ids.

        Args:
            class_name: The class whose probability to explain; by default the predicted one.
        """
        from .explain.attribution import Explainer, find_node

        applied = self.applied_to(graph, **options)
        if reasons := applied.task.explanation(applied.encoded, node):
            if class_name is not None:
                raise MindGCNError("A pair of nodes has no class to explain. Leave out --explain_class.")
            return PairExplanation(**vars(reasons))
        position = find_node(applied.graph, str(node))
        if applied.fallback and applied.for_fallback is not None and applied.for_fallback[position]:
            applied = applied.fallback
        model, graph = applied.model, applied.graph
        assert isinstance(model, Model)
        if class_name is not None:
            names = {str(name): name for name in self.class_names}
            if not names:
                raise MindGCNError(f"This model predicts {self.task}, not classes. Leave out --explain_class.")
            if str(class_name) not in names:
                raise MindGCNError(f"The model has no class {class_name!r}. Choose from {listing([*names])}.")
            class_name = names[str(class_name)]
        prepared = applied.prepared(model._plain_config())
        with interrupts.deferred():
            return Explainer(model, model._network(prepared.config), graph, prepared).explain(position, class_name)

    @exclusive()
    def export(self, path: str | os.PathLike) -> None:
        """Write a .mindir or .onnx file that takes the `export_inputs` of any graph, and returns `predict_proba`."""
        from .export import Classifier, export

        output_layer = self.task.output_layer()
        use_device(self.config.device_target, self.config.device_id)
        network = self._network(replace(self._plain_config(), aggregation="portable"))
        metadata = {
            "format_version": EXPORT_VERSION,
            **self.task.export_metadata(),
            "self_loop_weight": self.self_loop_weight,
            "directed": self.config.directed,
            "adjacency_norm": self.config.adjacency_norm,
        }
        with interrupts.deferred():
            export(Classifier(network, output_layer), Path(path), metadata)

    def export_inputs(self, graph: Any, **options: Any) -> dict[str, np.ndarray]:
        """An exported model's inputs, by name and in order: features (N, F), and the rows, columns and values of Â."""
        applied = self.applied_to(graph, **options)
        if applied.for_fallback is not None and applied.fallback is None:
            raise MindGCNError(
                f"{applied.graph.name} is not the training graph, on which alone this model's inputs exist. "
                "Export its fallback for other graphs instead: --fallback, or `model.fallback` in Python."
            )
        graph = applied.graph
        entries = normalized_matrix(graph, self._plain_config()).tocoo()
        return {
            "features": dense(applied.model.preparation.apply(graph)),
            "rows": entries.row.astype(np.int32),
            "columns": entries.col.astype(np.int32),
            "values": entries.data,
        }

    def _by_node(self, graph: Any, options: dict[str, Any], ask: Callable[[Task, Encoded], Any]) -> Any:
        applied = self.applied_to(graph, **options)
        if applied.for_fallback is not None:  # a bare array has no column to say so
            message = f"The model's fallback answers for nodes of {applied.graph.name}. `predictions` says for which."
            warnings.warn(message, stacklevel=3)
        return applied.by_node(ask)

    def _plain_config(self) -> ConfigGCN:
        """The same model in fp32, with a learned λ as a constant of Â."""
        return replace(self.config, precision="fp32", learn_self_loop=False, self_loop_weight=self.self_loop_weight)

    def _network(self, config: ConfigGCN) -> GCN:
        """For exporting and explaining, which reach into the convolution."""
        if config.layer is not None:
            raise MindGCNError(
                f"Only the built-in convolution can be exported or explained, and this model has "
                f"{layer_name(config.layer)}. It predicts in Python, after `load_model(folder, layer=...)`."
            )
        network = GCN(config, len(self.feature_names), self.task.output_dim)
        load_weights(network.get_parameters(), self.weights)
        return network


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
