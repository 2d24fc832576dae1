"""`mindgcn inspect`: describe and draw a graph."""

import argparse
from pathlib import Path

from ..report import file_name, inspect_graph
from .graph_flags import add_graph_flags, read_graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)
    parser.add_argument("--output_dir", metavar="FOLDER", help="where the pictures go (default: inspect/<name>)")


def run(arguments: argparse.Namespace) -> None:
    graph = read_graph(arguments)
    inspection = inspect_graph(graph)
    print(inspection, flush=True)
    folder = Path(arguments.output_dir or Path("inspect") / file_name(graph.name))
    print(f"\nPictures in {folder}: {', '.join(path.name for path in inspection.save(folder))}")
