"""How each kind of example is explained. `asked` is the class that the user has named, if any."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import MindGCNError
from ...tasks.examples import Examples, Nodes, Pairs
from ..application import Application
from .attribution import Explainer, find_node
from .explanation import Explanation
from .pair_effects import pair_effects
from .pair_explanation import PairExplanation


def _node(applied: Application, node: Any, asked: str | None) -> Explanation:
    position = find_node(applied.graph, str(node))
    if applied.fallback and applied.for_fallback is not None and applied.for_fallback[position]:
        applied = applied.fallback
    return Explainer(applied.model, applied.graph, applied.prepared(applied.model.plain_config()), asked).explain(
        position
    )


def _pair(applied: Application, ends: Any, asked: str | None) -> PairExplanation:
    if isinstance(ends, str) or np.shape(ends) != (2,):
        raise MindGCNError("A model of links explains a pair of nodes. Give two ids: --explain SOURCE TARGET.")
    if asked is not None:
        raise MindGCNError("A pair of nodes has no class to explain. Leave out --explain_class.")
    pairs, graph = applied.task.examples, applied.graph
    assert isinstance(pairs, Pairs)
    return PairExplanation(**vars(pair_effects(graph, pairs.scorer(applied.encoded()), pairs.read(graph, [ends])[0])))


def _refuse(applied: Application, *_: Any) -> Explanation:
    raise MindGCNError(f"Predictions for {applied.task.examples.noun}s cannot be explained. Leave out --explain.")


EXPLAINERS: dict[type[Examples], Callable[[Application, Any, str | None], Explanation | PairExplanation]] = {
    Examples: _refuse,
    Nodes: _node,
    Pairs: _pair,
}
