"""Named arrays, and a note about them, in MindSpore's checkpoint format."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MindGCNError
from ..framework import Tensor, ms
from ..system.atomic import atomic_path

NOTE = "mindgcn_note"


def save_checkpoint(path: Path, arrays: dict[str, np.ndarray], note: Any = None) -> None:
    entries = [{"name": name, "data": Tensor(array)} for name, array in arrays.items()]
    with atomic_path(path) as staged:
        extra = None if note is None else {NOTE: json.dumps(note)}
        ms.save_checkpoint(entries, str(staged), append_dict=extra, crc_check=True)
        staged.chmod(staged.parent.parent.stat().st_mode & 0o644)  # MindSpore would leave it to its owner alone


def load_checkpoint(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    if not path.is_file():
        raise MindGCNError(f"{path} is missing. Copy the whole run folder, or train again.")
    try:
        entries = ms.load_checkpoint(str(path), crc_check=True)
    except (ValueError, RuntimeError, OSError) as error:
        raise MindGCNError(f"{path} is damaged or cut short. Copy it again, or train again.") from error
    note = json.loads(entries.pop(NOTE, "null"))
    return {name: np.array(parameter.asnumpy()) for name, parameter in entries.items()}, note
