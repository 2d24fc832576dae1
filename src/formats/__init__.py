"""Every way in. `load` picks the reader, and imports only that one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MindGCNError
from ..system.wording import listing
from . import limits
from .damage import reading
from .download import DOWNLOADS, fetch
from .mindrecord_files import first_shard
from .names import MULTI_LABEL

if TYPE_CHECKING:
    from ..graph import Graph, Reading
    from .options import Options

BUILT_IN = ("digits", "karate")
DATA_SETS = (*DOWNLOADS, *BUILT_IN)
TASKS = ("auto", "classes", MULTI_LABEL, "numbers", "links")
EDGE_FORMATS = ("auto", "list", "matrix", "index", "adjlist")
ROW_NUMBERINGS = (0, 1, "table")


def load(
    source: Any = None,
    *,
    dataset: str | None = None,
    edges: Any = None,
    nodes: Any = None,
    label: Any = None,
    id: str | Sequence[str] | None = None,
    features: Any = None,
    ignore: Sequence[str] = (),
    weight: str | None = None,
    target: str | None = None,
    numbers: Sequence[str] = (),
    categories: Sequence[str] = (),
    text: Sequence[str] = (),
    unlabelled: Any = (),
    task: str = "auto",
    rows_from: int | str | None = None,
    edge_format: str = "auto",
    one_kind: bool = False,
    allow_leak: Sequence[str] = (),
    time: str | None = None,
    edge_time: str | None = None,
    relation: str | None = None,
    spelling: Mapping[str, str | Sequence[str]] | Sequence[str] = (),
    like: Reading | None = None,
) -> Graph:
    """Read a graph, with its features raw and its edges as the source gave them.

    Where the input can be read in two ways, the error names the keyword that chooses between them.

    Args:
        source: A data set (cora, citeseer, pubmed, digits, karate); a file, folder or archive; a networkx graph;
            a PyG `Data`; or an adjacency matrix from SciPy or NumPy. Beside `edges`, the column where edges start.
        dataset: Which graph to take where `source` holds several. Without `source`, the name of a data set.
        edges: A table of edges, as a path or a data frame, or a list of such tables. In a dict, the key is the
            name of a relation, or says what it joins: `("author", "paper")` or `("author", "writes", "paper")`.
        nodes: The table of nodes that goes with `edges`, or a list of such tables. For several kinds of node, a dict
            from each kind to its table. A column may then be named as `kind.column`.
        label: The column or node attribute to predict, or a list of several. With an adjacency matrix, one label
            per node.
        id: The column of `nodes` that the edges refer to. With several kinds, a list with one for each.
        features: A file of features that goes with `edges`. With an adjacency matrix, one row per node. With
            several kinds, a dict as for `nodes`.
        ignore: Columns or attributes to leave out.
        weight: The column or edge attribute that holds the weights.
        target: The column of `edges` where edges end.
        numbers: Columns or node attributes that hold numbers.
        categories: Those that hold categories, even if they look like numbers.
        text: Those that hold free text.
        unlabelled: The values that mean "no label". A blank always does, so `""` makes every other value a class.
        task: `classes` for one class per node, `labels` for several, `numbers` for a quantity, or `auto` to tell
            from the labels. `links` predicts missing edges, and needs no label.
        rows_from: The number, 0 or 1, by which the edges name the first row of a table or matrix that has no ids.
            `table` says that the rows of a matrix are in the order of the node table.
        edge_format: `list` for a row per edge, `matrix` for an adjacency matrix, `index` for a column per edge,
            `adjlist` for a row per node followed by its neighbours, or `auto` to tell from the table.
        one_kind: Both ends of an edge are the same kind of node, although their columns are named after two kinds.
        allow_leak: Columns that may be used although the label can be read from them.
        time: The column of the nodes by which they are split, so that training takes the earliest. With
            `task="links"`, the column of the edges.
        edge_time: The column that says when an edge came about, unless it is named as `time` or is the only date.
        relation: The column of `edges` that says which relation each edge belongs to.
        spelling: How columns spell their numbers and dates, as in `{"joined": "day_first"}` or `"joined=day_first"`.
        like: The reading of another graph, such as a model's training graph. It fills in what is not stated here.
    """
    names_a_data_set = isinstance(source, str) and dataset is None and source.lower() in DATA_SETS
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) and not names_a_data_set else None
    if path and edges is None:
        with reading(path, "a graph"):  # a mistyped path is reported before NumPy is loaded
            if not (path.exists() or first_shard(path) or path.name.lower() in DOWNLOADS):
                raise MindGCNError(f"{path} does not exist. Check the path.")

    from ..graph import Reading
    from .options import Options
    from .restating import with_remembered_labels, with_what_is_stated
    from .spellings import Spellings

    is_list = isinstance(label, list | tuple) and len(label) > 0 and all(isinstance(each, str) for each in label)
    names_a_column = isinstance(label, str | int) or (is_list and not hasattr(source, "shape"))
    ids = tuple(dict.fromkeys(_names(id)))
    is_links = task == "links" or (task == "auto" and like is not None and like.task == "links")
    single = {"target": target, "time": time, "edge_time": edge_time, "relation": relation, "weight": weight}
    listed = {"ignore": ignore, "numbers": numbers, "categories": categories, "text": text, "allow_leak": allow_leak}
    columns: dict[str, Any] = {role: str(name) for role, name in single.items() if name is not None}
    columns |= {role: _names(names) for role, names in listed.items()}
    stated = Reading(
        source=str(source) if edges is not None and isinstance(source, str | int) else None,
        id=ids[0] if len(ids) == 1 else None,
        kind_ids=ids if len(ids) > 1 else (),
        label=_label_columns(_names(label), task, like) if names_a_column else None,
        unlabelled=_names(unlabelled),
        task="links" if is_links else task,
        rows_from=rows_from,
        edge_format=edge_format,
        one_kind=one_kind,
        spellings=_entries(spelling),
        **columns,
    )
    _check_choices(stated)
    if task == "links" and label is not None:
        raise MindGCNError("--task links predicts edges, and takes no --label. Leave out one of the two.")
    spellings = Spellings.of_graph(stated.spellings, like.spellings if like else None)
    labels = None if names_a_column else label
    options = Options(stated, like, labels, features, spellings, seeks_label=not is_links, time_is_of_edges=is_links)
    if edges is not None:
        if (source is not None and stated.source is None) or names_a_data_set or dataset is not None:
            raise MindGCNError("Two graphs are named. Give either --edges, or --data_dir and --dataset.")
        from .tables import read_tables

        return with_remembered_labels(read_tables(edges, nodes, options), options)
    if nodes is not None or id is not None:
        raise MindGCNError("--nodes and --id describe tables, and no table of edges is named. Add --edges FILE.")
    if path:
        graph = _stored(path, dataset, options)
    elif source is None or names_a_data_set:
        graph = _data_set(source or dataset, options)
    else:
        from .objects import from_object

        graph = from_object(source, options)
    return with_remembered_labels(with_what_is_stated(graph, options), options)


def _label_columns(names: tuple[str, ...], task: str, like: Reading | None) -> str | tuple[str, ...] | None:
    """For `Reading.label`. It is None where they only repeat the several that are remembered."""
    if len(names) > limits.LABEL_COLUMNS:
        raise MindGCNError(
            f"--label takes the names of up to {limits.LABEL_COLUMNS} columns, and has {len(names):,}. Name fewer, or "
            "write each node's labels into one column, as in a;b."
        )
    if like and like.label and (len(names) > 1 or isinstance(like.label, tuple)):
        known = {each.casefold() for name in like.names("label") for each in (name, name.partition(".")[2])}
        if isinstance(like.label, str) or not known.issuperset(map(str.casefold, names)):
            raise MindGCNError(
                f"The model predicts {listing(like.names('label'))}. Name the label columns so, and leave out --label."
            )
        return None
    from .options import check_distinct_labels, one_or_several

    check_distinct_labels([name.casefold() for name in names])
    if len(names) > 1 and task == MULTI_LABEL:
        raise MindGCNError("--task labels reads one column that holds lists. With several in --label, leave it out.")
    return one_or_several(names)


def _check_choices(stated: Reading) -> None:
    for name, choices in {"task": TASKS, "edge_format": EDGE_FORMATS, "rows_from": (None, *ROW_NUMBERINGS)}.items():
        if (value := getattr(stated, name)) not in choices:
            raise MindGCNError(
                f"--{name} is {value!r}. Choose from {', '.join(str(c) for c in choices if c is not None)}."
            )


def _names(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return () if values is None else tuple(map(str, values if several else [values]))


def _entries(spelling: Any) -> tuple[str, ...]:
    if not isinstance(spelling, Mapping):
        return _names(spelling)
    return tuple(f"{column}={word}" for column, words in spelling.items() for word in _names(words))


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
