"""Finding a saved model's files from the path that a user gives."""

from pathlib import Path

from ..errors import MindGCNError
from .folder import DESCRIPTION, WEIGHTS


def model_files(path: Path) -> tuple[Path, Path]:
    """The run folder and the checkpoint, given either. The model zoo's flags name the checkpoint."""
    path = path.expanduser()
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
