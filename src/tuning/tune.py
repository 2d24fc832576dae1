"""Searching settings on the validation nodes, then training the winner."""

import math
import os
from pathlib import Path
from typing import Any

import yaml

from ..config import LOCAL_SETTINGS, ConfigGCN, named_settings
from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph
from ..model.run import Run
from ..pipeline import run_training, split_for
from ..runs.folder import STUDY, WINNER, open_run_folder
from ..system import interrupts
from ..system.atomic import write_text
from ..system.progress import log
from .presets import BEST_TRIALS
from .search import Budget, search
from .trials import Trials


def tune(
    graph: Any,
    *,
    trials: int | None = None,
    minutes: float | None = None,
    config_path: str | os.PathLike | None = None,
    **settings: Any,
) -> Run:
    """As `fit`, after a search of so many trials or minutes. Settings that are named stay out of the search."""
    given, budget = named_settings(config_path, settings), budget_of(trials, minutes)
    graph = load(graph)
    folder = open_run_folder(given["output_dir"], given.get("resume", False)) if given.get("output_dir") else None
    return run_tuning(graph, given, budget, folder, f"mindgcn.tune(graph, {trials=}, {minutes=}, **{given})")


def budget_of(trials: int | None, minutes: float | None) -> Budget:
    for name, value in {"trials": trials, "minutes": minutes}.items():
        if value is not None and not 0 < value < math.inf:
            raise MindGCNError(f"{name} cannot be {value}. Give a number above 0.")
    return Budget(trials or (math.inf if minutes else BEST_TRIALS), minutes or math.inf)


def run_tuning(graph: Graph, given: dict[str, Any], budget: Budget, folder: Path | None, command: str) -> Run:
    """The search sees training and validation labels only. The test labels are read once, when the winner is scored."""
    given = given | {"preset": "paper"}  # the winner names every setting in which it differs from that
    try:
        with interrupts.deferred():
            settings, why = search(
                Trials(graph, split_for(graph, ConfigGCN(**given)), given), budget, folder and folder / STUDY
            )
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"To continue, add --resume --output_dir {folder}" if folder else "") from None
    winner = settings | given
    if folder:
        portable = {name: value for name, value in winner.items() if name not in LOCAL_SETTINGS}
        write_text(folder / WINNER, f"# For --config_path: {why}\n{yaml.safe_dump(portable)}")
        log.info("The winning settings are in %s", folder / WINNER)
    return run_training(graph, winner, folder, command, origin=f"Tuned: {why}.")
