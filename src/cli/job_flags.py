"""The flags of a ModelArts job, and those that the model zoo's train.py had for it."""

import argparse
import os
from pathlib import Path

from ..errors import MindGCNError
from ..formats import BUILT_IN
from ..formats.keys import split_key

INPUT_FILES = ("data_dir", "edges", "nodes", "features", "split_file", "config_path")
# Validation always runs, archives are read as they are, the URLs tell a job, and training starts from new weights.
UNUSED_MODEL_ZOO_FLAGS = (
    "enable_modelarts",
    "train_with_eval",
    "eval_start_epoch",
    "need_modelarts_dataset_unzip",
    "load_path",
    "checkpoint_url",
)


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a ModelArts job").add_argument
    # The platform can deliver each as a variable of the same name.
    add("--data_url", metavar="URL", default=os.environ.get("data_url"), help="the data: a folder, obs:// or s3://")  # noqa: SIM112
    add("--train_url", metavar="URL", default=os.environ.get("train_url"), help="the run folder, likewise")  # noqa: SIM112
    add = parser.add_argument_group("the model zoo's flags").add_argument
    add("--save_ckptpath", dest="output_dir", metavar="PATH", help="the same as --output_dir")
    add("--data_path", default="/cache/data", metavar="PATH", help="stands for --data_url in paths (%(default)s)")
    add("--output_path", default="/cache/train", metavar="PATH", help="stands for --train_url (%(default)s)")
    add("--modelarts_dataset_unzip_name", metavar="NAME", help="read NAME.zip in --data_url")
    for flag in UNUSED_MODEL_ZOO_FLAGS:
        add(f"--{flag}", metavar="X", help="accepted, and not used")


def is_job(arguments: argparse.Namespace) -> bool:
    return bool(arguments.data_url or arguments.train_url or os.environ.get("MA_JOB_DIR"))


def run_url(arguments: argparse.Namespace) -> str:
    """--train_url, or the folder in it that --output_dir names."""
    inner = _within(arguments.output_dir or ".", arguments.output_path)
    if inner is None:
        raise MindGCNError(f"{arguments.output_dir} lies outside --train_url. Give a relative --output_dir, or none.")
    return "/".join([arguments.train_url.rstrip("/"), *inner.parts])


def with_data_at(arguments: argparse.Namespace, data: Path) -> argparse.Namespace:
    """The arguments with their files looked up in the job's data. If they name no graph, that data is the graph."""
    found = vars(arguments).copy()
    for name in INPUT_FILES:
        if isinstance(found[name], list):  # a flag that may be repeated
            found[name] = [_table_looked_up(path, data, arguments.data_path) for path in found[name]]
        elif found[name]:
            found[name] = _looked_up(found[name], data, arguments.data_path)
    archive = data / f"{arguments.modelarts_dataset_unzip_name}.zip"
    if arguments.modelarts_dataset_unzip_name and archive.exists():
        found["data_dir"] = str(archive)
    elif not (arguments.data_dir or arguments.edges or (arguments.dataset or "").lower() in BUILT_IN):
        found["data_dir"] = str(data)
    return argparse.Namespace(**found)


def _looked_up(path: str, data: Path, stand_in: str) -> str:
    """The file of that name in the job's data, unless only the working directory has one."""
    inner = _within(path, stand_in)
    return str(data / inner) if inner and ((data / inner).exists() or not Path(path).exists()) else path


def _table_looked_up(text: str, data: Path, stand_in: str) -> str:
    """The same for a table, which may be given as KIND=FILE."""
    key, path = ("", text) if (data / text).exists() else split_key(text)
    return key + _looked_up(path, data, stand_in)


def _within(path: str, stand_in: str) -> Path | None:
    """The path relative to the folder that `stand_in` stands for, or None if it leads elsewhere."""
    inner = Path(path).relative_to(stand_in) if Path(path).is_relative_to(stand_in) else Path(path)
    return None if inner.anchor or ".." in inner.parts else inner
