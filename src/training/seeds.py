"""Training each seed of a run in turn, and scoring it."""

import statistics
import time
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..dataset import Dataset
from ..model.evaluation import score_test_nodes
from ..report.findings import sample_nodes
from ..runtime.device import on_device
from ..runtime.inference import Outputs, Predictor
from ..runtime.workers import Team
from ..system.progress import log, progress_bar
from ..tasks.calibration import fit_temperature, probabilities
from ..tasks.scores import correct
from .listeners import EpochLog, Snapshots
from .loop import Listener, Progress, train
from .resuming import Journal, SaveTimer
from .trainer import Trainer


class Seeds:
    """Carries a journal to its end, saving it to `checkpoint` now and then."""

    def __init__(self, dataset: Dataset, journal: Journal, checkpoint: Path | None, team: Team) -> None:
        self.dataset, self.journal, self.checkpoint, self.team = dataset, journal, checkpoint, team
        self.config = dataset.prepared.config
        # Scores come from the same code and body as `predict` will use, so that a fresh process repeats them exactly.
        usual = on_device(replace(self.config, aggregation="auto"), dataset.graph.num_nodes)
        self.predictor = Predictor(replace(dataset.prepared, config=usual), dataset.graph.num_classes)
        self._timer = SaveTimer()
        self._first_outputs: Outputs | None = None

    def train(self) -> None:
        journal, config = self.journal, self.config
        trainer: Trainer | None = None
        while len(journal.results) < config.runs:
            trainer = trainer or Trainer(self.dataset, self.team)
            progress = self._train_seed(trainer)
            if len(journal.results) == config.runs - 1:
                trainer.close()
                trainer = None  # scoring a large graph needs its memory
            journal.results.append(self._figures(progress) if self.team.rank == 0 else {})
            journal.first, journal.current, journal.state = journal.first or progress, None, {}

    def first_outputs(self, first: Progress) -> Outputs:
        return self._first_outputs or self.predictor(first.best_weights)

    def _train_seed(self, trainer: Trainer) -> Progress:
        journal, is_first = self.journal, not self.journal.results
        if journal.current:
            trainer.restore(journal.state)
        else:
            journal.current = Progress(self.config.seed + len(journal.results))
            trainer.start(journal.current.seed)

        with progress_bar(f"Seed {journal.current.seed}", self.config.epochs, "epoch") as bar:
            listeners: list[Listener] = [EpochLog(bar, lines=is_first)]
            if is_first and self.config.save_TSNE and self.team.rank == 0:
                listeners.append(
                    Snapshots(self.predictor, sample_nodes(self.dataset.graph), trainer, journal.snapshots)
                )
            progress = train(trainer, journal.current, [*listeners, lambda _: self._save_if_due(trainer)])
        if is_first and len(progress.history) < self.config.epochs:
            log.info("Early stopping...")
        return progress

    def _save_if_due(self, trainer: Trainer) -> None:
        if self.checkpoint and self._timer.is_due():
            started = time.monotonic()
            self.journal.state = trainer.state()
            self.journal.save(self.checkpoint)
            self._timer.saved(time.monotonic() - started)

    def _figures(self, progress: Progress) -> dict[str, Any]:
        """The only place where training reads test labels, after the weights and the temperature are final."""
        started, labels, split = time.perf_counter(), self.dataset.labels, self.dataset.split
        outputs = self.predictor(progress.best_weights)
        self._first_outputs = outputs if not self.journal.results else self._first_outputs
        temperature = fit_temperature(outputs.logits[split.val], labels[split.val])
        validation = probabilities(outputs.logits[split.val], temperature, labels.ndim == 2)
        figures = {
            "seed": progress.seed,
            "val_accuracy": float(correct(validation, labels[split.val]).mean()),
            "epoch_ms": 1000 * statistics.median(epoch.time for epoch in progress.history),
            "epochs_run": len(progress.history),
            "best_epoch": progress.best_epoch,
            "temperature": temperature,
            "weights_crc32": zlib.crc32(
                b"".join(array.tobytes() for _, array in sorted(progress.best_weights.items()))
            ),
        }
        return figures | score_test_nodes(outputs.logits[split.test], labels[split.test], temperature, started)
