"""Where the nodes are in each frame of the animation. A film is small, so another process can work on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runs.findings import Snapshot
from .colouring import Colouring
from .layouts import snapshot_layouts, vector_layout

KEY_FRAMES = 8
FRAMES = 40
MILLISECONDS = [600, *[80] * (FRAMES - 2), 2500]


@dataclass(frozen=True, eq=False)
class Film:
    """`keys` are the snapshots that get a t-SNE, `best` the embeddings on which it ends, and `captions` go by epoch."""

    name: str
    colours: Colouring
    note: str
    keys: Sequence[Snapshot]
    best: np.ndarray
    captions: dict[int, str]

    @cached_property
    def last_layout(self) -> np.ndarray:
        return vector_layout(self.best)

    @cached_property
    def frames(self) -> tuple[np.ndarray, list[str]]:
        """The layouts, and for each the caption that is nearest to it in time."""
        layouts, progress = _glide(snapshot_layouts([key.embeddings for key in self.keys[:-1]], self.last_layout))
        epochs = np.interp(progress, range(len(self.keys)), [key.epoch for key in self.keys])
        return layouts, [self.captions[min(self.captions, key=lambda taken: abs(taken - epoch))] for epoch in epochs]

    @cached_property
    def gif(self) -> bytes:
        from .animation import animate

        return animate(self.name, self.colours, self.note, *self.frames, MILLISECONDS)

    def finished(self) -> "Film":
        """With all of the above computed."""
        _ = self.gif
        return self


def key_snapshots(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """The few snapshots that get a t-SNE of their own. The first and the last are among them."""
    places = np.linspace(0, len(snapshots) - 1, KEY_FRAMES).round()
    return [snapshot for place, snapshot in enumerate(snapshots) if place in places]


def _glide(layouts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(FRAMES, N, 2) positions on a smooth path through the layouts, and how far along them each frame is."""
    from scipy.interpolate import PchipInterpolator

    if len(layouts) == 1:  # nothing to move between, so the one layout opens out
        return np.linspace(0.5, 1, FRAMES)[:, None, None] * layouts[0], np.zeros(FRAMES)
    # A longer move gets more frames, but not in proportion, or the first few epochs would take most of them.
    distances = np.linalg.norm(np.diff(layouts, axis=0), axis=2).mean(axis=1) + 1e-3
    arrivals = np.concatenate([[0], np.cumsum(np.sqrt(distances))])
    times = np.linspace(0, 1, FRAMES) ** 1.3 * arrivals[-1]  # a gentle start
    return PchipInterpolator(arrivals, layouts)(times), np.interp(times, arrivals, np.arange(len(layouts)))
