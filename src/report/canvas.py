"""The parts that all pictures are made of. Draw and save a figure inside `styled()`."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..graph import UNLABELLED
from ..system.progress import warn_once
from .colouring import Colouring
from .palette import FAINT, INK, MOST_LOOKS, MUTED, look
from .text import shortened

CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",  # the only name under which older matplotlib lists Debian's Noto collection
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
)
STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a class may be called $x_$
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titley": 1.02,  # left open, it is searched for among all the tick labels at each drawing
    "axes.titleweight": "normal",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": FAINT,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
DPI = 170
LEGEND_ROWS = 21
MAP_INCHES = 4.8
RARE_SHARE, FEW_GROUPS, ENLARGED = 0.03, 3, 1.8  # the dots of one rare class would be lost among the others
MAP_LIMIT = 1.04  # a layout reaches 1, and a dot at its rim needs room


@contextmanager
def styled() -> Iterator[None]:
    """The house style, whatever the user's matplotlib settings. Also works as a decorator."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)]
    with style.context(["default", {**STYLE, "font.family": fonts}]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    if any(str(warning.message).startswith("Glyph") for warning in caught):
        warn_once(
            "No installed font has every character of the names, so pictures show boxes. For Chinese, install "
            "fonts-wqy-microhei or fonts-noto-cjk, then delete matplotlib's cache folder."
        )


def chart(title: str, x_label: str = "", y_label: str = "", inches: tuple[float, float] = (4.4, 3.0)) -> Axes:
    """Empty axes, small enough that their text can still be read on a phone."""
    figure = Figure(inches, dpi=DPI, layout="tight")
    FigureCanvasAgg(figure)  # one renderer for measuring and drawing, so that text is measured once
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y")
    return axes


def map_figure(colours: Colouring, titles: list[str], note: str) -> tuple[Figure, list[Axes]]:
    """One square per title for a layout, with a legend of the colours beside them and a note below."""
    figure, names = Figure(dpi=100), colours.names
    canvas = FigureCanvasAgg(figure)
    head, foot, margin = 0.45, 0.35, 0.15
    width, height = len(titles) * (MAP_INCHES + margin) + margin, head + MAP_INCHES + foot
    inches = figure.dpi_scale_trans
    legend_width = 0.0
    if names:
        numbers, left_out = list(names)[:MOST_LOOKS], len(names) - MOST_LOOKS
        if colours.steps:  # a scale has its highest step on top
            numbers.sort(reverse=True)
        legend = figure.legend(
            [Line2D([], [], **_marker_style(number, colours.steps)) for number in numbers],
            [f" {shortened(names[number])}" for number in numbers],  # a leading _ would hide the entry
            title=f"{left_out:,} more classes repeat these" if left_out > 0 else None,
            ncols=-(-len(numbers) // LEGEND_ROWS),
            loc="center left",
            bbox_to_anchor=(width - margin, foot + MAP_INCHES / 2),
            bbox_transform=inches,
            handletextpad=0,
            columnspacing=0.6,
        )
        legend_width = legend.get_window_extent(canvas.get_renderer()).width / figure.dpi
    total = width + legend_width
    figure.set_size_inches(total, height)
    figure.text(margin, 0.08, note, transform=inches, color=MUTED, size=8)
    panels = []
    for place, title in enumerate(titles):
        left = margin + place * (MAP_INCHES + margin)
        box, limits = (left / total, foot / height, MAP_INCHES / total, MAP_INCHES / height), (-MAP_LIMIT, MAP_LIMIT)
        panels.append(figure.add_axes(box, xlim=limits, ylim=limits, xticks=[], yticks=[], frameon=False))
        figure.text(left, height - 0.3, title, transform=inches, size=11)
    return figure, panels


def scatter(axes: Axes, layout: np.ndarray, colours: Colouring, size: float | None = None) -> dict[int, Line2D]:
    """Draw the nodes, one artist per group."""
    size = size or float(np.clip(170 / np.sqrt(len(layout) + 1), 3.2, 7))
    return {
        number: axes.plot(
            *layout[colours.groups == number].T, markersize=size * factor, **_marker_style(number, colours.steps)
        )[0]
        for number, factor in dot_sizes(colours).items()
    }


def dot_sizes(colours: Colouring) -> dict[int, float]:
    """Each group's relative size, in the order of drawing: small groups on large ones, and all on unlabelled nodes."""
    numbers, counts = np.unique(colours.groups, return_counts=True)
    is_labelled = numbers != UNLABELLED
    is_rare = is_labelled & (counts < RARE_SHARE * counts.sum()) & (len(numbers) <= FEW_GROUPS)
    order = np.lexsort((-counts, is_labelled))
    return dict(zip(numbers[order].tolist(), np.where(is_rare, ENLARGED, 1.0)[order].tolist(), strict=True))


def png(drawing: Figure | Axes) -> bytes:
    buffer = io.BytesIO()
    figure: Any = drawing.figure
    if engine := figure.get_layout_engine():  # left to savefig, it would cost a second drawing of everything
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def _marker_style(number: int, steps: int) -> dict[str, Any]:
    colour, marker, *_ = look(number, steps)
    return {"color": colour, "marker": marker, "linestyle": "none", "markeredgewidth": 0}
