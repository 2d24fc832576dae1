"""The checkpoint from which a killed run continues to the result of an unbroken one."""

import time
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..config import LOCAL_SETTINGS, ConfigGCN
from ..dataset import Dataset
from ..errors import MindGCNError
from ..gcn import Weights
from ..report.findings import Snapshot
from ..runs.checkpoint import load_checkpoint, save_checkpoint
from ..system import interrupts
from .loop import Epoch, Progress

FORMAT_VERSION = 1
SECONDS_BETWEEN = 2.0
TIME_SHARE = 0.02  # of a run, at most, goes into saving


@dataclass
class Journal:
    """All that a run has done so far."""

    config: ConfigGCN
    reasons: list[str]
    data: int = 0  # a checksum of what it trains on
    results: list[dict[str, Any]] = field(default_factory=list)  # of the finished seeds
    first: Progress | None = None  # the first seed once it is finished, since its model is the one kept
    snapshots: list[Snapshot] = field(default_factory=list)
    current: Progress | None = None
    state: Weights = field(default_factory=dict)  # the trainer's, at the end of `current`

    def save(self, path: Path) -> None:
        seeds = {name: progress for name in ("first", "current") if (progress := getattr(self, name))}
        groups = {name: progress.best_weights for name, progress in seeds.items()} | {"state": self.state}
        groups["snapshot"] = {str(snapshot.epoch): snapshot.embeddings for snapshot in self.snapshots}
        note = {
            "format_version": FORMAT_VERSION,
            "settings": {name: value for name, value in asdict(self.config).items() if name not in LOCAL_SETTINGS},
            "reasons": self.reasons,
            "data": self.data,
            "results": self.results,
            "seeds": {name: (each.seed, each.history, each.best_epoch) for name, each in seeds.items()},
            "snapshots": [(snapshot.epoch, snapshot.val_accuracy) for snapshot in self.snapshots],
        }
        arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
        save_checkpoint(path, arrays, note)

    @classmethod
    def load(cls, path: Path, given: dict[str, Any]) -> "Journal":
        """`given` are the settings named now, which must not contradict those of the run."""
        arrays, note = load_checkpoint(path)
        if not isinstance(note, dict) or note.get("format_version") != FORMAT_VERSION:
            raise MindGCNError(f"{path} is not a checkpoint that this mindgcn can resume. Upgrade, or start a new run.")
        for name, value in note["settings"].items():
            if given.get(name) not in (None, "auto", value):
                raise MindGCNError(f"{path} was started with {name} {value}, not {given[name]}. Leave that flag out.")

        def group(name: str) -> Weights:
            return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

        seeds = {
            name: Progress(seed, [Epoch(*row) for row in history], best_epoch, group(name))
            for name, (seed, history, best_epoch) in note["seeds"].items()
        }
        snapshots = [Snapshot(epoch, accuracy, arrays[f"snapshot/{epoch}"]) for epoch, accuracy in note["snapshots"]]
        config = ConfigGCN(**note["settings"], **{name: given[name] for name in LOCAL_SETTINGS if name in given})
        first, current = seeds.get("first"), seeds.get("current")
        return cls(config, note["reasons"], note["data"], note["results"], first, snapshots, current, group("state"))


class SaveTimer:
    """Says when a checkpoint is worth its time."""

    def __init__(self) -> None:
        self._next = time.monotonic() + SECONDS_BETWEEN

    def is_due(self) -> bool:
        return interrupts.pending() or time.monotonic() >= self._next

    def saved(self, seconds_taken: float) -> None:
        self._next = time.monotonic() + max(SECONDS_BETWEEN, seconds_taken / TIME_SHARE)


def checksum(dataset: Dataset) -> int:
    """Of all that training reads."""
    features, edges, split = dataset.prepared.features, dataset.prepared.cutter.adjacency, dataset.split
    values = [features] if isinstance(features, np.ndarray) else [features.data, features.indices]
    seen = np.concatenate([split.train, split.val])
    total = 0
    for array in (*values, edges.data, edges.indices, seen, dataset.labels[seen]):
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total
