"""The picture of an explanation: the node amid its neighbours, beside the features that moved it."""

import textwrap
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from .figures import png, styled
from .palette import FAINT, INK, MUTED, PAPER, look
from .text import shortened

Explanation: TypeAlias = Any  # of model/explain, which lies above this layer
AGAINST = "#9aa5b1"  # greys, since every hue stands for a class


@styled()
def neighbourhood_picture(explanation: Explanation) -> bytes:
    figure = Figure((10.5, 5.6), layout=ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.08))
    figure.suptitle(_headline(explanation), x=0.012, ha="left", size=12)
    ring, bars = figure.subplots(ncols=2, width_ratios=(2, 1))
    _draw_neighbours(ring, explanation)
    _draw_features(bars, explanation)

    drawn = {explanation.class_name, *(neighbour.prediction for neighbour in explanation.neighbours)}
    classes = [name for name in explanation.class_names if name in drawn]
    handles = [Line2D([], [], linestyle="none", **_dot(explanation, name, 8)) for name in classes]
    handles += [Line2D([], [], **_line(effect, 3)) for effect in (1, -1)]
    names = [*(f"class {shortened(name)}" for name in classes), "in favour", "against"]
    figure.legend(handles, names, loc="outside lower left", ncols=5 if max(map(len, names)) < 18 else 3)
    return png(figure)


def _headline(explanation: Explanation) -> str:
    node, name, label = (shortened(text, 22) for text in (explanation.node, explanation.class_name, explanation.label))
    # matplotlib's own wrapping would read text between dollar signs as a formula.
    return textwrap.fill(replace(explanation, node=node, class_name=name, label=label).headline, 100)


def _draw_neighbours(axes: Axes, explanation: Explanation) -> None:
    """Clockwise from the top, from the most in favour to the most against."""
    neighbours, degree = explanation.neighbours, explanation.degree
    which = "Neighbours" if len(neighbours) == degree else f"{len(neighbours)} of {degree:,} neighbours"
    title = f"{which}, coloured by prediction, and their effect" if degree else "The model uses no neighbour"
    axes.set(title=title, xlim=(-1.6, 1.6), ylim=(-1.08, 1.08), aspect="equal", anchor="NW")
    axes.set_axis_off()
    places = _ring(len(neighbours))
    largest = max((abs(neighbour.effect) for neighbour in neighbours), default=0) or 1
    for link in explanation.links:
        axes.plot(*places[list(link)].T, color=FAINT, linewidth=0.9, zorder=1)
    for neighbour, (x, y) in zip(neighbours, places, strict=True):
        axes.plot([0, x], [0, y], zorder=2, **_line(neighbour.effect, 0.6 + 4.4 * abs(neighbour.effect) / largest))
        axes.plot(x, y, zorder=3, **_dot(explanation, neighbour.prediction, 17))
        text, side = f"{shortened(neighbour.id, 20)}\n{neighbour.effect:+.2g}", "left" if x > 0 else "right"
        axes.annotate(
            text, (x, y), (np.sign(x) * 13, y * 6), textcoords="offset points", ha=side, va="center", size=8.5
        )
    axes.plot(0, 0, zorder=3, **_dot(explanation, explanation.class_name, 30))


def _ring(count: int) -> np.ndarray:
    """Down the right and up the left, at even heights, so that names beside them never meet."""
    right, left = ((2 * np.arange(half) + 1) / max(half, 1) - 1 for half in (count - count // 2, count // 2))
    heights = np.concatenate([-right, left])
    return np.column_stack([np.sqrt(1 - heights**2) * np.where(np.arange(count) < len(right), 0.85, -0.85), heights])


def _draw_features(axes: Axes, explanation: Explanation) -> None:
    features = explanation.features
    axes.set_title("Features (this node's value)" if features else "No feature moves it")
    if not features:
        axes.set_axis_off()
        return
    effects = [feature.effect for feature in features]
    bars = axes.barh(range(len(features)), effects, 0.6, color=[INK if effect >= 0 else AGAINST for effect in effects])
    axes.bar_label(bars, [f"{effect:+.2g}" for effect in effects], color=MUTED, size=8, padding=3)
    names = [shortened(name) + (f" ({shortened(value, 12)})" if value else "") for name, *_, value in features]
    axes.set_yticks(range(len(features)), names, size=8.5, color=INK)
    axes.set(ylim=(max(len(features), 8) - 0.4, -0.6), xlabel="effect on the log-odds")
    axes.margins(x=0.3)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4)


def _dot(explanation: Explanation, class_name: str, size: float) -> dict:
    colour, marker, *_ = look(explanation.class_names.index(class_name))
    return {"color": colour, "marker": marker, "markersize": size, "markeredgecolor": PAPER}


def _line(effect: float, width: float) -> dict:
    style = {"color": INK} if effect >= 0 else {"color": AGAINST, "linestyle": (0, (2, 1))}
    return {**style, "linewidth": width}
