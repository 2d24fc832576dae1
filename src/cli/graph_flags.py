"""The flags that name a graph, shared by every command that reads one."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats import DATA_SETS, load

if TYPE_CHECKING:
    from ..graph import Graph


def add_graph_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the graph").add_argument
    add("--dataset", metavar="NAME", help=f"{', '.join(DATA_SETS)}; or which graph of --data_dir to take")
    add("--data_dir", metavar="PATH", help="a folder, archive or file that holds a whole graph")
    add("--edges", metavar="FILE", help="a table with one row per edge")
    add("--nodes", metavar="FILE", help="a table with one row per node")
    add("--label", metavar="COLUMN", help="the column or node attribute to predict")
    add("--id", metavar="COLUMN", help="the column of --nodes that the edges refer to")
    add("--features", metavar="FILE", help="node features: a table, .npy, sparse .npz, or JSON lists of indices")
    add("--ignore", metavar="COLUMN", nargs="+", action="extend", default=[], help="columns or attributes to leave out")
    add("--weight", metavar="COLUMN", help="the column or edge attribute that holds the weights")


def read_graph(arguments: argparse.Namespace) -> Graph:
    return load(
        Path(arguments.data_dir) if arguments.data_dir else None,
        dataset=arguments.dataset,
        edges=arguments.edges,
        nodes=arguments.nodes,
        label=arguments.label,
        id=arguments.id,
        features=arguments.features,
        ignore=arguments.ignore,
        weight=arguments.weight,
    )
