"""Searching settings with Optuna. It starts from the designs of `auto`, and varies the one that it picks."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from ..config import LOCAL_SETTINGS, ConfigGCN
from ..errors import MindGCNError
from ..system.progress import log
from ..training.loop import Progress
from ..training.resuming import checksum
from .candidates import Settings
from .trials import Trials

FORMAT_VERSION = 1
TRIAL_SECONDS = 60  # by `epoch_seconds`
CHECKS = (0.1, 0.2, 0.4)  # the shares of a trial's epochs after which it may be pruned
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)

# Changes to a design, so that every trial has the same parameters and all zeros is the design itself.
STEPS = {"learning_rate": 2, "weight_decay": 3, "hidden1": 2, "dropout": 3, "input_dropout": 3, "reach": 2, "loop": 2}


@dataclass(frozen=True)
class Budget:
    """The search ends when either is used up. A trial that is under way at that moment is cut short."""

    trials: float = math.inf
    minutes: float = math.inf


class _Pruned(Exception):
    pass


def search(trials: Trials, budget: Budget, journal: Path | None = None) -> tuple[Settings, str]:
    """The best settings on the validation nodes, and a clause on them. A `journal` that exists is continued."""
    _, designs = trials.designs()
    study = _open_study(trials, journal)
    while len(done := study.get_trials(False, FINISHED)) < budget.trials:
        seconds_left = 60 * budget.minutes - sum(trial.user_attrs["seconds"] for trial in done)
        if done and seconds_left <= 0:
            break
        # A sampler of its own makes each trial the same whether or not the search was killed before it.
        study.sampler = optuna.samplers.TPESampler(seed=ConfigGCN(**trials.given).seed + len(done), multivariate=True)
        if len(done) < len(designs) and not study.get_trials(False, [TrialState.WAITING]):
            study.enqueue_trial({"design": list(designs)[len(done)], **dict.fromkeys(STEPS, 0)})
        _try(study, trials, designs, len(done) + 1, seconds_left)

    completed = study.get_trials(False, [TrialState.COMPLETE])
    if not completed:
        raise MindGCNError(f"No trial could finish. The last: {done[-1].user_attrs['outcome']}")
    best = max(completed, key=lambda trial: trial.values[0])
    return best.user_attrs["settings"], f"the best of {len(done)} trials, with validation accuracy {best.value:.1%}"


def _open_study(trials: Trials, journal: Path | None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = JournalStorage(JournalFileBackend(str(journal), _NoLock(str(journal)))) if journal else None
    pruner = optuna.pruners.PercentilePruner(50, n_startup_trials=4)
    study = optuna.create_study(
        storage=storage, study_name="gcn", direction="maximize", pruner=pruner, load_if_exists=True
    )
    settings = {name: value for name, value in trials.given.items() if name not in LOCAL_SETTINGS}
    subject = {"format_version": FORMAT_VERSION, "settings": settings, "data": checksum(trials.dataset)}
    if study.user_attrs.get("subject", subject) != subject:
        raise MindGCNError(f"{journal} was started with other data or settings. Repeat those, or start a new search.")
    study.set_user_attr("subject", subject)
    for unfinished in study.get_trials(False, [TrialState.RUNNING]):
        study.tell(unfinished.number, state=TrialState.FAIL)
    return study


def _try(study: optuna.Study, trials: Trials, designs: dict[str, Settings], number: int, seconds_left: float) -> None:
    trial, started = study.ask(), time.monotonic()
    name = trial.suggest_categorical("design", list(designs))
    settings = _varied(designs[name], {key: trial.suggest_int(key, -most, most) for key, most in STEPS.items()})
    checks: dict[int, int] = {}

    def judge(progress: Progress) -> None:
        if (check := checks.get(len(progress.history))) is not None:
            trial.report(progress.best.val_acc, check)
            if number > len(designs) and trial.should_prune():
                raise _Pruned(f"pruned at {progress.best.val_acc:.1%}")
        if number > 1 and time.monotonic() - started > seconds_left:
            raise _Pruned("out of time")

    try:
        settings["epochs"] = trials.affordable_epochs(settings, TRIAL_SECONDS)
        checks |= {round(share * settings["epochs"]): check for check, share in enumerate(CHECKS)}
        score = round(trials.run(f"trial {number}", settings, TRIAL_SECONDS, [judge]).best.val_acc, 5)
        outcome = f"validation accuracy {score:.1%}"
    except (_Pruned, MindGCNError) as ending:  # or it diverged, or does not fit in memory
        score, outcome = None, str(ending)
    for key, value in {"settings": settings, "outcome": outcome, "seconds": time.monotonic() - started}.items():
        trial.set_user_attr(key, value)
    study.tell(trial, score, TrialState.PRUNED if score is None else TrialState.COMPLETE)
    log.info("Trial %d, from the design %s: %s", number, name, outcome)


def _varied(design: Settings, steps: dict[str, int]) -> Settings:
    base = ConfigGCN(**design)

    def rate(value: float, step: int) -> float:
        return round(min(max(value + step / 10, 0), 0.9), 1)

    changed: dict[str, Any] = {
        "learning_rate": base.learning_rate * 2.0 ** steps["learning_rate"],
        "weight_decay": float(f"{base.weight_decay * 2.5 ** steps['weight_decay']:.2g}"),
        "hidden1": int(base.hidden1 * 2.0 ** steps["hidden1"]),
        "dropout": rate(base.dropout, steps["dropout"]),
        "input_dropout": rate(base.feature_dropout, steps["input_dropout"]),
        "self_loop_weight": 2.0 ** steps["loop"],
    }
    if base.hops > 1:
        return design | changed | {"hops": max(2, round(base.hops * 1.4 ** steps["reach"]))}
    return design | changed | {"layers": max(1, base.layers + steps["reach"])}


class _NoLock(JournalFileOpenLock):
    """One process writes a study. Optuna's own lock is a file, which a kill would leave in the way."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        return
