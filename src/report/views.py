"""What several pictures of a run need, each computed once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..runs.findings import Findings
from ..system import helper
from ..tasks.colouring import Colouring, label_column
from .film import Film, key_snapshots
from .layouts import vector_layout
from .text import sample_note, shortened

LONGEST_NAME = 60


class Views:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self._finished_film: Callable[[], Film | None] = lambda: None

    @cached_property
    def review(self) -> Any:
        return self.findings.task.review(self.findings)

    @property
    def judged(self) -> str:
        """The examples that the model is judged on, in words, or "" if there are none."""
        return self.review.judged_in_words

    @property
    def column(self) -> str:
        """The name of what is predicted, or "" if it has none."""
        return shortened(label_column(self.findings.graph), LONGEST_NAME)

    @cached_property
    def sample(self) -> np.ndarray:
        return self.findings.sample[self._shown]

    @cached_property
    def _shown(self) -> np.ndarray:
        return self.review.drawable[self.findings.sample]

    @cached_property
    def colours(self) -> Colouring:
        return self.review.colours(self.sample)

    @property
    def note(self) -> str:
        return sample_note(int(self.review.drawable.sum()), self.colours, kind=self.kind)

    @property
    def kind(self) -> str:
        """The kind of node that the maps show, to stand before the word "node". Blank if they show all."""
        kinds = self.findings.graph.kinds
        return f"{kinds.labelled} " if kinds and not self.review.drawable.all() else ""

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
        found, metric, captions = self.findings, self.findings.task.describe(), {}
        runs = found.metrics.get("runs", [])
        seed = f" of seed {runs[0]['seed']}" if runs[1:] else ""
        for snapshot in found.snapshots:
            captions[snapshot.epoch] = f"Epoch {snapshot.epoch:\u2007>3}{seed}"  # padded with spaces as wide as digits
            if snapshot.val_score is not None and len(found.split.val):
                captions[snapshot.epoch] += f" · validation {metric.title} {metric.form.format(snapshot.val_score)}"
        keys = [replace(key, embeddings=key.embeddings[self._shown]) for key in key_snapshots(found.snapshots)]
        return Film(found.graph.name, self.colours, self.note, keys, found.embeddings[self.sample], captions)
