"""The GCN and simpler methods, run on the same split."""

import logging
import os
import time
from typing import Any

from ..config import ConfigGCN, named_settings
from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph
from ..pipeline import fit
from ..system.progress import log
from ..tasks import split_for_task, task_of
from ..tasks.baselines import Contest, Method
from .scoreboard import GCN, Comparison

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
    contest = task_of(graph, split.train, config).contest(shown, split, config)
    if len(split.test) == 0:
        raise MindGCNError(
            f"{graph.name}: the split has no test part to compare on. Set one aside, as with --split_shares 60 20 20."
        )
    if (
        contest.networks
        and given.get("hops") == 0
        and not any(map(given.get, ("aggregates", "spread_labels", "position")))
    ):
        raise MindGCNError("With --hops 0 the GCN is the MLP, so there is nothing to compare. Leave it out.")

    training = {"runs": SEEDS if graph.num_nodes < ONE_SEED_FROM else 1} | given | NO_RUN_FOLDER
    gcn, preset = _network(GCN, graph, training, contest)
    networks = [_network(name, graph, training | changes, contest)[0] for name, changes in contest.networks.items()]
    log.info("Running the other methods...")
    methods = [*sorted([*contest.baselines(), *networks], key=lambda method: method.uses_edges), gcn]

    sizes, *notes = contest.notes()
    if training["runs"] > 1:
        notes.insert(0, f"± is the deviation over {training['runs']} seeds, and the time covers them all.")
    comparison = Comparison(
        graph.name, methods, contest.labels, [sizes, *notes, *graph.notes, f"For the GCN: {preset}"]
    )
    if given.get("output_dir"):
        comparison.save(given["output_dir"])
    return comparison


def _network(name: str, graph: Graph, settings: dict[str, Any], contest: Contest) -> tuple[Method, str]:
    """Its result, and why it has the settings that it has."""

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
    uses_edges = model.config.hops > 0 or model.preparation.uses_edges or not contest.networks  # none can do without
    method = Method(name, uses_edges, found.task, runs, contest.estimates(found), seconds, contest.terms(found))
    return method, found.reasons[0]
