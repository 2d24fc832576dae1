"""The flags that name a saved model, and the guard on what is written with one."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MindGCNError
from ..runs.description import model_files, read_description
from ..runs.folder import DESCRIPTION, HISTORY, LATEST, PREDICTIONS
from .graph_flags import input_paths
from .setting_flags import add_setting_flags, given_settings

if TYPE_CHECKING:
    from ..graph import Reading
    from ..model.model import Model

DEVICE = ("device_target", "device_id")


def add_model_flags(parser: argparse.ArgumentParser, *model_zoo_spellings: str) -> None:
    meaning = f"a training run, or the checkpoint in one ({LATEST})"
    parser.add_argument("--model", *model_zoo_spellings, metavar="RUN_FOLDER", type=Path, default=LATEST, help=meaning)
    meaning = "go on although columns or edge weights are far from those of training"
    parser.add_argument("--allow_drift", action="store_true", help=meaning)
    meaning = "whether ids shared with the training graph mean the same nodes; asked for where that is in doubt"
    parser.add_argument("--same_nodes", type=str.capitalize, choices=("True", "False"), help=meaning)
    add_setting_flags(parser, (*DEVICE, "threshold", "as_of"))


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that every method of a model takes."""
    same_nodes = arguments.same_nodes and arguments.same_nodes == "True"
    return {
        "as_of": given_settings(arguments).get("as_of"),
        "same_nodes": same_nodes,
        "allow_drift": arguments.allow_drift,
    }


def training_reading(arguments: argparse.Namespace) -> Reading:
    """How training read its tables. A wrong flag or folder is told here, before the graph and MindSpore load."""
    given_settings(arguments)
    return read_description(model_files(arguments.model)[0])["reading"]


def read_model(arguments: argparse.Namespace) -> Model:
    from ..model.model import load_model

    settings = given_settings(arguments)
    model = load_model(arguments.model, **{name: settings[name] for name in DEVICE if name in settings})
    return model.with_threshold(settings["threshold"]) if "threshold" in settings else model


def check_target(target: Path, arguments: argparse.Namespace, flag: str) -> None:
    """Refuse a file to write that the graph is read from, or that is the record of a run."""
    if target.is_dir():
        raise MindGCNError(f"{target} is a folder. Give {flag} the name of a file.")
    if not target.exists():
        return
    sources = [path for path in (*input_paths(arguments), getattr(arguments, "pairs", None)) if path and path.exists()]
    real = target.resolve()
    places = [real, *target.absolute().parent.resolve().joinpath(target.name).parents, *real.parents]
    if any(source.samefile(place) for source in sources for place in places):
        raise MindGCNError(f"{target} is among the inputs, and would be overwritten. Choose another {flag}.")
    is_table = real.name.lower() in (PREDICTIONS, HISTORY) and real.with_name(DESCRIPTION).exists()
    if is_table or (real.parent.name == "plots" and real.parent.with_name(DESCRIPTION).exists()):
        raise MindGCNError(f"{target} belongs to a training run, and would be overwritten. Choose another {flag}.")
