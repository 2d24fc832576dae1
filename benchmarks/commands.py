"""Whole commands as a user waits for them: some in turns with another checkout, and the rest for this one alone.

    python benchmarks/commands.py --data DATA [--release FOLDER] [--turns N] [COMMAND ...]

Each turn has a seed of its own, which both checkouts share. The median time counts, and the mean test accuracy. An
untimed run of two epochs comes first, so that the kernels are cached. A command's results replace its old ones in
benchmarks/results/commands.json, from which publish.py writes the docs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results" / "commands.json"
FIRST_SEED = 123  # the default one
NO_PICTURES = "--save_TSNE False --report False"
CORA, CITESEER, PUBMED = (f"--data_dir DATA/planetoid --dataset {name}" for name in ("cora", "citeseer", "pubmed"))
COMPUTERS = "--data_dir DATA/npz/amazon_computers.npz"


class Command(NamedTuple):
    title: str
    line: str
    is_compared: bool = False

    @property
    def trains(self):
        return self.line.startswith(("train", "run_train.sh"))


COMMANDS = {
    "script": Command("`run_train.sh cora`, with its pictures", "run_train.sh cora --data_dir DATA/planetoid", True),
    "auto_cora": Command("`train --preset auto` on Cora", f"train {CORA} --preset auto", True),
    "auto_computers": Command("`train --preset auto` on Amazon Computers", f"train {COMPUTERS} --preset auto", True),
    "train": Command("`train` without pictures", f"train {CORA} {NO_PICTURES}"),
    "train_citeseer": Command("The same on Citeseer", f"train {CITESEER} {NO_PICTURES}"),
    "train_pubmed": Command("The same on Pubmed", f"train {PUBMED} {NO_PICTURES}"),
    "pictures": Command("`train` with the animation and the report", f"train {CORA}"),
    "auto": Command("`train --preset auto` without pictures", f"train {CORA} --preset auto {NO_PICTURES}"),
    "auto_citeseer": Command("The same on Citeseer", f"train {CITESEER} --preset auto {NO_PICTURES}"),
    "auto_pubmed": Command("The same on Pubmed", f"train {PUBMED} --preset auto {NO_PICTURES}"),
    "predict": Command("`predict`", f"predict {CORA} --model MODEL"),
    "convert": Command("`convert`", f"convert {CORA}"),
    "inspect": Command("`inspect` with its pictures", f"inspect {CORA}"),
}


def run(checkout, line, paths):
    """In an empty folder. Returns the seconds, and the test accuracy if the command trained there."""
    first, *words = line.split()
    words = [str(Path(paths.get(top, top), *below)) for top, *below in (word.split("/") for word in words)]
    program = ["bash", checkout / "scripts" / first] if first.endswith(".sh") else [sys.executable, "-m", "src", first]
    environment = os.environ | {"PYTHONPATH": str(checkout), "PYTHON": sys.executable}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        ended = subprocess.run([*program, *words], cwd=folder, env=environment, capture_output=True, text=True)
        seconds, metrics = time.perf_counter() - started, Path(folder, "train", "latest", "metrics.json")
        if ended.returncode:
            raise SystemExit(f"`{line}` failed in {checkout}:\n{ended.stderr}")
        return seconds, json.loads(metrics.read_text())["test_accuracy"] if metrics.exists() else None


def measure(command, checkouts, paths, turns):
    for checkout in checkouts.values():
        run(checkout, command.line + " --epochs 2" * command.trains, paths)
    runs = {name: [] for name in checkouts}
    for turn in range(turns):
        for name, checkout in checkouts.items():
            runs[name].append(run(checkout, command.line + f" --seed {FIRST_SEED + turn}" * command.trains, paths))
    found = {"title": command.title, "turns": turns, "seconds": {}, "accuracy": {}}
    for name, results in runs.items():
        seconds, accuracies = zip(*results, strict=True)
        found["seconds"][name] = round(statistics.median(seconds), 2)
        found["accuracy"] |= {name: round(statistics.mean(accuracies), 4)} if command.trains else {}
    return found


def finished():
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join(COMMANDS))
    parser.add_argument("--data", type=Path, required=True, help="the folder of real graphs")
    parser.add_argument("--release", type=Path, help="the other checkout; without it, the comparisons are left out")
    parser.add_argument("--turns", type=int, default=3, help="timed runs of each command (default: 3)")
    arguments = parser.parse_args()
    possible = [key for key, command in COMMANDS.items() if arguments.release or not command.is_compared]
    if impossible := set(arguments.commands) - set(possible):
        parser.error(f"unknown, or in need of --release: {', '.join(sorted(impossible))}")
    with tempfile.TemporaryDirectory() as folder:
        paths = {"DATA": arguments.data.resolve(), "MODEL": Path(folder, "model")}
        for key in arguments.commands or possible:
            command = COMMANDS[key]
            if "MODEL" in command.line:
                run(ROOT, f"train {CORA} {NO_PICTURES} --output_dir MODEL", paths)
            checkouts = {"now": ROOT} | ({"release": arguments.release.resolve()} if command.is_compared else {})
            found = measure(command, checkouts, paths, arguments.turns)
            print(f"{key}:", found, flush=True)
            RESULTS.write_text(json.dumps(finished() | {key: found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
