"""The animation's snapshots on disk, from which a resumed run still draws its first epochs."""

from pathlib import Path

from .checkpoint import load_checkpoint, save_checkpoint
from .findings import Snapshot
from .folder import RESUME, SNAPSHOTS

FORMAT_VERSION = 1


def save_snapshots(folder: Path, snapshots: list[Snapshot]) -> None:
    note = {"format_version": FORMAT_VERSION, "snapshots": [(each.epoch, each.val_score) for each in snapshots]}
    save_checkpoint(folder / SNAPSHOTS, {f"snapshot/{each.epoch}": each.embeddings for each in snapshots}, note)


def load_snapshots(folder: Path) -> list[Snapshot]:
    """Those of an unfinished run. Version 1 of its checkpoint holds them itself."""
    arrays, note = load_checkpoint(folder / (SNAPSHOTS if (folder / SNAPSHOTS).exists() else RESUME))
    return [Snapshot(epoch, score, arrays[f"snapshot/{epoch}"]) for epoch, score in note.get("snapshots", ())]
