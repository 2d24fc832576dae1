"""The charts of a run and of a comparison, each as the contents of a PNG file."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..runs.findings import Findings
from ..tasks.review import Colouring
from .figures import chart, map_figure, png, scatter, styled
from .palette import INK, MUTED, NEUTRAL, PALE, PAPER, WASH
from .text import shortened

MOST_WITH_COUNTS = 20  # classes; each count takes a millisecond to draw, and the page's table has them all


@styled()
def curves(findings: Findings, title: str, column: str, form: str) -> bytes:
    axes, history = chart("", "epoch", title), findings.history
    marker = "." if len(history["epoch"]) < 20 else ""
    for part, name, colour in (("train", "training", PALE), ("val", "validation", INK)):
        if len(findings.split.parts()[part]):
            axes.plot(history["epoch"], history[f"{part}_{column}"], marker=marker, color=colour, lw=1.3, label=name)
    axes.axvline(findings.best_epoch, color=MUTED, lw=1, ls=":", label="epoch kept")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    axes.yaxis.set_major_formatter(lambda value, _: form.format(value).replace(".0%", "%"))
    axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(-0.02, 1), handlelength=1.1, columnspacing=1)
    return png(axes)


@styled()
def calibration(sizes: np.ndarray, confidence: np.ndarray, right: np.ndarray) -> bytes:
    axes = chart("", "confidence in the likeliest class", "share right")
    centre, spread = (right * sizes + 2) / (sizes + 4), np.sqrt(right * (1 - right) * sizes + 1) * 2 / (sizes + 4)
    axes.vlines(confidence, centre - spread, centre + spread, color=PALE, lw=2)  # Wilson's interval, with z = 2
    axes.plot([0, 1], [0, 1], color=MUTED, lw=1, ls=":")
    axes.plot(confidence, right, "o", color=INK, markersize=5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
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
def confusion(names: Sequence[str], counts: np.ndarray, shares: np.ndarray) -> bytes:
    side, names = 4 + 0.25 * min(len(names), MOST_WITH_COUNTS), [shortened(name, 22) for name in names]
    axes, size = chart("Confusion matrix", "prediction", "label", (side + 1, side)), 9 if len(names) < 30 else 7
    edges, shades = np.arange(len(names) + 1) - 0.5, LinearSegmentedColormap.from_list("", [WASH, NEUTRAL])
    cells = axes.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, edgecolor=PAPER, linewidth=0.5)
    axes.figure.colorbar(cells, format=PercentFormatter(1), label="share of the label's nodes", aspect=30)
    axes.set_ylim(edges[-1], edges[0])
    axes.set_xticks(range(len(names)), names, size=size, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names, size=size)
    axes.grid(False)
    for row, column in np.argwhere(counts) if len(names) <= MOST_WITH_COUNTS else ():
        colour = PAPER if shares[row, column] > 0.6 else INK
        axes.text(column, row, counts[row, column], ha="center", va="center", size=size, color=colour, in_layout=False)
    return png(axes)


@styled()
def maps(features: np.ndarray, embeddings: np.ndarray, colours: Colouring, note: str) -> bytes:
    figure, (left, right) = map_figure(colours.names, ["t-SNE of the features", "t-SNE of the hidden layer"], note)
    scatter(left, features, colours.groups)
    scatter(right, embeddings, colours.groups)
    return png(figure)


@styled()
def methods(title: str, bars: Sequence[tuple[str, bool, float, float, str]]) -> bytes:
    """A bar is a method's name, whether it uses the edges, its mean, its deviation, and these two as text."""
    axes = chart(title, inches=(7, 3.4))
    for place, (_, uses_edges, mean, deviation, text) in enumerate(bars):
        axes.barh(place, mean, 0.62, xerr=deviation or None, capsize=3, color=NEUTRAL if uses_edges else PALE)
        axes.text(mean + deviation + 0.015, place, text, va="center", size=9)
    axes.set_yticks(range(len(bars)), [bar[0] for bar in bars], color=INK)
    axes.set(xlim=(0, max(1, *(bar[2] + 0.2 for bar in bars))), ylim=(len(bars) - 0.5, -0.5), xticks=np.arange(6) / 5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    axes.grid(False)
    keys = [Patch(color=NEUTRAL, label="uses the edges"), Patch(color=PALE, label="ignores them")]
    axes.legend(handles=keys, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.1))
    return png(axes)
