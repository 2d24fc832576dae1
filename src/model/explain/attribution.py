"""Finding what moved a prediction. A gradient picks likely reasons; then each is removed and the network rerun."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ...errors import MindGCNError
from ...features.prepared import PreparedGraph
from ...framework import Tensor, ms
from ...graph import Graph
from ...ops.turns import exclusive
from ...ops.weights import copy_weights, load_weights
from ...runs.stored_model import StoredModel
from ...system import interrupts
from ...system.wording import listing
from ...tasks import part_for
from ...tasks.examples.base import label_columns
from ...tasks.examples.nodes import is_predicted
from ...tasks.labels import Labels
from ...tasks.targets import Several
from .effects import Feature, Neighbour
from .explained import EXPLAINED, Explained
from .explanation import Explanation
from .reasons import Reason, reasons_of
from .surroundings import Surroundings

NEIGHBOURS_TRIED, FEATURES_TRIED = 16, 12
LEAST_EDGES = 8
MOST_PREPARED = 2**26  # edges × features; up to here the features are prepared anew without each neighbour


def find_node(graph: Graph, node: str) -> int:
    """With several kinds, `node` is `kind:id` or a plain id of the labelled kind."""
    found, predicted = np.flatnonzero(graph.id_texts == node), is_predicted(graph)
    if graph.kinds and not predicted[found].any():
        plain = np.flatnonzero((graph.own_id_texts == node) & predicted)
        if found.size and not plain.size:
            raise MindGCNError(
                f"The model predicts nothing for {node!r}. Name a node of the kind {graph.kinds.labelled}, "
                f"like {graph.id_texts[predicted.argmax()]!r}."
            )
        found = plain
    if found.size != 1:
        example = graph.id_texts[found[0] if found.size else predicted.argmax()]
        problem = "several nodes" if found.size else "no node"
        raise MindGCNError(f"{graph.name} has {problem} {node!r}. Give an id as the graph has it, like {example!r}.")
    return int(found[0])


class Explainer:
    """Explains a model's predictions on one graph. `network` is a copy of its own, which it alters as it works."""

    def __init__(self, model: StoredModel, graph: Graph, prepared: PreparedGraph, asked: str | None = None) -> None:
        self.model, self.network, self.graph, self.prepared = model, model.network(prepared.config), graph, prepared
        self.target, self.labels, self.asked = model.task.target, Labels.of_nodes(graph), asked
        self.name, self.columns, self.reasons = "", slice(None), reasons_of(model.preparation)
        if isinstance(self.target, Several):
            self._choose_among(self.target)
        if self.asked in (names := list(map(str, self.target.class_names))):
            self.asked = str(self.target.spelled_like(self.labels).class_names[names.index(self.asked)])
        self.target = self.target.spelled_like(self.labels)
        first = self.network.layers[0]
        self.reading_features = [first.weight] if first.skip is None else [first.weight, first.skip]
        filled = max(sum(encoder.filled for encoder in model.preparation.encoders), 1)  # features per node
        # A graph of only a few edges would not be recognised as the training graph without one of them.
        is_affordable = LEAST_EDGES <= graph.num_edges <= MOST_PREPARED / filled
        self.prepares_anew = model.preparation.uses_edges and is_affordable

    def _choose_among(self, several: Several) -> None:
        """`asked` is a target's name, perhaps with `=class`. By default it is the first."""
        asked = self.asked or several.names[0]
        self.name, _, wanted = (asked, "", "") if asked in several.names else asked.rpartition("=")
        if self.name not in several.names:
            raise MindGCNError(f"The model has no target {asked!r}. Choose from {listing(list(several.names))}.")
        place, self.asked = several.names.index(self.name), wanted or None
        self.target, self.columns = several.parts[place], several.output_spans[place]
        self.labels = self.labels.of_target(self.name)

    @exclusive()
    def explain(self, node: int) -> Explanation:
        around, graph = Surroundings.of(self.prepared, np.array([node])), self.graph
        inputs = around.inputs()
        explained = part_for(EXPLAINED, self.target)(self.target, self._outputs(inputs)[0], self.asked)
        score, slope = explained.score(explained.outputs)

        def measured(changed: np.ndarray) -> tuple[float, float]:
            remaining, _ = explained.score(changed[0])
            return score - remaining, explained.result(remaining)

        by_node, by_column = self._estimates(around, slope)
        senders, tried = self._neighbours(around, by_node, explained)
        effects = {other: measured(self._outputs(self._without_edge(around, other))) for other in tried.tolist()}
        nodes = np.array(sorted(effects, key=effects.__getitem__, reverse=True), int)
        own_id, *ids = (graph.id_texts if graph.kinds else graph.ids)[[node, *nodes]].tolist()
        label, *labels = self._labels([node, *nodes])
        neighbours = zip(nodes.tolist(), ids, self._predictions(nodes, explained), labels, strict=True)

        by_reason = np.add.reduceat(by_column, [reason.columns.start for reason in self.reasons])
        features = [
            Feature(
                reason.name_in(graph),
                *measured(self._outputs_without(reason, inputs)),
                reason.value(graph, node, self.prepared.features[node, reason.columns.start]),
            )
            for reason in (self.reasons[place] for place in _largest(by_reason, FEATURES_TRIED) if by_reason[place])
        ]
        links = zip(*graph.undirected[nodes][:, nodes].nonzero(), strict=True)
        return Explanation(
            node=own_id,
            label=label,
            explained=explained,
            target_name=self.name,
            neighbours=tuple(Neighbour(name, *effects[other], *answers) for other, name, *answers in neighbours),
            features=tuple(sorted(features, key=lambda feature: -feature.effect)),
            degree=len(senders),
            links=tuple((int(one), int(other)) for one, other in links if one < other),
            sampled=around.sampled,
            fixed_features=self.model.preparation.uses_edges and not self.prepares_anew,
        )

    def _outputs(self, inputs: tuple) -> np.ndarray:
        interrupts.check()
        return self.network(*inputs).asnumpy()[:, self.columns].astype(np.float64)

    def _outputs_of(self, nodes: np.ndarray) -> np.ndarray:
        return self._outputs(Surroundings.of(self.prepared, nodes).inputs())[: len(nodes)]

    def _estimates(self, around: Surroundings, slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """First-order effects of each node's message in the last convolution, and of each feature."""
        propagate, inputs = self.network.layers[self.network.convolutions - 1].convolve.propagate, around.inputs(True)

        def gated_score(gates: Tensor) -> Tensor:
            hook = propagate.register_forward_pre_hook(lambda _, given: (given[0], given[1] * gates, *given[2:]))
            score = (self.network(*inputs)[0][self.columns] * Tensor(slope, ms.float32)).sum()
            hook.remove()
            return score

        senders = around.blocks[-1].shape[1] if around.blocks else 1
        gradient = ms.grad(gated_score, 0, self.reading_features)
        by_gate, by_weight = gradient(Tensor(np.ones((senders, 1), np.float32)))
        # Scaling a feature in every node is the same as scaling its row of the first weights.
        pairs = zip(self.reading_features, by_weight, strict=True)
        return by_gate.asnumpy()[:, 0], np.sum([weight.asnumpy() * of.asnumpy() for weight, of in pairs], axis=(0, 2))

    def _neighbours(
        self, around: Surroundings, by_node: np.ndarray, explained: Explained
    ) -> tuple[np.ndarray, np.ndarray]:
        """All that the first node draws on, and those of them that are worth measuring."""
        node = around.nodes[0]
        if around.blocks:
            senders = self.prepared.cutter.adjacency[[node]].nonzero()[1]
            places = np.flatnonzero(np.isin(around.nodes, senders))
            return senders, around.nodes[places[_largest(by_node[places], NEIGHBOURS_TRIED)]]
        none = np.zeros(0, int)
        senders = self.graph.undirected[[node]].nonzero()[1] if self.model.preparation.uses_edges else none
        if not (self.prepares_anew and senders.size):
            return senders, none
        # They act through means and extremes, where no gradient reaches them. The least typical move those most.
        scores = np.array([explained.score(row)[0] for row in self._outputs_of(senders)])
        return senders, senders[_largest(scores - scores.mean(), NEIGHBOURS_TRIED)]

    def _without_edge(self, around: Surroundings, neighbour: int) -> tuple:
        """The network's arguments, had the graph no edge from this neighbour to the first node."""
        if around.blocks:
            around = around.without_edge(int(np.flatnonzero(around.nodes == neighbour)[0]))
        if self.prepares_anew:
            one_way = bool(around.blocks) and self.prepared.config.directed
            cut = _cut(self.graph, neighbour, around.nodes[0], one_way)
            around = replace(around, features=self.model.preparation.apply(cut)[around.nodes])
        return around.inputs()

    def _outputs_without(self, reason: Reason, inputs: tuple) -> np.ndarray:
        altered = copy_weights(self.reading_features)
        for weight in altered.values():
            weight[reason.columns] = 0
        load_weights(self.reading_features, altered)
        outputs = self._outputs(inputs)
        load_weights(self.reading_features, self.model.weights)
        return outputs

    def _predictions(self, nodes: np.ndarray, explained: Explained) -> list:
        predictions = explained.predictions(self._outputs_of(nodes)) if len(nodes) else []
        return [each if has else "" for each, has in zip(predictions, is_predicted(self.graph)[nodes], strict=True)]

    def _labels(self, nodes: list[int]) -> list:
        cells = label_columns(self.labels, np.array(nodes), False).get("label", np.full(len(nodes), "")).tolist()
        return [cell if has else "" for cell, has in zip(cells, self.labels.known[nodes], strict=True)]


def _cut(graph: Graph, source: int, target: int, one_way: bool) -> Graph:
    def without(adjacency: sparse.csr_array) -> sparse.csr_array:
        kept = adjacency.copy()
        for row, column in [(source, target), (target, source)][: 2 - one_way]:
            span = slice(*kept.indptr[row : row + 2])
            kept.data[span] *= kept.indices[span] != column
        kept.eliminate_zeros()
        return kept

    return graph.with_adjacencies(without, None)


def _largest(effects: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-np.abs(effects), kind="stable")[:count]
