import argparse
from pathlib import Path

from ..errors import MindGCNError
from ..predictions import check_table_name, prediction_columns, write_table
from ..progress import log
from .graph_flags import add_graph_flags, read_graph
from .model_flags import add_model_flags, read_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="FILE", type=Path, default="predictions.csv", help=".csv, .parquet or .npy (%(default)s)")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--embeddings", action="store_true", help="add a column for each hidden unit")
    add_model_flags(parser)
    add_graph_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    check_table_name(output)
    for source in (arguments.edges, arguments.nodes, arguments.features, arguments.data_dir):
        if source and Path(source).resolve() == output.resolve():
            raise MindGCNError(f"{output} is one of the inputs, and would be overwritten. Choose another --output.")

    graph, model = read_graph(arguments), read_model(arguments)
    outputs = model.outputs(graph)
    probabilities = model.probabilities(outputs.logits)
    columns = prediction_columns(graph, probabilities, model.class_names, model.multi_label)
    if arguments.probabilities:
        columns |= {f"p_{name}": column for name, column in zip(model.class_names, probabilities.T, strict=True)}
    if arguments.embeddings:
        columns |= {f"embedding_{unit}": column for unit, column in enumerate(outputs.embeddings.T)}
    write_table(output, columns)
    for line in (*graph.notes, f"Wrote predictions for {graph.num_nodes:,} nodes to {output}"):
        log.info("%s", line)
