"""Time and peak memory of the default `fit` on a generated graph of a million nodes with 20 labels per class.

python benchmarks/few_labels.py [--nodes 1000000]
"""

import argparse
import logging
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

from accuracy import few_labels
from synthetic import Size, generate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from src import fit, load

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    nodes = parser.parse_args().nodes
    arrays = generate(Size(nodes=nodes, edges=10 * nodes, classes=10))
    graph = load(arrays.adjacency, features=arrays.features, label=arrays.labels)
    logging.basicConfig(level=logging.INFO, format="%(relativeCreated)8d %(message)s")
    started, processor = time.perf_counter(), time.process_time()
    fit(replace(graph, splits=(few_labels(graph, 0),)), save_TSNE=False)
    seconds = f"{time.perf_counter() - started:.0f} s, {time.process_time() - processor:.0f} s of processor time"
    print(f"{seconds}, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
