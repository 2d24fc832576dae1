"""Settings for a graph: a preset's, overridden by those that the user named."""

from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from ..config import LOCAL_SETTINGS, ConfigGCN, read_settings
from ..dataset import Dataset
from ..errors import MindGCNError
from ..graph import Graph, Split
from ..system.progress import log
from .candidates import DOUBTFUL, Settings
from .trials import Budget, Trials

RECIPES = Path(__file__).with_name("recipes")
RACE_SECONDS, FINAL_SECONDS = 15, 90  # for each candidate and for the winner, by `epoch_seconds`
# With few validation nodes a larger model often leads by luck, so it has to beat these by that many nodes' worth.
SMALLEST, MARGIN = ("degrees", "paper", "no edges"), 2

# By nodes and edges, so that the name of a file does not count. The second Citeseer is the model zoo's.
CITATION_SETS = {(2708, 5278): "cora", (3327, 4552): "citeseer", (3312, 4536): "citeseer", (19717, 44324): "pubmed"}
BENCHMARKS = CITATION_SETS | {
    (7650, 119081): "amazon_photo",
    (18333, 81894): "coauthor_cs",
    (10000, 39402): "minesweeper",
    (890, 8854): "chameleon",
}


class Choice(NamedTuple):
    dataset: Dataset  # with the final settings
    reasons: list[str]  # sentences on why they are these
    fallback: Settings | None  # of the best candidate that can predict on other graphs, if there was a race


def prepare_training(graph: Graph, split: Split, given: Settings) -> Choice:
    trials = Trials(graph, split, given)
    own = trials.dataset.task.candidates(graph, trials.dataset.preparation)
    size = None if own else (graph.num_nodes, graph.num_edges)  # the recipes are for the benchmarks' usual task
    preset = given.get("preset") or ConfigGCN.preset or ("paper" if size in CITATION_SETS else "auto")
    trials.given = given | {"preset": preset}
    settings: Settings = {}
    fallback = None
    if preset == "paper":
        why = "the settings of Kipf & Welling"
    elif own and len(own) == 1 and (preset == "auto" or not len(split.val)):
        (settings,), why = own.values(), f"the usual settings for {trials.dataset.task}"
    elif not len(split.val):
        why = "there are no validation nodes to choose by, so these are the settings of Kipf & Welling"
    elif preset == "auto":
        settings, why, fallback = _race(trials)
    elif size and size in BENCHMARKS:
        settings, why = read_settings(RECIPES / f"{BENCHMARKS[size]}.yaml"), f"the recipe for {BENCHMARKS[size]}"
    else:
        from .search import search

        settings, why = search(trials, Budget.of())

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
    return Choice(dataset, [f"Preset {preset}: {why}.", *listed, memory], fallback)


def _race(trials: Trials) -> tuple[Settings, str, Settings | None]:
    traits, candidates = trials.candidates()
    scores: dict[str, float] = {}
    failures: list[MindGCNError] = []
    if len(candidates) > 1:
        log.info("Racing %d candidates on the validation nodes: %s.", len(candidates), ", ".join(candidates))
        for name, settings in candidates.items():
            try:
                scores[name] = trials.score(trials.run(name, settings, RACE_SECONDS))
            except MindGCNError as error:  # it diverged, or does not fit in memory
                failures.append(error)
        if not scores:
            raise failures[0]
    in_nodes = {name: round(score * len(trials.dataset.split.val), 3) for name, score in scores.items()}
    handicaps = {name: MARGIN * ((name not in SMALLEST) + name.endswith(DOUBTFUL)) for name in candidates}
    winner, *others = sorted(scores or candidates, key=lambda name: handicaps[name] - in_nodes.get(name, 0))
    results = ", ".join(f"{name} {trials.in_words(score)}" for name, score in scores.items()) or "no race was needed"
    settings = candidates[winner] | {"epochs": trials.affordable_epochs(candidates[winner], FINAL_SECONDS)}
    configs = (replace(ConfigGCN(**candidates[name] | trials.given), split_file=None) for name in others)
    fallback = next((config.as_json() for config in configs if config == config.for_any_graph()), None)
    why = f"{traits}. Validation {trials.dataset.task.describe().title}: {results}. Taking {winner}"
    return settings, why, fallback
