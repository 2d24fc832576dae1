"""MindRecord as a container: a set of shards, each beside its `.db` index, that hold rows."""

import json
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import MindGCNError
from ..system.atomic import write_error
from .damage import reading

MAX_SHARDS = 1000
MIN_HEADER_BYTES = 2**14
MIN_PAGE_BYTES = 2**15
HEADER_BYTES_PER_ROW = 256  # the header lists every page and every group of rows
ROWS_PER_WRITE = 16


@dataclass(frozen=True)
class Shards:
    files: list[Path]
    description: str
    fields: dict[str, Any]
    blob_fields: list[str]  # those that are not scalars, in the order of their bytes in a row


def first_shard(path: Path) -> Path | None:
    """MindSpore adds a number to the name when it writes several shards: `cora0`, `cora1`."""
    for digits in range(1, len(str(MAX_SHARDS - 1)) + 1):
        shard = Path(f"{path}{'0' * digits}")
        if is_mindrecord(shard) and set_name(shard) == path.name:
            return shard
    return None


def is_mindrecord(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _index(path).exists() or file.read(32)[8:].startswith(b'{"header_size"')
    except PermissionError:  # MindSpore writes files that only their owner may read
        return _index(path).exists()


def set_name(shard: Path) -> str:
    """The name that the shards were written under."""
    try:
        names = _header(shard)["shard_addresses"]
    except (OSError, ValueError, KeyError):  # opening it will tell what is wrong
        return shard.name
    return shard.name[: -len(str(len(names) - 1))] if len(names) > 1 else shard.name


def open_shards(shard: Path) -> Shards:
    """Check that every file of the set is there and whole."""
    header = _header(shard)
    files = [shard.with_name(Path(name).name) for name in header["shard_addresses"]]
    if shard not in files:
        raise MindGCNError(f"{shard} was written as {files[0].name}, and MindRecord cannot be renamed. Name it back.")
    for file in files:
        for needed in (file, _index(file)):
            if not needed.is_file():
                raise MindGCNError(f"{needed} is missing. Copy every MindRecord file with its .db, or convert again.")
        own = _header(file)
        ends = [own["header_size"] + page["page_id"] * own["page_size"] + page["page_size"] for page in own["page"]]
        if file.stat().st_size < max(ends):
            raise ValueError(f"{file.name} is cut short")
        if own["schema"] != header["schema"]:
            raise ValueError(f"{file.name} does not belong with {shard.name}")
    schema = header["schema"][0]
    return Shards(files, schema["desc"], schema["schema"], schema["blob_fields"])


def read_rows(shards: Shards, scalars: list[str]) -> Iterator[tuple]:
    """Each row as the named scalar fields, then the bytes of all its other fields. Rows come in no promised order.

    This follows the index itself, because MindSpore's readers end the whole process on some damaged bytes.
    """
    columns = ", ".join(f"{field}_0" for field in scalars)
    query = f"SELECT PAGE_ID_BLOB, PAGE_OFFSET_BLOB, PAGE_OFFSET_BLOB_END, {columns} FROM INDEXES"
    for file in shards.files:
        header, size = _header(file), file.stat().st_size
        with reading(_index(file), "a MindRecord index"):
            _index(file).open("rb").close()  # SQLite would not say why it cannot
            with closing(sqlite3.connect(f"{_index(file).resolve().as_uri()}?immutable=1", uri=True)) as index:
                rows = index.execute(query).fetchall()
            if len(rows) != _count_rows(file):
                raise ValueError(f"it does not list the rows of {file.name}")
        with file.open("rb") as stream:
            for page, start, end, *values in rows:
                stream.seek(header["header_size"] + page * header["page_size"] + start)
                length = int.from_bytes(stream.read(8), "little")
                if length != end - start - 8 or length > size:
                    raise ValueError("it is damaged, or its .db is that of another file")
                yield (*values, stream.read(length))


def write_rows(
    target: Path, rows: Iterator[dict], *, fields: dict, description: str, count: int, page_bytes: int, shards: int
) -> list[Path]:
    """Write `count` rows in place of any MindRecord of the same name, which stays as it was on a failure."""
    from ..framework import ms

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            staging = Path(scratch, "new")
            staging.mkdir()
            writer = ms.mindrecord.FileWriter(str(staging / target.name), shards)
            header_bytes = MIN_HEADER_BYTES + 2 * len(description) + HEADER_BYTES_PER_ROW * count // shards
            writer.set_header_size(header_bytes // 4 * 4)
            writer.set_page_size(max(page_bytes // 4 * 4, MIN_PAGE_BYTES))
            writer.add_schema(fields, description)
            while batch := list(islice(rows, shards * max(1, ROWS_PER_WRITE // shards))):  # each is dealt out evenly
                writer.write_raw_data(batch)
            writer.commit()
            written = open_shards(min(staging.iterdir())).files
            if sum(map(_count_rows, written)) != count:  # MindSpore drops a row with no more than a warning
                raise ValueError("rows were lost")
            return _swap_in(written, target, Path(scratch, "old"))
    except OSError as error:
        raise write_error(target, error) from error
    except (RuntimeError, ValueError, ms.mindrecord.common.exceptions.MindRecordException) as error:
        raise write_error(target, OSError("MindRecord could not write it whole")) from error


def check_target(target: Path) -> None:
    """Refuse a place where MindRecord cannot go, or where it would replace something else."""
    if not re.fullmatch(r"""(?! )[^\\:*?"<>|`&';]+(?<! )""", target.name):
        raise MindGCNError(f"MindRecord cannot be named {target.name!r}. Use letters, digits, '-', '_' and '.'.")
    with reading(target, "MindRecord"):
        if target.exists() and not is_mindrecord(target):
            raise MindGCNError(f"{target} exists and is not a MindRecord file. Name another with --output.")


def _swap_in(written: list[Path], target: Path, aside: Path) -> list[Path]:
    siblings = (file for file in target.parent.iterdir() if re.fullmatch(re.escape(target.name) + r"\d*", file.name))
    old = [file for file in siblings if is_mindrecord(file) and set_name(file) == target.name]
    new = [target.with_name(file.name) for file in written]
    for file in new:
        if file.exists() and file not in old:
            raise MindGCNError(f"{file} is in the way of a shard of {target.name}. Name another with --output.")
    aside.touch()
    for file in _with_indexes(written):
        shutil.copymode(aside, file)  # an ordinary file's mode, since MindSpore lets only the owner read
    aside.unlink()
    aside.mkdir()
    moves = [(file, aside / file.name) for file in _with_indexes(old) if file.exists()]
    moves += zip(_with_indexes(written), _with_indexes(new), strict=True)
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise
    return new


def _header(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if not 0 < length < file.stat().st_size:
            raise ValueError("its header is damaged or cut short")
        try:
            return json.loads(stream.read(length))
        except ValueError as error:
            raise ValueError("its header is damaged") from error


def _count_rows(file: Path) -> int:
    return max(page["end_row_id"] for page in _header(file)["page"])


def _index(file: Path) -> Path:
    return Path(f"{file}.db")


def _with_indexes(files: list[Path]) -> list[Path]:
    return [each for file in files for each in (file, _index(file))]
