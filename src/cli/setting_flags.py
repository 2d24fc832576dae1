"""A flag for each field of ConfigGCN."""

import argparse
from collections.abc import Collection
from functools import cache
from typing import Any

from ..config import FIELDS, kind_of, named_settings


def add_setting_flags(parser: argparse.ArgumentParser, names: Collection[str] = FIELDS) -> None:
    if names is FIELDS:
        parser.add_argument("--config_path", metavar="FILE", help="a YAML file of settings; flags override it")
    group_called = cache(parser.add_argument_group)
    for name, declared in FIELDS.items():
        if name not in names or not declared.metadata:
            continue
        group = group_called(declared.metadata["heading"].lower())
        kind, choices = kind_of(declared), declared.metadata["choices"]
        shown = "|".join(choices) or {bool: "True|False", int: "N", float: "X", str: "PATH", tuple: "X"}[kind]
        shown = "DATE" if name == "as_of" else shown
        default = "" if declared.default is None else f" ({declared.default})"
        bare: dict[str, Any] = {"nargs": "?", "const": True} if kind is bool else {"nargs": 3} if kind is tuple else {}
        group.add_argument(f"--{name}", metavar=shown, help=declared.metadata["meaning"] + default, **bare)


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those that the user named, so that a preset can fill in the rest."""
    flags = {name: value for name, value in vars(arguments).items() if name in FIELDS and value is not None}
    return named_settings(getattr(arguments, "config_path", None), flags)
