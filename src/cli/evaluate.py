import argparse

from .graph_flags import add_graph_flags, read_graph
from .model_flags import add_model_flags, read_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    add_graph_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    graph, model = read_graph(arguments), read_model(arguments)

    from ..pipeline import evaluate

    evaluate(model, graph)
