"""`mindgcn convert`: any input to MindRecord."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from ..errors import MindGCNError
from ..formats.mindrecord_files import MAX_SHARDS, check_target
from ..system.progress import log
from .graph_flags import add_graph_flags, read_graph

# These tuned the model zoo's row-by-row converter. Sizes here follow from the graph.
UNUSED_MODEL_ZOO_FLAGS = (
    "mindrecord_header_size_by_bit",
    "mindrecord_page_size_by_bit",
    "mindrecord_workers",
    "num_node_tasks",
    "num_edge_tasks",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)
    add = parser.add_argument_group("the output").add_argument
    add("--split_file", type=Path, metavar="FILE", help="a split to store with the graph")
    add("--output", "--mindrecord_file", type=Path, metavar="FILE", help="default: data_mr/<name>")
    add("--shards", "--mindrecord_partitions", type=int, metavar="N", help="default: one for every 512 MB")
    add = parser.add_argument_group("the model zoo's flags").add_argument
    add("--mindrecord_script", dest="dataset", metavar="NAME", help="the same as --dataset")
    add("--graph_api_args", dest="data_dir", metavar="PATH", help="the same as --data_dir")
    for flag in UNUSED_MODEL_ZOO_FLAGS:
        add(f"--{flag}", type=int, metavar="N", help="accepted, and not needed")


def run(arguments: argparse.Namespace) -> None:
    if arguments.shards is not None and not 1 <= arguments.shards <= MAX_SHARDS:
        raise MindGCNError(f"--shards is {arguments.shards}. Give a number from 1 to {MAX_SHARDS}.")
    if arguments.output:
        check_target(arguments.output)
    if arguments.split_file and not arguments.split_file.is_file():  # known before a long read
        raise MindGCNError(f"{arguments.split_file} does not exist. Check --split_file.")
    if not (arguments.dataset or arguments.data_dir or arguments.edges or arguments.nodes):
        arguments.dataset = "cora"
    graph = read_graph(arguments)
    for note in graph.notes:
        log.info(note)

    from ..formats import mindrecord
    from ..splits.from_file import read_split

    if arguments.split_file:
        graph = replace(graph, splits=read_split(arguments.split_file, graph))
    target = arguments.output or Path("data_mr", re.sub(r"[^\w.-]", "_", graph.name.lower()))
    files = mindrecord.write(graph, target, arguments.shards)
    size = sum(file.stat().st_size for file in files)
    # Counting distinct pairs would take a second copy of the adjacency, which a large graph has no room for.
    log.info(f"{graph.name}: {graph.num_nodes:,} nodes, {graph.adjacency.nnz:,} stored edges, {graph.target_text}")
    log.info(f"Wrote {target}: {size / 1e6:,.2f} MB" + (f" in {len(files)} shards" if len(files) > 1 else ""))
