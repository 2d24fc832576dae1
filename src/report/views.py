"""A run's layouts, each computed once and shared by the animation, the page and the saved pictures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .animation import animate, key_snapshots
from .findings import Findings
from .layouts import snapshot_layouts, vector_layout
from .review import Judged


@dataclass(frozen=True)
class Views:
    findings: Findings

    @cached_property
    def judged(self) -> Judged:
        return Judged.of(self.findings)

    @cached_property
    def features(self) -> np.ndarray:
        return vector_layout(self.findings.features[self.findings.sample])

    @cached_property
    def embeddings(self) -> np.ndarray:
        """The best epoch's layout, on which the animation ends."""
        return vector_layout(self.findings.embeddings[self.findings.sample])

    def gif(self) -> bytes:
        findings = self.findings
        earlier = [snapshot.embeddings for snapshot in key_snapshots(findings.snapshots)[:-1]]
        return animate(findings.graph, findings.sample, findings.snapshots, snapshot_layouts(earlier, self.embeddings))
