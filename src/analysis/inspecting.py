"""A graph described in words and pictures, before any training and without MindSpore."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..config import ConfigGCN, checked
from ..errors import MindGCNError
from ..formats import load
from ..graph import Graph, Relation, Split
from ..report.network import graph_charts
from ..report.templating import render
from ..report.text import shortened
from ..system.atomic import write_bytes
from ..system.wording import listing
from ..tasks.examples.results import PART_NAMES
from .census import component_sizes, connected_sample
from .task_summaries import ExampleSummary, NodeSummary, summary_of

MOST_CLASSES = 60


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Prints as a description, displays in a notebook with its pictures, and saves those. Each part is made once."""

    graph: Graph
    summary: ExampleSummary
    split: Split | None
    why_no_split: str = ""

    def __repr__(self) -> str:
        lines = [self.graph.name, *(f"  {name:<16}{value}" for name, value in self.facts.items())]
        if self.classes:
            # Names go last, where wide characters cannot push a column out of line.
            lines += ["", f"{'nodes':>11}  share  class"]
            lines += [f"{size:>11,} {share:>6.1%}  {name}" for name, size, share in self.classes]
        return "\n".join([*lines, "", *self.remarks])

    def _repr_html_(self) -> str:
        return render("inspection.html", inspection=self)

    def save(self, folder: str | Path) -> list[Path]:
        """Write the pictures as PNG files, and return their paths."""
        targets = {Path(folder) / f"{name}.png": picture for name, picture in self.pictures.items()}
        for target, picture in targets.items():
            write_bytes(target, picture)
        return list(targets)

    @cached_property
    def pictures(self) -> dict[str, bytes]:
        split = self.split if isinstance(self.summary, NodeSummary) else None
        values = self.summary.node_labels.histogram() if self.graph.labelled.any() else None
        return graph_charts(self.graph, split, connected_sample(self.graph), values)

    @cached_property
    def facts(self) -> dict[str, str]:
        graph, counts, components = self.graph, self.graph.degrees, component_sizes(self.graph)
        largest, top = components.max(), shortened(graph.id_texts[counts.argmax()], 60)
        facts = {
            "Nodes": f"{graph.num_nodes:,}",
            "Edges": f"{graph.num_edges:,} (undirected, without repeats or self-loops)",
            **self._kinds(),
            "Features": self._features(),
            self.summary.node_labels.title: self._labels(),
            "Split": self._split(),
            "Components": f"{len(components):,}; the largest holds {largest:,} nodes ({largest / graph.num_nodes:.1%})",
            "Isolated nodes": f"{(counts == 0).sum():,}",
            "Degree": f"least {counts.min():,}, median {np.median(counts):,g}, mean {counts.mean():,.1f}",
            "Top node": f"{top}, with degree {counts.max():,}",
        }
        return facts | self.summary.facts()

    @cached_property
    def classes(self) -> list[tuple[str, int, float]]:
        """Name, size, and share of the labelled nodes, largest first."""
        sizes, labelled = self.summary.node_labels.labels.class_sizes(), max(self.graph.labelled.sum(), 1)
        return [
            (shortened(self.graph.class_texts[number], 60), int(sizes[number]), sizes[number] / labelled)
            for number in np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
        ]

    @cached_property
    def remarks(self) -> list[str]:
        """What the reader decided, and what the numbers mean for a GCN."""
        notes = [note for note in self.graph.notes if not note.startswith(("Kinds of node:", "Relations:"))]  # as facts
        return notes + self.summary.remarks()

    def _features(self) -> str:
        features, columns = self.graph.features, [shortened(name) for name in self.graph.attributes]
        kinds = [] if features is None else [f"{features.shape[1]:,}"]
        if columns:
            kinds.append(f"the node column{'s' if len(columns) > 1 else ''} {listing(columns)}")
        return ", and ".join(kinds) or "none"

    def _kinds(self) -> dict[str, str]:
        facts, kinds = {}, self.graph.kinds
        if kinds:
            sizes = zip(kinds.names, np.bincount(kinds.of_node, minlength=len(kinds.names)), strict=True)
            facts["Kinds"] = listing([f"{shortened(name)} ({size:,})" for name, size in sizes])
        if self.graph.relations:
            facts["Relations"] = listing([*map(_relation, self.graph.relations)])
        return facts

    def _labels(self) -> str:
        graph, kinds = self.graph, self.graph.kinds
        if not graph.labelled.any():
            return "none"
        listed = f" (the {MOST_CLASSES} largest are listed)" if graph.num_classes > MOST_CLASSES else ""
        kind = f"{shortened(kinds.labelled)} " if kinds and kinds.labelled else ""
        return f"{self.summary.node_labels.text()}{listed}; {graph.labelled.sum():,} {kind}nodes are labelled"

    def _split(self) -> str:
        if self.split is None:
            return f"none ({self.why_no_split})" if self.summary.has_target else "none"
        sizes = ", ".join(f"{len(members):,} {PART_NAMES[part]}" for part, members in self.split.parts().items())
        return f"{sizes} {self.summary.examples.noun}s"


def inspect(graph: Any, **settings: Any) -> Inspection:
    """Describe and draw a Graph, or anything else that `load` takes.

    Print the result, display it in a notebook, or `.save(folder)` its pictures. The split is the one that `fit`
    would choose with these settings.
    """
    config, graph = ConfigGCN(**checked(settings)), load(graph)
    summary = summary_of(graph)
    try:
        return Inspection(graph, summary, summary.split(config))
    except MindGCNError as error:
        if settings:
            raise
        return Inspection(
            graph, summary, None, str(error)
        )  # a graph that cannot be trained on is the one most worth a look


def _relation(relation: Relation) -> str:
    ends = f"{relation.source} to {relation.target}, " if relation.source else ""
    return f"{shortened(relation.name)} ({ends}{relation.adjacency.nnz:,})"
