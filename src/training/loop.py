"""The one training loop. Logs, checkpoints and pictures listen to it; it knows none of them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..errors import MindGCNError
from ..ops.weights import Weights
from ..system import interrupts
from .trainer import Trainer

WARM_UP_STEPS = 50  # validation can stay flat this long before the model starts to learn

Epoch = dict[str, float]  # what `Trainer.epoch` returns


@dataclass
class Progress:
    """How far one seed has come. With the trainer's state, it is all that resuming needs."""

    seed: int
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: Weights = field(default_factory=dict)

    @property
    def best(self) -> Epoch:
        return self.history[self.best_epoch - 1]


class Diverged(MindGCNError):
    pass


Listener = Callable[[Progress], None]


def train(
    trainer: Trainer, progress: Progress, listeners: Iterable[Listener] = (), until: float = math.inf
) -> Progress:
    """Carry `progress` on to the last epoch, an early stop or the epoch `until`. The trainer must be in its state."""
    config = trainer.config
    while (left := min(config.epochs, until, _earliest_stop(trainer, progress)) - len(progress.history)) > 0:
        number = len(progress.history) + 1
        epoch = trainer.epoch(progress.seed, number, int(left))
        if not math.isfinite(epoch["train_loss"] + epoch.get("val_loss", 0)):
            way_out = "Lower --learning_rate" + (" or use --precision fp32" if config.precision == "fp16" else "")
            raise Diverged(f"The loss turned NaN or infinite in epoch {number}. {way_out}.")

        progress.history.append(epoch)
        if number == 1 or "val_loss" not in epoch or _merit(trainer, epoch) > _merit(trainer, progress.best):
            progress.best_epoch, progress.best_weights = number, trainer.weights()
        for listener in listeners:
            listener(progress)
        if not trainer.is_ahead:  # only then is there a state to resume from
            interrupts.check()
    return progress


def _merit(trainer: Trainer, epoch: Epoch) -> tuple[float, ...]:
    """Higher is better. The loss breaks ties in the target's metric, which are common with few validation nodes."""
    if trainer.config.monitor == "loss":
        return (-epoch["val_loss"],)
    return epoch[f"val_{trainer.target.describe().short}"], -epoch["val_loss"]


def _earliest_stop(trainer: Trainer, progress: Progress) -> float:
    """The epoch after which a run stops, unless it improves again.

    A metric can stay flat while the model learns, so a loss that still falls keeps a run going too.
    """
    patience, history = trainer.config.early_stopping, progress.history
    if not patience:
        return math.inf
    stop = max(progress.best_epoch + patience, math.ceil(WARM_UP_STEPS / trainer.steps_per_epoch))
    if stop > len(history):
        return stop
    losses = [epoch["val_loss"] for epoch in history]
    return losses.index(min(losses)) + 1 + patience
