"""The checkpoint from which a killed run continues to the result of an unbroken one."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..config import LOCAL_SETTINGS, ConfigGCN, checked, restored
from ..dataset import Dataset
from ..errors import MindGCNError
from ..ops.weights import Weights
from ..runs.checkpoint import load_checkpoint, save_checkpoint
from .loop import Progress

FORMAT_VERSION = 3
VERSION_1_METRICS = "train_loss", "train_acc", "val_loss", "val_acc", "time"


@dataclass
class Journal:
    """All that a run has done so far."""

    config: ConfigGCN
    reasons: list[str]
    command: str  # that repeats the run
    data: int = 0  # a checksum of what it trains on
    fallback: dict[str, Any] | None = None  # the settings for a fallback model, if the race found any
    results: list[dict[str, Any]] = field(default_factory=list)  # of the finished seeds
    first: Progress | None = None  # the first seed once it is finished, since its model is the one kept
    current: Progress | None = None
    state: Weights = field(default_factory=dict)  # the trainer's, while `current` has epochs to go
    version: int = FORMAT_VERSION  # in which it was stored

    def finish(self, result: dict[str, Any]) -> None:
        self.results.append(result)
        self.first, self.current = self.first or self.current, None

    def save(self, path: Path) -> None:
        seeds = {name: progress for name in ("first", "current") if (progress := getattr(self, name))}
        groups = {name: progress.best_weights for name, progress in seeds.items()} | {"state": self.state}
        note = {
            "format_version": FORMAT_VERSION,
            "settings": self.config.as_json(),
            "reasons": self.reasons,
            "command": self.command,
            "data": self.data,
            "fallback": self.fallback,
            "results": self.results,
            "seeds": {name: (each.seed, each.history, each.best_epoch) for name, each in seeds.items()},
        }
        arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
        save_checkpoint(path, arrays, note)

    @classmethod
    def load(cls, path: Path, given: dict[str, Any], command: str = "") -> "Journal":
        """`given` are the settings named now, which must not contradict those of the run."""
        arrays, note = load_checkpoint(path)
        if not isinstance(note, dict) or note.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise MindGCNError(f"{path} is not a checkpoint that this mindgcn can resume. Upgrade, or start a new run.")
        if note["format_version"] == 1:
            note["command"] = command
            for _, history, _ in note["seeds"].values():
                history[:] = [dict(zip(VERSION_1_METRICS, row[1:], strict=True)) for row in history]
        note["settings"].setdefault("skewed_scale", "logarithmic")  # the only one before there was a choice
        note["settings"] = restored(note["settings"], given.get("layer"), path)
        for name, value in checked(note["settings"]).items():
            if name != "split_file" and given.get(name) not in (None, "auto", value):  # the checksum covers the split
                raise MindGCNError(f"{path} was started with {name} {value}, not {given[name]}. Leave that flag out.")

        def group(name: str) -> Weights:
            return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

        seeds = {name: Progress(seed, rows, best, group(name)) for name, (seed, rows, best) in note["seeds"].items()}
        first, current = seeds.get("first"), seeds.get("current")
        local = {name: given[name] for name in (*LOCAL_SETTINGS, "split_file") if name in given}
        config = ConfigGCN(**note["settings"] | local)
        so_far = note["results"], first, current, group("state"), note["format_version"]
        return cls(config, note["reasons"], note["command"], note["data"], note.get("fallback"), *so_far)


def checksum(dataset: Dataset) -> int:
    """Of all that training reads."""
    features, edges, split = dataset.prepared.features, dataset.prepared.cutter.adjacency, dataset.split
    values = [features] if isinstance(features, np.ndarray) else [features.data, features.indices]
    seen = np.concatenate([split.train, split.val])
    values_seen = (
        dataset.labels.values if len(dataset.labels.values) else dataset.graph.labels
    )  # or those of a pair's ends
    labels = [] if values_seen is None else [values_seen[seen]]
    total = 0
    for array in (*values, edges.data, edges.indices, seen, *labels):
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total
