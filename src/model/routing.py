"""Which nodes a model with stored labels or positions can answer for, and which are left to its fallback."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..features.recognition import TESTED, KnownNodes, places_of
from ..graph import Graph
from ..runs.stored_model import StoredModel
from ..tasks.examples import Nodes
from ..tasks.examples.nodes import is_predicted

MOST_LOST = 0.1  # the share of its nodes' edges that a part of the training graph may lack


class Routing(NamedTuple):
    """`for_fallback` and `odd` are (N,). `odd` and `problems` are as in a `Drift`.

    `model` has forgotten what it stored under ids that now belong to other nodes.
    """

    model: StoredModel
    for_fallback: np.ndarray
    odd: np.ndarray
    problems: tuple[str, ...] = ()
    reason: str = ""


def route(model: StoredModel, graph: Graph, same_nodes: bool | None) -> Routing:
    nobody, odd = np.zeros(graph.num_nodes, bool), np.full(graph.num_nodes, "", object)
    if not model.preparation.is_tied_to_graph:
        return Routing(model, nobody, odd)
    known = KnownNodes.from_arrays(model.known)
    places, doubt, _ = known.match(graph, _comparable_labels(model, graph), same_nodes)
    if doubt:
        raise MindGCNError(
            f"{graph.name} has ids of the training graph, but {doubt}. The model stores labels or positions by id. "
            "Add --same_nodes True if these are the same nodes, or --same_nodes False if they are others."
        )
    if (places < 0).all() and not model.fallback:
        raise MindGCNError(
            f"{graph.name}: this model knows nodes by their ids in its training graph, and these are other nodes. Give "
            "that graph with its own ids, or train on this one. A model does not carry over to other graphs if it has "
            "no node features. If the ids do mean the same nodes, add --same_nodes True."
        )
    if (places < 0).all():
        reason = f"{graph.name} is not the training graph, so the model's fallback for other graphs answers."
        return Routing(model, ~nobody, odd, reason=reason)

    named = places_of(graph, known.ids)
    model = replace(model, preparation=model.preparation.without_nodes(known.ids[named[named != places]]))
    degrees = graph.degrees
    lost = np.where((places >= 0) & (known.degrees[places] >= 0), known.degrees[places] - degrees, 0)
    # The scores were measured with the nodes of the split as they were, reached or not.
    is_settled = (places >= 0) & (lost <= 0) & ((known.roles[places] >= TESTED) | (known.degrees[places] < 0))
    unreached = ~(model.preparation.reaches(graph) | is_settled) & is_predicted(graph)
    problems = _cut_out(known, places, degrees, lost * ~unreached if model.fallback else lost, odd)
    if not model.fallback:
        odd[unreached & ((places < 0) | (lost > 0))] = "it is not connected to the nodes that the model knows"
        return Routing(model, nobody, odd, problems)
    reason = (
        f"The stored labels or positions do not reach {unreached.sum():,} nodes of {graph.name}. The model's fallback "
        "answers for those, as the column `model` says."
    )
    return Routing(model, ~nobody if unreached[is_predicted(graph)].all() else unreached, odd, problems, reason)


def _comparable_labels(model: StoredModel, graph: Graph) -> np.ndarray | None:
    """The nodes' labels in the model's terms, if that is what it has learned from. They help to recognise the nodes."""
    with suppress(MindGCNError):
        if isinstance(model.task.examples, Nodes) and graph.labelled.any():
            return model.task.target.labels_of(Nodes.labels(graph))
    return None


def _cut_out(
    known: KnownNodes, places: np.ndarray, degrees: np.ndarray, lost: np.ndarray, odd: np.ndarray
) -> tuple[str, ...]:
    """A graph that has lost edges and gained few is a cut-out. That is a problem, or at least its rim is `odd`."""
    way_out = "and the model reads stored labels or positions several steps away, so it needs the whole graph"
    if known.degrees.min() < 0:
        is_small = (places >= 0).sum() < len(known.ids) / 2
        return (f"it has fewer than half of the training graph's nodes, {way_out}",) if is_small else ()
    missing, gained = lost[lost > 0].sum(), -lost[lost < 0].sum()
    if missing <= 5 * gained:
        return ()
    odd[lost > 0] = "it lacks edges that it had in training"
    share = missing / (missing + degrees[places >= 0].sum())
    return (f"its nodes lack {share:.0%} of the edges that they had, {way_out}",) if share > MOST_LOST else ()
