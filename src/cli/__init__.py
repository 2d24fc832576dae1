"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`.

A command that needs more than `parser.parse_args` also has `parse(parser, words)`.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ..errors import MindGCNError
from ..runtime import ranks
from ..system import interrupts, process
from .console import console

COMMANDS = {
    "train": "Train, test, and write a run folder",
    "distribute": "Train on several workers, under msrun",
    "convert": "Turn any input into MindRecord",
    "predict": "Predict classes, numbers or links with a saved model",
    "evaluate": "Score a saved model",
    "export": "Write a saved model as MINDIR or ONNX",
    "tune": "Search settings on the validation nodes, then train the winner",
    "inspect": "Describe and draw a graph",
    "compare": "Set the GCN beside simpler methods",
    "doctor": "Check this machine's device against a reference",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status. Without `argv`, the command is all that this process does."""
    if argv is None:
        process.take_over()
    status = _run(list(sys.argv[1:] if argv is None else argv))
    if status and ranks.has_peers():
        ranks.abandon_job(status)
    return status


def _run(words: list[str]) -> int:
    try:
        with interrupts.outside_imports(), console(is_logged=words[:1] in (["train"], ["tune"], ["distribute"])):
            _dispatch(words)
    except MindGCNError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interruption:
        print(f"Stopped. {interruption}".strip(), file=sys.stderr)
        return 130
    return 0


def _dispatch(words: list[str]) -> None:
    listing = "\n".join(f"  {name:<12}{job}" for name, job in COMMANDS.items())
    chooser = Parser("mindgcn", epilog=f"commands:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter)
    chooser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the commands below")
    name = chooser.parse_args(words[:1] or ["--help"]).command

    command = import_module(f".{name}", __name__)  # only the one that runs, so that start-up stays short
    parser = Parser(f"mindgcn {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    parser.set_defaults(words=words)
    command.run(getattr(command, "parse", Parser.parse_args)(parser, words[1:]))
