"""The race of `auto`: each candidate trains for a short time, and the best on the validation nodes is carried on."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..runs.findings import Snapshot
from ..runtime.inference import bytes_to_predict_whole
from ..system.progress import log
from ..training.listeners import Snapshots
from ..training.loop import WARM_UP_STEPS, Listener, Progress, train
from ..training.seeds import HeadStart
from .candidates import DOUBTFUL, Settings, epoch_seconds
from .trials import Trials
from .upper_bound import best_reachable

RACE_SECONDS, FINAL_SECONDS = 15, 90  # for each candidate and for the winner, by `epoch_seconds`
WORTH_SAVING = 1  # second; a candidate with less work left runs to its end, however far behind
SPARE_BYTES = 1 << 28  # dropping one takes an exact score, which needs memory beside that of its training
CLEAR_LEAD, CLEAR_NODES = 0.03, 10  # in the score, and at least in validation nodes
# With few validation nodes a larger model often leads by luck, so it has to beat these by that many nodes' worth.
SMALLEST, MARGIN = ("degrees", "paper", "no edges", "position alone"), 2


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
    why = f"{traits}. Validation {trials.dataset.task.target.describe().title}: {results}. Taking {winner}"
    return Winner(runners.final_settings(winner), why, fallback, runners.head_start)


class _Dropped(Exception):
    pass


class _Race:
    """One candidate trains at a time, so the race needs no more memory than the largest of them."""

    def __init__(self, trials: Trials, candidates: dict[str, Settings]) -> None:
        self.trials, self.candidates = trials, candidates
        self.scores: dict[str, float] = {}
        self.dropped: dict[str, int] = {}  # after how many epochs
        self.head_start: HeadStart | None = None  # the leader's

    def run(self) -> str:
        """Returns the scores in words."""
        failures = {}
        for name in reversed(self.candidates):  # the larger ones tend to win, and an early leader saves the most
            try:
                if not self._is_outclassed(name):
                    self._train(name)
            except MindGCNError as error:  # it diverged, or does not fit in memory
                failures[name] = error
        if not self.scores:
            raise failures[next(iter(self.candidates))]
        return ", ".join(self._result(name) for name in self.candidates if name not in failures)

    def ranking(self) -> list[str]:
        """The best first. Of two that tie, the simpler one leads."""
        scored = [name for name in self.candidates if name in self.scores]
        return sorted(scored, key=lambda name: -self._standing(name, self.scores[name]))

    def final_settings(self, name: str) -> Settings:
        return self.candidates[name] | {"epochs": self.trials.affordable_epochs(self.candidates[name], FINAL_SECONDS)}

    def as_fallback(self, name: str) -> Settings | None:
        config = replace(ConfigGCN(**self.candidates[name] | self.trials.given), split_file=None)
        return config.as_json() if config == config.for_any_graph() else None

    def _is_outclassed(self, name: str) -> bool:
        """Whether a consistency loss has put the leader out of a small candidate's reach, which saves compiling it.

        `paper` does about as well as `wide`, and `no edges` no better than the leader's weights do without the edges.
        """
        leader, trials = self.head_start, self.trials
        if not (leader and leader.config.consistency and "wide" in self.scores):
            return False
        if name == "paper":
            stand_in = self.scores["wide"]
        elif name == "no edges" and not leader.config.input_norm:  # a norm has learned the propagated features' scale
            trials.dataset = trials.dataset.with_config(replace(leader.config, hops=0))
            stand_in = trials.score(leader.progress)
        else:
            return False
        return self.scores[self.ranking()[0]] - stand_in > max(CLEAR_LEAD, CLEAR_NODES / len(trials.dataset.split.val))

    def _train(self, name: str) -> None:
        """With the settings that it would have as the winner, so that the race gives the start of that very run."""
        trials, snapshots = self.trials, list[Snapshot]()
        epochs = trials.affordable_epochs(self.candidates[name], RACE_SECONDS)
        dataset, _ = trials.prepare(self.final_settings(name))
        progress = Progress(dataset.config.seed)
        with trials.started(name, dataset, epochs) as (trainer, bar), suppress(_Dropped):
            filming = [Snapshots(dataset, trainer, snapshots)] if dataset.config.save_TSNE else []
            train(trainer, progress, [bar, *filming, self._judge(name, epochs)], until=epochs)
            state = trainer.state()
        del trainer, filming  # scoring a large graph needs their memory
        self.scores[name] = trials.score(progress)
        if self.ranking()[0] == name:
            self.head_start = HeadStart(dataset.config, progress, state, snapshots)

    def _judge(self, name: str, epochs: int) -> Listener:
        """Drops the candidate once it can be neither the winner nor the fallback."""
        dataset, config = self.trials.dataset, self.trials.dataset.config
        rivals = [other for other in self.scores if self.as_fallback(other) or not self.as_fallback(name)]
        to_beat = max((self._standing(other, self.scores[other]) for other in rivals), default=-math.inf)
        first = WARM_UP_STEPS / dataset.steps_per_epoch
        last, exact = epochs - WORTH_SAVING / epoch_seconds(dataset, config), -math.inf
        if (bytes_to_predict_whole(dataset.prepared, dataset.task.output_dim) or math.inf) > SPARE_BYTES:
            last = 0

        def is_hopeless(curve: list[float]) -> bool:
            return self._standing(name, best_reachable(max(exact, *curve), curve, config)) < to_beat

        def judge(progress: Progress) -> None:
            nonlocal exact
            curve = [epoch[f"val_{dataset.task.target.describe().short}"] for epoch in progress.history]
            if first <= len(curve) <= last and is_hopeless(curve):
                exact = self.trials.score(progress)  # sampled neighbours or a fixed threshold understate it
                if is_hopeless(curve):
                    self.dropped[name] = len(curve)
                    raise _Dropped

        return judge

    def _standing(self, name: str, score: float) -> float:
        """The score in validation nodes, less the margin that this candidate has to win by."""
        margin = MARGIN * ((name not in SMALLEST) + name.endswith(DOUBTFUL))
        return round(score * len(self.trials.dataset.split.val), 3) - margin

    def _result(self, name: str) -> str:
        if name not in self.scores:
            return f"{name} not tried"
        dropped = f" (dropped after {self.dropped[name]} epochs)" if name in self.dropped else ""
        return f"{name} {self.trials.in_words(self.scores[name])}{dropped}"
