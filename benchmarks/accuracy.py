"""Test scores of the presets on the real graphs. Run it again to carry on: finished cells are kept.

    python benchmarks/accuracy.py --data DATA [GRAPH[:PRESET] ...]

Cells go to benchmarks/results/accuracy.jsonl, from which publish.py writes the docs. Delete a line to measure it anew.
The citation sets take the seeds 0 to 9 on the public split. The others take three runs: on the first three splits
where the source has several, else the seeds 0 to 2. Chameleon takes all its ten splits. Candidates and recipes were
chosen with seeds from 1000 up. The column "with noise" is `auto` once more, after a random column has been added;
on graphs of over 500 nodes, only its first run.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from src import Split, fit, load

RESULTS = Path(__file__).resolve().with_name("results") / "accuracy.jsonl"
CITATION = ("Cora", "Citeseer", "Pubmed")
WITH_RECIPE = (*CITATION, "Amazon Photo", "Coauthor CS", "Minesweeper", "Chameleon")
WITHOUT_FEATURES = ("Airports, Brazil", "Airports, Europe", "Political books", "School", "BlogCatalog")
PRESETS = {
    "paper": {"preset": "paper"},
    "no edges": {"preset": "paper", "hops": 0},
    "auto": {"preset": "auto"},
    "with noise": {"preset": "auto"},
    "best": {"preset": "best"},
}
SCORES = {"Minesweeper": "test_auc", "BlogCatalog": "test_f1_micro"}

# The keywords of `load` for each graph, with paths below the folder of data.
GRAPHS = {
    **{name: {"source": "planetoid", "dataset": name.lower()} for name in CITATION},
    "Amazon Photo": {"source": "npz/amazon_photo.npz"},
    "Coauthor CS": {"source": "npz/coauthor_cs.npz"},
    "Minesweeper": {"source": "npz/minesweeper.npz"},
    "Chameleon": {"source": "npz/chameleon_filtered.npz"},
    "Photo, few labels": {"source": "npz/amazon_photo.npz"},
    "CS, few labels": {"source": "npz/coauthor_cs.npz"},
    "Amazon Computers": {"source": "npz/amazon_computers.npz"},
    "Squirrel": {"source": "npz/squirrel_filtered.npz"},
    "Twitch": {
        "edges": "tables/twitch/PTBR_edges.csv",
        "nodes": "tables/twitch/PTBR_target.csv",
        "features": "tables/twitch/PTBR.json",
        "label": "mature",
    },
    "Cora, 60 % labelled": {"source": "npz/cora.npz"},
    **{
        f"Airports, {place}": {
            "edges": f"tables/airports/{place.lower()}-airports.edgelist",
            "nodes": f"tables/airports/labels-{place.lower()}-airports.txt",
            "label": "label",
        }
        for place in ("Brazil", "Europe")
    },
    "Political books": {"source": "networks/polbooks.gml", "label": "gt"},
    "School": {"source": "networks/sp_school_day_1.gml", "label": "gt"},
    "BlogCatalog": {"source": "networks/blogcatalog.mat"},
}


def read(name, data):
    graph = load(**{key: value if key in ("dataset", "label") else data / value for key, value in GRAPHS[name].items()})
    return replace(graph, splits=[few_labels(graph, seed) for seed in range(3)]) if "few labels" in name else graph


def few_labels(graph, seed):
    """20 training and 30 validation nodes of each class, and the rest for the test (Shchur et al. 2018)."""
    random = np.random.default_rng(seed)
    classes = [random.permutation(np.flatnonzero(graph.labels == number)) for number in range(graph.num_classes)]
    return Split(
        *(np.concatenate(part) for part in zip(*(np.split(nodes, [20, 50]) for nodes in classes), strict=True))
    )


def measure(name, graph, preset):
    several = [{"split_index": index, "seed": index} for index in range(10 if name == "Chameleon" else 3)]
    if preset == "with noise":
        noise = np.random.default_rng(0).normal(size=graph.num_nodes)
        graph = replace(graph, attributes={**graph.attributes, "noise": noise})
    fits = several if len(graph.splits) > 1 else [{"seed": 0, "runs": 10 if name in CITATION else 3}]
    if preset == "with noise" and graph.num_nodes > 500:
        fits = [fits[0] | {"runs": 1}]
    started, runs, reasons = time.process_time(), [], []
    for keywords in fits:
        run = fit(graph, **PRESETS[preset], **keywords, save_TSNE=False)
        runs += run.metrics["runs"]
        reasons.append(run.findings.reasons[0])
    return {
        "graph": name,
        "preset": preset,
        "scores": [round(100 * run[SCORES.get(name, "test_accuracy")], 2) for run in runs],
        "calibration_error": round(sum(run["test_calibration_error"] for run in runs) / len(runs), 4),
        "cpu_seconds_per_run": round((time.process_time() - started) / len(runs), 1),
        "reasons": reasons,
    }


def finished():
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(cell["graph"], cell["preset"]): cell for cell in map(json.loads, lines)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cells", nargs="*", metavar="GRAPH[:PRESET]", help="by default all")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real graphs")
    arguments = parser.parse_args()
    for cell in arguments.cells or GRAPHS:
        name, _, only = cell.partition(":")
        for preset in [only] if only else PRESETS:
            applies = {"best": name in WITH_RECIPE, "no edges": name not in WITHOUT_FEATURES}.get(preset, True)
            if applies and (name, preset) not in finished():
                line = json.dumps(measure(name, read(name, arguments.data), preset))
                with RESULTS.open("a") as file:
                    print(line, file=file)
                print(line, flush=True)


if __name__ == "__main__":
    main()
