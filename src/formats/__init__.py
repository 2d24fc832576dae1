"""Every way in. `load` picks the reader, and imports only that one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MindGCNError
from .download import DOWNLOADS, fetch
from .options import Options

if TYPE_CHECKING:
    from ..graph import Graph

BUILT_IN = ("digits", "karate")
DATA_SETS = (*DOWNLOADS, *BUILT_IN)


def load(
    source: Any = None,
    *,
    dataset: str | None = None,
    edges: Any = None,
    nodes: Any = None,
    label: Any = None,
    id: str | None = None,
    features: Any = None,
    ignore: Sequence[str] = (),
    weight: str | None = None,
) -> Graph:
    """Read a graph, with its features raw and its edges as the source gave them.

    Args:
        source: A data set (cora, citeseer, pubmed, digits, karate); a file, folder or archive; a networkx graph;
            a PyG `Data`; or an adjacency matrix from SciPy or NumPy.
        dataset: Which graph to take where `source` holds several. Without `source`, the name of a data set.
        edges: In place of `source`, a table of edges: a path or a data frame.
        nodes: The table of nodes that goes with `edges`.
        label: The column or node attribute to predict. With an adjacency matrix, one label per node.
        id: The column of `nodes` that the edges refer to.
        features: A file of features that goes with `edges`. With an adjacency matrix, one row per node.
        ignore: Columns or node attributes to leave out.
        weight: The column or edge attribute that holds the weights.
    """
    ignore = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    if edges is not None:
        if source is not None or dataset is not None:
            raise MindGCNError("Two graphs are named. Give either --edges, or --data_dir and --dataset.")
        from .tables import read_tables

        return read_tables(edges, nodes, label=label, id=id, features=features, ignore=ignore, weight=weight)
    if nodes is not None or id is not None:
        raise MindGCNError("--nodes and --id describe tables, and no table of edges is named. Add --edges FILE.")

    options = Options(label, features, ignore, weight)
    if source is None:
        return _data_set(dataset, options)
    if isinstance(source, str) and dataset is None and source.lower() in DATA_SETS:
        return _data_set(source, options)
    if isinstance(source, str | os.PathLike):
        return _stored(Path(source).expanduser(), dataset, options)
    from .objects import from_object

    return from_object(source, options)


def _data_set(name: str | None, options: Options) -> Graph:
    if name is None:
        raise MindGCNError(
            f"No graph is named. Give --dataset ({', '.join(DATA_SETS)}), --data_dir PATH, or --edges FILE."
        )
    key = name.lower()
    if key not in DATA_SETS:
        raise MindGCNError(
            f"There is no data set {name!r}. Choose from {', '.join(DATA_SETS)}, or give your own with --data_dir."
        )
    options.allow_only(name)
    if key in DOWNLOADS:
        folder = Path("data", key)
        fetch(key, folder)
        return _stored(folder / f"ind.{key}.graph", None, options)
    from . import built_in

    return getattr(built_in, key)()


def _stored(path: Path, dataset: str | None, options: Options) -> Graph:
    from .discovery import is_vacant, read_path

    name = path.name.lower()
    if name in DOWNLOADS and (dataset or name).lower() == name and is_vacant(path):
        fetch(name, path)
    return read_path(path, dataset, options)
