"""With several targets and many blanks, each part of a split needs known values of every target and class."""

from collections.abc import Sequence

import numpy as np

from ..errors import MindGCNError
from ..graph import Graph


def rarest_values(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """A stratum for each of these nodes: the rarest of its classes and known numbers."""
    strata = np.zeros(len(nodes), int)
    for stratum, members in reversed(list(enumerate(_groups(graph, nodes)))):
        strata[members] = stratum
    return strata


def covering(graph: Graph, line: np.ndarray, parts: Sequence[slice]) -> np.ndarray:
    """These nodes with a few swapped, so that each part has a member of each group. Earlier parts are served first."""
    groups, part_of = _groups(graph, line), np.full(len(line), len(parts))
    for number, part in enumerate(parts):
        part_of[part] = number
    filled = np.unique(part_of[part_of < len(parts)])
    if all(np.isin(filled, part_of[members]).all() for members in groups):
        return line
    scarcity, is_settled = np.zeros(len(line)), np.zeros(len(line), bool)
    for members in groups:
        scarcity[members] += 1 / len(members)
    for part in filled:
        for members in groups:
            free, room = members[~is_settled[members]], np.flatnonzero((part_of == part) & ~is_settled)
            if (is_settled[members] & (part_of[members] == part)).any() or not (len(free) and len(room)):
                continue
            chosen = free[np.lexsort((part_of[free] != part, scarcity[free]))[0]]  # the one that others need least
            if part_of[chosen] != part:
                part_of[room[-1]], part_of[chosen] = part_of[chosen], part
            is_settled[chosen] = True
    places = np.arange(len(line))
    unused = np.delete(places, np.concatenate([places[part] for part in parts]))
    swapped = np.empty_like(line)
    for number, part_places in enumerate((*parts, unused)):
        swapped[part_places] = line[part_of == number]
    return swapped


def check_each_target(graph: Graph, train: np.ndarray) -> None:
    for place, (name, _) in enumerate(graph.label_columns):
        values = np.asarray(graph.labels)[:, place]
        if len(known := np.unique(values[~np.isnan(values)])) < 2:
            problem = "has the same value for every labelled node" if len(known) else "is blank for every node"
            raise MindGCNError(f"{graph.name}: the label {name!r} {problem}. Fill it in, or leave it out of --label.")
        if np.isnan(values[train]).all():
            raise MindGCNError(
                f"{graph.name}: the label {name!r} is blank for all {len(train):,} training nodes, so there is nothing "
                "to learn it from. Fill in some, change the split, or move it from --label to --ignore."
            )


def _groups(graph: Graph, nodes: np.ndarray) -> list[np.ndarray]:
    """The places in `nodes` of each class of each target, and of each quantity's known values. The rarest is first."""
    groups = []
    for place, (_, class_names) in sorted(enumerate(graph.label_columns), key=lambda each: each[1].name):
        values = np.asarray(graph.labels)[nodes, place]
        known = np.flatnonzero(~np.isnan(values))
        classes = values[known].astype(int) if class_names else np.zeros(len(known), int)
        groups += np.split(known[np.argsort(classes, kind="stable")], np.bincount(classes).cumsum())
    return sorted(filter(len, groups), key=len)
