"""From a graph to a run: split, choose settings, prepare, train, save, draw."""

import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from .config import ConfigGCN, named_settings
from .dataset import Dataset
from .errors import MindGCNError
from .formats import load
from .graph import Graph, Split
from .model.evaluation import known_nodes
from .model.model import Model
from .model.run import Run, summarize
from .report.findings import Findings, Snapshot, sample_nodes
from .runs.folder import RESUME, open_run_folder
from .runtime.device import on_device, use_device
from .runtime.workers import Team
from .splits.drawing import split_of
from .splits.leakage import find_giveaways
from .system import interrupts
from .system.progress import log
from .tasks.calibration import fit_temperature
from .training.loop import Diverged, Progress
from .training.resuming import Journal, checksum
from .training.seeds import Seeds
from .tuning.presets import prepare_training


def fit(graph: Any, *, config_path: str | os.PathLike | None = None, **settings: Any) -> Run:
    """Train on a Graph, or on anything else that `load` takes. Every field of `ConfigGCN` is a keyword.

    Keywords override the YAML file `config_path`, which overrides the preset. Nothing is written without `output_dir`.
    """
    given = named_settings(config_path, settings)
    keywords = "".join(f", {name}={value!r}" for name, value in given.items() if name not in ("output_dir", "resume"))
    graph = load(graph)
    wanted = given.get("output_dir") or given.get("resume")
    folder = open_run_folder(given.get("output_dir"), given.get("resume", False)) if wanted else None
    return run_training(graph, given, folder, f"mindgcn.fit(graph{keywords})")


def run_training(
    graph: Graph, given: dict[str, Any], folder: Path | None, command: str, team: Team | None = None, origin: str = ""
) -> Run:
    """`given` are checked settings: the user's, unless the sentence `origin` says whose. `folder` is open for a run."""
    checkpoint = folder / RESUME if folder else None
    try:
        with interrupts.deferred():
            run = _train(graph, given, checkpoint, command, team or Team(), origin)
            if folder and checkpoint:
                run.write_results(folder)
                checkpoint.unlink(missing_ok=True)
                log.info("Saved the model, metrics and predictions in %s", folder)
    except KeyboardInterrupt:
        if checkpoint and checkpoint.exists():
            raise KeyboardInterrupt(f"To continue, repeat the command with --resume --output_dir {folder}") from None
        raise
    if folder:
        run.draw(folder)
    return run


def assist_training(graph: Graph, given: dict[str, Any], team: Team) -> None:
    """A worker's part beside rank 0, which runs `run_training`, decides everything and keeps the result."""
    with tempfile.TemporaryDirectory() as scratch:
        received = Path(scratch, RESUME)
        received.write_bytes(team.from_first())
        journal = Journal.load(received, given)
    config = on_device(journal.config, graph.num_nodes)
    dataset = Dataset.of(graph, split_for(graph, config), config)
    if journal.data != checksum(dataset):
        raise MindGCNError("This worker has read other data than worker 0. Give every host the same files.")
    with suppress(Diverged):  # all workers meet it at once, and rank 0 needs time to save the best weights
        Seeds(dataset, journal, None, team).train()


def split_for(graph: Graph, config: ConfigGCN) -> Split:
    """The split that these settings ask for, once it is clear that no column gives the label away."""
    split = split_of(graph, config)
    if giveaways := find_giveaways(graph, split.train):
        raise MindGCNError(
            f"{graph.name}: the label can be read straight from {', '.join(giveaways)}, so any score would be empty. "
            f"Add --ignore {' '.join(giveaways)}."
        )
    return split


