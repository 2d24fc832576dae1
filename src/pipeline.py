"""From a graph to a run: split, choose settings, train, save, score, draw."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from .config import ConfigGCN, layer_name, named_settings
from .dataset import Dataset
from .errors import MindGCNError
from .formats import load
from .graph import Graph, Split
from .model.fallback import fallback_model
from .model.model import Model
from .model.run import Run
from .model.scoring import Scorer
from .ops.turns import exclusive
from .runs.findings import Snapshot
from .runs.folder import RESUME, SNAPSHOTS, STUDY, WINNER, claimed, mark_latest
from .runs.snapshots import load_snapshots
from .runtime.device import describe, on_device, use_device
from .runtime.memory import check_outputs
from .runtime.workers import Team
from .system import interrupts
from .system.atomic import atomic_path
from .system.progress import log
from .tasks import Task, split_for_task
from .tasks.examples import Pairs
from .training.listeners import Checkpoints
from .training.loop import Diverged
from .training.resuming import Journal, checksum
from .training.seeds import train_seeds
from .training.teamwork import brief_workers
from .tuning.presets import prepare_training
from .tuning.trials import Budget, Trials

Settings = dict[str, Any]


def fit(graph: Any, *, config_path: str | os.PathLike | None = None, **settings: Any) -> Run:
    """Train on a Graph, or on anything else that `load` takes. Every field of `ConfigGCN` is a keyword.

    Keywords override the YAML file `config_path`, which overrides the preset. Nothing is written without `output_dir`.
    `layer` is a Cell of your own, which is trained in place of `GraphConvolution`: see docs/own-layer.md.
    """
    given, graph = named_settings(config_path, settings), load(graph)
    with _folder_if_wanted(given) as folder:
        return run_training(graph, given, folder, _call("fit", given))


def tune(
    graph: Any,
    *,
    trials: int | None = None,
    minutes: float | None = None,
    config_path: str | os.PathLike | None = None,
    **settings: Any,
) -> Run:
    """As `fit`, after a search of so many trials or minutes. Settings that are named stay out of the search."""
    given, budget, graph = named_settings(config_path, settings), Budget.of(trials, minutes), load(graph)
    with _folder_if_wanted(given) as folder:
        return run_tuning(graph, given, budget, folder, _call("tune", {"trials": trials, "minutes": minutes} | given))


@exclusive()
def run_training(
    graph: Graph, given: Settings, folder: Path | None, command: str, team: Team | None = None, origin: str = ""
) -> Run:
    """`given` are checked settings: the user's, unless the sentence `origin` says whose. `folder` has been claimed."""
    team = team or Team()
    with _resumable(folder, RESUME):
        with interrupts.deferred():
            if folder and (folder / RESUME).exists():
                dataset, journal, snapshots = _resumed(graph, given, folder, command)
                _announce(dataset, journal, team)
            else:
                dataset, reasons, fallback, head_start = prepare_training(*_split_and_settings(graph, given, team))
                reasons[0], snapshots = origin or reasons[0], []
                journal = Journal(dataset.config, reasons, command, checksum(dataset) if folder else 0, fallback)
                _announce(dataset, journal, team)
                if head_start and team.size == 1:  # several workers take larger steps than the race did
                    head_start.hand_over(journal, snapshots)
            run = _trained(graph, dataset, journal, snapshots, folder, team)
            if folder:
                run.write_results(folder)
                mark_latest(folder)
                log.info("Saved the model, metrics and predictions in %s", folder)
        if folder:
            run.draw(folder)
            for name in (RESUME, SNAPSHOTS):  # only now, so that pictures that were cut off can still be drawn
                (folder / name).unlink(missing_ok=True)
    return run


@exclusive()
def run_tuning(graph: Graph, given: Settings, budget: Budget, folder: Path | None, command: str) -> Run:
    """The search sees training and validation labels only. The test labels are read once, when the winner is scored."""
    from .tuning.search import search, write_winner  # Optuna is slow to load

    given = given | {"preset": "paper"}  # the winner names every setting in which it differs from that
    with _resumable(folder, STUDY), interrupts.deferred():
        trials = Trials(*split_for_task(graph, ConfigGCN(**given)), given)
        check_outputs(trials.dataset)
        settings, why = search(trials, budget, folder and folder / STUDY)
    if folder:
        write_winner(folder / WINNER, settings | given, why)
    return run_training(graph, settings | given, folder, command, origin=f"Tuned: {why}.")


