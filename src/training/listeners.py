"""Those who follow the training loop: the log, the snapshots for the animation, and the checkpoints."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..dataset import Dataset
from ..runs.findings import Snapshot, sample_nodes
from ..runs.folder import RESUME
from ..runs.snapshots import save_snapshots
from ..runtime.inference import Predictor
from ..system import interrupts
from ..system.progress import log
from .loop import Epoch, Progress
from .resuming import Journal
from .trainer import Trainer

SNAPSHOTS = 32
SECONDS_BETWEEN_CHECKPOINTS = 2.0
CHECKPOINT_SHARE = 0.02  # of a run's time, at most, goes into saving


def log_epoch(number: int, epoch: Epoch) -> None:
    """The model zoo's line."""
    log.info("Epoch: %04d %s", number, " ".join(f"{name}= {value:.5f}" for name, value in epoch.items()))


@dataclass
class EpochLog:
    """A line for each epoch, and a bar."""

    bar: tqdm
    lines: bool

    def __call__(self, progress: Progress) -> None:
        if self.lines:
            log_epoch(len(progress.history), progress.history[-1])
        self.bar.update(len(progress.history) - self.bar.n)


class Snapshots:
    """Adds some nodes' embeddings to `taken`, more often in the early epochs, when they move fastest."""

    def __init__(self, dataset: Dataset, trainer: Trainer, taken: list[Snapshot]) -> None:
        prepared, config = dataset.prepared, dataset.config
        self.trainer, self.taken, self.sample = trainer, taken, sample_nodes(dataset.graph)
        self.epochs = set(np.round(np.linspace(0, 1, SNAPSHOTS) ** 2 * config.epochs).astype(int).tolist())
        self.predictor = Predictor(prepared, dataset.task.output_dim)
        self.inputs = prepared.quick_inputs(self.sample)
        if not taken:
            self._take(0, None)

    def __call__(self, progress: Progress) -> None:
        if len(progress.history) in self.epochs:
            self._take(len(progress.history), progress.history[-1].get(f"val_{self.trainer.target.describe().short}"))

    def _take(self, epoch: int, val_score: float | None) -> None:
        embeddings = self.predictor.on_receptive_field(self.trainer.weights(), self.inputs).embeddings
        self.taken.append(Snapshot(epoch, val_score, embeddings[: len(self.sample)].copy()))


@dataclass
class Checkpoints:
    """Saves the journal and the snapshots into a run folder, whenever that is worth its time."""

    folder: Path
    journal: Journal
    snapshots: list[Snapshot]
    _due: float = field(default_factory=lambda: time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS)
    _snapshots_saved: int = 0

    def save_if_due(self, trainer: Trainer) -> None:
        if not trainer.is_ahead and (interrupts.pending() or time.monotonic() >= self._due):
            self.journal.state = trainer.state()
            self.save()

    def save(self) -> None:
        started = time.monotonic()
        self.journal.save(self.folder / RESUME)
        if len(self.snapshots) > self._snapshots_saved:
            save_snapshots(self.folder, self.snapshots)
            self._snapshots_saved = len(self.snapshots)
        self._due = time.monotonic() + max(SECONDS_BETWEEN_CHECKPOINTS, (time.monotonic() - started) / CHECKPOINT_SHARE)
