"""Finding what moved a prediction. A gradient picks likely reasons; then each is removed and the network rerun."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logsumexp

from ...errors import MindGCNError
from ...features import FeatureMatrix, Terms
from ...features.prepared import PreparedGraph
from ...framework import Tensor, ms
from ...gcn import GCN
from ...graph import Graph
from ...runs.predictions import class_texts
from ...system import interrupts
from .explanation import Explanation, Feature, Neighbour
from .surroundings import Surroundings

if TYPE_CHECKING:
    from ..model import Model

NEIGHBOURS_TRIED, FEATURES_TRIED = 16, 12


def find_node(graph: Graph, node: str) -> int:
    found = np.flatnonzero(graph.id_texts == node)
    if not found.size:
        raise MindGCNError(
            f"{graph.name} has no node {node!r}. Give an id as the graph has it, like {graph.id_texts[0]!r}."
        )
    return int(found[0])


class Explainer:
    """Explains a model's predictions on one graph. `network` is a copy of its own, which it alters as it works."""

    def __init__(self, model: "Model", network: GCN, graph: Graph, prepared: PreparedGraph) -> None:
        self.model, self.network, self.graph, self.prepared = model, network, graph, prepared
        self.encoder_of = [encoder for encoder in model.preparation.encoders for _ in encoder.names]
        first = network.layers[0]
        self.reading_features = [first.weight] if first.skip is None else [first.weight, first.skip]

    def explain(self, node: int, class_name: str | None) -> Explanation:
        around = Surroundings.of(self.prepared, np.array([node]))
        inputs = around.inputs()
        logits = self._logits(inputs)[0]
        number = int(logits.argmax()) if class_name is None else self.model.class_names.index(class_name)
        log_odds = self._log_odds(logits, number)

        def measured(changed: np.ndarray) -> tuple[float, float]:
            remaining = self._log_odds(changed[0], number)
            return log_odds - remaining, float(expit(remaining))

        by_node, by_feature = self._estimates(around, logits, number)
        heard = self.prepared.cutter.adjacency[[node]].nonzero()[1] if around.blocks else np.array([], int)
        places = np.flatnonzero(np.isin(around.nodes, heard))
        places = places[_largest(by_node[places], NEIGHBOURS_TRIED)]
        effects = {place: measured(self._logits(around.without_edge(place).inputs())) for place in places.tolist()}
        ranked = sorted(effects, key=effects.__getitem__, reverse=True)
        nodes = around.nodes[ranked]
        neighbours = zip(ranked, self.graph.id_texts[nodes], self._predictions(nodes), self._labels(nodes), strict=True)

        names = self.model.feature_names
        features = [
            Feature(names[column], *measured(self._logits_without(column, inputs)), self._value(node, column))
            for column in _largest(by_feature, FEATURES_TRIED).tolist()
            if by_feature[column]
        ]
        links = zip(*self.graph.undirected[nodes][:, nodes].nonzero(), strict=True)
        return Explanation(
            node=self.graph.id_texts[node],
            label=self._labels(np.array([node]))[0],
            class_name=self.model.class_names[number],
            probability=float(expit(log_odds)),
            class_names=self.model.class_names,
            neighbours=tuple(Neighbour(name, *effects[place], *classes) for place, name, *classes in neighbours),
            features=tuple(sorted(features, key=lambda feature: -feature.effect)),
            degree=len(heard),
            links=tuple((int(one), int(other)) for one, other in links if one < other),
            sampled=around.sampled,
        )

    def _logits(self, inputs: tuple) -> np.ndarray:
        interrupts.check()
        return self.network(*inputs).asnumpy().astype(np.float64)

    def _log_odds(self, logits: np.ndarray, number: int) -> float:
        """Unlike a probability, these still tell reasons apart when the model is all but sure."""
        scaled = logits / self.model.temperature
        return float(scaled[number] - (0 if self.model.multi_label else logsumexp(np.delete(scaled, number))))

    def _estimates(self, around: Surroundings, logits: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        """First-order effects of each node's message in the last convolution, and of each feature."""
        slope = np.zeros(len(logits))  # of the log-odds in the logits, up to a factor
        if not self.model.multi_label:
            rivals = np.where(np.arange(len(logits)) == number, -np.inf, logits / self.model.temperature)
            slope -= np.exp(rivals - logsumexp(rivals))
        slope[number] = 1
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

    def _logits_without(self, column: int, inputs: tuple) -> np.ndarray:
        originals = [weight.asnumpy().copy() for weight in self.reading_features]
        for weight, original in zip(self.reading_features, originals, strict=True):
            weight.set_data(Tensor(original * (np.arange(len(original)) != column)[:, None]))
        logits = self._logits(inputs)
        for weight, original in zip(self.reading_features, originals, strict=True):
            weight.set_data(Tensor(original))
        return logits

    def _predictions(self, nodes: np.ndarray) -> list[str]:
        logits = self._logits(Surroundings.of(self.prepared, nodes).inputs())[: len(nodes)] if len(nodes) else ()
        return [self.model.class_names[row.argmax()] for row in logits]

    def _labels(self, nodes: np.ndarray) -> list[str]:
        labels = self.graph.labels
        return [""] * len(nodes) if labels is None else class_texts(labels[nodes], self.graph.class_texts).tolist()

    def _value(self, node: int, column: int) -> str:
        """The node's own value of a feature, as the source gave it where there is one."""
        encoder = self.encoder_of[column]
        name, graph, value = self.model.feature_names[column], self.graph, self.prepared.features[node, column]
        if isinstance(encoder, Terms) or (isinstance(encoder, FeatureMatrix) and encoder.counts):
            return "yes" if value else "no"
        if name in graph.attributes:
            value = graph.attributes[name][node]
        elif graph.features is not None and name in graph.feature_names:
            value = graph.features[node, graph.feature_names.index(name)]
        else:
            return "high" if value > 0.5 else "low" if value < -0.5 else ""  # prepared features are standardised
        return (
            value.removesuffix("T00:00:00")
            if isinstance(value, str)
            else "blank"
            if np.isnan(value)
            else f"{value:.6g}"
        )


def _largest(effects: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-np.abs(effects), kind="stable")[:count]