def _split_and_settings(graph: Graph, given: Settings, team: Team) -> tuple[Graph, Split, Settings]:
    shown, split = _described_split(graph, ConfigGCN(**given))
    return shown, split, team.with_batch_size(given, len(split.train))


def _resumed(graph: Graph, given: Settings, folder: Path, command: str) -> tuple[Dataset, Journal, list[Snapshot]]:
    journal = Journal.load(folder / RESUME, given, command)
    dataset = Dataset.of(*_described_split(graph, journal.config), on_device(journal.config, graph.num_nodes))
    is_prepared_anew = graph.times is not None or graph.relations or isinstance(dataset.task.examples, Pairs)
    data = checksum(dataset)
    if journal.data != data and journal.version < 3 and is_prepared_anew:
        with atomic_path(folder / f"earlier_{RESUME}") as staged:
            shutil.copyfile(folder / RESUME, staged)
        log.warning("An earlier release prepared these inputs in another way, so its settings train from the start.")
        return dataset, Journal(journal.config, journal.reasons, journal.command, data, journal.fallback), []
    if journal.data != data:
        raise MindGCNError(f"{folder / RESUME} was started on other data. Name the same graph, or start a new run.")
    if journal.current:
        log.info("Resuming seed %d after epoch %d.", journal.current.seed, len(journal.current.history))
    return dataset, journal, load_snapshots(folder)


def _described_split(graph: Graph, config: ConfigGCN) -> tuple[Graph, Split]:
    use_device(config.device_target, config.device_id)
    shown, split = split_for_task(graph, config)
    sizes = ", ".join(f"{len(nodes):,} {part}" for part, nodes in split.parts().items())
    counts = f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges, {Task.of(shown, split.train, config)}"
    for line in (f"{graph.name}: {counts}; {sizes}.", *graph.notes):
        log.info("%s", line)
    return shown, split


def _announce(dataset: Dataset, journal: Journal, team: Team) -> None:
    team.check(dataset.config)
    for line in (*dataset.preparation.notes, *journal.reasons, *describe(dataset.config)):
        log.info("%s", line)
    if team.size > 1:
        brief_workers(team, journal)


def _trained(
    graph: Graph, dataset: Dataset, journal: Journal, snapshots: list[Snapshot], folder: Path | None, team: Team
) -> Run:
    untrained, scorer = Model.untrained(dataset), Scorer(dataset)
    checkpoints = Checkpoints(folder, journal, snapshots) if folder else None
    try:
        for seed in train_seeds(dataset, journal, team, checkpoints, snapshots if dataset.config.save_TSNE else None):
            if checkpoints and not journal.results:  # before scoring, which can run out of memory
                checkpoints.save()
                replace(untrained, weights=seed.best_weights).save(checkpoints.folder)
            journal.finish(scorer.result(seed))
    except Diverged as error:
        if not (folder and (so_far := journal.first or journal.current) and so_far.best_epoch):
            raise
        scorer.calibrated(untrained, so_far).save(folder)
        raise Diverged(f"{error} The best weights before that are in {folder}.") from None
    return scorer.run(graph, replace(untrained, fallback=fallback_model(dataset, journal.fallback)), journal, snapshots)


@contextmanager
def _resumable(folder: Path | None, state: str) -> Iterator[None]:
    """An interruption says how to continue, if the file `state` has been written."""
    try:
        yield
    except KeyboardInterrupt:
        if folder and (folder / state).exists():
            raise KeyboardInterrupt(f"To continue, repeat the command with --resume --output_dir {folder}") from None
        raise


def _folder_if_wanted(given: Settings) -> Any:
    is_wanted = given.get("output_dir") or given.get("resume")
    return claimed(given.get("output_dir"), given.get("resume", False)) if is_wanted else nullcontext()


def _call(function: str, given: Settings) -> str:
    """The line of Python that repeats a run."""
    kept = {name: value for name, value in given.items() if value is not None and name not in ("output_dir", "resume")}
    variables = {"layer": layer_name(given.get("layer"))}
    words = [
        f"{name}={value!r}" if isinstance(value, str | int | float) else f"{name}={variables.get(name, name)}"
        for name, value in kept.items()
    ]
    return f"mindgcn.{function}({', '.join(['graph', *words])})"
