"""The maps of a run's nodes, which the page and the animation share."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..runs.findings import Findings
from ..system import helper
from ..tasks.examples import Nodes
from ..tasks.examples.nodes import is_predicted
from .colouring import Colouring, colouring, on_a_scale
from .film import Film, key_snapshots
from .layouts import vector_layout
from .text import sample_note


class Maps:
    """`drawable` is (N,), true for the nodes that they show, and `sample` has those that are drawn."""

    def __init__(self, findings: Findings) -> None:
        graph, self.shows_examples = findings.graph, isinstance(findings.task.examples, Nodes)
        self.findings = findings
        self.drawable = is_predicted(graph) if self.shows_examples else np.ones(graph.num_nodes, bool)
        self._shown = self.drawable[findings.sample]
        self.sample = findings.sample[self._shown]
        self._finished_film: Callable[[], Film | None] = lambda: None

    @cached_property
    def colours(self) -> Colouring:
        graph = self.findings.graph
        if graph.labels is not None or graph.kinds:
            return colouring(graph, self.sample)
        return on_a_scale(graph.degrees[self.sample], graph.degrees, "Colour shows a node's number of neighbours.", 5)

    @property
    def note(self) -> str:
        return sample_note(int(self.drawable.sum()), self.colours, kind=self.kind)

    @property
    def kind(self) -> str:
        """The kind of node that the maps show, to stand before the word "node". Blank if they show all."""
        kinds = self.findings.graph.kinds
        return f"{kinds.labelled} " if kinds and not self.drawable.all() else ""

    @cached_property
    def features(self) -> np.ndarray:
        return vector_layout(self.findings.features[self.sample])

    def begin_film(self) -> None:
        """Hand the animation to the helper process, if there is one. `film` then waits for it."""
        self._finished_film = helper.begin(Film.finished, self._raw_film)

    @cached_property
    def film(self) -> Film:
        return self._finished_film() or self._raw_film

    @cached_property
    def _raw_film(self) -> Film:
        found, metric, captions = self.findings, self.findings.task.target.describe(), {}
        runs = found.metrics.get("runs", [])
        seed = f" of seed {runs[0]['seed']}" if runs[1:] else ""
        for snapshot in found.snapshots:
            captions[snapshot.epoch] = f"Epoch {snapshot.epoch:\u2007>3}{seed}"  # padded with spaces as wide as digits
            if snapshot.val_score is not None and len(found.split.val):
                captions[snapshot.epoch] += f" · validation {metric.title} {metric.form.format(snapshot.val_score)}"
        keys = [replace(key, embeddings=key.embeddings[self._shown]) for key in key_snapshots(found.snapshots)]
        return Film(found.graph.name, self.colours, self.note, keys, found.embeddings[self.sample], captions)
