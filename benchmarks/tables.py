"""The default command against boosted trees, on tables. Run it again to carry on: finished runs are kept.

    pip install lightgbm
    python benchmarks/tables.py --data DATA [CASE ...]

Runs go to benchmarks/results/tables.jsonl, from which publish.py writes the docs. Each case takes the splits 0 to 4
or, where the split is fixed, the seeds 0 to 4.
Inputs and candidates were chosen on validation nodes, with splits from 100 up.

"Trees" is LightGBM at a rate of 0.03, stopped on the validation nodes. It reads a node's columns, the mean, maximum and
minimum of its neighbours' columns, and its degree. On a split by time it also reads the time, and runs both on the
edges that the network may see and on all edges. The better test score counts. "Trees on our inputs" reads the features
that `auto` chose.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from src import fit, load
from src.config import ConfigGCN
from src.features import fit_preparation
from src.features.columns import Number
from src.features.lookup import numbers_of
from src.graph import dense

RESULTS = Path(__file__).resolve().with_name("results") / "tables.jsonl"
RUNS = 5

BITCOIN = {"edges": "bitcoin/edges.csv", "nodes": "bitcoin/nodes.csv", "label": "fraud"}
COUNTIES = {"edges": "counties/edges.csv", "nodes": "counties/nodes.csv"}
# The keywords of `load`, with paths below DATA/tables. Twitch goes without its JSON features, which hold `partner`.
CASES = {
    "bitcoin": BITCOIN,
    "bitcoin-by-time": BITCOIN | {"time": "joined"},
    "twitch": {
        "edges": "twitch/PTBR_edges.csv",
        "nodes": "twitch/PTBR_target.csv",
        "label": "partner",
        "ignore": ["views"],
    },
    **{label: COUNTIES | {"label": label} for label in ("election", "income", "education", "unemployment")},
    "dblp": {
        "nodes": {kind: f"dblp/{kind}.csv.gz" for kind in ("author", "paper", "term", "venue")},
        "edges": [f"dblp/{relation}.csv.gz" for relation in ("writes", "appears_in", "uses")],
        "label": "area",
    },
}
TITLES = {
    "bitcoin": "Bitcoin fraud, average precision",
    "bitcoin-by-time": "The same, split by time",
    "twitch": "Twitch `partner` without `views`, average precision",
    **{label: f"Counties, {label}, R²" for label in ("election", "income", "education", "unemployment")},
    "dblp": "DBLP, accuracy",
}


def read(case, data):
    def below(files):
        if isinstance(files, dict):
            return {kind: below(file) for kind, file in files.items()}
        return [*map(below, files)] if isinstance(files, list) else data / "tables" / files

    return load(**CASES[case] | {key: below(CASES[case][key]) for key in ("edges", "nodes")})


def columns_and_aggregates(graph):
    """Numbers and dates as they are, with NaN for a blank, and categories or words as zeros and ones."""
    own = np.column_stack(
        [
            numbers_of(graph, encoder.column, dates=encoder.dates)
            if isinstance(encoder, Number)
            else dense(next(encoder.encode(graph))) > 0
            for encoder in fit_preparation(graph, ConfigGCN(row_normalize=False)).encoders
        ]
    )
    own = own if graph.times is None else np.column_stack([own, graph.times])
    edges, degrees = graph.undirected, np.diff(graph.undirected.indptr)
    around, starts = own[edges.indices], edges.indptr[:-1][degrees > 0]
    summaries = np.full((3, *own.shape), np.nan)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.nan_to_num(around), starts) / np.add.reduceat(np.isfinite(around), starts, dtype=int)
    summaries[:, degrees > 0] = mean, np.fmax.reduceat(around, starts), np.fmin.reduceat(around, starts)
    return np.column_stack([own, *summaries, degrees])


def trees(parts, graph, split, seed):
    """`parts` are the features of all nodes as training, validation and the test see them."""
    import lightgbm  # here, since the other benchmarks import this file and do not need it
    from sklearn.metrics import average_precision_score, r2_score

    is_number = not graph.class_names
    labels = graph.labels if is_number else graph.labels == np.bincount(graph.labels[split.train]).argmin()
    train, val, test = ((rows[nodes], labels[nodes]) for rows, nodes in zip(parts, split.parts().values(), strict=True))
    settings = {"objective": "l2"} if is_number else {"objective": "binary", "metric": "average_precision"}
    settings |= {"learning_rate": 0.03, "seed": seed, "num_threads": 1, "verbose": -1}
    stopping = [lightgbm.early_stopping(100, verbose=False)]
    model = lightgbm.train(settings, lightgbm.Dataset(*train), 5000, [lightgbm.Dataset(*val)], callbacks=stopping)
    return (r2_score if is_number else average_precision_score)(test[1], model.predict(test[0]))


def measure(case, graph, index, data):
    settings = {"split_file": data / "tables/dblp/split.csv"} if case == "dblp" else {}
    settings |= {"seed": index} if case in ("dblp", "bitcoin-by-time") else {"split_index": index}
    started, started_on_clock = time.process_time(), time.perf_counter()
    run = fit(graph, **settings, save_TSNE=False)
    found = {"case": case, "run": index, "cpu_seconds": time.process_time() - started}
    found["seconds"] = time.perf_counter() - started_on_clock
    found |= {"metric": run.model.task.target.metric, "mindgcn": run.metrics[f"test_{run.model.task.target.metric}"]}
    found |= {"coverage": run.metrics["test_coverage"]} if "test_coverage" in run.metrics else {}
    if case != "dblp":
        split = run.findings.split
        periods = [graph.known_at(nodes) for nodes in split.parts().values()]
        views = [[graph] * 3] + ([periods] if periods[0] is not graph else [])
        found["trees"] = max(trees(map(columns_and_aggregates, view), graph, split, index) for view in views)
        found["trees on our inputs"] = trees(map(dense, map(run.model.preparation.apply, periods)), graph, split, index)
    rounded = {name: round(value, 4) if isinstance(value, float) else value for name, value in found.items()}
    return rounded | {"reason": run.findings.reasons[0]}


def finished():
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(run["case"], run["run"]): run for run in map(json.loads, lines)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real graphs")
    arguments = parser.parse_args()
    for case in arguments.cases or CASES:
        graph = read(case, arguments.data)
        for index in range(RUNS):
            if (case, index) not in finished():
                line = json.dumps(measure(case, graph, index, arguments.data), ensure_ascii=False)
                with RESULTS.open("a") as file:
                    print(line, file=file)
        runs = [run for (name, _), run in finished().items() if name == case]
        for name in ("mindgcn", "trees", "trees on our inputs", "coverage", "cpu_seconds"):
            if values := [run[name] for run in runs if name in run]:
                print(f"{case}, {name}: {np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}", flush=True)


if __name__ == "__main__":
    main()
