"""The flags that name a saved model."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..run_folder import LATEST, read_description
from .setting_flags import add_setting_flags, given_settings

if TYPE_CHECKING:
    from ..model import Model


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="RUN_FOLDER", type=Path, default=LATEST, help=f"a training run ({LATEST})")
    add_setting_flags(parser, ["device_target", "device_id"])


def read_model(arguments: argparse.Namespace) -> Model:
    device = given_settings(arguments)
    read_description(arguments.model)  # a wrong folder is told before MindSpore loads

    from ..model import load_model

    return load_model(arguments.model, **device)
