"""A CSV of edges with text ids to an adjacency: mindgcn against `pandas.read_csv`, `factorize` and SciPy.

    python benchmarks/reading.py [--edges 10000000] [--nodes 1000000] [--repeats 3]

Each reading runs in a fresh process. Time excludes imports; memory is the process's peak resident size.
pandas is measured in several set-ups, and the best of each figure counts. Its fastest needs a pyarrow that imports
beside NumPy 1, such as version 20.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

PANDAS_OPTIONS: dict[str, dict[str, str]] = {
    "pandas": {},
    "pandas, object text": {"dtype": "object"},
}
PYARROW_OPTIONS = {"pandas, pyarrow parser": {"engine": "pyarrow"}}


def write_edges(path: Path, edges: int, nodes: int) -> None:
    import polars as pl

    random = np.random.default_rng(0)
    ids = pl.Series([f"user_{number:07d}" for number in random.permutation(nodes)])
    skewed = (nodes * random.random(edges) ** 2).astype(np.int64)
    pl.DataFrame({"source": ids[skewed], "target": ids[random.integers(nodes, size=edges)]}).write_csv(path)


def load_reader(name: str) -> Callable[[Path], sparse.csr_array]:
    if name == "mindgcn":
        sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
        from src.formats.tables import read_tables

        return lambda path: read_tables(path).adjacency

    import pandas as pd

    def read(path: Path) -> sparse.csr_array:
        table = pd.read_csv(path, **(PANDAS_OPTIONS | PYARROW_OPTIONS)[name])
        codes, ids = pd.factorize(pd.concat([table["source"], table["target"]], ignore_index=True))
        return sparse.csr_array((np.ones(len(table), np.float32), tuple(codes.reshape(2, -1))), (len(ids), len(ids)))

    return read


def measure(name: str, path: Path) -> dict[str, float]:
    read = load_reader(name)
    start = time.perf_counter()
    adjacency = read(path)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": seconds, "megabytes": megabytes, "nodes": adjacency.shape[0], "entries": adjacency.nnz}


def compare(edges: int, nodes: int, repeats: int) -> None:
    def in_fresh_process(*words: object) -> bytes:
        return subprocess.check_output([sys.executable, __file__, *map(str, words)])

    has_pyarrow = subprocess.run([sys.executable, "-c", "import pyarrow"], capture_output=True).returncode == 0
    rivals = PANDAS_OPTIONS | (PYARROW_OPTIONS if has_pyarrow else {})
    seconds, megabytes, graphs = {}, {}, set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        # Not written here, because a child's peak size starts at its parent's.
        in_fresh_process("--file", path, "--edges", edges, "--nodes", nodes)
        for name in ("mindgcn", *rivals):
            runs = [json.loads(in_fresh_process("--file", path, "--reader", name)) for _ in range(repeats)]
            seconds[name] = statistics.median(run["seconds"] for run in runs)
            megabytes[name] = max(run["megabytes"] for run in runs)
            graphs |= {(run["nodes"], run["entries"]) for run in runs}
            print(f"{name:<24}{seconds[name]:8.2f} s{megabytes[name]:8.0f} MB", flush=True)
    if len(graphs) != 1:
        sys.exit(f"The readers disagree on the numbers of nodes and edges: {graphs}")
    speed = min(seconds[name] for name in rivals) / seconds["mindgcn"]
    memory = megabytes["mindgcn"] / min(megabytes[name] for name in rivals)
    print(f"mindgcn is {speed:.1f} times as fast as the best of pandas, in {memory:.0%} of its least memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--file", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--reader", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.reader:
        print(json.dumps(measure(arguments.reader, arguments.file)))
    elif arguments.file:
        write_edges(arguments.file, arguments.edges, arguments.nodes)
    else:
        compare(arguments.edges, arguments.nodes, arguments.repeats)


if __name__ == "__main__":
    main()
