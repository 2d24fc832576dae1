"""mindgcn beside PyG and DGL: the same model on the same cores, in turns. Each peer brings its own Python.

    python benchmarks/speed.py --data DATA --pyg PYTHON --dgl PYTHON [CASE ...]

Each case's figures replace its old ones in benchmarks/results/speed.json, from which publish.py writes the docs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from cases import CASES
from contenders.protocol import WrittenCase
from scipy import sparse

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results" / "speed.json"
TURNS = 5
PROCESSES = {"process": 1, "process_100": 100}  # seeds of Cora
ACCURACY_GAP = 0.04  # between single seeds; also for R² and AUC


class Contender:
    def __init__(self, name, python, folder, way, cores, environment):
        self.name, self.way = name, way
        self.command = [python, HERE / "contenders" / f"run_{name.lower()}.py", folder, *way]
        pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
        self.process = subprocess.Popen(
            [*pinned, *self.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )

    def ask(self, question, count=0):
        print(question, count, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("answer "):
                return json.loads(line.removeprefix("answer "))
        raise SystemExit(f"{self.name} {self.way} ended without an answer.")

    def stop(self):
        self.process.kill()
        self.process.wait()


def line_up(arguments, folder, cores=None, peers_environment=None):
    """mindgcn, and each peer in the fastest of the ways in which it can take the data. All are warmed up alike."""
    case = WrittenCase(folder)
    forms = ["sparse"] if sparse.issparse(case.features) else ["dense"]
    if (
        sparse.issparse(case.features)
        and not case.input_dropout
        and case.features.nnz > np.prod(case.features.shape) / 50
    ):
        forms.append("dense")
    # An edge list makes a row for each edge, which only narrow layers can afford.
    adjacencies = ["csr", "list"] if case.hidden1 <= 16 and case.hops else ["csr"]
    ways = {
        "mindgcn": (sys.executable, [()]),
        "PyG": (arguments.pyg, [] if case.batch_size else [(form, each) for form in forms for each in adjacencies]),
        "DGL": (arguments.dgl, [(form,) for form in forms]),
    }
    for name, (python, options) in ways.items():
        tried = []
        for way in options:
            contender = Contender(name, python, folder, way, cores, (name != "mindgcn" and peers_environment) or {})
            tried.append((min(contender.ask("epochs", 1) for _ in range(1 if case.batch_size else 3)), contender))
        tried.sort(key=lambda pair: pair[0])
        for _, slower in tried[1:]:
            slower.stop()
        yield from (fastest for _, fastest in tried[:1])


def in_turns(contenders, question, count, turns=TURNS, warm_up=1):
    """Each contender's median turn, in milliseconds for one of `count`. A turn starts untimed, since caches go cold."""
    seconds = {contender.name: [] for contender in contenders}
    for _ in range(turns):
        for contender in contenders:
            time.sleep(0.3)  # the last one's threads stop spinning
            contender.ask(question, warm_up)
            seconds[contender.name].append(contender.ask(question, count) / count)
    return {name: 1000 * statistics.median(times) for name, times in seconds.items()}


def steady_score(contender, epochs):
    """The median over a few more epochs, since a score can swing by several points from one to the next."""
    scores = []
    for _ in range(epochs):
        contender.ask("epochs", 1)
        scores.append(contender.ask("accuracy"))
    return statistics.median(scores)


def floor_ms(case):
    """What an epoch's dense products on the whole graph take alone, at the rate of MindSpore's on large squares."""
    from src.framework import ops

    square = ops.ones((2048, 2048))
    rate = 2 * 2048**3 / min(timed(lambda: ops.matmul(square, square).asnumpy()) for _ in range(30))
    widths = [case.features.shape[1], *[case.hidden1] * (case.layers + case.head - 1), case.outputs]
    operations = 0
    for index, (fan_in, fan_out) in enumerate(pairwise(widths)):
        passes = 4 if index else 0 if sparse.issparse(case.features) else 3  # forward, gradients, validation
        operations += 2 * len(case.labels) * fan_in * fan_out * passes * (1 + (case.skip and index < case.layers))
    return 1000 * float(operations) / rate


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - started


