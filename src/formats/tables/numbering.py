"""Whether the two columns of an edge list count through one set of nodes, or each through its own."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...system.chunks import release
from .edges import EDGES_AT_ONCE, EdgeList

FEW = 10  # so few ids or edges show nothing
CORNER = 2048  # the edges among this many first ids tell whether a list is symmetric
UNLIKELY_ABSENT = 7  # an event that is expected this often is absent once in a thousand times


@dataclass(frozen=True)
class Numbering:
    """How the whole numbers in two columns lie to each other. The short column is the one that ends first.

    Attributes:
        beyond: The share of the long column's ids that lie past the end of the short one.
        filled: The share of the numbers up to its end that the short column uses.
        evenness: How densely the long column uses those numbers, relative to the numbers past them.
        meets_by_chance: The numbers at the two ends are now and then the same, and show no order or symmetry.
    """

    beyond: float
    filled: float
    evenness: float
    meets_by_chance: bool

    @property
    def counts_twice(self) -> bool:
        """Each column counts densely to its own end.

        Where one set of nodes is numbered with all starts first, the long column is denser past the short one's end.
        """
        return self.filled >= 0.5 and self.evenness >= 0.8

    @property
    def surely_counts_twice(self) -> bool:
        """User 7 also has item 7 now and then, whereas a node seldom has an edge to itself."""
        return self.counts_twice and self.filled >= 0.9 and self.meets_by_chance


def numbering_of(edges: EdgeList, tables: list[int]) -> Numbering | None:
    """None if these tables' columns end alike or do not overlap, or if their edges show them to be one set of nodes."""
    spans = [
        slice(top, min(top + EDGES_AT_ONCE, rows.stop))
        for rows in map(edges.rows_of, tables)
        for top in range(rows.start, rows.stop, EDGES_AT_ONCE)
    ]
    as_numbers = edges.ids.cast(pl.Int64, strict=False)
    numbers = as_numbers.drop_nulls().to_numpy().astype(float)  # they come first among the ids, and in order
    if len(numbers) <= FEW:
        return None
    degrees = np.zeros((2, len(edges.ids)))
    for span in spans:
        for side, codes in enumerate(edges.pairs[span].T):
            of_code = np.bincount(codes, minlength=len(edges.id_of_code))
            degrees[side] += np.bincount(edges.id_of_code, of_code, len(edges.ids))
        release(edges.pairs)
    used = [np.flatnonzero(each[: len(numbers)]) for each in degrees]
    if not all(map(len, used)):
        return None
    short, long = sorted(used, key=lambda places: places[-1])
    within = np.count_nonzero(long <= short[-1])
    beyond = len(long) - within
    if not within or beyond < max(FEW, len(long) / 10):
        return None

    corner = np.zeros((min(CORNER, short[-1] + 1),) * 2, bool)
    loops = rising = falling = 0
    for span in spans:
        ends = edges.id_of_code[edges.pairs[span]]
        starts, stops = ends[(ends[:, 0] <= short[-1]) & (ends[:, 1] <= short[-1])].T
        loops += int(np.count_nonzero(starts == stops))
        rising += int(np.count_nonzero(starts < stops))
        falling += int(np.count_nonzero(starts > stops))
        is_early = np.maximum(starts, stops) < len(corner)
        corner[starts[is_early], stops[is_early]] = True
        release(edges.pairs)
    # Within one set of nodes, the lower number may be written first, or edges be listed both ways, or none be a loop.
    is_ordered = rising + falling >= FEW and min(rising, falling) <= 0.02 * (rising + falling)
    np.fill_diagonal(corner, False)
    is_mirrored = np.count_nonzero(corner & corner.T) > max(FEW, np.count_nonzero(corner) / 2)
    by_chance = degrees[0] @ degrees[1] / degrees[0].sum()
    if not loops and (is_ordered or is_mirrored or by_chance >= UNLIKELY_ABSENT):
        return None
    first, middle, last = numbers[[min(short[0], long[0]), short[-1], long[-1]]]
    length = middle - first + 1
    return Numbering(
        beyond=beyond / len(long),
        filled=len(short) / length,
        evenness=(within / length) / (beyond / (last - middle)),
        meets_by_chance=0 < loops <= 3 * by_chance + 3 and not (is_ordered or is_mirrored),
    )
