"""Settings for a graph: a preset's, overridden by those that the user named."""

from dataclasses import fields
from pathlib import Path

from ..config import LOCAL_SETTINGS, ConfigGCN, read_settings
from ..dataset import Dataset
from ..errors import MindGCNError
from ..graph import Graph, Split
from ..system.progress import log
from .candidates import Settings
from .trials import Trials

RECIPES = Path(__file__).with_name("recipes")
RACE_SECONDS, FINAL_SECONDS = 15, 90  # for each design and for the winner, by `epoch_seconds`
BEST_TRIALS = 30
# With few validation nodes a larger design often leads by luck, so these start that many nodes ahead.
SMALLEST, HEAD_START = ("paper", "no edges"), 2

# By nodes and edges, so that the name of a file does not count. The second Citeseer is the model zoo's.
CITATION_SETS = {(2708, 5278): "cora", (3327, 4552): "citeseer", (3312, 4536): "citeseer", (19717, 44324): "pubmed"}
BENCHMARKS = CITATION_SETS | {
    (7650, 119081): "amazon_photo",
    (18333, 81894): "coauthor_cs",
    (10000, 39402): "minesweeper",
    (890, 8854): "chameleon",
}


def prepare_training(graph: Graph, split: Split, given: Settings) -> tuple[Dataset, list[str]]:
    """The data set with its final settings, and sentences on why they are these."""
    size = graph.num_nodes, graph.num_edges
    preset = given.get("preset") or ConfigGCN.preset or ("paper" if size in CITATION_SETS else "auto")
    trials = Trials(graph, split, given | {"preset": preset})
    settings: Settings = {}
    if preset == "paper":
        why = "the settings of Kipf & Welling"
    elif preset == "auto":
        settings, why = _race(trials)
    elif size in BENCHMARKS:
        settings, why = read_settings(RECIPES / f"{BENCHMARKS[size]}.yaml"), f"the recipe for {BENCHMARKS[size]}"
    else:
        from .search import Budget, search

        settings, why = search(trials, Budget(BEST_TRIALS))

    dataset, memory = trials.prepare(settings)
    chosen = ConfigGCN(**settings | given)
    named = [field.name for field in fields(chosen) if field.name not in (*LOCAL_SETTINGS, "preset")]
    origins = {
        "Settings from the preset": [name for name in named if name in settings and name not in given],
        "Settings given": [name for name in named if name in given],
    }
    listed = [
        f"{origin}: {', '.join(f'{name} {getattr(chosen, name)}' for name in names)}."
        for origin, names in origins.items()
        if names
    ]
    return dataset, [f"Preset {preset}: {why}.", *listed, memory]


def _race(trials: Trials) -> tuple[Settings, str]:
    traits, designs = trials.designs()
    scores: dict[str, float] = {}
    failures: list[MindGCNError] = []
    if len(designs) > 1:
        log.info("Racing %d designs on the validation nodes: %s.", len(designs), ", ".join(designs))
        for name, design in designs.items():
            try:
                scores[name] = trials.run(name, design, RACE_SECONDS).best.val_acc
            except MindGCNError as error:  # it diverged, or does not fit in memory
                failures.append(error)
        if not scores:
            raise failures[0]
    right = {name: round(score * len(trials.dataset.split.val)) for name, score in scores.items()}
    winner = max(scores or designs, key=lambda name: right.get(name, 0) + HEAD_START * (name in SMALLEST))
    results = ", ".join(f"{name} {score:.1%}" for name, score in scores.items()) or "no race was needed"
    settings = designs[winner] | {"epochs": trials.affordable_epochs(designs[winner], FINAL_SECONDS)}
    return settings, f"{traits}. Validation accuracy: {results}. Taking {winner}"
