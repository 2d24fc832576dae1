"""`mindgcn tune`: search settings, then train the winner."""

import argparse

from ..runs.folder import LOG, open_run_folder
from .graph_flags import add_graph_flags, read_graph
from .run_log import logged_to
from .setting_flags import add_setting_flags, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the budget; the search ends with whichever is used up first").add_argument
    add("--trials", type=int, metavar="N", help="settings to try (30, unless --minutes is given)")
    add("--minutes", type=float, metavar="X", help="time to search")
    add_graph_flags(parser)
    add_setting_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    given, graph = given_settings(arguments), read_graph(arguments)

    from ..runtime.device import use_device
    from ..tuning.tune import budget_of, run_tuning

    budget = budget_of(arguments.trials, arguments.minutes)
    use_device(given.get("device_target", "auto"), given.get("device_id"))  # an absent device leaves no empty run
    folder = open_run_folder(given.get("output_dir"), given.get("resume", False))
    with logged_to(folder / LOG):
        run_tuning(graph, given, budget, folder, arguments.command_line)
