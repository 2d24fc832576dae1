"""Candidates for a graph with few labels. Most also learn from unlabelled nodes, through a consistency loss."""

import math
from typing import Any

Settings = dict[str, Any]

STEPS_PER_EPOCH = 12  # in mini-batches, whatever the number of labels
MOST_NORMED_FEATURES = 2048  # their norm makes the propagated features dense, in every step and in prediction
RARE_FEATURE = 100  # nodes that have the average feature; the norm blows rarer ones up to noise
FEW_NEIGHBOURS = 5  # on average; with fewer, even many hops stay near a node, so one reach suits all such graphs

COMMON: Settings = {"bias": True, "head": True, "decay_layers": "all", "monitor": "score"}
WIDE = COMMON | {"head": False, "hidden1": 64, "row_normalize": False, "dropout": 0.7, "input_dropout": 0.5}
WIDE |= {"weight_decay": 1e-3, "epochs": 300, "early_stopping": 50}

# GRAND (Feng et al. 2020), with the first linear layer ahead of the propagation, so that few columns are propagated.
_CONSISTENT = COMMON | {"layers": 1, "node_dropout": 0.5, "consistency": 1.0}
SMOOTH = _CONSISTENT | {"hidden1": 32, "samples": 4, "sharpening": 0.3, "input_dropout": 0.7, "learning_rate": 0.02}
SMOOTH |= {"epochs": 600, "early_stopping": 100}
NEAR = SMOOTH | {"hops": 3, "dropout": 0.3, "consistency": 1.5, "hidden1": 64}
FAR = SMOOTH | {"hops": 12, "teleport": 0.1}
MIDWAY = NEAR | {"hops": 8, "teleport": 0.1, "hidden1": 32, "early_stopping": 40}

# GRAND+ (Feng et al. 2022), which propagates the raw features of a few nodes in each step.
_PROPAGATED = _CONSISTENT | {"adjacency_norm": "random_walk", "hops": 10, "fanout": 32, "sharpening": 0.1}
LINEAR = _PROPAGATED | {"head": False, "teleport": 0.3, "input_norm": True, "input_dropout": 0.2, "weight_decay": 0.01}
LINEAR |= {"consistency_loss": "cross_entropy", "consistency_ramp": 100, "gradient_clip": 0.1}
# A standardised column would take up all the unit length of a row whose other values are shares of words.
LINEAR |= {"table_columns": False, "epochs": 200, "early_stopping": 60}
HIDDEN = _PROPAGATED | {"hidden1": 64, "teleport": 0.2, "input_dropout": 0.3, "consistency_ramp": 500}
HIDDEN |= {"epochs": 150, "early_stopping": 40}


def few_label_candidates(
    labels: int, features: int, nodes_per_feature: float, degree: float, is_large: bool
) -> dict[str, Settings]:
    """On a large graph, only mini-batches will do."""
    batches = {"batch_size": math.ceil(labels / STEPS_PER_EPOCH)}
    can_norm = features <= MOST_NORMED_FEATURES and nodes_per_feature >= RARE_FEATURE
    linear = {"propagated, linear": LINEAR | batches} if can_norm else {}
    if is_large:
        return linear | {"propagated": HIDDEN | batches}
    reaches = [MIDWAY] if degree < FEW_NEIGHBOURS else [NEAR, FAR]
    return {"wide": WIDE} | {f"smooth over {reach['hops']} hops": reach for reach in reaches} | linear
