"""Link prediction with the default settings. Run it again to carry on: finished cells are kept.

    python benchmarks/links.py --data DATA [GRAPH ...]
    python benchmarks/links.py --million FOLDER

A cell is one graph and split, and goes to benchmarks/results/links.jsonl. Delete a line to measure it anew.
publish.py writes the means into the docs. The method was developed on the validation edges of splits from 1000 up.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from src import fit, load, load_model
from src.analysis.baselines.pairs import PairBaselines

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results" / "links.jsonl"
SPLITS = 5
CITATION = ("Cora", "Citeseer", "Pubmed")
FEATURELESS = ("USAir", "Celegans", "Yeast", "Power", "Router")
RANDOM, VECTORS, MILLION = "Erdős–Rényi", "Cora's vectors", "A million nodes"
GRAPHS = (*CITATION, *FEATURELESS, RANDOM)
EXACT_SAMPLE = 20  # nodes whose pairs with all others are scored


def read(name, data):
    if name == RANDOM:
        ends = np.random.default_rng(0).integers(2000, size=(2, 10_000))
        return load(sparse.csr_array((np.ones(10_000, bool), tuple(ends)), (2000, 2000)), task="links")
    if name in FEATURELESS:
        return load(data / "links" / f"{name}.mat", task="links")
    return load(data / "planetoid", dataset="cora" if name == VECTORS else name.lower(), task="links")


def measure(name, data, index):
    graph = read(name, data)
    shares, metric = ((70, 10, 20), "hits_at_100") if name in CITATION else (None, "auc")
    run = fit(graph, split_index=index, split_shares=shares, save_TSNE=False)
    cell = {"graph": name, "split": index}
    if name == VECTORS:
        return cell | {"metric": "accuracy", "score": accuracy_of(run.model.embed(graph), data), "heuristics": {}}
    found = run.findings
    heuristics = PairBaselines(found.task, found.scored.graph, found.split, run.model.config).methods()
    return cell | {
        "metric": metric,
        "test_edges": len(found.split.test),
        "left_out": found.split.left_out("test"),
        "score": round(run.metrics[f"test_{metric}"], 4),
        "recall_at_10": round(run.metrics["test_recall_at_10"], 4),
        "heuristics": {method.name: round(method.mean(metric), 4) for method in heuristics},
        "heuristics_recall_at_10": {method.name: round(method.mean("recall_at_10"), 4) for method in heuristics},
    }


def accuracy_of(vectors, data):
    """Of a logistic regression with scikit-learn's defaults, on Cora's public split."""
    from sklearn.linear_model import LogisticRegression

    cora = load(data / "planetoid", dataset="cora")
    train, test = cora.splits[0].train, cora.splits[0].test
    return LogisticRegression().fit(vectors[train], cora.labels[train]).score(vectors[test], cora.labels[test])


def measure_million(folder):
    """The real command, from the tables to every node's top 10."""
    import polars as pl
    from synthetic import Size, write_tables

    write_tables(Size(nodes=1_000_000, edges=10_000_000), folder)
    tables = {"edges": folder / "edges.csv", "nodes": folder / "nodes.csv", "ignore": ["label"]}
    flags = [
        "--edges",
        tables["edges"],
        "--nodes",
        tables["nodes"],
        "--ignore",
        "label",
        "--output_dir",
        folder / "run",
    ]
    command = [sys.executable, "-m", "src", "train", "--task", "links", "--save_TSNE", "False", "--report", "False"]
    started = time.perf_counter()
    process = subprocess.Popen([*command, *flags], cwd=ROOT)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("Training failed.")
    cell = {"graph": MILLION, "split": 0, "seconds": round(time.perf_counter() - started)}
    cell |= {"cpu_seconds": round(usage.ru_utime + usage.ru_stime), "peak_gb": round(usage.ru_maxrss * 1024e-9, 2)}
    metrics, model = json.loads((folder / "run" / "metrics.json").read_text()), load_model(folder / "run")
    cell |= {"metric": "auc", "score": round(metrics["test_auc"], 4), "heuristics": {}}
    suggested = pl.read_csv(folder / "run" / "predictions.csv")
    return cell | {"rows": len(suggested), "of_exact_top_10": share_of_exact(model, load(**tables), suggested)}


def share_of_exact(model, graph, suggested):
    """How many of the ten best of all its pairs a node is offered, on a uniform sample of the nodes."""
    scores, shares = model.task.examples.scorer(model.applied_to(graph).encoded()), []
    for node in np.random.default_rng(0).choice(graph.num_nodes, EXACT_SAMPLE, replace=False):
        others = np.setdiff1d(np.arange(graph.num_nodes), [node, *graph.undirected[[node]].indices])
        best = others[np.argsort(-scores(np.column_stack([np.full_like(others, node), others])))[:10]]
        offered = suggested.filter(source=int(graph.ids[node]))["target"].to_numpy()
        shares.append(np.isin(graph.ids[best].astype(int), offered).mean())
    return round(float(np.mean(shares)), 3)


def cells():
    return [json.loads(line) for line in RESULTS.read_text(encoding="utf-8").splitlines()] if RESULTS.exists() else []


def record(cell):
    print(cell, flush=True)
    with RESULTS.open("a", encoding="utf-8") as file:
        file.write(json.dumps(cell, ensure_ascii=False) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="*", default=[*GRAPHS, VECTORS])
    parser.add_argument("--data", type=Path, help="the folder of real graphs")
    parser.add_argument("--million", type=Path, metavar="FOLDER", help="an empty folder with 2 GB of room")
    arguments = parser.parse_args()
    done = {(cell["graph"], cell["split"]) for cell in cells()}
    for name in arguments.graphs if arguments.data else ():
        for index in range(SPLITS):
            if (name, index) not in done:
                record(measure(name, arguments.data, index))
    if arguments.million and (MILLION, 0) not in done:
        record(measure_million(arguments.million.resolve()))


if __name__ == "__main__":
    main()
