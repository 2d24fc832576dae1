"""Searching settings with Optuna. It starts from the candidates of `auto`, and varies the one that it picks."""

import os
import time
import warnings
from pathlib import Path
from typing import Any

import optuna
import yaml
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from ..config import ConfigGCN
from ..errors import MindGCNError
from ..system.atomic import write_error, write_text
from ..system.progress import log
from ..training.loop import Progress
from ..training.resuming import checksum
from .candidates import Settings
from .trials import Budget, Trials

FORMAT_VERSION = 2
TRIAL_SECONDS = 60  # by `epoch_seconds`
CHECKS = (0.1, 0.2, 0.4)  # the shares of a trial's epochs after which it may be pruned
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)

# Changes to a candidate, so that every trial has the same parameters and all zeros is the candidate itself.
STEPS = {"learning_rate": 2, "weight_decay": 3, "hidden1": 2, "dropout": 3, "input_dropout": 3, "reach": 2, "loop": 2}


class _Pruned(Exception):
    pass


def search(trials: Trials, budget: Budget, journal: Path | None = None) -> tuple[Settings, str]:
    """The best settings on the validation nodes, and a clause on them. A `journal` that exists is continued."""
    if not len(trials.dataset.split.val):
        raise MindGCNError(
            f"{trials.dataset.graph.name}: there are no validation nodes to search on. Label more nodes."
        )
    try:
        return _search(trials, budget, _open_study(trials, journal))
    except OSError as error:
        if journal is None:
            raise
        raise MindGCNError(f"{write_error(journal, error)} Then add --resume.") from error


def write_winner(path: Path, settings: Settings, why: str) -> None:
    write_text(path, f"# For --config_path: {why}\n{yaml.safe_dump(_stored(settings))}")
    log.info("The winning settings are in %s", path)


def _stored(settings: Settings) -> Settings:
    return {name: value for name, value in ConfigGCN(**settings).as_json().items() if name in settings}


def _search(trials: Trials, budget: Budget, study: optuna.Study) -> tuple[Settings, str]:
    _, candidates = trials.candidates()
    while len(done := study.get_trials(False, FINISHED)) < budget.trials:
        seconds_left = 60 * budget.minutes - sum(trial.user_attrs["seconds"] for trial in done)
        if done and seconds_left <= 0:
            break
        # A sampler of its own makes each trial the same whether or not the search was killed before it.
        study.sampler = _sampler(ConfigGCN(**trials.given).seed + len(done))
        if len(done) < len(candidates) and not study.get_trials(False, [TrialState.WAITING]):
            study.enqueue_trial({_parameter(candidates): list(candidates)[len(done)], **dict.fromkeys(STEPS, 0)})
        _try(study, trials, candidates, len(done) + 1, seconds_left)

    completed = study.get_trials(False, [TrialState.COMPLETE])
    if not completed:
        raise MindGCNError(f"No trial could finish. The last: {done[-1].user_attrs['outcome']}")
    best = max(completed, key=lambda trial: trial.values[0])
    return best.user_attrs["settings"], f"the best of {len(done)} trials, with {trials.validation(best.values[0])}"


def _parameter(candidates: dict[str, Settings]) -> str:
    """Optuna refuses other choices under a known name, and a study may come from a release with other candidates."""
    return f"candidate among {', '.join(candidates)}"


def _sampler(seed: int) -> optuna.samplers.TPESampler:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)  # as Optuna 4 calls `multivariate`
        return optuna.samplers.TPESampler(seed=seed, multivariate=True)


def _open_study(trials: Trials, journal: Path | None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if journal and journal.exists():
        os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)  # a full disk or a kill can cut the last line short
    storage = JournalStorage(JournalFileBackend(str(journal), _NoLock(str(journal)))) if journal else None
    pruner = optuna.pruners.PercentilePruner(50, n_startup_trials=4)
    study = optuna.create_study(
        storage=storage, study_name="gcn", direction="maximize", pruner=pruner, load_if_exists=True
    )
    subject = {"settings": _stored(trials.given), "data": checksum(trials.dataset)}
    stored = study.user_attrs.get("subject", subject | {"metric": trials.metric})
    trials.metric = stored.get("metric", "accuracy")  # version 1 knew no other
    if any(stored[key] != value for key, value in subject.items()):
        raise MindGCNError(f"{journal} was started with other data or settings. Repeat those, or start a new search.")
    study.set_user_attr("subject", subject | {"format_version": FORMAT_VERSION, "metric": trials.metric})
    for unfinished in study.get_trials(False, [TrialState.RUNNING]):
        study.tell(unfinished.number, state=TrialState.FAIL)
    return study


def _try(
    study: optuna.Study, trials: Trials, candidates: dict[str, Settings], number: int, seconds_left: float
) -> None:
    trial, started = study.ask(), time.monotonic()
    name = trial.suggest_categorical(_parameter(candidates), list(candidates))
    settings = _varied(candidates[name], {key: trial.suggest_int(key, -most, most) for key, most in STEPS.items()})
    checks: dict[int, int] = {}

    def judge(progress: Progress) -> None:
        if (check := checks.get(len(progress.history))) is not None:
            trial.report(so_far := trials.score(progress), check)
            if number > len(candidates) and trial.should_prune():
                raise _Pruned(f"pruned at {trials.in_words(so_far)}")
        if number > 1 and time.monotonic() - started > seconds_left:
            raise _Pruned("out of time")

    try:
        settings["epochs"] = trials.affordable_epochs(settings, TRIAL_SECONDS)
        checks |= {round(share * settings["epochs"]): check for check, share in enumerate(CHECKS)}
        score = round(trials.score(trials.run(f"trial {number}", settings, TRIAL_SECONDS, [judge])), 5)
        outcome = trials.validation(score)
    except (_Pruned, MindGCNError) as ending:  # or it diverged, or does not fit in memory
        score, outcome = None, str(ending)
    for key, value in {"settings": settings, "outcome": outcome, "seconds": time.monotonic() - started}.items():
        trial.set_user_attr(key, value)
    study.tell(trial, score, TrialState.PRUNED if score is None else TrialState.COMPLETE)
    log.info("Trial %d, from the candidate %s: %s", number, name, outcome)


def _varied(candidate: Settings, steps: dict[str, int]) -> Settings:
    base = ConfigGCN(**candidate)

    def rate(value: float, step: int) -> float:
        return round(min(max(value + step / 10, 0), 0.9), 1)

    changed: dict[str, Any] = {
        "learning_rate": base.learning_rate * 2.0 ** steps["learning_rate"],
        "weight_decay": float(f"{base.weight_decay * 2.5 ** steps['weight_decay']:.2g}"),
        "hidden1": int(base.hidden1 * 2.0 ** steps["hidden1"]),
        "dropout": rate(base.dropout, steps["dropout"]),
        "input_dropout": rate(base.feature_dropout, steps["input_dropout"]),
        "self_loop_weight": base.self_loop_weight * 2.0 ** steps["loop"],
    }
    if base.layers + base.head == 1:  # there is no hidden layer
        del changed["hidden1"], changed["dropout"]
    if base.hops > 1:
        return candidate | changed | {"hops": max(2, round(base.hops * 1.4 ** steps["reach"]))}
    return candidate | changed | {"layers": max(1, base.layers + steps["reach"])}


class _NoLock(JournalFileOpenLock):
    """One process writes a study. Optuna's own lock is a file, which a kill would leave in the way."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        return
