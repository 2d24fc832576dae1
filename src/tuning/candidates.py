"""The few designs worth racing on a graph, from what training may see of it. Its name plays no part."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..config import ConfigGCN
from ..dataset import Dataset
from ..runtime.memory import BATCH_SIZE, step_sizes

Settings = dict[str, Any]

FEW_LABELS = 0.1  # of the nodes
LIKE_NEIGHBOURS = 0.3  # agreement, from which smoothing over many hops can help
FEW_FEATURES = 32
SAMPLE_FROM = 300_000  # nodes; beyond this, one step per pass over the graph learns too slowly
LEAST_PAIRS, MOST_NODES = 20, 50_000  # for measuring agreement

_COMMON: Settings = {"bias": True, "head": True, "decay_layers": "all", "monitor": "accuracy"}
# Feng et al. 2020, with the first linear layer ahead of the propagation, so that few columns are propagated.
SMOOTH = _COMMON | {"layers": 1, "hidden1": 32, "node_dropout": 0.5, "consistency": 1.0, "sharpening": 0.3}
SMOOTH |= {"input_dropout": 0.7, "learning_rate": 0.02, "epochs": 600, "early_stopping": 100}
# Luo, Shi & Wu 2024, narrower.
_WIDE = _COMMON | {"hidden1": 64, "input_dropout": 0.0, "row_normalize": False, "epochs": 400, "early_stopping": 60}
PLAIN = _WIDE | {"layers": 3, "hidden1": 128, "self_loop_weight": 0.25, "learning_rate": 0.005, "weight_decay": 1e-3}
SKIP = _WIDE | {"skip": True, "norm": "layer"}
DEEP = SKIP | {"layers": 10, "hidden1": 32, "norm": "batch", "dropout": 0.1, "weight_decay": 0.0}
SAMPLED = SKIP | {"hidden1": 128, "dropout": 0.2, "weight_decay": 0.0, "learning_rate": 0.003}
SAMPLED |= {"batch_size": BATCH_SIZE, "epochs": 10, "early_stopping": 2}


@dataclass(frozen=True)
class Traits:
    """`agreement` is 1 if neighbouring training nodes always share a class, 0 at chance, None if too few meet."""

    nodes: int
    features: int
    feature_kind: str
    label_rate: float
    multi_label: bool
    agreement: float | None

    @classmethod
    def of(cls, dataset: Dataset) -> "Traits":
        nodes, features = dataset.prepared.features.shape
        label_rate, multi_label = len(dataset.split.train) / nodes, dataset.graph.multi_label
        return cls(nodes, features, dataset.preparation.kind, label_rate, multi_label, _agreement(dataset))

    def __str__(self) -> str:
        agreement = "unknown" if self.agreement is None else f"{self.agreement:.2f}"
        return (
            f"{self.nodes:,} nodes, {self.label_rate:.1%} of them for training, {self.features:,} features "
            f"({self.feature_kind}), agreement of neighbouring labels {agreement}"
        )


def designs_for(traits: Traits) -> dict[str, Settings]:
    """By name, the simplest first, since it wins a tie."""
    if traits.nodes > SAMPLE_FROM:
        return {"no edges": SAMPLED | {"hops": 0}, "sampled": SAMPLED}
    alike = traits.agreement is None or traits.agreement >= LIKE_NEIGHBOURS
    designs: dict[str, Settings] = {"paper": {}, "no edges": {"hops": 0}}
    if traits.multi_label:  # having every class right is too rare to pick an epoch by
        return designs | {"skip": SKIP | {"monitor": "loss", "weight_decay": 0.0, "input_dropout": 0.1}}
    if traits.label_rate < FEW_LABELS and alike:
        return designs | {f"smooth over {hops} hops": SMOOTH | {"hops": hops} for hops in (3, 8)}
    designs["skip"] = SKIP | {"input_dropout": 0.2 if traits.feature_kind == "structure" else 0.0}
    if not alike and traits.features <= FEW_FEATURES:
        designs["deep"] = DEEP  # what little a node says about itself has to be combined over many steps
    elif not alike:
        designs["plain"] = PLAIN
    return designs


def epoch_seconds(dataset: Dataset, config: ConfigGCN) -> float:
    """A rough guess for two cores. Budgets count in this, not by the clock, so that the same seed picks the same."""
    features, nodes = dataset.prepared.features, dataset.graph.num_nodes
    rows, entries = step_sizes(nodes, dataset.prepared.cutter.adjacency.nnz, config)
    width, paths = config.hidden1, 1 + config.skip
    products = paths * width * (rows[1] * features.size / nodes + width * sum(rows[2:]))
    passes = width * (config.hops * sum(entries) + 10 * sum(rows[1:]))
    step = (config.samples if config.consistency else 1) * (1e-3 * config.layers + products / 15e9 + passes / 3e9)
    return step * (math.ceil(len(dataset.split.train) / config.batch_size) if config.batch_size else 1)


def _agreement(dataset: Dataset) -> float | None:
    train = dataset.split.train[:: math.ceil(len(dataset.split.train) / MOST_NODES)]
    labels = dataset.labels[train] if dataset.labels.ndim == 1 else dataset.labels[train].argmax(axis=1)
    one, other = (labels[ends] for ends in dataset.graph.undirected[train][:, train].nonzero())
    if len(one) < 2 * LEAST_PAIRS:
        return None
    chance = np.square(np.bincount(one) / len(one)).sum()
    return float((np.mean(one == other) - chance) / (1 - chance)) if chance < 1 else None
