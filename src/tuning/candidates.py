"""The few candidates worth racing on a graph, from what training may see of it. Its name plays no part."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from ..config import ConfigGCN
from ..dataset import Dataset
from ..features.matrix import FeatureMatrix
from ..features.summaries import sample_rows
from ..graph import Graph, dense
from ..runtime.memory import BATCH_SIZE, step_sizes
from ..tasks import part_for
from ..tasks.examples import Examples, Nodes, Pairs
from ..tasks.examples.pairs.schedule import MOST_EDGES
from ..tasks.homophily import homophily
from ..tasks.targets import MultiLabel, Target
from .few_labels import COMMON, Settings, few_label_candidates

FEW_LABELS, MOST_FEW_LABELS = 0.1, 10_000  # of the nodes; and on a large graph, in all
LIKE_NEIGHBOURS = 0.3  # adjusted homophily, from which smoothing over many hops can help
FEW_FEATURES = 32
MANY_WORDS = 100  # different ones for each node, on average
MANY_LABELS = 5000  # from which the paper's small network falls far behind on such long texts
SAMPLE_FROM = 300_000  # nodes; beyond this, one step per pass over the graph learns too slowly
BY_CHANCE = 0.01  # how often columns of noise may pass for telling ones
LEAST_EDGES = 20  # between training nodes, to measure homophily on

# Luo, Shi & Wu 2024, narrower.
_WIDE = COMMON | {"hidden1": 64, "input_dropout": 0.0, "row_normalize": False, "epochs": 400, "early_stopping": 60}
PLAIN = _WIDE | {"layers": 3, "hidden1": 128, "self_loop_weight": 0.25, "learning_rate": 0.005, "weight_decay": 1e-3}
SKIP = _WIDE | {"skip": True, "norm": "layer"}
# Rows of many words share a large mean, which stalls the first epochs unless the norm removes it.
LONG_TEXTS = SKIP | {"norm": "batch", "input_dropout": 0.3, "weight_decay": 5e-5, "early_stopping": 40}
DEEP = SKIP | {"layers": 10, "hidden1": 32, "norm": "batch", "dropout": 0.1, "weight_decay": 0.0}
SAMPLED = SKIP | {"hidden1": 128, "dropout": 0.2, "weight_decay": 0.0, "learning_rate": 0.003}
SAMPLED |= {"batch_size": BATCH_SIZE, "epochs": 10, "early_stopping": 2}
# For columns of a table. The inputs carry the neighbours' values, so no layer propagates (Frasca et al. 2020).
TABLE = _WIDE | {"hops": 0, "quantiles": True, "dropout": 0.3, "epochs": 300}
TABLE_DECAY = 25  # divided by the number of training nodes, since more of them need less of a penalty
SHALLOW, SHALLOW_BELOW = {"layers": 1, "hidden1": 128}, 10_000  # training nodes
MANY_PATHS = {"input_dropout": 0.4, "dropout": 0.5, "monitor": "loss"}  # their features repeat each other
DOUBTFUL = " with columns"  # ends the name of a candidate that uses columns which seem to be noise
RANKS_OR_MEASURES = (
    "average_precision",
    "auc",
    "r2",
    "score",
)  # metrics on which the paper's small network has no chance
ENCODER = {
    "layers": 1,
    "input_dropout": 0.7,
    "weight_decay": 0.0,
    "monitor": "score",
    "epochs": 30,
    "early_stopping": 0,
}
SAMPLE_PAIRS_FROM = 50_000  # nodes; beyond this, a step's pairs and their neighbours are a small part of the graph

# Settings for a target that the usual candidates do not suit.
ADJUSTMENTS = {Target: None, MultiLabel: {"monitor": "loss", "weight_decay": 0.0, "input_dropout": 0.1}}
# The candidates for a kind of example, given the graph. Those for nodes go by `Traits` instead.
OWN_CANDIDATES: dict[type[Examples], Callable[[Graph], dict[str, Settings]]] = {
    Examples: lambda _: {"paper": {}, "skip": SKIP},
    Nodes: lambda _: {},
    Pairs: lambda graph: {
        "links": ENCODER | ({"batch_size": MOST_EDGES} if graph.num_nodes > SAMPLE_PAIRS_FROM else {})
    },
}


def own_candidates(dataset: Dataset) -> dict[str, Settings]:
    return part_for(OWN_CANDIDATES, dataset.task.examples)(dataset.graph)


@dataclass(frozen=True)
class Traits:
    """`homophily` is 1 if neighbouring training nodes always have like labels, 0 at chance, None if too few meet."""

    nodes: int
    features: int
    density: float  # the share of the features' values that are not zero
    degree: float  # on average
    feature_kind: str
    labels: int
    metric: str
    homophily: float | None
    has_kinds: bool
    has_columns: bool  # whose values may say little, unlike a long row of words or pixels
    is_blank: bool  # it has no columns, or a few that say nothing about a node's own label
    adjustments: Settings | None  # the target's own candidate, if the usual ones do not suit it

    @classmethod
    def of(cls, dataset: Dataset) -> "Traits":
        dataset, target = dataset.during("train"), dataset.task.target
        matrix, train = dataset.prepared.features, dataset.split.train
        nodes, features = matrix.shape
        rows = matrix[sample_rows(nodes, features)]
        sizes = nodes, features, float((rows != 0).sum() / np.prod(rows.shape)), dataset.graph.undirected.nnz / nodes
        measured = homophily(target, dataset.graph, train)
        alike = measured.adjusted if measured and measured.edges >= LEAST_EDGES else None
        kind, adjustments = dataset.preparation.kind, part_for(ADJUSTMENTS, target)
        is_table = bool(dataset.graph.attributes) or (kind != "counts" and bool(dataset.graph.feature_names))
        has_columns = kind != "structure" and (features <= FEW_FEATURES or (is_table and not _only_adds_noise(dataset)))
        is_blank = kind == "structure" or (features <= FEW_FEATURES and not _features_tell_labels(dataset))
        metric, has_kinds = target.metric, bool(dataset.graph.kinds)
        return cls(*sizes, kind, len(train), metric, alike, has_kinds, has_columns, is_blank, adjustments)

    @property
    def label_rate(self) -> float:
        return self.labels / self.nodes

    def __str__(self) -> str:
        homophily = "unknown" if self.homophily is None else f"{self.homophily:.2f}"
        return (
            f"{self.nodes:,} nodes, {self.label_rate:.1%} of them for training, {self.features:,} features "
            f"({self.feature_kind}), adjusted homophily {homophily}"
        )


def candidates_for(traits: Traits) -> dict[str, Settings]:
    """By name, the simplest first, since it wins a tie."""
    candidates = {}
    for name, settings in _candidates(traits).items():
        if name == "no edges" and (traits.feature_kind == "structure" or not settings.get("own_columns", True)):
            name, settings = "position alone", settings | {"position": True}  # without columns, that is what it reads
        candidates[name] = settings
    return candidates


def _candidates(traits: Traits) -> dict[str, Settings]:
    candidates, table = _architectures(traits), _table(traits)
    aggregates = table | {"aggregates": True}
    from_the_graph = {"aggregates": aggregates, "spread labels": aggregates | {"spread_labels": True}}
    if traits.has_kinds:  # the usual candidates would blur the relations into one
        by_paths = {name: from_the_graph[name] | MANY_PATHS for name in ("spread labels", "aggregates")}
        return by_paths | {"convolution": candidates.get("sampled", SKIP)}
    if traits.metric in RANKS_OR_MEASURES:
        if not (traits.has_columns or traits.is_blank):
            network = candidates.get("sampled", SKIP)
            return {"no edges": table, "convolution": network, "spread labels": from_the_graph["spread labels"]}
        deep = {"deep": DEEP} if "deep" in candidates and traits.is_blank else {}
        candidates = {"no edges": table} | from_the_graph | deep
        candidates["convolution"] = aggregates | {"hops": 1, "skip": True}
        return candidates | {"with position": aggregates | {"position": True}}
    if traits.is_blank:
        # Columns of noise must cost nothing, so the graph races as if it had none. But a straight line misses some
        # that do tell, such as those about a node's neighbours, so one or two candidates keep them.
        kept = {name + DOUBTFUL: candidates[name] for name in ("skip", "deep", "sampled") if name in candidates}
        without = _architectures(replace(traits, features=FEW_FEATURES + 1))
        without = {"degrees": from_the_graph.pop("aggregates")} | without | from_the_graph
        if not traits.has_columns:
            return without
        return {name: settings | {"own_columns": False} for name, settings in without.items()} | kept
    if traits.has_columns:
        with_position = candidates.get("sampled", SKIP | {"input_dropout": 0.2}) | {"position": True}
        return candidates | from_the_graph | {"with position": with_position}
    return candidates


def _only_adds_noise(dataset: Dataset) -> bool:
    """Whether the table only sets a few columns that say nothing beside a long matrix of features."""
    first, width = dataset.preparation.encoders[0], dataset.prepared.features.shape[1]
    start = len(first.names) if isinstance(first, FeatureMatrix) and dataset.graph.features is not None else 0
    return start > FEW_FEATURES >= width - start > 0 and not _features_tell_labels(dataset, start)


def _features_tell_labels(dataset: Dataset, first_column: int = 0) -> bool:
    """Whether a linear fit on the training nodes does better than chance would, by an F-test for each target."""
    nodes = dataset.split.train[sample_rows(len(dataset.split.train))]
    features, targets = (
        dense(dataset.prepared.features[nodes][:, first_column:]),
        dataset.task.target.targets(dataset.labels.values[nodes], 1),
    )
    features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
    weights, _, rank, _ = np.linalg.lstsq(features, targets, rcond=1e-4)
    freedom, fitted = len(nodes) - rank - 1, features @ weights
    if rank < 1 or freedom < 1:
        return bool(rank)
    ratios = np.square(fitted).sum(axis=0) / rank / (np.square(targets - fitted).sum(axis=0) / freedom + 1e-12)
    return bool(fdtrc(rank, freedom, ratios.max()) < BY_CHANCE / targets.shape[1])


def _table(traits: Traits) -> Settings:
    settings = TABLE | {"weight_decay": float(f"{min(TABLE_DECAY / traits.labels, 0.01):.1g}")}
    if traits.metric in RANKS_OR_MEASURES and traits.labels < SHALLOW_BELOW:
        settings |= SHALLOW
    if traits.nodes > SAMPLE_FROM:
        settings |= {name: SAMPLED[name] for name in ("batch_size", "epochs", "early_stopping", "learning_rate")}
    return settings | (traits.adjustments or {})


def _architectures(traits: Traits) -> dict[str, Settings]:
    is_large, alike = traits.nodes > SAMPLE_FROM, traits.homophily is None or traits.homophily >= LIKE_NEIGHBOURS
    candidates: dict[str, Settings] = {"paper": {}, "no edges": {"hops": 0}}
    if is_large:
        candidates = {"no edges": SAMPLED | {"hops": 0}, "sampled": SAMPLED}
    if traits.adjustments:
        return candidates if is_large else candidates | {"skip": SKIP | traits.adjustments}
    if traits.label_rate < FEW_LABELS and alike and not (is_large and traits.labels > MOST_FEW_LABELS):
        sizes = traits.labels, traits.features, traits.density * traits.nodes, traits.degree
        return candidates | few_label_candidates(*sizes, is_large)
    if is_large:
        return candidates
    candidates["skip"] = SKIP | {"input_dropout": 0.2 if traits.is_blank else 0.0}
    if traits.feature_kind == "counts" and traits.density * traits.features >= MANY_WORDS:
        candidates["skip"] = LONG_TEXTS
        if alike and traits.labels >= MANY_LABELS:
            return {"skip": LONG_TEXTS}
    if not alike and traits.features <= FEW_FEATURES:
        candidates["deep"] = DEEP  # what little a node says about itself has to be combined over many steps
    elif not alike:
        candidates["plain"] = PLAIN
    return candidates


def epoch_seconds(dataset: Dataset, config: ConfigGCN) -> float:
    """A rough guess for two cores. Budgets count in this, not by the clock, so that the same seed picks the same."""
    dataset = dataset.during("train")
    features, nodes = dataset.prepared.features, dataset.graph.num_nodes
    rows, entries = step_sizes(nodes, dataset.prepared.cutter.adjacency.nnz, config)
    width, paths = config.hidden1, 1 + config.skip
    products = paths * width * (rows[1] * features.size / nodes + width * sum(rows[2:]))
    passes = width * (config.hops * sum(entries) + 10 * sum(rows[1:]))
    many = rows[-1] * max(dataset.task.output_dim - width, 0)  # outputs beyond those of a hidden layer
    products, passes = products + width * many, passes + 10 * many
    step = (config.samples if config.consistency else 1) * (1e-3 * config.layers + products / 15e9 + passes / 3e9)
    if config.propagates_first:
        values = config.samples * ((config.batch_size or 0) + config.extra_nodes) * features.shape[1]
        step = 2e-3 + values * (1 / 5e7 if config.input_norm else width / 5e9)
    return step * dataset.task.examples.steps_per_epoch(dataset.split, config)
