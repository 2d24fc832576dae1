"""The files of a run, and finding a folder for them that overwrites nothing."""

import json
import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import MindGCNError
from ..system.atomic import write_error

WEIGHTS, DESCRIPTION, ARRAYS = "gcn.ckpt", "model.json", "model.npz"
METRICS, PREDICTIONS, HISTORY, LOG = "metrics.json", "predictions.csv", "history.csv", "log"
RESUME = "resume.ckpt"  # present only while a run is unfinished
STUDY, WINNER = "study.jsonl", "best.yaml"  # of `tune`

RUNS = Path("train")
LATEST = RUNS / "latest"


def open_run_folder(output_dir: str | os.PathLike | None, resume: bool = False) -> Path:
    """A writable folder that holds no run, or the unfinished one to resume. By default the next under train/."""
    if output_dir is None and not (resume and LATEST.exists()):
        return _next_numbered()
    folder = Path(LATEST.resolve() if output_dir is None else output_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise write_error(folder, error) from error
    if (folder / RESUME).exists():
        if resume:
            return folder
        raise MindGCNError(f"{folder} holds an unfinished run. Add --resume, or choose another --output_dir.")
    if (folder / STUDY).exists() and not resume and not (folder / DESCRIPTION).exists():
        raise MindGCNError(f"{folder} holds an unfinished search. Add --resume, or choose another --output_dir.")
    taken = [name for name in (WEIGHTS, DESCRIPTION, ARRAYS, METRICS, PREDICTIONS, HISTORY) if (folder / name).exists()]
    if taken:
        nothing = ", and nothing to resume" if resume else ""
        raise MindGCNError(f"{folder} already holds a run ({taken[0]}){nothing}. Choose another --output_dir.")
    return folder


def read_description(folder: Path) -> dict[str, Any]:
    if not (folder / DESCRIPTION).is_file():
        way_out = "Finish it with `train --resume`" if (folder / RESUME).exists() else f"Name one, such as {LATEST}"
        raise MindGCNError(f"{folder} is not a finished run folder: it has no {DESCRIPTION}. {way_out}.")
    try:
        return json.loads((folder / DESCRIPTION).read_bytes())
    except (OSError, ValueError) as error:
        raise MindGCNError(f"Cannot read {folder / DESCRIPTION}: {error}. Copy it again, or train again.") from error


def _next_numbered() -> Path:
    try:
        RUNS.mkdir(exist_ok=True)
        highest = max((int(path.name) for path in RUNS.iterdir() if path.name.isdecimal()), default=0)
        for number in count(highest + 1):
            with suppress(FileExistsError):  # another run has just taken it
                (RUNS / str(number)).mkdir()
                break
    except OSError as error:
        raise write_error(RUNS, error) from error
    with suppress(OSError):  # not every file system has links, and the run needs none
        link = RUNS / f".latest-{number}"
        link.symlink_to(str(number))
        link.replace(LATEST)
    return RUNS / str(number)
