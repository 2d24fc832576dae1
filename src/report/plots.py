"""The charts of a run."""

import io

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..tasks.scores import calibration_bins, calibration_error
from .census import class_sizes, degrees
from .figures import accuracy_name, chart, map_axes, map_figure, png, sample_note, scatter, shortened, styled
from .findings import Findings
from .palette import FAINT, INK, MUTED, NEUTRAL, PALE, PAPER, WASH, drawn_classes
from .review import Judged
from .views import Views

MOST_CONFUSED = 50  # classes in the confusion matrix


@styled()
def run_charts(views: Views) -> dict[str, bytes]:
    """PNG files by name. Multi-label targets have no confusion matrix."""
    findings, judged = views.findings, views.judged
    accuracy = accuracy_name(findings.graph).capitalize()
    charts = {
        "loss": _curves(findings, "Loss", "loss"),
        "accuracy": _curves(findings, accuracy, "acc"),
        "calibration": _calibration(judged),
        "accuracy_by_degree": _by_degree(findings, judged, accuracy),
    }
    if not findings.graph.multi_label:
        charts["confusion_matrix"] = _confusion(findings, judged)
    return {name: png(axes) for name, axes in charts.items()}


@styled()
def maps_png(views: Views) -> bytes:
    graph, sample = views.findings.graph, views.findings.sample
    classes = drawn_classes(graph, sample)
    titles = ["t-SNE of the features", "t-SNE of the hidden layer"]
    figure, panels = map_figure(graph, classes, titles, sample_note(graph, len(sample)))
    for axes, layout in zip(panels, (views.features, views.embeddings), strict=True):
        scatter(axes, layout, classes)
        axes.add_patch(Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, color=FAINT, clip_on=False))
    return png(figure)


@styled()
def map_svg(layout: np.ndarray, classes: np.ndarray, name: str) -> str:
    """The dots alone, with no text, to go inside a page. Class k is the group `<name>-class:k`."""
    figure = Figure((5.4, 5.4), frameon=False)
    for number, artist in scatter(map_axes(figure, (0, 0, 1, 1)), layout, classes).items():
        artist.set(gid=f"{name}-class:{number}", clip_on=False)
    buffer = io.StringIO()
    with rc_context({"svg.hashsalt": name}):  # ids that are the same each time, and differ between maps
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + buffer.getvalue().partition("<svg")[2]


def _curves(findings: Findings, title: str, measure: str) -> Axes:
    axes, history = chart(title, "epoch"), findings.history
    marker = "." if len(history["epoch"]) < 20 else ""
    for part, name, colour in (("train", "training", PALE), ("val", "validation", INK)):
        axes.plot(history["epoch"], history[f"{part}_{measure}"], marker=marker, color=colour, lw=1.3, label=name)
    axes.axvline(findings.best_epoch, color=MUTED, lw=1, ls=":", label="best epoch")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    if measure == "acc":
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axes.legend(ncols=3, loc="lower right", bbox_to_anchor=(1.02, 1), fontsize=8, handlelength=1.1, columnspacing=1)
    return axes


def _calibration(judged: Judged) -> Axes:
    error = calibration_error(judged.probabilities, judged.labels)
    axes = chart(f"Calibration: mean gap {100 * error:.1f} points", "confidence in the top class", "share right")
    sizes, confidence, accuracy = calibration_bins(judged.probabilities, judged.labels)
    axes.plot([0, 1], [0, 1], color=MUTED, lw=1, ls=":")
    axes.plot(confidence, accuracy, color=NEUTRAL, lw=1)
    axes.scatter(confidence, accuracy, s=8 + 120 * sizes / sizes.max(), color=NEUTRAL)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def _by_degree(findings: Findings, judged: Judged, accuracy: str) -> Axes:
    axes = chart(f"{accuracy} by degree", f"neighbours (on each bar: its {judged.part} nodes)")
    names, sizes, shares = zip(*judged.accuracy_by_degree(degrees(findings.graph)), strict=True)
    bars = axes.bar(range(len(names)), shares, width=0.7, color=NEUTRAL)
    axes.bar_label(bars, [f"{size:,}" for size in sizes], color=MUTED, size=8, padding=2)
    axes.set_xticks(range(len(names)), names, size=8)
    axes.set_ylim(0, 1.08)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _confusion(findings: Findings, judged: Judged) -> Axes:
    graph = findings.graph
    classes = np.sort(np.argsort(-class_sizes(graph), kind="stable")[:MOST_CONFUSED])
    counts, few = judged.confusion(classes), len(classes) <= 12
    shares = counts / np.maximum(np.bincount(judged.labels, minlength=graph.num_classes)[classes], 1)[:, None]
    title = "Confusion matrix" + (f", {len(classes)} largest classes" if len(classes) < graph.num_classes else "")
    side = 3.8 if len(classes) <= 3 else 4.8 if few else 7
    axes = chart(title, "prediction", "label", (4.8 if few else side, side))
    edges, shades = np.arange(len(classes) + 1) - 0.5, LinearSegmentedColormap.from_list("", [WASH, NEUTRAL])
    axes.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, edgecolor=PAPER, linewidth=1.5 if few else 0.3)
    axes.set(aspect="equal", ylim=edges[[-1, 0]])
    names, size = (
        [shortened(graph.class_texts[number], 18) for number in classes],
        10 if len(classes) <= 4 else 8 if few else 6.5,
    )
    axes.set_xticks(range(len(classes)), names, size=size)
    if max(map(len, names)) * len(names) > 36:
        for label in axes.get_xticklabels():
            label.set(rotation=45 if few else 90, ha="right", va="center", rotation_mode="anchor")
    axes.set_yticks(range(len(classes)), names, size=size)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=6)
    for row, column in np.ndindex(counts.shape) if few else ():
        colour = PAPER if shares[row, column] > 0.6 else INK if counts[row, column] else PALE
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", size=size, color=colour)
    return axes
