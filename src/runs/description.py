"""Finding a saved model from the path that a user gives, and reading its model.json. This needs no MindSpore."""

import json
from pathlib import Path
from typing import Any

from ..errors import MindGCNError
from ..formats.spellings import UNRECORDED
from ..graph import Reading
from .folder import DESCRIPTION, LATEST, RESUME, WEIGHTS, latest_run

FORMAT_VERSION = 3
COPY_AGAIN = "Copy the whole run folder again, or train again."


def model_files(path: Path) -> tuple[Path, Path]:
    """The run folder and the checkpoint, given either. The model zoo's flags name the checkpoint."""
    path = latest_run() if path == LATEST else path.expanduser()
    if path.suffix != ".ckpt" or path.is_dir():
        return path, path / WEIGHTS
    if not path.is_file():
        raise MindGCNError(f"{path} does not exist. Name a run folder, or the {WEIGHTS} in one.")
    if not path.with_name(DESCRIPTION).exists():
        raise MindGCNError(
            f"{path} has no {DESCRIPTION} beside it, and weights alone do not say which classes and features they "
            "are for. Copy the whole run folder, or train with `mindgcn train`."
        )
    return path.parent, path


def read_description(folder: Path) -> dict[str, Any]:
    """In today's format, whichever it was stored in. `reading` is a Reading."""
    if not (folder / DESCRIPTION).is_file():
        way_out = "Finish it with `train --resume`" if (folder / RESUME).exists() else f"Name one, such as {LATEST}"
        raise MindGCNError(f"{folder} is not a finished run folder: it has no {DESCRIPTION}. {way_out}.")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if (version := description["format_version"]) > FORMAT_VERSION:
            raise MindGCNError(f"{folder} holds a model of format {version}, newer than this mindgcn. Upgrade mindgcn.")
        if version == 1:
            description |= {"reading": _reading_of_version_1(description)}
        reading = description["reading"]
        spellings = {} if "spellings" in reading else {"spellings": _unrecorded_spellings(description)}
        return description | {"reading": Reading.from_json(reading | spellings)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise unusable(folder, error) from error


def _reading_of_version_1(description: dict[str, Any]) -> dict[str, list[str]]:
    """It stored no reading, but its columns of categories must stay features, also one that is called `split`."""
    encoders = description["preparation"]["encoders"]
    return {"categories": [each["column"] for each in encoders if each["type"] == "terms" and not each["words"]]}


def _unrecorded_spellings(description: dict[str, Any]) -> list[str]:
    """Earlier models did not store them. Their columns keep the types and the numbers that those releases read."""
    parts = filter(None, (description, description.get("fallback")))
    encoders = [encoder for part in parts for encoder in part["preparation"]["encoders"]]
    typed = [each for each in encoders if each["type"] == "terms" or each.get("dates")]
    return [UNRECORDED, *sorted({f"{each['column']}={'dates' if each.get('dates') else 'text'}" for each in typed})]


def unusable(folder: Path, error: Exception) -> MindGCNError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition(". ")[0]
    return MindGCNError(f"Cannot use {folder / DESCRIPTION}: {cause}. {COPY_AGAIN}")
