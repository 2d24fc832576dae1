"""What several pictures of a run need, each computed once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..runs.findings import Findings
from ..tasks.colouring import Colouring
from .animation import glide, key_snapshots
from .canvas import sample_note
from .layouts import snapshot_layouts, vector_layout


@dataclass(frozen=True)
class Views:
    findings: Findings

    @cached_property
    def review(self) -> Any:
        return self.findings.task.review(self.findings)

    @property
    def judged(self) -> str:
        """The examples that the model is judged on, in words, or "" if there are none."""
        return self.review.judged_in_words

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
        kinds, drawable = self.findings.graph.kinds, self.review.drawable
        kind = f"{kinds.labelled} " if kinds and not drawable.all() else ""
        return sample_note(int(drawable.sum()), self.colours, kind=kind)

    @cached_property
    def features(self) -> np.ndarray:
        return vector_layout(self.findings.features[self.sample])

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The best epoch's layout, on which the animation ends."""
        return vector_layout(self.findings.embeddings[self.sample])

    @cached_property
    def frames(self) -> tuple[np.ndarray, list[str]]:
        """The animation's layouts, and for each a caption from the snapshot nearest to it in time."""
        snapshots, metric, captions = self.findings.snapshots, self.findings.task.describe(), []
        keys = key_snapshots(snapshots)
        layouts, progress = glide(snapshot_layouts([key.embeddings[self._shown] for key in keys[:-1]], self.embeddings))
        for epoch in np.interp(progress, range(len(keys)), [key.epoch for key in keys]):
            nearest = min(snapshots, key=lambda snapshot: abs(snapshot.epoch - epoch))
            captions.append(f"Epoch {nearest.epoch:\u2007>3}")  # padded with spaces as wide as digits
            if nearest.val_score is not None and len(self.findings.split.val):
                captions[-1] += f" · validation {metric.title} {metric.form.format(nearest.val_score)}"
        return layouts, captions
