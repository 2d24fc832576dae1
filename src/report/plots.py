"""The charts of a run and of a comparison, each as the contents of a PNG file."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from ..runs.findings import Findings
from ..system.amounts import amount
from .canvas import chart, map_figure, png, scatter, styled
from .colouring import Colouring
from .palette import FAINT, HUES, INK, MUTED, NEUTRAL, PALE, PAPER, WASH
from .text import shortened

MOST_WITH_COUNTS = 20  # classes; each count takes a millisecond to draw, and the page's table has them all


@styled()
def curves(findings: Findings, title: str, column: str, form: str) -> bytes:
    axes, history = chart("", "epoch", title), findings.history
    marker = "." if len(history["epoch"]) < 20 else ""
    for part, name, colour in (("train", "training", PALE), ("val", "validation", INK)):
        if len(findings.split.parts()[part]):
            axes.plot(history["epoch"], history[f"{part}_{column}"], marker=marker, color=colour, lw=1.3, label=name)
    if axes.get_ylim()[0] < -0.3 and axes.get_ylim()[1] > 0.1:  # an untrained model's R² can be far below zero
        axes.set_ylim(-0.1, min(axes.get_ylim()[1], 1.02))
    axes.axvline(findings.best_epoch, color=MUTED, lw=1, ls=":", label="epoch kept")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    axes.yaxis.set_major_formatter(lambda value, _: form.format(value).replace(".0%", "%"))
    _legend_above(axes)
    return png(axes)


@styled()
def calibration(sizes: np.ndarray, confidence: np.ndarray, right: np.ndarray) -> bytes:
    axes = chart("", "confidence in the likeliest class", "share right")
    axes.plot([0, 1], [0, 1], color=MUTED, lw=1, ls=":")
    _measured_shares(axes, confidence, right, sizes)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return png(axes)


@styled()
def coverage(bands: Sequence[tuple[str, int, float, float]], promised: float, column: str) -> bytes:
    """A band is its range of predictions, its nodes, and the share of them inside their interval."""
    axes = chart("", _axis_titles(column)[0], "inside the interval", (4.4, 2.6))
    (names, sizes, shares, _), places = zip(*bands, strict=True), np.arange(len(bands))
    axes.axhline(promised, color=MUTED, lw=1, ls=":")
    _measured_shares(axes, places, np.array(shares), np.array(sizes))
    axes.set_xticks(places, [name.replace(" to ", " to\n") for name in names], size=9)
    axes.set(xlim=(-0.5, len(bands) - 0.5), ylim=(min(axes.get_ylim()[0], 0.68), 1.01))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 10]))
    return png(axes)


@styled()
def precision_recall(
    recall: np.ndarray, precision: np.ndarray, marked: tuple[float, float] | None, sought: str
) -> bytes:
    """The points run from the highest score down. `marked` is the recall and precision at the threshold."""
    axes, gains = chart("", f"recall ({sought})", "precision"), np.flatnonzero(np.diff(recall, prepend=0))
    # Each gain in recall counts at the precision where it is made, so the area below is the average precision.
    axes.step(np.r_[0, recall[gains]], precision[np.r_[gains[0], gains]], where="pre", color=INK, lw=1.3, label="model")
    axes.axhline(precision[-1], color=MUTED, lw=1, ls=":", label="at random")
    if marked:
        axes.plot(*marked, "o", color=HUES[5], markersize=8, markeredgecolor=PAPER, clip_on=False, label="threshold")
    axes.set(xlim=(0, 1.02), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend_above(axes)
    return png(axes)


@styled()
def predicted_against_true(dots: np.ndarray, unit: float, column: str) -> bytes:
    """`dots` has four rows: prediction, low, high and label. With a `unit`, the axes are logarithmic beyond that."""
    axes, (prediction, low, high, label) = chart("", *_axis_titles(column), (4.4, 4.2)), dots
    is_inside, size = (low <= label) & (label <= high), float(np.clip(90 / np.sqrt(len(label)), 2, 5))
    least, most = dots[[0, 3]].min(), dots[[0, 3]].max()
    axes.plot([least, most], [least, most], color=MUTED, lw=1, ls=":")
    groups = [(is_inside, NEUTRAL, "inside"), (~is_inside, HUES[5], "outside")]
    has_intervals = not np.isnan(low).all()
    for shown, colour, name in groups if has_intervals else [(~is_inside, NEUTRAL, "a node")]:
        axes.plot(prediction[shown], label[shown], "o", color=colour, markersize=size, mew=0, alpha=0.75, label=name)
    for axis, set_scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
        if unit and least > 0:
            set_scale("log")
            steps = (1,) if most > 300 * least else (1, 3) if most > 30 * least else (1, 2, 5)
            axis.set_major_locator(LogLocator(subs=steps, numticks=6) if most > 5 * least else MaxNLocator(4))
        elif unit:
            set_scale("symlog", linthresh=10 ** np.floor(np.log10(unit / 2)))
        else:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5]))
        axis.set_major_formatter(lambda value, _: amount(value))
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the intervals may reach beyond them
    axes.vlines(prediction, low, high, color=FAINT, lw=size, zorder=0, label="90% interval" * has_intervals)
    axes.tick_params(axis="x", labelrotation=30 * (len(amount(max(most, -least))) > 6))
    axes.grid(False)
    _legend_above(axes)
    return png(axes)


@styled()
def pair_scores(edges: np.ndarray, others: np.ndarray, marked: float | None) -> bytes:
    axes, both = chart("", "score", "pairs"), np.concatenate([edges, others])
    limits = np.quantile(both, (0.005, 0.995))  # the few beyond them join the outermost bars
    bins = np.histogram_bin_edges(both.clip(*limits), int(np.clip(np.sqrt(len(both)), 8, 40)))
    for scores, colour, name in ((others, PALE, "pairs without an edge"), (edges, HUES[0], "held-out edges")):
        axes.stairs(*np.histogram(scores.clip(*limits), bins), fill=True, color=colour, alpha=0.7, label=name)
    if marked is not None:
        axes.axvline(marked, color=INK, lw=1, ls=":")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend_above(axes)
    return png(axes)


@styled()
def by_degree(title: str, bands: Sequence[tuple[str, int, float]]) -> bytes:
    axes, (names, sizes, shares) = chart("", "number of neighbours", title), zip(*bands, strict=True)
    bars = axes.bar(range(len(names)), shares, width=0.7, color=NEUTRAL)
    axes.bar_label(bars, [f"{size:,}" for size in sizes], color=MUTED, size=9, padding=2)
    axes.set_xticks(range(len(names)), names, size=9, rotation=30 * (len(max(names, key=len)) > 5))
    axes.set_ylim(0, 1.08)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return png(axes)


@styled()
def confusion(names: Sequence[str], counts: np.ndarray, shares: np.ndarray, column: str) -> bytes:
    side, names = 4 + 0.25 * min(len(names), MOST_WITH_COUNTS), [shortened(name, 22) for name in names]
    axes, size = chart("Confusion matrix", *_axis_titles(column), (side + 1, side)), 9 if len(names) < 30 else 7
    edges, shades = np.arange(len(names) + 1) - 0.5, LinearSegmentedColormap.from_list("", [WASH, NEUTRAL])
    cells = axes.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, edgecolor=PAPER, linewidth=0.5)
    axes.figure.colorbar(cells, format=PercentFormatter(1), label="share of the label's nodes", aspect=30)
    axes.set_ylim(edges[-1], edges[0])
    axes.set_xticks(range(len(names)), names, size=size, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names, size=size)
    axes.grid(False)
    for row, place in np.argwhere(counts) if len(names) <= MOST_WITH_COUNTS else ():
        colour = PAPER if shares[row, place] > 0.6 else INK
        axes.text(place, row, counts[row, place], ha="center", va="center", size=size, color=colour, in_layout=False)
    return png(axes)


@styled()
def maps(features: np.ndarray, embeddings: np.ndarray, colours: Colouring, note: str) -> bytes:
    figure, (left, right) = map_figure(colours, ["t-SNE of the features", "t-SNE of the hidden layer"], note)
    scatter(left, features, colours)
    scatter(right, embeddings, colours)
    return png(figure)


@styled()
def methods(title: str, bars: Sequence[tuple[str, bool, float, float, str]], in_percent: bool) -> bytes:
    """A bar is a method's name, whether it uses the edges, its mean, its deviation, and these two as text."""
    axes = chart(title, inches=(7.4, 1.4 + 0.33 * len(bars)))
    for place, (_, uses_edges, mean, deviation, text) in enumerate(bars):
        axes.barh(place, max(mean, 0), 0.62, xerr=deviation or None, capsize=3, color=NEUTRAL if uses_edges else PALE)
        axes.text(max(mean, 0) + deviation + 0.015, place, text, va="center", size=9)
    axes.set_yticks(range(len(bars)), [bar[0] for bar in bars], color=INK)
    axes.set(
        xlim=(0, max(1, *(bar[2] + bar[3] + 0.25 for bar in bars))),
        ylim=(len(bars) - 0.5, -0.5),
        xticks=np.arange(6) / 5,
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1) if in_percent else "{x:g}")
    axes.tick_params(axis="y", length=0)
    axes.grid(False)
    keys = [Patch(color=NEUTRAL, label="uses the edges"), Patch(color=PALE, label="ignores them")]
    if not all(bar[1] for bar in bars):
        axes.legend(handles=keys, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.7 / len(bars)))
    return png(axes)


def _axis_titles(column: str) -> tuple[str, str]:
    return (f"predicted {shortened(column)}", f"true {shortened(column)}") if column else ("prediction", "label")


def _measured_shares(axes: Axes, places: np.ndarray, shares: np.ndarray, sizes: np.ndarray) -> None:
    """A dot for each share of so many nodes, on Wilson's interval with z = 2."""
    centre, spread = (shares * sizes + 2) / (sizes + 4), np.sqrt(shares * (1 - shares) * sizes + 1) * 2 / (sizes + 4)
    axes.vlines(places, centre - spread, centre + spread, color=PALE, lw=2)
    axes.plot(places, shares, "o", color=INK, markersize=5, clip_on=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _legend_above(axes: Axes) -> None:
    axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(-0.02, 1), handlelength=1.1, columnspacing=1)
