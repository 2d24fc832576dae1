"""A flag for each field of ConfigGCN."""

import argparse
from collections.abc import Iterable
from typing import Any

from ..config import FIELDS, kind_of, named_settings


def add_setting_flags(parser: argparse.ArgumentParser, names: Iterable[str] = FIELDS) -> None:
    group = parser.add_argument_group("settings")
    if names is FIELDS:
        group.add_argument("--config_path", metavar="FILE", help="a YAML file of these settings; flags override it")
    for name in names:
        declared = FIELDS[name]
        kind, choices = kind_of(declared), declared.metadata["choices"]
        shown = "|".join(choices) or {bool: "True|False", int: "N", float: "X", str: "PATH", tuple: "X"}[kind]
        default = "" if declared.default is None else f" ({declared.default})"
        bare: dict[str, Any] = {"nargs": "?", "const": True} if kind is bool else {"nargs": 3} if kind is tuple else {}
        group.add_argument(f"--{name}", metavar=shown, help=declared.metadata["meaning"] + default, **bare)


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those that the user named, so that a preset can fill in the rest."""
    flags = {name: value for name, value in vars(arguments).items() if name in FIELDS and value is not None}
    return named_settings(getattr(arguments, "config_path", None), flags)