def _train(graph: Graph, given: dict[str, Any], checkpoint: Path | None, command: str, team: Team, origin: str) -> Run:
    journal = Journal.load(checkpoint, given) if checkpoint and checkpoint.exists() else None
    asked = journal.config if journal else ConfigGCN(**given)
    use_device(asked.device_target, asked.device_id)
    split = split_for(graph, asked)
    _describe(graph, split)

    if journal:
        dataset, reasons = Dataset.of(graph, split, on_device(journal.config, graph.num_nodes)), journal.reasons
    else:
        dataset, reasons = prepare_training(graph, split, team.with_batch_size(given, len(split.train)))
        reasons[0] = origin or reasons[0]
    config = dataset.prepared.config
    team.check(config)
    where = f"Device: {config.device_target} {config.device_id}, {config.precision}, {config.aggregation} aggregation."
    for line in (*dataset.preparation.notes, *reasons, where):
        log.info("%s", line)

    if journal is None:
        journal = Journal(config, reasons, checksum(dataset) if checkpoint else 0)
    elif journal.data != checksum(dataset):
        raise MindGCNError(f"{checkpoint} was started on other data. Name the same graph, or start a new run.")
    elif journal.current:
        log.info("Resuming seed %d after epoch %d.", journal.current.seed, len(journal.current.history))

    if team.size > 1:
        _brief(team, journal)
    seeds = Seeds(dataset, journal, checkpoint, team)
    try:
        seeds.train()
    except Diverged as error:
        if not (checkpoint and (so_far := journal.first or journal.current) and so_far.best_epoch):
            raise
        _model(dataset, so_far, seeds.first_outputs(so_far).logits).save(checkpoint.parent)
        raise Diverged(f"{error} The best weights before that are in {checkpoint.parent}.") from None
    return _finished(dataset, journal, seeds, command)


def _brief(team: Team, journal: Journal) -> None:
    """Hand the settings, and the state to resume from, to the other workers, which need share no disk with this one."""
    log.info("%d workers, each with up to %d training nodes per step.", team.size, journal.config.batch_size)
    with tempfile.TemporaryDirectory() as scratch:
        replace(journal, snapshots=[]).save(Path(scratch, RESUME))
        team.from_first(Path(scratch, RESUME).read_bytes())


def _describe(graph: Graph, split: Split) -> None:
    sizes = ", ".join(f"{len(nodes):,} {part}" for part, nodes in split.parts().items())
    counts = f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges, {graph.num_classes} classes"
    for line in (f"{graph.name}: {counts}; {sizes}.", *graph.notes):
        log.info("%s", line)


def _model(dataset: Dataset, progress: Progress, logits: np.ndarray) -> Model:
    graph, split = dataset.graph, dataset.split
    return Model(
        dataset.prepared.config,
        graph.class_texts,
        graph.multi_label,
        dataset.preparation,
        progress.best_weights,
        fit_temperature(logits[split.val], dataset.labels[split.val]),
        known_nodes(graph, split, dataset.labels),
    )


def _finished(dataset: Dataset, journal: Journal, seeds: Seeds, command: str) -> Run:
    first, metrics = journal.first, summarize(journal.results)
    assert first is not None
    if "test_accuracy_std" in metrics:
        mean, deviation = metrics["test_accuracy"], metrics["test_accuracy_std"]
        log.info("Test accuracy over %d seeds: mean= %.5f std= %.5f", len(journal.results), mean, deviation)

    outputs, sample = seeds.first_outputs(first), sample_nodes(dataset.graph)
    model = _model(dataset, first, outputs.logits)
    snapshots = [snapshot for snapshot in journal.snapshots if snapshot.epoch < first.best_epoch]
    findings = Findings(
        graph=dataset.graph,
        split=dataset.split,
        features=dataset.prepared.features,
        probabilities=model.probabilities(outputs.logits),
        embeddings=outputs.embeddings,
        history={name: [getattr(epoch, name) for epoch in first.history] for name in first.best._fields[:-1]},
        best_epoch=first.best_epoch,
        metrics=metrics,
        settings=asdict(model.config),
        reasons=journal.reasons,
        command=command,
        sample=sample,
        snapshots=[*snapshots, Snapshot(first.best_epoch, first.best.val_acc, outputs.embeddings[sample])],
    )
    return Run(model, findings)
