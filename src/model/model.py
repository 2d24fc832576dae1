"""A trained model: weights, and all else that it takes to use them on a graph."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..config import LOCAL_SETTINGS, ConfigGCN
from ..errors import MindGCNError
from ..features import Preparation
from ..features.prepared import PreparedGraph
from ..formats import load
from ..framework import Tensor
from ..gcn import GCN, Weights
from ..graph import Graph
from ..runs.checkpoint import load_checkpoint, save_checkpoint
from ..runs.folder import ARRAYS, DESCRIPTION, WEIGHTS, read_description
from ..runs.model_files import model_files
from ..runs.predictions import Columns, class_texts, prediction_columns
from ..runtime.device import on_device, use_device
from ..runtime.inference import Outputs, Predictor
from ..system import interrupts
from ..system.atomic import atomic_path, write_text
from ..system.progress import log
from ..system.wording import listing
from ..tasks import calibration
from ..tasks.scores import predicted
from .adjacency import normalized_matrix
from .evaluation import is_weighted
from .explain.attribution import Explainer, find_node
from .explain.explanation import Explanation

FORMAT_VERSION = 1
PREPARATION = "preparation."
COPY_AGAIN = "Copy the whole run folder again, or train again."


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Every method takes a Graph, or anything else that `load` takes.

    Attributes:
        temperature: What the logits are divided by, so that a confidence of 0.8 is right 8 times in 10.
        known: Ids and labels of the training and validation nodes, and ids of the test nodes, so that an evaluation
            can leave out what the model has seen; and whether the edges had weights.
    """

    config: ConfigGCN
    class_names: tuple[str, ...]
    multi_label: bool
    preparation: Preparation
    weights: Weights
    temperature: float
    known: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"<Model: {self.config.layers} layers of {self.config.hidden1}, {len(self.class_names)} classes>"

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The columns that the first layer reads."""
        return self.preparation.feature_names

    @property
    def self_loop_weight(self) -> float:
        """λ in A + λI, as set or as learned."""
        learned = self.config.learn_self_loop
        return math.exp(self.weights["log_self_loop"].item()) if learned else self.config.self_loop_weight

    def predict(self, graph: Any) -> np.ndarray:
        """(N,) each node's class name or, for a multi-label model, a tuple of them."""
        return class_texts(predicted(self.predict_proba(graph), self.multi_label), self.class_names, tuple)

    def predict_proba(self, graph: Any) -> np.ndarray:
        """(N, C) probabilities, in the order of `class_names`."""
        return self.probabilities(self.outputs(graph).logits)

    def predictions(self, graph: Any) -> Columns:
        """The columns that `mindgcn predict` writes, ready for `pandas.DataFrame`."""
        graph = load(graph)
        return prediction_columns(graph, self.predict_proba(graph), self.class_names, self.multi_label)

    def embed(self, graph: Any) -> np.ndarray:
        """(N, H) what the last layer reads."""
        return self.outputs(graph).embeddings

    def explain(self, graph: Any, node: str | int, class_name: str | None = None) -> Explanation:
        """The neighbours and features that moved a prediction most. `node` is an id, never a position.

        Args:
            class_name: The class whose probability to explain; by default the node's most probable one.
        """
        graph = load(graph)
        position = find_node(graph, str(node))
        if class_name is not None and class_name not in self.class_names:
            raise MindGCNError(f"The model has no class {class_name!r}. Choose from {listing([*self.class_names])}.")
        prepared = self._prepared(graph, self._plain_config())
        with interrupts.deferred():
            return Explainer(self, self._network(prepared.config), graph, prepared).explain(position, class_name)

    def export(self, path: str | os.PathLike) -> None:
        """Write a .mindir or .onnx file that takes the `export_inputs` of any graph, and returns `predict_proba`."""
        from .export import Classifier, export

        use_device(self.config.device_target, self.config.device_id)
        network = self._network(replace(self._plain_config(), aggregation="portable"))
        metadata = {
            "format_version": FORMAT_VERSION,
            "class_names": self.class_names,
            "multi_label": self.multi_label,
            "self_loop_weight": self.self_loop_weight,
            "directed": self.config.directed,
        }
        with interrupts.deferred():
            export(Classifier(network, self.temperature, self.multi_label), Path(path), metadata)

    def export_inputs(self, graph: Any) -> dict[str, np.ndarray]:
        """An exported model's inputs, by name and in order: features (N, F), and the rows, columns and values of Â."""
        graph = load(graph)
        features, entries = self.preparation.apply(graph), normalized_matrix(graph, self._plain_config()).tocoo()
        return {
            "features": features if isinstance(features, np.ndarray) else features.toarray(),
            "rows": entries.row.astype(np.int32),
            "columns": entries.col.astype(np.int32),
            "values": entries.data,
        }

    def outputs(self, graph: Any) -> Outputs:
        predictor = Predictor(self._prepared(load(graph), self.config), len(self.class_names))
        with interrupts.deferred():
            return predictor(self.weights)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return calibration.probabilities(logits, self.temperature, self.multi_label)

    def save(self, folder: str | os.PathLike) -> None:
        """The description is written last: a folder that has one holds a whole model."""
        preparation, arrays = self.preparation.state()
        save_checkpoint(Path(folder, WEIGHTS), self.weights)
        with atomic_path(Path(folder, ARRAYS)) as staged:
            np.savez(staged, **self.known, **{PREPARATION + name: array for name, array in arrays.items()})
        description = {
            "format_version": FORMAT_VERSION,
            "settings": {name: value for name, value in asdict(self.config).items() if name not in LOCAL_SETTINGS},
            "class_names": self.class_names,
            "multi_label": self.multi_label,
            "temperature": self.temperature,
            "preparation": preparation,
            "arrays_crc32": _crc32(self.known | arrays),
        }
        write_text(Path(folder, DESCRIPTION), json.dumps(description, indent=1, ensure_ascii=False))

    def _prepared(self, graph: Graph, config: ConfigGCN) -> PreparedGraph:
        if self.known["weighted"] and config.hops and graph.adjacency.nnz and not is_weighted(graph):
            log.warning("The model learned from weighted edges, and %s has no weights. See --weight.", graph.name)
        config = on_device(replace(config, aggregation="auto"), graph.num_nodes)
        return PreparedGraph.of(graph, self.preparation, config)

    def _plain_config(self) -> ConfigGCN:
        """The same model in fp32, with a learned λ as a constant of Â."""
        return replace(self.config, precision="fp32", learn_self_loop=False, self_loop_weight=self.self_loop_weight)

    def _network(self, config: ConfigGCN) -> GCN:
        network = GCN(config, len(self.feature_names), len(self.class_names))
        for parameter in network.get_parameters():
            parameter.set_data(Tensor(self.weights[parameter.name]))
        return network


