"""The GCN and simpler methods, run on the same split."""

import logging
import os
import time
from typing import Any

import numpy as np

from ..config import ConfigGCN, named_settings
from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph
from ..pipeline import fit
from ..system.progress import log
from ..tasks import Task, part_for, split_for_task
from ..tasks.examples import Examples, Nodes, Pairs
from .baselines.base import Baselines, Method
from .baselines.nodes import NodeBaselines
from .baselines.pairs import PairBaselines
from .scoreboard import GCN, Comparison

BASELINES = {Examples: Baselines, Nodes: NodeBaselines, Pairs: PairBaselines}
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
    shown, split = split_for_task(graph, config)
    task = Task.of(graph, split.train, config)
    others = part_for(BASELINES, task.examples)(task, shown, split, config)
    if len(split.test) == 0:
        raise MindGCNError(
            f"{graph.name}: the split has no test part to compare on. Set one aside, as with --split_shares 60 20 20."
        )
    if others.networks and not (config.hops or config.aggregates or config.spread_labels or config.position):
        raise MindGCNError("With --hops 0 the GCN is the MLP, so there is nothing to compare. Leave it out.")

    training = {"runs": SEEDS if graph.num_nodes < ONE_SEED_FROM else 1} | given | NO_RUN_FOLDER
    gcn, labels, preset = _network(GCN, graph, training, others)
    networks = [_network(name, graph, training | changes, others)[0] for name, changes in others.networks.items()]
    log.info("Running the other methods...")
    methods = [*sorted([*others.methods(), *networks], key=lambda method: method.uses_edges), gcn]

    sizes, *notes = others.notes()
    if training["runs"] > 1:
        notes.insert(0, f"± is the deviation over {training['runs']} seeds, and the time covers them all.")
    comparison = Comparison(graph.name, methods, labels, [sizes, *notes, *graph.notes, f"For the GCN: {preset}"])
    if given.get("output_dir"):
        comparison.save(given["output_dir"])
    return comparison


def _network(name: str, graph: Graph, settings: dict[str, Any], others: Baselines) -> tuple[Method, np.ndarray, str]:
    """Its result, the labels of the common test examples, and why it has the settings that it has."""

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
    uses_edges = model.config.hops > 0 or model.preparation.uses_edges or not others.networks  # none can do without
    estimates, labels = others.answers(found)
    method = Method(name, uses_edges, found.task.target, runs, estimates, seconds, others.terms(found))
    return method, labels, found.reasons[0]