def race(key, arguments, folder):
    case = CASES[key]
    case.write(arguments.data, folder)
    contenders, written = list(line_up(arguments, folder, case.cores, case.peers_environment)), WrittenCase(folder)
    long_epochs = {"turns": 2, "warm_up": 0} if written.batch_size else {}
    found = {"title": case.title, "ms": in_turns(contenders, "epochs", case.epochs, **long_epochs)}
    found["megabytes"] = {each.name: each.ask("megabytes") for each in contenders}
    for contender in contenders:
        contender.ask("epochs", case.settling)
    found["accuracy"] = {each.name: steady_score(each, min(case.epochs, 5)) for each in contenders}
    found["ways"] = {each.name: " ".join(each.way) for each in contenders}
    if written.hidden1 >= 256 and not (written.batch_size or written.input_dropout):
        found["floor_ms"] = floor_ms(written)
    yield key, found
    if case.predicts:
        yield "predict", {"title": f"`predict`: {case.title}", "ms": in_turns(contenders, "predictions", 2)}
    for contender in contenders:
        contender.stop()


def race_processes(key, arguments, folder):
    """Ours is the real command, from the Planetoid files to a run folder. The peers get Cora ready prepared."""
    CASES["cora"].write(arguments.data, folder)
    runs, (ours, *peers) = PROCESSES[key], line_up(arguments, folder)
    if runs > 1:  # start-up no longer counts, so the epoch decides which is faster
        pace = in_turns(peers, "epochs", 20)
    for contender in (ours, *peers):
        contender.stop()
    peers = [min(peers, key=lambda peer: pace[peer.name])] if runs > 1 else peers
    flags = f"--dataset cora --early_stopping 0 --save_TSNE False --report False --runs {runs}".split()
    commands = {
        "mindgcn": [sys.executable, HERE.parent / "main.py", "--data_dir", arguments.data / "planetoid", *flags]
    }
    commands |= {peer.name: peer.command for peer in peers}
    seconds = {name: [] for name in commands}
    for _ in range(TURNS if runs == 1 else 1):
        for name, command in commands.items():
            how = {"input": f"train {runs}\n", "text": True, "cwd": folder, "stdout": subprocess.DEVNULL, "check": True}
            seconds[name].append(timed(subprocess.run, command, **how))
    title = "Whole process: Cora, 200 epochs" + (f", {runs} seeds" if runs > 1 else "")
    yield key, {"title": title, "ms": {name: 1000 * statistics.median(times) for name, times in seconds.items()}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*CASES, *PROCESSES]))
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), required=True, help="the real graphs")
    parser.add_argument("--pyg", required=True, help="a Python that has torch_geometric")
    parser.add_argument("--dgl", required=True, help="a Python that has dgl")
    arguments, unequal = parser.parse_args(), []
    RESULTS.parent.mkdir(exist_ok=True)
    for key in arguments.cases or [*CASES, *PROCESSES]:
        with tempfile.TemporaryDirectory() as folder:
            for name, found in (race_processes if key in PROCESSES else race)(key, arguments, Path(folder)):
                ours, *peers = found["ms"].values()
                found = json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.4g}"))
                print(f"{name}: {min(peers) / ours:.2f}x", found, flush=True)
                results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
                RESULTS.write_text(json.dumps(results | {name: found}, indent=1, ensure_ascii=False) + "\n")
                if np.ptp(list(found.get("accuracy", {"": 0}).values())) > ACCURACY_GAP:
                    unequal.append(name)
    if unequal:
        raise SystemExit(f"The contenders' accuracies differ on: {', '.join(unequal)}.")


if __name__ == "__main__":
    main()
