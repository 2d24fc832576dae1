"""The race of `auto`: each candidate trains for a short time, and the best on the validation nodes is carried on."""

from dataclasses import replace
from typing import NamedTuple

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..runs.findings import Snapshot
from ..system.progress import log
from ..training.listeners import Snapshots
from ..training.loop import Progress, train
from ..training.seeds import HeadStart
from .candidates import DOUBTFUL, Settings
from .trials import Trials

RACE_SECONDS, FINAL_SECONDS = 15, 90  # for each candidate and for the winner, by `epoch_seconds`
# With few validation nodes a larger model often leads by luck, so it has to beat these by that many nodes' worth.
SMALLEST, MARGIN = ("degrees", "paper", "no edges"), 2


class Winner(NamedTuple):
    settings: Settings
    why: str
    fallback: Settings | None = None  # of the best other candidate that can predict on other graphs
    head_start: HeadStart | None = None


def race(trials: Trials) -> Winner:
    traits, candidates = trials.candidates()
    runners, results = _Race(trials, candidates), "no race was needed"
    if len(candidates) > 1:
        log.info("Racing %d candidates on the validation nodes: %s.", len(candidates), ", ".join(candidates))
        results = runners.run()
    winner, *others = runners.ranking() or candidates
    fallback = next(filter(None, map(runners.as_fallback, others)), None)
    why = f"{traits}. Validation {trials.dataset.task.describe().title}: {results}. Taking {winner}"
    return Winner(runners.final_settings(winner), why, fallback, runners.head_start)


class _Race:
    """One candidate trains at a time, so the race needs no more memory than the largest of them."""

    def __init__(self, trials: Trials, candidates: dict[str, Settings]) -> None:
        self.trials, self.candidates = trials, candidates
        self.scores: dict[str, float] = {}
        self.head_start: HeadStart | None = None  # the leader's

    def run(self) -> str:
        """Returns the scores in words."""
        failures = []
        for name in self.candidates:
            try:
                self._train(name)
            except MindGCNError as error:  # it diverged, or does not fit in memory
                failures.append(error)
        if not self.scores:
            raise failures[0]
        return ", ".join(f"{name} {self.trials.in_words(score)}" for name, score in self.scores.items())

    def ranking(self) -> list[str]:
        """The best first. Of two that tie, the simpler one leads."""
        nodes = len(self.trials.dataset.split.val)
        scored = [name for name in self.candidates if name in self.scores]
        return sorted(scored, key=lambda name: _handicap(name) - round(self.scores[name] * nodes, 3))

    def final_settings(self, name: str) -> Settings:
        return self.candidates[name] | {"epochs": self.trials.affordable_epochs(self.candidates[name], FINAL_SECONDS)}

    def as_fallback(self, name: str) -> Settings | None:
        config = replace(ConfigGCN(**self.candidates[name] | self.trials.given), split_file=None)
        return config.as_json() if config == config.for_any_graph() else None

    def _train(self, name: str) -> None:
        """With the settings that it would have as the winner, so that the race gives the start of that very run."""
        trials, snapshots = self.trials, list[Snapshot]()
        epochs = trials.affordable_epochs(self.candidates[name], RACE_SECONDS)
        dataset, _ = trials.prepare(self.final_settings(name))
        with trials.started(name, dataset, epochs) as (trainer, bar):
            filming = [Snapshots(dataset, trainer, snapshots)] if dataset.config.save_TSNE else []
            progress = train(trainer, Progress(dataset.config.seed), [bar, *filming], until=epochs)
            head_start = HeadStart(dataset.config, progress, trainer.state(), snapshots)
        del trainer, filming  # scoring a large graph needs their memory
        self.scores[name] = trials.score(progress)
        if self.ranking()[0] == name:
            self.head_start = head_start


def _handicap(name: str) -> int:
    """In validation nodes."""
    return MARGIN * ((name not in SMALLEST) + name.endswith(DOUBTFUL))
