"""The command line that repeats a run."""

import argparse
import shlex

from ..config import named_settings

# With these, the same command would be refused, since its folder now holds a run.
PLACES = "--output_dir", "--save_ckptpath", "--train_url", "--resume"


def repeating_command(arguments: argparse.Namespace) -> str:
    places = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    places.add_argument(*PLACES, nargs="?")
    words = places.parse_known_args(arguments.words)[1]
    in_file = named_settings(arguments.config_path, {})
    overrides = ["--output_dir", "", "--resume", "False"] if in_file.get("output_dir") or in_file.get("resume") else []
    return shlex.join(["mindgcn", *words, *overrides])
