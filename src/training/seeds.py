"""Training each seed of a run in turn."""

from collections.abc import Iterator
from typing import NamedTuple

from ..config import ConfigGCN
from ..dataset import Dataset
from ..ops.weights import Weights
from ..runs.findings import Snapshot
from ..runtime.workers import Team
from ..system.progress import log, progress_bar
from .listeners import Checkpoints, EpochLog, Snapshots, log_epoch
from .loop import Listener, Progress, train
from .resuming import Journal
from .trainer import Trainer


class HeadStart(NamedTuple):
    """The first epochs of a run's first seed, trained before the run began."""

    config: ConfigGCN
    progress: Progress
    state: Weights  # the trainer's
    snapshots: list[Snapshot]

    def hand_over(self, journal: Journal, snapshots: list[Snapshot]) -> None:
        """Make it look as if the run had trained these epochs itself, in its log too."""
        journal.current, journal.state = self.progress, dict(self.state)
        self.state.clear()  # so that its memory is free once the journal has moved on
        snapshots += self.snapshots
        for number, epoch in enumerate(self.progress.history, 1):
            log_epoch(number, epoch)


def train_seeds(
    dataset: Dataset,
    journal: Journal,
    team: Team,
    checkpoints: Checkpoints | None = None,
    snapshots: list[Snapshot] | None = None,
) -> Iterator[Progress]:
    """Carry the journal on, and yield each seed as it ends. The caller then passes its result to `journal.finish`."""
    config, trainer = dataset.config, Trainer(dataset, team)
    saving: list[Listener] = [lambda _: checkpoints.save_if_due(trainer)] if checkpoints else []
    for number in range(len(journal.results), config.runs):
        progress = journal.current = journal.current or Progress(config.seed + number)
        if journal.state:
            trainer.restore(journal.state)
        else:
            trainer.start(progress.seed)
        with progress_bar(f"Seed {progress.seed}", config.epochs, "epoch") as bar:
            filming = [Snapshots(dataset, trainer, snapshots)] if snapshots is not None and number == 0 else []
            train(trainer, progress, [EpochLog(bar, lines=number == 0), *filming, *saving])
        if number == 0 and len(progress.history) < config.epochs:
            log.info("Early stopping...")
        journal.state = {}
        if number == config.runs - 1:
            trainer.close()
            del trainer, filming  # scoring a large graph needs their memory
        yield progress
