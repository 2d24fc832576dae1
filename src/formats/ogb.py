"""A node-property folder of the Open Graph Benchmark (Hu et al. 2020), in its CSV or its binary form."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import MindGCNError
from ..graph import Graph, Split
from . import limits
from .archives import unpack
from .arrays import ONE_GRAPH, adjacency_from_edges, edge_table, graph_from_arrays
from .damage import reading
from .npz import read_arrays
from .options import Options


def read(path: Path, options: Options) -> Graph:
    raw = path / "raw"
    if (raw / "relations").exists() or (raw / "edge_index_dict.npz").exists():
        raise MindGCNError(
            f"{path} has several kinds of node, which are not read from an OGB folder. "
            "Give them as tables, with --edges and --nodes KIND=FILE."
        )
    features: np.ndarray | None
    labels: np.ndarray | None
    edge_features: np.ndarray | None = None
    if (raw / "data.npz").exists():
        arrays, _ = read_arrays(raw / "data.npz")
        counts, edges, features = arrays["num_nodes_list"], arrays["edge_index"].T, arrays.get("node_feat")
        edge_features = arrays.get("edge_feat")
        labels = read_arrays(raw / "node-label.npz")[0]["node_label"] if (raw / "node-label.npz").exists() else None
    else:
        counts, edges = _numbers(raw, "num-node-list"), _numbers(raw, "edge")
        features = _numbers(raw, "node-feat", pl.Float32) if _file(raw, "node-feat") else None
        labels = _numbers(raw, "node-label", pl.Float32) if _file(raw, "node-label") else None
        with suppress(MindGCNError):  # no model needs them, so they may be absent, damaged or too many
            edge_features = _numbers(raw, "edge-feat", pl.Float64, limits.EDGE_CELLS // max(1, len(edges)))
        if _file(raw, "num-edge-list") and len(edges) != (declared := _numbers(raw, "num-edge-list").sum()):
            raise ValueError(f"it declares {declared:,} edges and holds {len(edges):,}")
    if edges.shape[1:] != (2,):
        raise ValueError("its edges are not rows of two node numbers")
    if counts.size != 1:
        raise MindGCNError(f"{path} holds {counts.size:,} graphs. {ONE_GRAPH}. Give an ogbn data set.")
    if labels is None and any(path.glob("split/*/train.pt")):
        raise MindGCNError(
            f"{path} is for predicting links, and its split is not read here. "
            "Give its table of edges with --edges FILE --task links, or an ogbn data set."
        )
    if labels is not None and not (labels % 1 > 0).any() and not np.isnan(labels).any():
        labels = labels.astype(np.int64)
    limits.check_nodes(path, counts.item(), edges.size)

    splits = tuple(
        Split(*(_numbers(folder, part).ravel() for part in ("train", "valid", "test")))
        for folder in sorted(path.glob("split/*"))
        if folder.is_dir()
    )
    table = edge_table("edge_feat", edge_features, edges[:, 0], edges[:, 1])
    patterns = ["node_*", "edge_*"] + ["edge-feat.*"] * (table is None)
    unused = sorted(file.name for pattern in patterns for file in raw.glob(pattern))
    notes = (f"Left out {', '.join(unused)}.",) if unused else ()
    adjacency = adjacency_from_edges(edges[:, 0], edges[:, 1], counts.item())
    return graph_from_arrays(
        path.resolve().name, adjacency, features, labels, options=options, splits=splits, notes=notes, edges=table
    )


def _file(folder: Path, name: str) -> Path | None:
    return next((file for file in (folder / f"{name}.csv", folder / f"{name}.csv.gz") if file.exists()), None)


def _numbers(
    folder: Path, name: str, kind: type[pl.DataType] = pl.Int64, most_columns: int | None = None
) -> np.ndarray:
    file = _file(folder, name)
    if file is None:
        raise MindGCNError(f"{folder / name}.csv.gz is missing. Unpack the whole data set again.")
    with reading(file, "a table of numbers"), tempfile.TemporaryDirectory(prefix="mindgcn-") as scratch:
        if file.suffix == ".gz":
            unpack(file, Path(scratch))
            file = Path(scratch, file.stem)
        with file.open("rb") as stream:
            width = stream.readline().count(b",") + 1
        limits.check_count(file, width, width if most_columns is None else most_columns, "columns")
        schema = {str(column): kind for column in range(width)}
        table = pl.read_csv(file, has_header=False, schema=schema, glob=False, raise_if_empty=False)
        if width > 1 and table[:, -1].is_null().all():  # a comma at the end of each row
            table = table[:, :-1]
        if kind is pl.Int64:  # a blank row is no edge, but in the other tables it is a node's missing value
            table = table.filter(pl.any_horizontal(pl.all().is_not_null()))
        return table.to_numpy(order="c", writable=True)
