"""A Graph as MindRecord: its arrays in large chunks, under a manifest with a version and a checksum.

Files of every released version must stay readable. docs/formats.md gives the layout.
"""

import hashlib
import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..graph import EdgeTable, Graph, Kinds, LabelColumn, Reading, Relation, Split, as_scalar, numbered
from ..system.atomic import atomic_path
from ..system.chunks import row_chunks
from ..system.progress import log, progress_bar
from . import model_zoo
from .mindrecord_files import Shards, check_target, open_shards, read_rows, write_rows

VERSION = 3
FIELDS = {"array": {"type": "string"}, "offset": {"type": "int64"}, "data": {"type": "bytes"}}
CHUNK_BYTES = 2**20
ROW_OVERHEAD_BYTES = 64
SHARD_BYTES = 2**29
MAPPED_FROM_BYTES = 2**28
CSR_PARTS = ("data", "indices", "indptr")

Arrays = dict[str, np.ndarray]


def write(graph: Graph, target: Path, shards: int | None = None) -> list[Path]:
    """Write `graph` a chunk at a time, and return the shards. By default there is one for every 512 MB."""
    check_target(target)
    arrays = _to_arrays(graph)
    layout = {name: {"dtype": array.dtype.str, "shape": array.shape} for name, array in arrays.items()}
    manifest = {"format": "mindgcn", "version": VERSION, "arrays": layout, "checksum": _checksum(layout, arrays)}
    total = sum(array.nbytes for array in arrays.values())
    shards = min(shards or math.ceil(total / SHARD_BYTES), total)
    step = min(CHUNK_BYTES, total // shards)  # no shard may stay empty
    count = sum(math.ceil(array.nbytes / step) for array in arrays.values())

    def rows() -> Iterator[dict]:
        with progress_bar("Writing", total, "B") as bar:
            for name, array in arrays.items():
                for offset, data in row_chunks(_bytes(array), step):
                    yield {"array": name, "offset": offset, "data": data.tobytes()}
                    bar.update(len(data))

    # Pages are padded to their size, so a small graph gets one that just holds it.
    page_bytes = min(total, CHUNK_BYTES) + ROW_OVERHEAD_BYTES * min(count, 1000)
    return write_rows(
        target,
        rows(),
        fields=FIELDS,
        description=json.dumps(manifest),
        count=count,
        page_bytes=page_bytes,
        shards=shards,
    )


def read(path: Path) -> Graph:
    """`path` is any one shard."""
    shards = open_shards(path)
    if model_zoo.FIELDS.issubset(shards.fields):
        return model_zoo.read(shards)
    if shards.fields != FIELDS:
        raise MindGCNError(f"{path} is MindRecord, but holds no graph that is known here. Use `mindgcn convert`.")
    manifest = json.loads(shards.description)
    if manifest["version"] > VERSION:
        raise MindGCNError(f"{path} has format version {manifest['version']}, and this is {VERSION}. Upgrade mindgcn.")
    layout, checksum = manifest["arrays"], manifest["checksum"]
    total = sum(math.prod(spec["shape"]) * np.dtype(spec["dtype"]).itemsize for spec in layout.values())
    plain_names = all(re.fullmatch(r"\w[\w.]*", name) for name in (*layout, checksum))  # they become file names
    numeric = all(np.dtype(spec["dtype"]).kind in "biuf" for spec in layout.values())
    if not (plain_names and numeric and total <= sum(file.stat().st_size for file in shards.files)):
        raise ValueError("its list of arrays is damaged")
    if total >= MAPPED_FROM_BYTES:
        return _to_graph(_mapped(shards, manifest, total))

    arrays = {name: np.zeros(**spec) for name, spec in layout.items()}
    for name, offset, data in read_rows(shards, ["array", "offset"]):
        _bytes(arrays[name])[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
    _verify(manifest, arrays)
    return _to_graph(arrays)


def cache_folder() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("MINDGCN_CACHE") or Path(user_cache, "mindgcn")).expanduser()


def _mapped(shards: Shards, manifest: dict, total: int) -> Arrays:
    folder = cache_folder() / manifest["checksum"]
    existed = folder.exists()
    with suppress(Exception):  # not unpacked yet, partly cleared away, or damaged
        _verify(manifest, arrays := _map(folder, manifest))
        return arrays
    if existed:
        shutil.rmtree(folder, ignore_errors=True)
    log.info(f"Unpacking {total / 2**20:,.0f} MB into {folder}, which may be deleted at any time")
    try:
        with atomic_path(folder) as staged:
            _unpack(shards, manifest, staged, total)
    except MindGCNError as error:
        if not os.path.isdir(folder):  # noqa: PTH112 (never raises); if it is there, another worker was quicker
            raise MindGCNError(f"{error} MINDGCN_CACHE names that place.") from error
    return _map(folder, manifest)


def _unpack(shards: Shards, manifest: dict, folder: Path, total: int) -> None:
    folder.mkdir()
    starts = {
        name: np.lib.format.open_memmap(folder / f"{name}.npy", "w+", spec["dtype"], tuple(spec["shape"])).offset
        for name, spec in manifest["arrays"].items()
    }
    with progress_bar("Unpacking", total, "B") as bar:
        for name, offset, data in read_rows(shards, ["array", "offset"]):
            position = starts[name] + offset
            with (folder / f"{name}.npy").open("r+b") as file:  # through a map, a full disk would be a crash
                file.seek(position)
                bar.update(file.write(data))
    _verify(manifest, _map(folder, manifest))


def _map(folder: Path, manifest: dict) -> Arrays:
    arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in manifest["arrays"]}
    for name, spec in manifest["arrays"].items():  # the checksum does not cover a file's header
        if (arrays[name].dtype, list(arrays[name].shape)) != (spec["dtype"], spec["shape"]):
            raise ValueError(f"its array {name} is damaged")
    return arrays


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _checksum(layout: dict, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(layout).encode())
    for array in arrays.values():
        for _, data in row_chunks(_bytes(array), CHUNK_BYTES):
            digest.update(data)
    return digest.hexdigest()


