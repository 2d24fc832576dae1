"""A model's three files: its weights, its arrays, and the description that ties them together."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..config import ConfigGCN, layer_name, restored
from ..errors import MindGCNError
from ..features import Preparation
from ..gcn import GCN
from ..graph import Reading
from ..ops.turns import exclusive
from ..ops.weights import Weights, load_weights
from ..system.atomic import atomic_path, write_text
from ..tasks import Task
from .checkpoint import load_checkpoint, save_checkpoint
from .description import COPY_AGAIN, FORMAT_VERSION, model_files, read_description, unusable
from .folder import ARRAYS, DESCRIPTION, WEIGHTS
from .migration import known_nodes, task_description

PREPARATION, FALLBACK = "preparation.", "fallback."

Arrays = dict[str, np.ndarray]
Self = TypeVar("Self", bound="StoredModel")


@dataclass(frozen=True, eq=False, repr=False)
class StoredModel:
    """All that is kept of a trained model.

    Attributes:
        known: What it takes to recognise the nodes of its training graph, and the examples of its split.
        reading: How its training graph's tables were read.
        fallback: If some of its inputs exist only on its training graph, a model without them, for any other graph.
    """

    config: ConfigGCN
    task: Task
    preparation: Preparation
    weights: Weights
    known: Arrays
    reading: Reading = field(default_factory=Reading)
    fallback: "StoredModel | None" = None

    @property
    def self_loop_weight(self) -> float:
        """λ in A + λI, as set or as learned."""
        learned = self.config.learn_self_loop
        return math.exp(self.weights["log_self_loop"].item()) if learned else self.config.self_loop_weight

    def plain_config(self) -> ConfigGCN:
        """The same model in fp32, with a learned λ as a constant of Â."""
        return replace(self.config, precision="fp32", learn_self_loop=False, self_loop_weight=self.self_loop_weight)

    def network(self, config: ConfigGCN) -> GCN:
        """For exporting and explaining, which reach into the convolution."""
        if config.layer is not None:
            raise MindGCNError(
                f"Only the built-in convolution can be exported or explained, and this model has "
                f"{layer_name(config.layer)}. It predicts in Python, after `load_model(folder, layer=...)`."
            )
        network = self.task.network(config, len(self.preparation.feature_names))
        load_weights(network.get_parameters(), self.weights)
        return network

    @exclusive()
    def save(self, folder: str | os.PathLike) -> None:
        """The description is written last: a folder that has one holds a whole model."""
        description, weights, arrays = self._parts()
        if self.fallback:
            description["fallback"], more_weights, more_arrays = self.fallback._parts()
            weights, arrays = weights | _prefixed(FALLBACK, more_weights), arrays | _prefixed(FALLBACK, more_arrays)
        arrays |= self.known
        save_checkpoint(Path(folder, WEIGHTS), weights)
        with atomic_path(Path(folder, ARRAYS)) as staged:
            np.savez(staged, **arrays)
        description |= {"reading": self.reading.as_json(), "arrays_crc32": _crc32(arrays)}
        text = json.dumps({"format_version": FORMAT_VERSION} | description, indent=1, ensure_ascii=False)
        write_text(Path(folder, DESCRIPTION), text)

    @classmethod
    def read(cls: type[Self], path: Path, local_settings: Mapping[str, Any], layer: Any = None) -> Self:
        """`path` is a run folder, or a checkpoint in one."""
        folder, checkpoint = model_files(path)
        description, weights, arrays = read_description(folder), load_checkpoint(checkpoint)[0], _load(folder / ARRAYS)

        if isinstance(description.get("settings"), dict):  # a wrong layer is not damage to the files
            restored(description["settings"], layer, folder)

        def assembled(part: Mapping[str, Any], weights: Weights, arrays: Arrays) -> Self:
            weighted = bool(arrays["weighted"]) if "weighted" in arrays else None  # only version 1 has it there
            is_old = (version := description["format_version"]) < 3
            known = known_nodes(arrays) if is_old and part is description else arrays
            task = Task.from_json(task_description(part, version) if is_old else part)
            preparation = Preparation.from_state(part["preparation"], _take(PREPARATION, arrays), weighted=weighted)
            config = ConfigGCN(**restored(part["settings"], layer, folder), **local_settings)
            return cls(config, task, preparation, weights, known, description["reading"])

        try:
            if description["arrays_crc32"] != _crc32(arrays):
                raise ValueError(f"{ARRAYS} is another run's")
            spare = _take(FALLBACK, weights), _take(FALLBACK, arrays)
            fallback = assembled(description["fallback"], *spare) if "fallback" in description else None
            model = replace(assembled(description, weights, arrays), fallback=fallback)
        except (MindGCNError, ValueError, KeyError, TypeError) as error:
            raise unusable(folder, error) from error
        for each in filter(None, (model, fallback)):
            each._check_shapes(checkpoint)
        return model

    def _parts(self) -> tuple[dict[str, Any], Weights, Arrays]:
        preparation, arrays = self.preparation.state()
        description = {"settings": self.config.as_json(), **self.task.as_json(), "preparation": preparation}
        return description, self.weights, _prefixed(PREPARATION, arrays)

    def _check_shapes(self, checkpoint: Path) -> None:
        portable = replace(self.config, aggregation="portable")  # the one backend that every machine can build
        network = self.task.network(portable, len(self.preparation.feature_names))
        needed = {parameter.name: parameter.shape for parameter in network.get_parameters()}
        found = {name: array.shape for name, array in self.weights.items()}
        source = layer_name(self.config.layer) or DESCRIPTION
        way_out = "Give the layer as it was in training" if self.config.layer else "Use the files of one run"
        for name in sorted(needed.keys() | found.keys()):
            if needed.get(name) != found.get(name):
                raise MindGCNError(
                    f"{checkpoint} belongs to another model: {name} is {found.get(name, 'absent')}, where "
                    f"{source} needs {needed.get(name, 'none')}. {way_out}."
                )


def _load(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
    except (OSError, ValueError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise MindGCNError(f"{path} is {'damaged' if path.exists() else 'missing'}. {COPY_AGAIN}") from error


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _take(prefix: str, arrays: Arrays) -> Arrays:
    """Remove the arrays whose names have this prefix, and return them without it."""
    return {name.removeprefix(prefix): arrays.pop(name) for name in list(arrays) if name.startswith(prefix)}


def _crc32(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays, key=lambda name: name.removeprefix(PREPARATION)):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum
