"""Finds the graph that a path holds, and hands it to the reader of its format."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MindGCNError
from .arrays import ONE_GRAPH
from .damage import reading
from .download import DOWNLOADS
from .mindrecord_files import first_shard, is_mindrecord, set_name
from .options import ATTRIBUTE_OPTIONS, COLUMN_ROLES, Options
from .restating import with_column_roles

if TYPE_CHECKING:
    from ..graph import Graph


@dataclass(frozen=True)
class Format:
    title: str
    module: str
    options: tuple[str, ...] = ()  # that its reader applies
    roles: tuple[str, ...] = ()  # options that are applied to the graph that it returns


PLANETOID = Format("Planetoid files", "planetoid")
MINDRECORD = Format("MindRecord", "mindrecord", roles=("time", "spellings", *COLUMN_ROLES))
OGB = Format("an OGB folder", "ogb", ("unlabelled",), ("ignore",))
LINQS = Format("LINQS files", "linqs", ("unlabelled",))
BY_SUFFIX = {
    ".content": LINQS,
    ".cites": LINQS,
    ".npz": Format("NumPy .npz", "npz", ("unlabelled",), ("ignore",)),
    ".graphml": Format("GraphML", "networks", ATTRIBUTE_OPTIONS),
    ".gml": Format("GML", "networks", ATTRIBUTE_OPTIONS),
    ".gexf": Format("GEXF", "networks", ATTRIBUTE_OPTIONS),
    ".mtx": Format("Matrix Market", "matrix_market"),
    ".mat": Format("a MATLAB file", "matlab", ("label", "unlabelled")),
}
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", *(f"{suffix}.gz" for suffix in BY_SUFFIX))
FOLDER_LEVELS = 4


@dataclass(frozen=True)
class Found:
    name: str
    format: Format
    path: Path


def is_vacant(path: Path) -> bool:
    """True if nothing is there yet, not even the index or the shards of a MindRecord of that name."""
    with reading(path, "a folder"):
        if path.is_dir():
            return not any(path.iterdir())
        return not (path.exists() or Path(f"{path}.db").exists() or first_shard(path))


def read_path(path: Path, dataset: str | None, options: Options) -> Graph:
    with reading(path, "a graph"):
        existing = path if path.exists() else first_shard(path)
        if existing is None:
            raise MindGCNError(f"{path} does not exist. Check the path.")
        archive = _archive(existing, dataset)
        return _read_archive(archive, dataset, options) if archive else _read_unpacked(existing, dataset, options)


def _archive(path: Path, dataset: str | None) -> Path | None:
    """`path` if it is an archive, or the one archive in a folder that holds no other graph."""
    files = list(path.iterdir()) if path.is_dir() else [path]
    archives = [file for file in files if file.name.lower().endswith(ARCHIVE_SUFFIXES) and file.is_file()]
    if not archives or any(_levels(path)):
        return None
    named = [file for file in archives if file.name.partition(".")[0].lower() == (dataset or "").lower()] or archives
    if len(named) > 1:
        raise MindGCNError(f"{path} holds several archives, such as {min(named).name}. Give the path of one.")
    return named[0]


def _read_unpacked(path: Path, dataset: str | None, options: Options) -> Graph:
    found, notes = _choose(path, dataset)
    options.allow_only(found.path, *found.format.options, *found.format.roles)
    reader = import_module(f".{found.format.module}", __package__)
    with reading(found.path, found.format.title):
        graph = reader.read(found.path, options) if found.format.options else reader.read(found.path)
        graph = with_column_roles(graph, options) if found.format.roles else graph
    return replace(graph, notes=(*notes, *graph.notes)) if notes else graph


def _read_archive(path: Path, dataset: str | None, options: Options) -> Graph:
    from .archives import unpack

    with tempfile.TemporaryDirectory(prefix="mindgcn-") as scratch:
        folder = Path(scratch, path.name.partition(".")[0] or "archive")
        unpack(path, folder)
        try:
            return _read_unpacked(folder, dataset, options)
        except MindGCNError as error:  # name the file as the user knows it
            raise MindGCNError(str(error).replace(str(folder), str(path))) from error


def _choose(path: Path, dataset: str | None) -> tuple[Found, tuple[str, ...]]:
    """The graph nearest to the top of `path`, or the nearest that is named `dataset`."""
    seen: list[Found] = []
    for level in _levels(path):
        # The files of one Planetoid, LINQS or MindRecord set are one graph.
        graphs = list({(each.name, each.format, each.path.parent): each for each in level}.values())
        seen += graphs
        if dataset is not None:
            graphs = [each for each in graphs if dataset.lower() in (each.name.lower(), each.path.name.lower())]
        if len(graphs) == 1:
            return graphs[0], ()
        names = sorted(each.name.lower() for each in graphs)
        if names.count("cora") == 1 and all(each.format is PLANETOID or each.name in DOWNLOADS for each in graphs):
            cora = next(each for each in graphs if each.name.lower() == "cora")
            return cora, (f"Took cora out of {', '.join(names)}; --dataset picks another.",)
        if len(set(names)) < len(names):
            files = ", ".join(str(each.path.relative_to(path)) for each in graphs[:20])
            raise MindGCNError(f"{path} holds several graphs: {files}. Give the path of one.")
        if graphs:
            raise MindGCNError(f"{path} holds several graphs: {', '.join(names[:20])}. Pick one with --dataset.")
    if seen:
        others = ", ".join(sorted({each.name for each in seen})[:20])
        raise MindGCNError(f"{path} holds no graph named {dataset!r}, only {others}. Change or leave out --dataset.")
    if _is_tu_data_set(path):
        raise MindGCNError(f"{path} is a TU data set, which holds many small graphs. {ONE_GRAPH}.")
    raise MindGCNError(
        f"{path} holds no graph in a known format (Planetoid, MindRecord, OGB, {', '.join(BY_SUFFIX)}). "
        "For tables, use --edges and --nodes."
    )


def _is_tu_data_set(path: Path) -> bool:
    folder, depths = (path, FOLDER_LEVELS) if path.is_dir() else (path.parent, 1)
    return any(any(folder.glob("*/" * depth + "*_graph_indicator.txt")) for depth in range(depths))


def _levels(path: Path) -> Iterator[list[Found]]:
    entries = [path]
    for _ in range(FOLDER_LEVELS + 1):
        recognised = {entry: _recognise(entry) for entry in entries}
        yield [found for found in recognised.values() if found]
        folders = [entry for entry, found in recognised.items() if not found and entry.is_dir()]
        entries = [
            entry
            for folder in folders
            for entry in sorted(folder.iterdir())
            if not entry.name.startswith((".", "__MACOSX")) and os.access(entry, os.F_OK)
        ]


def _recognise(path: Path) -> Found | None:
    if path.is_dir():
        is_ogb = any(path.glob("raw/num-node-*.csv*")) or (any(path.glob("raw/data.npz")) and (path / "split").exists())
        return Found(path.resolve().name, OGB, path) if is_ogb else None
    if match := re.fullmatch(r"ind\.(.+)\.(x|y|tx|ty|allx|ally|graph|test\.index)", path.name):
        return Found(match[1], PLANETOID, path)
    if is_mindrecord(path):
        return Found(set_name(path), MINDRECORD, path)
    if path.suffix.lower() in BY_SUFFIX and not path.name.endswith("_split.npz"):
        return Found(path.stem, BY_SUFFIX[path.suffix.lower()], path)
    return None