def _verify(manifest: dict, arrays: Arrays) -> None:
    if _checksum(manifest["arrays"], arrays) != manifest["checksum"]:
        raise ValueError("its checksum does not match, so it is damaged")


def _to_arrays(graph: Graph) -> Arrays:
    text: dict[str, Any] = {
        "name": graph.name,
        "notes": graph.notes,
        "class_names": list(map(as_scalar, graph.class_names)),
        "feature_names": graph.feature_names,
        "num_features": None if graph.features is None else int(graph.features.shape[1]),
        "attributes": list(graph.attributes),
        "edge_columns": list(graph.edges.columns) if graph.edges else [],
        "num_splits": len(graph.splits),
        "reading": graph.reading.as_json(),
        "kinds": graph.kinds and {"names": graph.kinds.names, "labelled": graph.kinds.labelled},
        "relations": [[each.name, each.source, each.target] for each in graph.relations],
        "made_up_ids": graph.made_up_ids,
        "label_columns": graph.label_columns,
    }
    arrays = {"about": _to_json(text)}
    if graph.ids.dtype.kind in "biuf":
        arrays["ids.numbers"] = graph.ids
    else:
        arrays["ids"] = _to_json(graph.ids.tolist())
    matrices: dict[str, Any] = {name: getattr(graph, name) for name in ("adjacency", "features", "labels", "times")}
    matrices["kinds"] = graph.kinds and graph.kinds.of_node
    matrices |= {f"relation.{number}": each.adjacency for number, each in enumerate(graph.relations)}
    matrices |= _from_columns(graph.attributes, "")
    if graph.edges:
        matrices |= {f"edges.{name}": values for name, values in graph.edges.arrays().items()}
        matrices |= _from_columns(graph.edges.columns, "edge_")
    for name, matrix in matrices.items():
        if isinstance(matrix, sparse.csr_array):
            arrays |= {f"{name}.{part}": getattr(matrix, part) for part in CSR_PARTS}
        elif matrix is not None:
            arrays[name] = matrix
    for number, split in enumerate(graph.splits):
        arrays |= {f"split.{number}.{part}": nodes for part, nodes in split.parts().items()}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _from_columns(columns: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    """Text is stored as its distinct values, and each row's place among them."""
    arrays: Arrays = {}
    for number, column in enumerate(columns.values()):
        if column.dtype == object:
            place_of: dict[str, int] = {}
            places = np.fromiter((place_of.setdefault(text, len(place_of)) for text in column), np.int32, len(column))
            arrays |= {f"{prefix}text.{number}": _to_json(list(place_of)), f"{prefix}places.{number}": places}
        else:
            arrays[f"{prefix}numbers.{number}"] = column
    return arrays


def _to_graph(arrays: Arrays) -> Graph:
    about = json.loads(arrays["about"].tobytes())
    ids = _to_texts(arrays["ids"]) if "ids" in arrays else arrays["ids.numbers"]

    def csr(name: str, columns: int) -> sparse.csr_array:
        return sparse.csr_array(tuple(arrays[f"{name}.{part}"] for part in CSR_PARTS), shape=(len(ids), columns))

    def columns(names: list[str], prefix: str) -> Arrays:
        def column(number: int) -> np.ndarray:
            if (texts := arrays.get(f"{prefix}text.{number}")) is None:
                return arrays[f"{prefix}numbers.{number}"]
            return _to_texts(texts)[arrays.get(f"{prefix}places.{number}", slice(None))]  # none before version 3

        return {name: column(number) for number, name in enumerate(names)}

    kinds = about.get("kinds")  # version 1 has no kinds, relations, times or reading
    table = ("edges.", "history.")  # as version 2 calls it
    edges = {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(table)}
    graph = Graph(
        csr("adjacency", len(ids)),
        ids,
        features=csr("features", about["num_features"]) if "features.data" in arrays else arrays.get("features"),
        feature_names=tuple(about["feature_names"]),
        attributes=columns(about["attributes"], ""),
        labels=arrays.get("labels"),
        class_names=tuple(about["class_names"]),
        splits=tuple(
            Split(*(arrays[f"split.{number}.{part}"] for part in ("train", "val", "test")))
            for number in range(about["num_splits"])
        ),
        name=about["name"],
        notes=tuple(about["notes"]),
        reading=Reading.from_json(about.get("reading", {})),
        times=arrays.get("times"),
        edges=EdgeTable(**edges, columns=columns(about.get("edge_columns", []), "edge_")) if edges else None,
        kinds=kinds and Kinds(tuple(kinds["names"]), arrays["kinds"], kinds["labelled"]),
        relations=tuple(
            Relation(name, source, target, csr(f"relation.{number}", len(ids)))
            for number, (name, source, target) in enumerate(about.get("relations", ()))
        ),
        made_up_ids=tuple(about.get("made_up_ids", ())),
        label_columns=tuple(LabelColumn(name, tuple(classes)) for name, classes in about.get("label_columns", ())),
    )
    return graph if "made_up_ids" in about else replace(graph, made_up_ids=_numbered_kinds(graph))


def _numbered_kinds(graph: Graph) -> tuple[str, ...]:
    """Earlier files do not say which ids were made up. Those may be that count the rows and came from no column."""
    kinds, reading = graph.kinds, graph.reading
    from_columns = {""} if reading.id else {column.partition(".")[0] for column in reading.kind_ids}
    ids = {kind: graph.own_id_texts[kinds.nodes(kind)] for kind in kinds.names} if kinds else {"": graph.own_id_texts}
    return tuple(
        kind
        for kind, own in ids.items()
        if kind not in from_columns and any(np.array_equal(own, numbered(len(own) + first)[first:]) for first in (0, 1))
    )


def _to_json(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value, separators=(",", ":"), default=as_scalar).encode(), np.uint8)


def _to_texts(stored: np.ndarray) -> np.ndarray:
    return np.array(json.loads(stored.tobytes()), dtype=object)
