"""Which labelled nodes of a graph it is fair to score a trained model on."""

from typing import NamedTuple

import numpy as np

from ..errors import MindGCNError
from ..features.recognition import NEW, SEEN, TESTED, UNUSED
from ..graph import Graph, Split


class Group(NamedTuple):
    nodes: np.ndarray
    description: str


def roles_in(graph: Graph, split: Split) -> np.ndarray:
    roles = np.where(graph.labelled, UNUSED, NEW)
    roles[split.test], roles[split.train], roles[split.val] = TESTED, SEEN, SEEN
    return roles


def unseen_groups(graph: Graph, roles: np.ndarray, count: int | None = None) -> dict[str, Group]:
    """`roles` says what each node was to the training run.

    Args:
        count: The size of the main group: its last nodes, or all of them and other labelled ones besides.

    Returns:
        Under "test", the main group: the training run's test nodes, or else the graph's own, or else all that are
        fair. Under "new", the nodes that have been labelled since training, if the main group lacks any of them.
    """
    roles = np.where(graph.labelled, roles, NEW)
    fair = graph.labelled & (roles != SEEN)
    if not fair.any():
        raise MindGCNError(f"The model has learned from every labelled node of {graph.name}. Give it new labels.")
    own_test = graph.splits[0].test if graph.splits else np.zeros(0, int)
    any_fair = Group(np.flatnonzero(fair), f"labelled nodes of {graph.name} that training did not see")
    candidates = (
        Group(np.flatnonzero(roles == TESTED), "test nodes of the training run"),
        Group(own_test[fair[own_test]], f"test nodes of {graph.name}"),
        any_fair,
    )
    main = next(group for group in candidates if group.nodes.size)
    if count is not None:
        if not 0 < count <= fair.sum():
            raise MindGCNError(
                f"--test_nodes_num is {count}. Give 1 to {fair.sum():,}, the number of {any_fair.description}."
            )
        line = np.concatenate([np.setdiff1d(any_fair.nodes, main.nodes), np.sort(main.nodes)])
        main = Group(line[-count:], (main if count <= len(main.nodes) else any_fair).description)

    new = np.flatnonzero(graph.labelled & (roles == NEW))
    if not roles.any() or np.isin(new, main.nodes).all():
        return {"test": main}
    return {"test": main, "new": Group(new, "newly labelled nodes")}
