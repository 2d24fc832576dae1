"""A split from --split_file: a table of ids and parts, or an .npz of indices or masks."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MindGCNError
from ..formats.damage import reading
from ..formats.npz import read_arrays
from ..graph import Graph, Split

SPELLINGS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "eval", "dev"),
    "test": ("test", "testing"),
}
PART_OF = {word: part for part, words in SPELLINGS.items() for word in words}
NO_PART = ("", "none", "unused", "unlabelled", "unlabeled", "na", "n/a", "nan", "-")


def read_split(path: Any, graph: Graph) -> tuple[Split, ...]:
    """From a path or a data frame."""
    if not isinstance(path, str | Path) or Path(path).suffix.lower() != ".npz":
        return (read_split_table(path, graph),)
    with reading(path, "a split"):
        arrays, _ = read_arrays(Path(path).expanduser())
        key_of = {PART_OF[word]: key for key in arrays for word in key.lower().split("_") if word in PART_OF}
        if "train" not in key_of:
            raise MindGCNError(f"{path} has no array of numbers named train. Save train, valid and test in it.")
        parts = {part: _node_lists(arrays[key], f"{path}: {key}", graph.num_nodes) for part, key in key_of.items()}
    count = max(map(len, parts.values()))
    if any(len(lists) not in (1, count) for lists in parts.values()):
        raise MindGCNError(f"{path} holds different numbers of train, valid and test sets. Save as many of each.")
    none = [np.zeros(0, np.int64)]
    lists = [parts.get(part, none) for part in SPELLINGS]
    return tuple(_checked(Split(*(part[k % len(part)] for part in lists)), path, graph) for k in range(count))


def read_split_table(path: Any, graph: Graph) -> Split:
    """One column holds node ids and another train, val or test. Nodes that are not listed are in no part."""
    import polars as pl  # an .npz does not need it

    from ..formats.tables.cells import as_text
    from ..formats.tables.files import open_table
    from ..formats.tables.ids import positions
    from ..formats.tables.table import ROW

    table = open_table(path, "split")
    if any(name.lower() in PART_OF for name in table.columns):  # that was no header, but the first node
        table = open_table(path, "split", may_have_header=False)
    with reading(table.name, "a split"):
        cells = pl.concat(table.chunks)
        texts = {name: as_text(cells[name]) for name in table.columns}
        words = {
            name: text.str.normalize("NFKC").str.to_lowercase().str.strip_chars(".") for name, text in texts.items()
        }
        part_column = max(words, key=lambda name: words[name].is_in(list(PART_OF)).sum())
        parts = words[part_column].replace_strict(PART_OF | dict.fromkeys(NO_PART, ""), default=None)
        if len(texts) < 2 or not parts.is_in(list(SPELLINGS)).any():
            raise MindGCNError(f"{table.name} needs a column of node ids and one that says train, val or test.")
        known = pl.Series(graph.id_texts, dtype=pl.String)
        found = {name: positions(text, known) for name, text in texts.items() if name != part_column}
        id_column = max(found, key=lambda name: (len(np.unique(found[name])), name.casefold() == "id"))
    nodes, part_of_row = found[id_column], parts.to_numpy()
    for wrong, column, problem in (
        (parts.is_null().to_numpy(), part_column, "which is not train, val or test. Correct or empty that cell"),
        (nodes < 0, id_column, "which is not a node of this graph. Use the ids of the node table"),
    ):
        if wrong.any():
            place = int(wrong.argmax())
            raise MindGCNError(f"{table.name}: row {cells[ROW][place]:,} has {texts[column][place]!r}, {problem}.")
    return _checked(Split(*(np.unique(nodes[part_of_row == part]) for part in SPELLINGS)), table.name, graph)


def _node_lists(values: np.ndarray, name: str, nodes: int) -> list[np.ndarray]:
    """The nodes of each split in one array."""
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or (values % 1 != 0).any():
        raise MindGCNError(f"{name} must hold node positions or masks. Save it as whole numbers or booleans.")
    if values.dtype == bool or (nodes in values.shape and nodes > 2 and np.isin(values, (0, 1)).all()):
        masks = np.atleast_2d(values if values.shape[-1] == nodes else values.T)
        if masks.shape[1] != nodes:
            raise MindGCNError(f"{name} has shape {values.shape}, for {nodes:,} nodes. Use this graph's own split.")
        return [np.flatnonzero(mask) for mask in masks]
    if values.size and not 0 <= values.min() <= values.max() < nodes:
        raise MindGCNError(f"{name} names nodes beyond the {nodes:,} there are. Use this graph's own split.")
    return [np.unique(row).astype(np.int64) for row in np.atleast_2d(values.T if values.shape[1:] == (1,) else values)]


def _checked(split: Split, name: object, graph: Graph) -> Split:
    twice = np.flatnonzero(np.bincount(np.concatenate(list(split.parts().values()))) > 1)
    if twice.size:
        raise MindGCNError(
            f"{name}: node {graph.id_texts[twice[0]]!r} is in two parts. Put it in one of train, val and test."
        )
    return split
