"""What `inspect` says about a graph's examples and labels before any training, such as whether edges should help."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..config import ConfigGCN
from ..graph import Graph, Split, ends_of
from ..splits.drawing import split_of
from ..system.amounts import amount
from ..tasks import part_for
from ..tasks.examples import Examples, Nodes, Pairs, examples_type_of
from ..tasks.homophily import Homophily, homophily
from ..tasks.labels import Labels
from ..tasks.sampling import at_most
from ..tasks.targets import Classification, MultiLabel, Numbers, Several, Target, target_of
from .baselines.heuristics import common_neighbours

MOST_EDGES = 5000  # a share measured on this many is right to about a point


@dataclass(frozen=True, eq=False)
class LabelSummary:
    """It serves any target, and a subclass can say more."""

    target: Target
    labels: Labels

    title, homophily_title = "Target", "Alike"
    alike = "have like labels"  # what neighbours do if they are
    rule = ""  # by which they count as alike

    def text(self) -> str:
        """The labels in a few words. There must be some."""
        return str(self.target)

    def histogram(self) -> Labels | None:
        """The labels, if they are worth one."""
        return None


class ClassSummary(LabelSummary):
    title, homophily_title, alike = "Classes", "Same class", "share a class"

    def text(self) -> str:
        return f"{self.target.output_dim:,}" + ", several per node" * isinstance(self.target, MultiLabel)


class NumberSummary(LabelSummary):
    alike, rule = "have like numbers", " stay on one side of the median"

    def text(self) -> str:
        numbers = self.labels.known_among(None)
        least, median, most = map(amount, np.quantile(numbers, (0, 0.5, 1)))
        return f"a number from {least} to {most}, median {median}, mean {amount(numbers.mean())}"

    def histogram(self) -> Labels:
        return self.labels


class SeveralSummary(LabelSummary):
    title, rule = "Targets", ", as a mean over the targets"

    def text(self) -> str:
        def text(own: Labels) -> str:
            values = " or ".join(own.class_texts) if len(own.class_texts) == 2 else str(target_of(own))
            return f"{own.column} ({values}; {own.known.sum():,} known)"

        return ", ".join(map(text, self.labels.by_target.values()))


@dataclass(frozen=True, eq=False)
class ExampleSummary:
    """It serves any kind of example, and a subclass can say more."""

    graph: Graph
    examples: type[Examples]

    has_target = True

    def split(self, config: ConfigGCN) -> Split:
        return self.examples.split(self.graph, config)[1]

    def facts(self) -> dict[str, str]:
        """By title, what the edges say about the target."""
        return {}

    def remarks(self) -> list[str]:
        """What those facts mean for a GCN."""
        return []

    @cached_property
    def node_labels(self) -> LabelSummary:
        """They are described even if something else is predicted."""
        labels = Labels.of_nodes(self.graph)
        return part_for(LABEL_SUMMARIES, target := target_of(labels))(target, labels)


class NodeSummary(ExampleSummary):
    @property
    def has_target(self) -> bool:  # type: ignore[override]
        return bool(self.graph.labelled.any())

    def split(self, config: ConfigGCN) -> Split:
        return split_of(self.graph, config)  # unchecked, since a graph that cannot be trained on is worth a look

    def facts(self) -> dict[str, str]:
        if not (measured := self._homophily):
            return {}
        edges = f"{measured.edges:,} sampled edges" if measured.sampled else "edges"
        between = "" if self.graph.labelled.all() else " between labelled nodes"
        name, how = self.node_labels.homophily_title, self.node_labels.rule
        return {name: f"{measured.share:.1%} of {edges}{between}{how}; {measured.chance:.1%} by chance"}

    def remarks(self) -> list[str]:
        remarks = [] if self.graph.num_edges else ["Without edges a GCN is an ordinary neural network on the features."]
        if not self.has_target:
            return [
                *remarks,
                "There are no labels. To train, name the column or attribute to predict with --label, "
                "or predict missing edges with --task links.",
            ]
        if self._homophily:
            return [_verdict(self._homophily, self.node_labels.alike)]
        return remarks or ["No edge joins two labelled nodes, so it is not known whether neighbours are alike."]

    @cached_property
    def _homophily(self) -> Homophily | None:
        return homophily(self.node_labels.target, self.graph) if self.has_target else None


class PairSummary(ExampleSummary):
    def facts(self) -> dict[str, str]:
        sample = f"{MOST_EDGES:,} sampled " if self.graph.undirected.nnz > MOST_EDGES else ""
        return {"Triangles": f"{self._closed:.1%} of {sample}edges join nodes that share a neighbour"}

    def remarks(self) -> list[str]:
        if self._closed >= 0.3:
            return ["Linked nodes often share a neighbour, which makes missing links easier to find."]
        return ["Linked nodes seldom share a neighbour, so a model has to go by longer paths, degrees and features."]

    @cached_property
    def _closed(self) -> float:
        edges = self.graph.undirected
        pairs = np.column_stack(ends_of(edges, at_most(MOST_EDGES, np.arange(edges.nnz))))
        return np.count_nonzero(common_neighbours(self.graph, pairs)) / max(len(pairs), 1)


LABEL_SUMMARIES = {Target: LabelSummary, Classification: ClassSummary, Numbers: NumberSummary, Several: SeveralSummary}
EXAMPLE_SUMMARIES = {Examples: ExampleSummary, Nodes: NodeSummary, Pairs: PairSummary}


def summary_of(graph: Graph) -> ExampleSummary:
    examples = examples_type_of(graph)
    return part_for(EXAMPLE_SUMMARIES, examples)(graph, examples)


def _verdict(measured: Homophily, alike: str) -> str:
    if measured.chance == 1:
        return f"All linked labelled nodes {alike}, so the edges say nothing about the label yet."
    if measured.adjusted >= 0.5:
        return f"Neighbours usually {alike}. A GCN averages over neighbours, so the edges should help a lot."
    if measured.adjusted >= 0.15 or measured.share > 1.5 * measured.chance:
        return f"Neighbours {alike} more often than by chance. The edges should help a GCN somewhat."
    if measured.adjusted >= -0.15:
        return (
            f"Neighbours {alike} about as often as by chance. Averaging over them can blur a node's own "
            "features, so check the GCN against a model without edges."
        )
    return (
        "Neighbours tend to differ in their label. That can be a signal too, but a GCN then needs to keep a node's own "
        "features apart from its neighbours'."
    )
