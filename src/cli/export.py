"""`mindgcn export`: write a saved model as MINDIR or ONNX and, if a graph is named, that graph's inputs."""

import argparse
from pathlib import Path

import numpy as np

from ..errors import MindGCNError
from ..system.atomic import atomic_path
from ..system.progress import log
from .graph_flags import add_graph_flags, read_graph
from .model_flags import add_model_flags, check_target, model_options, read_model, training_reading

FORMATS = ("MINDIR", "ONNX")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--file_name", "--output", metavar="FILE", type=Path, default="gcn", help="with or without its ending (gcn)")
    add("--file_format", metavar="MINDIR|ONNX", type=str.upper, help="by default as the name ends, or else MINDIR")
    add("--fallback", action="store_true", help="the model for other graphs, if this one is tied to its training graph")
    add("--pairs", metavar="FILE", type=Path, help="links: the pairs of ids whose inputs to write")
    add_model_flags(parser, "--ckpt_file")
    add_graph_flags(parser)
    parser.epilog = "A graph is optional. Name one to get its inputs for the exported model, in FILE_inputs.npz."


def run(arguments: argparse.Namespace) -> None:
    target = _target(arguments.file_name, arguments.file_format)
    inputs_file = target.with_name(f"{target.stem}_inputs.npz")
    with_graph = arguments.dataset or arguments.data_dir or arguments.edges or arguments.nodes
    for path in (target, inputs_file) if with_graph else (target,):
        check_target(path, arguments, "--file_name")
    reading = training_reading(arguments)
    graph, model = read_graph(arguments, reading) if with_graph else None, read_model(arguments)

    model = (model.fallback or model) if arguments.fallback else model
    # The inputs come first, so that a graph that does not fit leaves nothing.
    inputs = model.export_inputs(graph, pairs=arguments.pairs, **model_options(arguments)) if graph else None
    model.export(target)
    sizes = f"(N, {len(model.feature_names)})", f"{model.self_loop_weight:.7g}", model.task.target.output_dim
    log.info(
        "Wrote %s: from features %s and the rows, columns and values of Â (λ = %s) to predictions (N, %d)",
        target,
        *sizes,
    )
    if inputs:
        with atomic_path(inputs_file) as staged:
            np.savez_compressed(staged, **inputs)
        log.info("Wrote the graph's inputs to %s", inputs_file)


def _target(name: Path, chosen: str | None) -> Path:
    ending = name.suffix[1:].upper()
    if "AIR" in (chosen, ending):
        raise MindGCNError("MindSpore has deprecated AIR. Use --file_format MINDIR, which Ascend runs too.")
    if chosen not in (None, *FORMATS):
        raise MindGCNError(f"--file_format cannot be {chosen}. Give MINDIR or ONNX.")
    if ending not in FORMATS:
        return Path(f"{name}.{(chosen or FORMATS[0]).lower()}")
    if chosen not in (None, ending):
        raise MindGCNError(f"{name} is not a name for {chosen}. Leave out its ending, or --file_format.")
    return name
