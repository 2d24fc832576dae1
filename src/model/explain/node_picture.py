"""The picture of an explanation: the node amid its neighbours, beside the features that moved it."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from ...report.canvas import png, styled
from ...report.colouring import Colouring
from ...report.palette import FAINT, INK, MUTED, PAPER, look
from ...report.text import shortened
from ...system.amounts import amount
from .effects import Effects

AGAINST = "#9aa5b1"  # greys, since every hue stands for a class


@styled()
def neighbourhood_picture(explanation: Effects) -> bytes:
    figure = Figure((10.5, 5.6), layout=ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.08))
    rule = explanation.explained.rule
    # matplotlib's own wrapping would read text between dollar signs as a formula.
    lines = [textwrap.fill(text, 100, max_lines=2, placeholder="…") for text in (explanation.headline, rule) if text]
    figure.suptitle("\n".join(lines), x=0.012, ha="left", size=12)
    colours = explanation.explained.colours(
        [explanation.prediction, *(each.prediction for each in explanation.neighbours)]
    )
    ring, bars = figure.subplots(ncols=2, width_ratios=(2, 1))
    _draw_neighbours(ring, explanation, colours)
    _draw_features(bars, explanation)

    handles = [Line2D([], [], linestyle="none", **_dot(group, colours, 8)) for group in colours.names]
    handles += [Line2D([], [], **_line(effect, 3)) for effect in (1, -1)]
    names = [*(shortened(name, 32) for name in colours.names.values()), "raises it", "lowers it"]
    figure.legend(handles, names, loc="outside lower left", ncols=6 if max(map(len, names)) < 18 else 3)
    return png(figure)


def _draw_neighbours(axes: Axes, explanation: Effects, colours: Colouring) -> None:
    """Clockwise from the top, from the most in favour to the most against."""
    neighbours, degree = explanation.neighbours, explanation.degree
    which = "Neighbours" if len(neighbours) == degree else f"{len(neighbours)} of {degree:,} neighbours"
    coloured = ", coloured by prediction," if any(each.prediction != "" for each in neighbours) else ""
    title = f"{which}{coloured} and their effect" if neighbours else textwrap.fill(explanation.no_neighbours, 60)
    axes.set(title=title, xlim=(-1.6, 1.6), ylim=(-1.08, 1.08), aspect="equal", anchor="NW")
    axes.set_axis_off()
    places = _ring(len(neighbours))
    largest = max((abs(neighbour.effect) for neighbour in neighbours), default=0) or 1
    form = explanation.explained.effect_form(largest)
    for link in explanation.links:
        axes.plot(*places[list(link)].T, color=FAINT, linewidth=0.9, zorder=1)
    for neighbour, group, (x, y) in zip(neighbours, colours.groups[1:], places, strict=True):
        axes.plot([0, x], [0, y], zorder=2, **_line(neighbour.effect, 0.6 + 4.4 * abs(neighbour.effect) / largest))
        axes.plot(x, y, zorder=3, **_dot(group, colours, 17))
        text, side = (
            f"{shortened(str(neighbour.id), 20)}\n{form.format(neighbour.effect)}",
            "left" if x > 0 else "right",
        )
        axes.annotate(
            text, (x, y), (np.sign(x) * 13, y * 6), textcoords="offset points", ha=side, va="center", size=8.5
        )
    axes.plot(0, 0, zorder=3, **_dot(colours.groups[0], colours, 30))


def _ring(count: int) -> np.ndarray:
    """Down the right and up the left, at even heights, so that names beside them never meet."""
    right, left = ((2 * np.arange(half) + 1) / max(half, 1) - 1 for half in (count - count // 2, count // 2))
    heights = np.concatenate([-right, left])
    return np.column_stack([np.sqrt(1 - heights**2) * np.where(np.arange(count) < len(right), 0.85, -0.85), heights])


def _draw_features(axes: Axes, explanation: Effects) -> None:
    features = explanation.features
    axes.set_title("Features (this node's value)" if features else "No feature moves it")
    if not features:
        axes.set_axis_off()
        return
    effects = [feature.effect for feature in features]
    bars = axes.barh(range(len(features)), effects, 0.6, color=[INK if effect >= 0 else AGAINST for effect in effects])
    form = explanation.explained.effect_form(max(map(abs, effects)))
    axes.bar_label(bars, list(map(form.format, effects)), color=MUTED, size=8, padding=3)
    names = [shortened(name, 60) + (f" ({shortened(value, 12)})" if value else "") for name, *_, value in features]
    axes.set_yticks(range(len(features)), [textwrap.fill(name, 40) for name in names], size=8.5, color=INK)
    axes.set(ylim=(max(len(features), 8) - 0.4, -0.6), xlabel=f"effect on {explanation.explained.scale}")
    axes.margins(x=0.45)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=3)
    axes.xaxis.set_major_formatter(lambda value, _: amount(value))


def _dot(group: int, colours: Colouring, size: float) -> dict:
    colour, marker, *_ = look(group, colours.steps)
    return {"color": colour, "marker": marker, "markersize": size, "markeredgecolor": PAPER}


def _line(effect: float, width: float) -> dict:
    style = {"color": INK} if effect >= 0 else {"color": AGAINST, "linestyle": (0, (2, 1))}
    return {**style, "linewidth": width}
