"""`mindgcn evaluate`: score a saved model."""

import argparse

from ..system.progress import log
from .graph_flags import add_graph_flags, read_graph
from .model_flags import add_model_flags, model_options, read_model, training_reading
from .setting_flags import given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--test_nodes_num", metavar="N", help="score the last N nodes that training did not see")
    add_model_flags(parser, "--model_ckpt")
    add_graph_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    reading = training_reading(arguments)
    graph, model = read_graph(arguments, reading), read_model(arguments)
    for note in graph.notes:
        log.info("%s", note)

    from ..model.evaluation import evaluate

    count = given_settings(arguments).get("test_nodes_num")
    evaluate(model, graph, test_nodes_num=count, **model_options(arguments))
