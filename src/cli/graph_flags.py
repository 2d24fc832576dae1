"""The flags that name a graph and say how to read it, shared by every command that reads one."""

from __future__ import annotations

import argparse
import inspect
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MindGCNError
from ..formats import DATA_SETS, EDGE_FORMATS, ROW_NUMBERINGS, TASKS, load
from ..formats.keys import split_key

if TYPE_CHECKING:
    from ..graph import Graph, Reading

KEYWORD_FLAGS = [name for name in inspect.signature(load).parameters if name not in ("source", "like")]


class _Once(argparse.Action):
    """Refuses a second value, which would replace the first without a word."""

    def __call__(self, parser: Any, arguments: Any, value: Any, flag: str | None = None) -> None:
        if (earlier := getattr(arguments, self.dest)) not in (None, value):
            if self.nargs:
                parser.error(f"{flag} is given twice. Give it once, as in {flag} {shlex.join([*earlier, *value])}")
            parser.error(f"{flag} is given twice, as {earlier} and {value}. Give one")
        setattr(arguments, self.dest, value)


def add_graph_flags(parser: argparse.ArgumentParser) -> None:
    columns: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+", "action": "extend", "default": []}
    values: dict[str, Any] = columns | {"metavar": "VALUE"}
    pairs: dict[str, Any] = columns | {"metavar": "COLUMN=HOW"}
    files: dict[str, Any] = columns | {"metavar": "FILE", "default": None}
    once: dict[str, Any] = {"metavar": "COLUMN", "action": _Once}

    add = parser.add_argument_group("the graph").add_argument
    add("--dataset", metavar="NAME", help=f"{', '.join(DATA_SETS)}; or which graph of --data_dir to take")
    add("--data_dir", metavar="PATH", help="a folder, archive or file that holds a whole graph")
    add("--edges", **files, help="tables with a row per edge, each perhaps as NAME=FILE")
    add("--nodes", **files, help="tables with a row per node; KIND=FILE for several kinds")
    add("--features", metavar="FILE", action="append", help="node features: a table, .npy, sparse .npz, or JSON")
    add("--label", **once, nargs="+", help="the columns or node attributes to predict")
    add("--weight", **once, help="the column or edge attribute that holds the weights")
    add("--time", **once, help="train on the earliest nodes by this column, and test on the latest")
    add("--relation", **once, help="the column of --edges that names each edge's relation")
    add("--ignore", **columns, help="columns or attributes to leave out")

    add = parser.add_argument_group("how to read it, where the files leave a doubt").add_argument
    add("--source", metavar="COLUMN", help="the column of --edges where an edge starts")
    add("--target", metavar="COLUMN", help="the column of --edges where an edge ends")
    add("--id", metavar="COLUMN", action="append", help="the column of --nodes that the edges refer to")
    add("--edge_time", metavar="COLUMN", help="the column of --edges that says when an edge came about")
    add("--numbers", **columns, help="columns that hold numbers")
    add("--categories", **columns, help="columns that hold categories, even if they look like numbers")
    add("--text", **columns, help="columns that hold free text")
    add(
        "--spelling",
        **pairs,
        help="how a column spells its numbers or dates, such as price=decimal_comma, joined=day_first or day=excel",
    )
    add("--unlabelled", **values, help="the labels that mean no label; '' for blanks alone")
    add(
        "--task",
        choices=TASKS,
        default="auto",
        help="a class per node, several labels, a number, or missing edges (%(default)s)",
    )
    add("--rows_from", type=_number_or_word, choices=ROW_NUMBERINGS, help="the id of the first of the rows without ids")
    add("--edge_format", choices=EDGE_FORMATS, default="auto", help="the layout of --edges (%(default)s)")
    add("--one_kind", action="store_true", help="both ends of an edge are the same kind of node")
    add("--allow_leak", **columns, help="columns to use although the label can be read from them")


def read_graph(arguments: argparse.Namespace, like: Reading | None = None) -> Graph:
    """`like` fills in what the flags do not state, as in `load`."""
    if arguments.source is not None and (arguments.data_dir or not arguments.edges):
        raise MindGCNError("--source names a column of --edges. For a file that holds a whole graph, use --data_dir.")
    source = Path(arguments.data_dir) if arguments.data_dir else arguments.source
    return load(source, like=like, **{name: getattr(arguments, name) for name in KEYWORD_FLAGS})


def input_paths(arguments: argparse.Namespace) -> list[Path]:
    """Every file or folder that the graph's flags name."""
    tables = [*(arguments.edges or ()), *(arguments.nodes or ()), *(arguments.features or ())]
    paths = [arguments.data_dir, *(split_key(table)[1] for table in tables)]
    return [Path(path).expanduser() for path in paths if path]


def _number_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
