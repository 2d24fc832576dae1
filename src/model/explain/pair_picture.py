"""The picture of a pair's explanation: its two ends, with their shared neighbours between them."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from ...report.canvas import png, styled
from ...report.palette import HUES, INK, MUTED, PALE, PAPER
from ...report.text import shortened
from .pair_effects import PairEffects


@styled()
def pair_picture(reasons: PairEffects, headline: str, summary: str) -> bytes:
    """A heavier line is a larger effect, and a dashed one lowers the score."""
    count = len(reasons.neighbours)
    figure = Figure((8, 1.9 + 0.45 * count), layout="constrained")
    figure.suptitle(textwrap.fill(headline, 80), x=0.012, ha="left", size=12)
    axes = figure.subplots()
    axes.set_title(textwrap.fill(summary, 105), size=9.5, color=MUTED)
    axes.set(xlim=(-1.5, 1.5), ylim=(-count / 2 - 0.4, count / 2 + 0.4))
    axes.set_axis_off()
    largest = max((abs(neighbour.effect) for neighbour in reasons.neighbours), default=0) or 1
    box = {"boxstyle": "round,pad=0.35", "facecolor": PAPER, "edgecolor": MUTED, "linewidth": 0.6}
    for neighbour, height in zip(reasons.neighbours, (count - 1) / 2 - np.arange(count), strict=True):
        style: dict = {"color": INK} if neighbour.effect >= 0 else {"color": PALE, "linestyle": (0, (2, 1))}
        width = 0.6 + 3.4 * abs(neighbour.effect) / largest
        axes.plot([-1, -0.4, 0.4, 1], [0, height, height, 0], linewidth=width, **style)
        text = f"{shortened(str(neighbour.id), 20)}   {neighbour.effect:+.2f}"
        axes.text(0, height, text, ha="center", va="center", size=9, bbox=box)
    for side, end in zip((-1, 1), reasons.ends, strict=True):
        axes.plot(side, 0, "o", color=HUES[0], markersize=24, markeredgecolor=PAPER)
        name, edge = shortened(str(end), 14), "left" if side > 0 else "right"
        axes.annotate(name, (side, 0), (side * 16, 0), textcoords="offset points", ha=edge, va="center")
    return png(figure)
