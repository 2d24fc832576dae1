"""The GIF in which the hidden embeddings gather into classes as training goes on."""

from collections.abc import Sequence
from typing import Any

import imageio.v3 as imageio
import numpy as np
from matplotlib.colors import to_rgba_array
from PIL import Image

from .canvas import map_figure, scatter, styled
from .colouring import Colouring
from .palette import INK, MUTED, PAPER, blend, look
from .text import shortened


@styled()
def animate(
    name: str, colours: Colouring, note: str, layouts: np.ndarray, captions: Sequence[str], milliseconds: list[int]
) -> bytes:
    figure, (axes,) = map_figure(colours, [f"{shortened(name)}: t-SNE of the hidden layer"], note)
    canvas: Any = figure.canvas
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)  # the legend and titles are drawn only once
    dots = scatter(axes, layouts[-1], colours)
    caption = axes.text(0, 1, "", transform=axes.transAxes, va="center", color=MUTED)
    axes.set_ylim(top=1.12)
    palette, frames = _gif_palette({look(number, colours.steps).colour for number in [*dots, *colours.names]}), []
    for layout, text in zip(layouts, captions, strict=True):
        caption.set_text(text)
        canvas.restore_region(background)
        for number, artist in dots.items():
            artist.set_data(*layout[colours.groups == number].T)
            axes.draw_artist(artist)
        axes.draw_artist(caption)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(np.asarray(picture.quantize(palette=palette, dither=Image.Dither.NONE)))

    return imageio.imwrite(
        "<bytes>",
        np.stack(frames),
        extension=".gif",
        plugin="pillow",
        is_batch=True,
        palette=bytes(palette.getpalette() or []),
        duration=milliseconds,
        loop=0,
        optimize=False,
    )


def _gif_palette(hues: set[str]) -> Image.Image:
    """One palette for all frames: no flicker, no search for colours in each, and a file that packs well."""
    shades = {blend(hue, PAPER, share) for hue in hues for share in (0, 0.5)}  # the pale one is for a dot's rim
    greys = {blend(INK, PAPER, share) for share in np.linspace(0, 1, 7)}
    holder = Image.new("P", (1, 1))
    holder.putpalette((to_rgba_array(sorted(shades | greys))[:, :3] * 255).round().astype(np.uint8).tobytes())
    return holder
