"""The CPU time that pictures take, beside the library calls that a notebook would make for them.

    python benchmarks/pictures.py --dataset cora [--data_dir PATH] [--only inspect|run] [--no_peers] [--epochs N]

Takes the graph flags of any command. Times exclude imports, reading and training, on both sides. The peers run on
the whole graph, so leave them out on a large one.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import networkx
from sklearn.manifold import TSNE

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import src as mindgcn
from src.cli.graph_flags import add_graph_flags, read_graph
from src.report import draw_run, network, panels  # noqa: F401  (imported here, so that no timing includes it)


def timed(name: str, work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:8.0f} MB at most" if tracemalloc.is_tracing() else ""
    tracemalloc.clear_traces()
    print(f"{name:<44}{seconds:7.2f} CPU s{memory}", flush=True)
    return seconds


def time_inspect(graph: mindgcn.Graph, folder: Path, peers: bool) -> None:
    def describe_and_draw() -> None:
        inspection = mindgcn.inspect(graph)
        str(inspection)
        inspection.save(folder)

    ours = timed("inspect, with its pictures", describe_and_draw)
    if peers:
        converted = networkx.from_scipy_sparse_array(graph.undirected)
        theirs = timed("networkx.spring_layout", lambda: networkx.spring_layout(converted, seed=0))
        print(f"  inspect takes {ours / theirs:.2f} of that")


def time_run(run: "mindgcn.Run", folder: Path, peers: bool) -> None:
    found = run.findings
    ours = timed("the animation", lambda: draw_run(found, folder, animation=True, page=False))
    timed("the animation, report.html and its plots", lambda: draw_run(found, folder, animation=True, page=True))
    for path in (*folder.glob("*.gif"), folder / "report.html"):
        print(f"  {path.name}: {path.stat().st_size / 1e6:.2f} MB")
    if peers:
        # Of the embeddings, which is quicker than of the features.
        theirs = timed("one t-SNE by scikit-learn", lambda: TSNE().fit_transform(found.embeddings))
        print(f"  the animation takes {ours / theirs:.2f} of that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_graph_flags(parser)
    parser.add_argument("--only", choices=("inspect", "run"))
    parser.add_argument("--no_peers", action="store_true")
    parser.add_argument("--memory", action="store_true", help="also trace what is allocated, which slows everything")
    parser.add_argument("--epochs", type=int, default=200)
    arguments = parser.parse_args()
    graph = read_graph(arguments)
    run = None if arguments.only == "inspect" else mindgcn.fit(graph, preset="paper", epochs=arguments.epochs)
    print(graph)
    if arguments.memory:
        tracemalloc.start()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "run":
            time_inspect(graph, Path(folder), not arguments.no_peers)
        if run:
            time_run(run, Path(folder), not arguments.no_peers)


if __name__ == "__main__":
    main()
