"""Settings for a graph: a preset's, overridden by those that the user named."""

from pathlib import Path
from typing import NamedTuple

from ..config import LOCAL_SETTINGS, ConfigGCN, layer_name, read_settings
from ..dataset import Dataset
from ..graph import Graph, Split
from ..runtime.memory import check_outputs
from ..training.seeds import HeadStart
from .benchmarks import benchmark_name
from .candidates import Settings, own_candidates
from .race import race
from .trials import Budget, Trials

RECIPES = Path(__file__).with_name("recipes")
CITATION_SETS = ("cora", "citeseer", "pubmed")


class Choice(NamedTuple):
    dataset: Dataset  # with the final settings
    reasons: list[str]  # sentences on why they are these
    fallback: Settings | None  # of the best candidate that can predict on other graphs, if there was a race
    head_start: HeadStart | None  # what the race has trained with these settings


def prepare_training(graph: Graph, split: Split, given: Settings) -> Choice:
    trials = Trials(graph, split, given)
    trials.check_hops()
    check_outputs(trials.dataset)
    own = own_candidates(trials.dataset)
    benchmark = None if own else benchmark_name(graph)  # the recipes are for the benchmarks' usual task
    preset = given.get("preset") or ConfigGCN.preset or ("paper" if benchmark in CITATION_SETS else "auto")
    trials.given = given | {"preset": preset}
    settings: Settings = {}
    fallback = head_start = None
    if preset == "paper":
        why = "the settings of Kipf & Welling"
    elif own and len(own) == 1 and (preset == "auto" or not len(split.val)):
        (settings,), why = own.values(), f"the usual settings for {trials.dataset.task}"
    elif not len(split.val):
        why = "there are no validation nodes to choose by, so these are the settings of Kipf & Welling"
    elif preset == "auto":
        settings, why, fallback, head_start = race(trials)
    elif benchmark and not given.get("layer"):  # the recipes are for the built-in convolution
        settings, why = read_settings(RECIPES / f"{benchmark}.yaml"), f"the recipe for {benchmark}"
    else:
        from .search import search

        settings, why = search(trials, Budget.of())

    dataset, memory = trials.prepare(settings)
    chosen = vars(ConfigGCN(**settings | given)) | {"layer": layer_name(given.get("layer"))}
    named = [name for name in chosen if name not in (*LOCAL_SETTINGS, "preset")]
    origins = {
        "Settings from the preset": [name for name in named if name in settings and name not in given],
        "Settings given": [name for name in named if name in given],
    }
    listed = [
        f"{origin}: {', '.join(f'{name} {chosen[name]}' for name in names)}."
        for origin, names in origins.items()
        if names
    ]
    if head_start and head_start.config.batch_size != dataset.config.batch_size:  # the free memory has changed since
        head_start = None
    return Choice(dataset, [f"Preset {preset}: {why}.", *listed, memory], fallback, head_start)
