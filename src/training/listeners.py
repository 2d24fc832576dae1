"""Those who follow the training loop: the log, and the frames of the animation."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from ..report.findings import Snapshot
from ..runtime.inference import Predictor
from ..system.progress import log
from .loop import Progress
from .trainer import Trainer

SNAPSHOTS = 32


@dataclass
class EpochLog:
    """The model zoo's line for each epoch, and a bar."""

    bar: tqdm
    lines: bool

    def __call__(self, progress: Progress) -> None:
        if self.lines:
            line = "Epoch: %04d train_loss= %.5f train_acc= %.5f val_loss= %.5f val_acc= %.5f time= %.5f"
            log.info(line, *progress.history[-1])
        self.bar.update(len(progress.history) - self.bar.n)


class Snapshots:
    """Adds the sampled nodes' embeddings to `taken`, more often in the early epochs, when they move fastest."""

    def __init__(self, predictor: Predictor, sample: np.ndarray, trainer: Trainer, taken: list[Snapshot]) -> None:
        self.predictor, self.sample, self.trainer, self.taken = predictor, sample, trainer, taken
        prepared, config = predictor.prepared, trainer.config
        self.epochs = set(np.round(np.linspace(0, 1, SNAPSHOTS) ** 2 * config.epochs).astype(int).tolist())
        field = prepared.field(sample, fanout=config.fanout if config.batch_size else 0)
        self.inputs = prepared.fixed_inputs(field, for_gradient=False)
        if not taken:
            self._take(0, None)

    def __call__(self, progress: Progress) -> None:
        if len(progress.history) in self.epochs:
            self._take(len(progress.history), progress.history[-1].val_acc)

    def _take(self, epoch: int, val_accuracy: float | None) -> None:
        embeddings = self.predictor.on_field(self.trainer.weights(), self.inputs).embeddings
        self.taken.append(Snapshot(epoch, val_accuracy, embeddings[: len(self.sample)].copy()))
