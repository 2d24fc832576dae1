"""One colour and shape per class, the same in every picture."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from ..graph import UNLABELLED, Graph
from .census import class_sizes

INK, MUTED, FAINT, WASH, PAPER = "#1f2933", "#616e7c", "#e4e7eb", "#f5f7fa", "#ffffff"
NEUTRAL, PALE = "#52606d", "#a8b1bb"  # for bars and lines that stand for no class

# Six of Okabe and Ito's colours, and four that stay as far from them under each kind of colour blindness.
HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5b3a00", "#8c6bff", "#ddcc77", "#222222")
# No eye tells more hues apart, so each further ten classes take them again in another shape and shade.
ROUNDS = (("o", "●", 0.0), ("^", "▲", 0.3), ("s", "■", -0.3), ("D", "◆", 0.15), ("v", "▼", -0.15), ("P", "✚", 0.45))
MOST_LOOKS = len(HUES) * len(ROUNDS)


class Look(NamedTuple):
    colour: str
    marker: str  # for matplotlib
    symbol: str  # the same shape as a character


def look(class_number: int) -> Look:
    if class_number == UNLABELLED:
        return Look("#c4c9d0", "o", "●")
    round_number, hue = divmod(class_number % MOST_LOOKS, len(HUES))
    marker, symbol, shade = ROUNDS[round_number]
    return Look(blend(HUES[hue], PAPER if shade > 0 else "#000000", abs(shade)), marker, symbol)


def blend(colour: str, other: str, share: float) -> str:
    return to_hex(tuple((1 - share) * np.array(to_rgb(colour)) + share * np.array(to_rgb(other))))


def drawn_classes(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """The class that colours each node. One with several takes the rarest, or small classes would never show."""
    if graph.labels is None:
        return np.full(len(nodes), UNLABELLED)
    if not graph.multi_label:
        return graph.labels[nodes]
    rarest_first = np.argsort(class_sizes(graph), kind="stable")
    has = graph.labels[nodes][:, rarest_first] == 1
    return np.where(has.any(axis=1), rarest_first[has.argmax(axis=1)], UNLABELLED)


def class_name(graph: Graph, class_number: int) -> str:
    return "no label" if class_number == UNLABELLED else graph.class_texts[class_number]
