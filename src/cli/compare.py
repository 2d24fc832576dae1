"""`mindgcn compare`: set the GCN beside simpler methods."""

import argparse
from pathlib import Path

from ..config import FIELDS
from ..report import file_name
from .graph_flags import add_graph_flags, read_graph
from .setting_flags import add_setting_flags, given_settings

OF_A_RUN_FOLDER = ("output_dir", "resume", "save_TSNE", "report")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The settings hold for both the GCN and the MLP. Here --runs is 5 by default, or 1 on large graphs."
    add_graph_flags(parser)
    parser.add_argument("--output_dir", metavar="FOLDER", help="where the table and chart go (default: compare/<name>)")
    parser.add_argument("--config_path", metavar="FILE", help="a YAML file of settings; flags override it")
    add_setting_flags(parser, [name for name in FIELDS if name not in OF_A_RUN_FOLDER])


def run(arguments: argparse.Namespace) -> None:
    given = given_settings(arguments)
    graph = read_graph(arguments)
    folder = Path(given.pop("output_dir", None) or Path("compare") / file_name(graph.name))

    from ..analysis.comparing import compare

    comparison = compare(graph, **given)
    print(f"\n{comparison}", flush=True)
    print(f"\nSaved in {folder}: {', '.join(path.name for path in comparison.save(folder))}")
