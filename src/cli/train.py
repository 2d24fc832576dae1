import argparse

from ..run_folder import LOG, open_run_folder
from .graph_flags import add_graph_flags, read_graph
from .run_log import logged_to
from .setting_flags import add_setting_flags, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)
    add_setting_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    given = given_settings(arguments)
    graph = read_graph(arguments)

    from ..pipeline import run_training
    from ..runtime.device import use_device

    use_device(given.get("device_target", "auto"), given.get("device_id"))  # an absent device leaves no empty run
    folder = open_run_folder(given.get("output_dir"), given.get("resume", False))
    with logged_to(folder / LOG):
        run_training(graph, given, folder, arguments.command_line)
