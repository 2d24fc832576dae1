"""What several pictures of a run need, each computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runs.findings import Findings, at_most
from ..tasks.review import Colouring, Review, colouring
from .animation import glide, key_snapshots
from .figures import sample_note
from .layouts import snapshot_layouts, vector_layout
from .text import PART_NAMES

MOST_JUDGED = 200_000  # a share measured on this many is right to a fifth of a point


@dataclass(frozen=True)
class Views:
    findings: Findings

    @cached_property
    def review(self) -> Review:
        """It judges the test nodes or else the validation nodes, of which there may be none either."""
        found = self.findings
        nodes = found.split.test if len(found.split.test) else found.split.val
        return Review.of(found.task, found.graph, found.estimates, at_most(MOST_JUDGED, nodes))

    @property
    def judged(self) -> str:
        """Those nodes in words, or "" if there are none."""
        part = "test" if len(self.findings.split.test) else "val"
        size = len(self.findings.split.parts()[part])
        sample = f"a random {MOST_JUDGED:,} of " if size > MOST_JUDGED else ""
        return f"{sample}the {size:,} {PART_NAMES[part]} nodes" if size else ""

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.findings.graph.undirected.indptr)

    @cached_property
    def colours(self) -> Colouring:
        return colouring(self.findings.graph, self.findings.sample)

    @property
    def note(self) -> str:
        return sample_note(self.findings.graph, self.colours)

    @cached_property
    def features(self) -> np.ndarray:
        return vector_layout(self.findings.features[self.findings.sample])

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The best epoch's layout, on which the animation ends."""
        return vector_layout(self.findings.embeddings[self.findings.sample])

    @cached_property
    def frames(self) -> tuple[np.ndarray, list[str]]:
        """The animation's layouts, and for each a caption from the snapshot nearest to it in time."""
        snapshots, metric, captions = self.findings.snapshots, self.findings.task.describe(), []
        keys = key_snapshots(snapshots)
        layouts, progress = glide(snapshot_layouts([key.embeddings for key in keys[:-1]], self.embeddings))
        for epoch in np.interp(progress, range(len(keys)), [key.epoch for key in keys]):
            nearest = min(snapshots, key=lambda snapshot: abs(snapshot.epoch - epoch))
            captions.append(f"Epoch {nearest.epoch:\u2007>3}")  # padded with spaces as wide as digits
            if nearest.val_score is not None and len(self.findings.split.val):
                captions[-1] += f" · validation {metric.title} {metric.form.format(nearest.val_score)}"
        return layouts, captions
