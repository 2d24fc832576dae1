"""Finding what moved a prediction. A gradient picks likely reasons; then each is removed and the network rerun."""

from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import expit

from ...errors import MindGCNError
from ...features import FeatureMatrix, Number, Terms
from ...features.lookup import column_of
from ...features.prepared import PreparedGraph
from ...framework import Tensor, ms
from ...gcn import GCN
from ...graph import Graph
from ...ops.turns import exclusive
from ...ops.weights import copy_weights, load_weights
from ...runs.stored_model import StoredModel
from ...system import interrupts
from ...tasks import label_task
from ...tasks.node_task import NodeTask
from .explanation import Explanation, Feature, Neighbour
from .surroundings import Surroundings

NEIGHBOURS_TRIED, FEATURES_TRIED = 16, 12


def find_node(graph: Graph, node: str) -> int:
    found = np.flatnonzero(graph.id_texts == node)
    if not found.size:
        raise MindGCNError(
            f"{graph.name} has no node {node!r}. Give an id as the graph has it, like {graph.id_texts[0]!r}."
        )
    return int(found[0])


class _Reason(NamedTuple):
    """Features that are removed together. All categories of a column are one reason."""

    name: str
    encoder: Any
    columns: range


class Explainer:
    """Explains a model's predictions on one graph. `network` is a copy of its own, which it alters as it works."""

    def __init__(self, model: StoredModel, network: GCN, graph: Graph, prepared: PreparedGraph) -> None:
        self.model, self.network, self.graph, self.prepared = model, network, graph, prepared
        self.task, self.reasons = cast(NodeTask, model.task).in_types_of(graph), _reasons(model.preparation.encoders)
        first = network.layers[0]
        self.reading_features = [first.weight] if first.skip is None else [first.weight, first.skip]

    @exclusive()
    def explain(self, node: int, class_name: Any) -> Explanation:
        around = Surroundings.of(self.prepared, np.array([node]))
        inputs = around.inputs()
        logits = self._logits(inputs)[0]
        number = int(logits.argmax()) if class_name is None else self.model.task.class_names.index(class_name)
        log_odds, slope = self.task.log_odds(logits, number)  # these tell reasons apart even at a probability near 1

        def measured(changed: np.ndarray) -> tuple[float, float]:
            remaining, _ = self.task.log_odds(changed[0], number)
            return log_odds - remaining, float(expit(remaining))

        by_node, by_column = self._estimates(around, slope)
        senders = self.prepared.cutter.adjacency[[node]].nonzero()[1] if around.blocks else np.array([], int)
        places = np.flatnonzero(np.isin(around.nodes, senders))
        places = places[_largest(by_node[places], NEIGHBOURS_TRIED)]
        effects = {place: measured(self._logits(around.without_edge(place).inputs())) for place in places.tolist()}
        ranked = sorted(effects, key=effects.__getitem__, reverse=True)
        nodes = around.nodes[ranked]
        (own_id, *ids), (label, *labels) = self.graph.ids[[node, *nodes]].tolist(), self._labels([node, *nodes])
        neighbours = zip(ranked, ids, self._predictions(nodes), labels, strict=True)

        by_reason = np.add.reduceat(by_column, [reason.columns.start for reason in self.reasons])
        features = [
            Feature(reason.name, *measured(self._logits_without(reason, inputs)), self._value(node, reason))
            for reason in (self.reasons[place] for place in _largest(by_reason, FEATURES_TRIED) if by_reason[place])
        ]
        links = zip(*self.graph.undirected[nodes][:, nodes].nonzero(), strict=True)
        return Explanation(
            node=own_id,
            label=label,
            class_name=self.task.class_names[number],
            probability=float(expit(log_odds)),
            class_names=self.task.class_names,
            neighbours=tuple(Neighbour(name, *effects[place], *classes) for place, name, *classes in neighbours),
            features=tuple(sorted(features, key=lambda feature: -feature.effect)),
            degree=len(senders),
            links=tuple((int(one), int(other)) for one, other in links if one < other),
            sampled=around.sampled,
        )

    def _logits(self, inputs: tuple) -> np.ndarray:
        interrupts.check()
        return self.network(*inputs).asnumpy().astype(np.float64)

    def _estimates(self, around: Surroundings, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """First-order effects of each node's message in the last convolution, and of each feature."""
        propagate, inputs = self.network.layers[self.network.convolutions - 1].convolve.propagate, around.inputs(True)

        def gated_score(gates: Tensor) -> Tensor:
            hook = propagate.register_forward_pre_hook(lambda _, given: (given[0], given[1] * gates, *given[2:]))
            score = (self.network(*inputs)[0] * Tensor(slope, ms.float32)).sum()
            hook.remove()
            return score

        senders = around.blocks[-1].shape[1] if around.blocks else 1
        gradient = ms.grad(gated_score, 0, self.reading_features)
        by_gate, by_weight = gradient(Tensor(np.ones((senders, 1), np.float32)))
        # Scaling a feature in every node is the same as scaling its row of the first weights.
        pairs = zip(self.reading_features, by_weight, strict=True)
        return by_gate.asnumpy()[:, 0], np.sum([weight.asnumpy() * of.asnumpy() for weight, of in pairs], axis=(0, 2))

    def _logits_without(self, reason: _Reason, inputs: tuple) -> np.ndarray:
        altered = copy_weights(self.reading_features)
        for weight in altered.values():
            weight[reason.columns] = 0
        load_weights(self.reading_features, altered)
        logits = self._logits(inputs)
        load_weights(self.reading_features, self.model.weights)
        return logits

    def _predictions(self, nodes: np.ndarray) -> list:
        logits = self._logits(Surroundings.of(self.prepared, nodes).inputs())[: len(nodes)] if len(nodes) else ()
        return [self.task.class_names[row.argmax()] for row in logits]

    def _labels(self, nodes: list[int]) -> list:
        labels = self.graph.labels
        cells = [None] * len(nodes) if labels is None else label_task(self.graph).cells(labels[nodes]).tolist()
        return ["" if cell is None else cell for cell in cells]

    def _value(self, node: int, reason: _Reason) -> str:
        """The node's own value, as the source gave it where there is one."""
        (name, encoder, columns), graph = reason, self.graph
        value = self.prepared.features[node, columns.start]
        if (isinstance(encoder, Terms) and encoder.words) or (isinstance(encoder, FeatureMatrix) and encoder.counts):
            return "yes" if value else "no"
        if not (isinstance(encoder, Number | Terms) or name in graph.attributes or name in graph.feature_names):
            return "high" if value > 0.5 else "low" if value < -0.5 else ""  # prepared features are standardised
        value = column_of(graph, name, np.array([node]))[0]
        if isinstance(value, str):
            return value.removesuffix("T00:00:00") or "blank"
        return "blank" if np.isnan(value) else f"{value:.6g}"


def _reasons(encoders: tuple) -> list[_Reason]:
    reasons, start = [], 0
    for encoder in encoders:
        columns = range(start, start := start + len(encoder.names))
        if isinstance(encoder, Number) or (isinstance(encoder, Terms) and not encoder.words):
            reasons.append(_Reason(encoder.column, encoder, columns))
        else:
            reasons += [_Reason(name, encoder, columns[at : at + 1]) for at, name in enumerate(encoder.names)]
    return reasons


def _largest(effects: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-np.abs(effects), kind="stable")[:count]
