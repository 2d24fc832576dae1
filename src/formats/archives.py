"""Unpacks an archive within the limits: plain files only, and only into the folder given."""

import gzip
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from . import limits
from .damage import reading


def unpack(archive: Path, folder: Path) -> None:
    """A `.gz` that is not a tar gives the one file that it holds."""
    packed, unpacked = archive.stat().st_size, 0
    folder.mkdir(exist_ok=True)
    with reading(archive, "an archive"):
        for count, (name, declared_size, stream) in enumerate(_members(archive), 1):
            limits.check_count(archive, count, limits.ARCHIVE_MEMBERS, "or more files")
            limits.check_unpacked(archive, packed, unpacked + declared_size)
            inner = PurePosixPath(name.replace("\\", "/"))
            if inner.is_absolute() or ".." in inner.parts:
                raise ValueError(f"its file {name!r} points outside it")
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            with (folder / inner).open("wb") as file:
                while piece := stream.read(2**20):
                    unpacked += file.write(piece)
                    limits.check_unpacked(archive, packed, unpacked)


def _members(archive: Path) -> Iterator[tuple[str, int, Any]]:
    name = archive.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as stream:
                        yield info.filename, info.file_size, stream
    elif name.endswith(".gz") and not name.endswith(".tar.gz"):
        with gzip.open(archive) as single:
            yield archive.stem, 0, single
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile():
                    yield member.name, member.size, tar.extractfile(member)
