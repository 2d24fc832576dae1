"""A trained model: weights, and all else that it takes to use them on a graph."""

import json
import os
import zipfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from . import calibration, interrupts
from .atomic import atomic_path, write_text
from .checkpoint import load_checkpoint, save_checkpoint
from .config import LOCAL_SETTINGS, ConfigGCN
from .dataset import PreparedGraph
from .errors import MindGCNError
from .features import Preparation
from .formats import load
from .gcn import GCN, Weights
from .graph import Graph
from .inference import Outputs, Predictor
from .run_folder import ARRAYS, DESCRIPTION, WEIGHTS, read_description
from .runtime.device import on_device
from .scores import predicted

FORMAT_VERSION = 1
PREPARATION = "preparation."


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Every method takes a Graph, or anything else that `load` takes.

    Attributes:
        temperature: What the logits are divided by, so that a confidence of 0.8 is right 8 times in 10.
        known: Ids and labels of the training and validation nodes, and ids of the test nodes, so that an evaluation
            can leave out what the model has seen.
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

    def predict(self, graph: Any) -> np.ndarray:
        """(N,) each node's class name or, for a multi-label model, a tuple of them."""
        return self.names(predicted(self.predict_proba(graph), self.multi_label))

    def predict_proba(self, graph: Any) -> np.ndarray:
        """(N, C) probabilities, in the order of `class_names`."""
        return self.probabilities(self.outputs(graph).logits)

    def embed(self, graph: Any) -> np.ndarray:
        """(N, H) what the last layer reads."""
        return self.outputs(graph).embeddings

    def outputs(self, graph: Any) -> Outputs:
        predictor = self.predictor(load(graph))
        with interrupts.deferred():
            return predictor(self.weights)

    def predictor(self, graph: Graph) -> Predictor:
        config = on_device(replace(self.config, aggregation="auto"), graph.num_nodes)
        return Predictor(PreparedGraph.of(graph, self.preparation, config), len(self.class_names))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return calibration.probabilities(logits, self.temperature, self.multi_label)

    def names(self, classes: np.ndarray) -> np.ndarray:
        """Class names for class numbers (N,), or tuples of them for indicators (N, C)."""
        known = np.array(self.class_names, dtype=object)
        if classes.ndim == 1:
            return known[classes]
        return np.fromiter((tuple(known[row == 1]) for row in classes), dtype=object, count=len(classes))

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
        }
        write_text(Path(folder, DESCRIPTION), json.dumps(description, indent=1, ensure_ascii=False))


def load_model(folder: str | os.PathLike, *, device_target: str = "auto", device_id: int | None = None) -> Model:
    """The model of a run folder."""
    folder = Path(folder)
    try:
        description = read_description(folder)
        if description["format_version"] != FORMAT_VERSION:
            found = description["format_version"]
            raise MindGCNError(f"{folder} holds a model of format {found}, newer than this mindgcn. Upgrade mindgcn.")
        with np.load(folder / ARRAYS, allow_pickle=False) as stored:
            arrays = dict(stored)
        prepared = {name.removeprefix(PREPARATION): arrays.pop(name) for name in list(arrays) if PREPARATION in name}
        model = Model(
            ConfigGCN(**description["settings"], device_target=device_target, device_id=device_id),
            tuple(description["class_names"]),
            description["multi_label"],
            Preparation.from_state(description["preparation"], prepared),
            load_checkpoint(folder / WEIGHTS)[0],
            float(description["temperature"]),
            arrays,
        )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        cause = f"{DESCRIPTION} or {ARRAYS} in {folder} is damaged or missing ({error})"
        raise MindGCNError(f"{cause}. Copy the whole run folder again, or train again.") from error
    _check_shapes(model, folder)
    return model


def _check_shapes(model: Model, folder: Path) -> None:
    network = GCN(model.config, len(model.preparation.feature_names), len(model.class_names))
    needed = {parameter.name: parameter.shape for parameter in network.get_parameters()}
    found = {name: array.shape for name, array in model.weights.items()}
    for name in sorted(needed.keys() | found.keys()):
        if needed.get(name) != found.get(name):
            raise MindGCNError(
                f"{folder / WEIGHTS} belongs to another model: {name} is {found.get(name, 'absent')}, where "
                f"{DESCRIPTION} needs {needed.get(name, 'none')}. Use the two files of one run."
            )
