"""`mindgcn tune`: search settings, then train the winner."""

import argparse

from ..report import animator
from ..runs.folder import LOG, claimed
from .graph_flags import add_graph_flags, read_graph
from .repeating import repeating_command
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

    from ..pipeline import run_tuning
    from ..runtime.device import use_device
    from ..tuning.trials import Budget

    budget = Budget.of(arguments.trials, arguments.minutes)
    use_device(given.get("device_target", "auto"), given.get("device_id"))  # an absent device leaves no empty run
    with (
        claimed(given.get("output_dir"), given.get("resume", False)) as folder,
        logged_to(folder / LOG),
        animator(given),
    ):
        run_tuning(graph, given, budget, folder, repeating_command(arguments))
