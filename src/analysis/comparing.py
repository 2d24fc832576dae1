"""The GCN and simpler methods, run on the same split."""

import logging
import os
import time
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..config import ConfigGCN, named_settings
from ..errors import MindGCNError
from ..features import fit_preparation
from ..formats import load
from ..graph import Graph, Matrix, Split
from ..model.run import Run
from ..pipeline import fit
from ..splits.drawing import split_of
from ..system.progress import log
from ..tasks import task_of
from ..tasks.classification import Classification
from . import baselines
from .scoreboard import Comparison, Method

SEEDS = 5
ONE_SEED_FROM = 100_000  # nodes; there a seed is slow, and seeds differ little
NO_RUN_FOLDER: dict[str, Any] = {"output_dir": None, "resume": False, "save_TSNE": False, "report": False}


def compare(graph: Any, *, config_path: str | os.PathLike | None = None, **settings: Any) -> Comparison:
    """Set the GCN beside simpler methods. Print the result, display it in a notebook, or `.save(folder)` it.

    The arguments are those of `fit`, and hold for both the GCN and the MLP. Nothing is written without `output_dir`.
    """
    given = named_settings(config_path, settings)
    graph = load(graph)
    config = ConfigGCN(**given)
    split = split_of(graph, config)
    if len(split.test) == 0:
        raise MindGCNError(
            f"{graph.name}: there are no test nodes to compare on. Set some aside with --test_nodes_num."
        )
    if given.get("hops") == 0:
        raise MindGCNError("With --hops 0 the GCN is the MLP, so there is nothing to compare. Leave it out.")

    training = {"runs": SEEDS if graph.num_nodes < ONE_SEED_FROM else 1} | given | NO_RUN_FOLDER
    known = baselines.Known.of(cast(Classification, task_of(graph, split.train, config)), graph, split)
    sample = baselines.sampled(known)
    gcn, run = _network("GCN", graph, training, sample)
    features, featureless, preset = _features(run), run.model.preparation.kind == "structure", run.findings.reasons[0]
    del run  # its arrays have a row for every node
    mlp = _network("MLP", graph, training | {"hops": 0}, sample)[0]
    simple = _simple_methods(graph, known, sample, features, featureless)

    notes = [*_notes(graph, known, sample, training["runs"], featureless), f"For the GCN: {preset}"]
    methods = sorted([*simple, mlp, gcn], key=lambda method: method.uses_edges)
    comparison = Comparison(graph.name, methods, np.asarray(graph.labels)[sample.test], notes)
    if given.get("output_dir"):
        comparison.save(given["output_dir"])
    return comparison


def _network(name: str, graph: Graph, settings: dict[str, Any], sample: Split) -> tuple[Method, Run]:
    def only_warnings(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    log.info("Training the %s...", name)
    started = time.perf_counter()
    log.addFilter(only_warnings)  # raising the level would hide the progress bars too
    try:
        trained = fit(graph, **settings)
    finally:
        log.removeFilter(only_warnings)
    seconds, found, model = time.perf_counter() - started, trained.findings, trained.model
    runs = [{key.removeprefix("test_"): value for key, value in run.items()} for run in found.metrics["runs"]]
    uses_edges = model.config.hops > 0 or model.preparation.kind == "structure"
    return Method(name, uses_edges, found.task, runs, found.estimates[sample.test], seconds), trained


def _features(run: Run) -> Matrix:
    """Those that training prepared, unless it scaled each row to sum to one, which suits no distance between rows."""
    graph = run.findings.graph
    if run.model.config.row_normalize and run.model.preparation.kind in ("counts", "mixed"):
        return fit_preparation(graph, row_normalize=False).apply(graph)
    return run.findings.features


def _simple_methods(
    graph: Graph, known: baselines.Known, sample: Split, features: Matrix, featureless: bool
) -> list[Method]:
    log.info("Running the simpler methods...")
    task, split = known.task, known.split

    def run(name: str, uses_edges: bool, on: Split, method: Callable[..., np.ndarray], *inputs: Any) -> Method:
        started = time.perf_counter()
        estimates = method(baselines.Known.of(task, graph, on), *inputs).astype(np.float32)
        seconds, scores = time.perf_counter() - started, task.scores(estimates, np.asarray(graph.labels)[on.test])
        return Method(name, uses_edges, task, [scores], estimates[np.isin(on.test, sample.test)], seconds)

    return [
        run("Majority class", False, split, baselines.majority),
        run("SVM", featureless, sample, baselines.svm, features),
        run("Label propagation, features", featureless, sample, baselines.propagation_over_features, features),
        run("Label propagation, graph", True, split, baselines.propagation, graph.undirected),
    ]


def _notes(graph: Graph, known: baselines.Known, sample: Split, seeds: int, featureless: bool) -> list[str]:
    def sizes(split: Split) -> str:
        return f"{len(split.train):,} training, {len(split.val):,} validation and {len(split.test):,} test nodes"

    notes = [f"{graph.name}: {sizes(known.split)}. Scores are in percent."]
    if seeds > 1:
        notes.append(f"± is the deviation over {seeds} seeds, and the time covers them all. The rest are not random.")
    if sizes(sample) != sizes(known.split):
        notes.append(f"The SVM and propagation over features got a random sample: {sizes(sample)}.")
    if graph.num_nodes > baselines.MOST_NODES:
        notes.append(f"Feature neighbours were sought among at most {baselines.MOST_NODES:,} nodes.")
    if not known.exclusive:
        notes.append(
            "Propagation gives a node as many classes on average as a training node has. "
            "The others give those that are more likely than not."
        )
    if featureless:
        notes.append("The nodes have no features, so every method that needs some gets them from the edges.")
    return [*notes, *graph.notes]
