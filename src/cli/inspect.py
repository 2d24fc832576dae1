"""`mindgcn inspect`: describe and draw a graph."""

import argparse
from pathlib import Path

from ..report import file_name
from .graph_flags import add_graph_flags, read_graph
from .setting_flags import add_setting_flags, given_settings

OF_THE_SPLIT = ("split_file", "split_index", "split_shares", "train_nodes_num", "eval_nodes_num", "test_nodes_num")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)
    add_setting_flags(parser, OF_THE_SPLIT)
    parser.add_argument("--output_dir", metavar="FOLDER", help="where the pictures go (default: inspect/<name>)")


def run(arguments: argparse.Namespace) -> None:
    given = given_settings(arguments)
    graph = read_graph(arguments)
    folder = Path(given.pop("output_dir", None) or Path("inspect") / file_name(graph.name))

    from ..analysis.inspecting import inspect

    inspection = inspect(graph, **given)
    print(inspection, flush=True)
    print(f"\nPictures in {folder}: {', '.join(path.name for path in inspection.save(folder))}")
