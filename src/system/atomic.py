"""Writes that either happen whole or leave the old file as it was."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import MindGCNError


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move it into place if the block succeeds."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            staged = Path(scratch) / target.name
            yield staged
            staged.replace(target)
    except OSError as error:
        raise write_error(target, error) from error


def write_text(target: Path, text: str) -> None:
    with atomic_path(target) as staged:
        staged.write_text(text, encoding="utf-8")


def write_bytes(target: Path, contents: bytes) -> None:
    with atomic_path(target) as staged:
        staged.write_bytes(contents)


def write_error(target: Path, error: OSError) -> MindGCNError:
    return MindGCNError(f"Cannot write {target}: {error.strerror or error}. Free some space or choose another place.")