def load_model(path: str | os.PathLike, *, device_target: str = "auto", device_id: int | None = None) -> Model:
    """The model of a run folder. `path` may also be a checkpoint in one."""
    folder, checkpoint = model_files(Path(path))
    description = read_description(folder)
    device = ConfigGCN(device_target=device_target, device_id=device_id)
    use_device(device.device_target, device.device_id)
    version = description.get("format_version") if isinstance(description, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise MindGCNError(f"{folder} holds a model of format {version}, newer than this mindgcn. Upgrade mindgcn.")
    weights, _ = load_checkpoint(checkpoint)
    known, arrays = _read_arrays(folder / ARRAYS)
    try:
        if description["arrays_crc32"] != _crc32(known | arrays):
            raise ValueError(f"{ARRAYS} is another run's")
        if not 0 < description["temperature"] < math.inf:
            raise ValueError(f"its temperature is {description['temperature']}")
        model = Model(
            ConfigGCN(**description["settings"], device_target=device_target, device_id=device_id),
            tuple(description["class_names"]),
            description["multi_label"],
            Preparation.from_state(description["preparation"], arrays),
            weights,
            description["temperature"],
            known,
        )
    except (MindGCNError, ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition(". ")[0]
        raise MindGCNError(f"Cannot use {folder / DESCRIPTION}: {cause}. {COPY_AGAIN}") from error
    _check_shapes(model, checkpoint)
    return model


def _read_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """What the model knows of its training graph, and the arrays of its feature preparation."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
    except (OSError, ValueError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise MindGCNError(f"{path} is {'damaged' if path.exists() else 'missing'}. {COPY_AGAIN}") from error
    prepared = [name for name in arrays if name.startswith(PREPARATION)]
    return arrays, {name.removeprefix(PREPARATION): arrays.pop(name) for name in prepared}


def _crc32(arrays: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def _check_shapes(model: Model, checkpoint: Path) -> None:
    network = GCN(model.config, len(model.feature_names), len(model.class_names))
    needed = {parameter.name: parameter.shape for parameter in network.get_parameters()}
    found = {name: array.shape for name, array in model.weights.items()}
    for name in sorted(needed.keys() | found.keys()):
        if needed.get(name) != found.get(name):
            raise MindGCNError(
                f"{checkpoint} belongs to another model: {name} is {found.get(name, 'absent')}, where "
                f"{DESCRIPTION} needs {needed.get(name, 'none')}. Use the files of one run."
            )
