"""One colour and shape per class, the same in every picture."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb

from ..graph import UNLABELLED

INK, MUTED, FAINT, WASH, PAPER = "#1f2933", "#616e7c", "#e4e7eb", "#f5f7fa", "#ffffff"
NEUTRAL, PALE = "#52606d", "#a8b1bb"  # for bars and lines that stand for no class

# Six of Okabe and Ito's colours, and four that stay as far from them under each kind of colour blindness.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5b3a00", "#8c6bff", "#ddcc77", "#222222")
# No eye tells more hues apart, so each further ten classes take them again in another shape and shade.
CIRCLE = "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0"
ROUNDS = (
    (0.0, "o", "●", CIRCLE),
    (0.3, "^", "▲", "M0-1.2L1.2 1H-1.2"),
    (-0.3, "s", "■", "M-1-1H1V1H-1"),
    (0.15, "D", "◆", "M0-1.3L1.3 0L0 1.3L-1.3 0"),
    (-0.15, "v", "▼", "M0 1.2L1.2-1H-1.2"),
    (0.45, "P", "✚", "M-.4-1.2H.4V1.2H-.4ZM-1.2-.4H1.2V.4H-1.2"),
)
MOST_LOOKS = len(HUES) * len(ROUNDS)


class Look(NamedTuple):
    colour: str
    marker: str  # for matplotlib
    symbol: str  # the same shape as a character
    outline: str  # and as an SVG path


def look(class_number: int, steps: int = 0) -> Look:
    """With `steps`, the number is one of that many on a scale, which runs from dark to light."""
    if class_number == UNLABELLED:
        return Look("#c4c9d0", "o", "●", CIRCLE)
    if steps:
        return Look(to_hex(colormaps["viridis"](0.94 * class_number / max(steps - 1, 1))), *ROUNDS[0][1:])
    round_number, hue = divmod(class_number % MOST_LOOKS, len(HUES))
    shade, *shape = ROUNDS[round_number]
    return Look(blend(HUES[hue], PAPER if shade > 0 else "#000000", abs(shade)), *shape)


def blend(colour: str, other: str, share: float) -> str:
    return to_hex(tuple((1 - share) * np.array(to_rgb(colour)) + share * np.array(to_rgb(other))))
