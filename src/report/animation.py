"""The GIF in which the hidden embeddings gather into classes as training goes on."""

from collections.abc import Sequence
from typing import Any

import imageio.v3 as imageio
import numpy as np
from matplotlib.colors import to_rgba_array
from PIL import Image
from scipy.interpolate import PchipInterpolator

from ..graph import Graph
from .figures import accuracy_name, map_figure, sample_note, scatter, shortened, styled
from .findings import Snapshot
from .palette import INK, MUTED, PAPER, blend, drawn_classes, look

KEY_FRAMES = 8
FRAMES = 40
FRAME_MS, FIRST_FRAME_MS, LAST_FRAME_MS = 80, 600, 2500


def key_snapshots(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """The few snapshots that get a t-SNE of their own. The first and the last are among them."""
    return [snapshots[place] for place in np.unique(np.linspace(0, len(snapshots) - 1, KEY_FRAMES).round().astype(int))]


def glide(layouts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(FRAMES, N, 2) positions on a smooth path through the layouts, and how far along them each frame is."""
    if len(layouts) == 1:  # nothing to move between, so the one layout opens out
        return np.linspace(0.5, 1, FRAMES)[:, None, None] * layouts[0], np.zeros(FRAMES)
    # A longer move gets more frames, but not in proportion, or the first few epochs would take most of them.
    distances = np.linalg.norm(np.diff(layouts, axis=0), axis=2).mean(axis=1) + 1e-3
    arrivals = np.concatenate([[0], np.cumsum(np.sqrt(distances))])
    times = np.linspace(0, 1, FRAMES) ** 1.3 * arrivals[-1]  # a gentle start
    return PchipInterpolator(arrivals, layouts)(times), np.interp(times, arrivals, np.arange(len(layouts)))


@styled()
def animate(graph: Graph, sample: np.ndarray, snapshots: Sequence[Snapshot], layouts: Sequence[np.ndarray]) -> bytes:
    """The GIF, given a layout for each of `key_snapshots(snapshots)`."""
    classes = drawn_classes(graph, sample)
    title = f"{shortened(graph.name)}: t-SNE of the hidden layer"
    figure, (axes,) = map_figure(graph, classes, [title], sample_note(graph, len(sample)))
    canvas: Any = figure.canvas
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)  # the legend and titles are drawn only once
    dots = scatter(axes, layouts[-1], classes)
    caption = axes.text(0, 1, "", transform=axes.transAxes, va="center", color=MUTED)
    axes.set_ylim(top=1.12)
    colours = _gif_palette(list(dots))
    key_epochs = [snapshot.epoch for snapshot in key_snapshots(snapshots)]

    frames = []
    for layout, progress in zip(*glide(layouts), strict=True):
        epoch = np.interp(progress, np.arange(len(key_epochs)), key_epochs)
        caption.set_text(_caption(min(snapshots, key=lambda snapshot: abs(snapshot.epoch - epoch)), graph))
        canvas.restore_region(background)
        for number, artist in dots.items():
            artist.set_data(*layout[classes == number].T)
            axes.draw_artist(artist)
        axes.draw_artist(caption)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(np.asarray(picture.quantize(palette=colours, dither=Image.Dither.NONE)))

    return imageio.imwrite(
        "<bytes>",
        np.stack(frames),
        extension=".gif",
        plugin="pillow",
        is_batch=True,
        palette=bytes(colours.getpalette() or []),
        duration=[FIRST_FRAME_MS, *[FRAME_MS] * (FRAMES - 2), LAST_FRAME_MS],
        loop=0,
        optimize=False,
    )


def _caption(snapshot: Snapshot, graph: Graph) -> str:
    measure = accuracy_name(graph)
    accuracy = "" if snapshot.val_accuracy is None else f"   validation {measure} {snapshot.val_accuracy:.1%}"
    return f"Epoch {snapshot.epoch:\u2007>3}{accuracy}"  # padded with spaces as wide as digits


def _gif_palette(class_numbers: list[int]) -> Image.Image:
    """One palette for all frames: no flicker, no search for colours in each, and a file that packs well."""
    hues = {look(number).colour for number in class_numbers}
    shades = {blend(hue, PAPER, share) for hue in hues for share in (0, 0.5)}  # the pale one is for a dot's rim
    greys = {blend(INK, PAPER, share) for share in np.linspace(0, 1, 7)}
    holder = Image.new("P", (1, 1))
    holder.putpalette((to_rgba_array(sorted(shades | greys))[:, :3] * 255).round().astype(np.uint8).tobytes())
    return holder
