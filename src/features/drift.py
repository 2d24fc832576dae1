"""Whether a graph is like the one that a model was trained on: another unit is not, and ordinary growth is.

Problems are found on a sample of rows. Only the search for wild values reads every row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..graph import Graph, Matrix, dense, ends_of
from ..system.wording import listing
from .columns import Number, Terms
from .fitting import ColumnEncoder
from .lookup import ALL, NEVER, chunks_of, column_of, date_text, factorize, numbers_of
from .matrix import FeatureMatrix, sample_of, stored_values
from .present import Clock
from .scaling import CLIP
from .summaries import EdgeWeights, Ranges, SortedColumns, filled_rows, sample_rows

ENOUGH = 10  # values; fewer may be unusual by chance, so at most their rows are marked
OTHER_UNIT = 8  # the factor by which the small, the typical and the large values must all have changed
LEAST_MOVED = 0.25  # the share of a column's values that must have left its range
OTHER_WEIGHTS = 5
OTHER_ERA = 25 * 365  # days
MOST_AHEAD = 0.02  # the share of a column's dates that may lie further ahead than any did in training
MOST_COLUMNS = 3  # of one matrix, that are named


@dataclass(frozen=True, eq=False)
class Drift:
    """How a graph differs from the training graph.

    Attributes:
        problems: Clauses, each naming a difference that makes all predictions untrustworthy.
        odd: (N,) text: for each node "", or why its own prediction is in doubt.
    """

    problems: list[str]
    odd: np.ndarray


def find_drift(
    encoders: Sequence[ColumnEncoder],
    weights: EdgeWeights | None,
    graph: Graph,
    *,
    by_position: bool,
    clock: Clock | None,
) -> Drift:
    """`by_position` says that nothing but their order tells which columns the graph's matrix has."""
    problems: list[str] = []
    odd = np.full(graph.num_nodes, "", object)
    for encoder in encoders:
        if isinstance(encoder, FeatureMatrix):
            encoder.check(graph)
            problems += _matrix_problems(encoder, graph, by_position or not encoder.columns)
            _mark_matrix(encoder, graph, odd)
        elif isinstance(encoder, Number):
            problems += _date_problems(encoder, graph, clock) if encoder.dates else _number_problems(encoder, graph)
            odd[_wild_rows(encoder, graph, clock)] = _far_outside(encoder.column)
        else:
            problems += _term_problems(encoder, graph)
    return Drift([*problems, *(_weight_problems(weights, graph) if weights else ())], odd)


def _number_problems(number: Number, graph: Graph) -> list[str]:
    values, name = numbers_of(graph, number.column), f"the column {number.column!r}"
    if number.ranges:
        return _range_problems([name], number.ranges, values[sample_rows(len(values)), None])
    return _moment_problems([name], values[:, None], np.array([number.mean]), np.array([number.spread]), number)


def _range_problems(names: Sequence[str], then: Ranges, sample: Matrix) -> list[str]:
    if isinstance(sample, np.ndarray) and _is_ordinary(then, sample):
        return []
    now, ordered = Ranges.of(sample), SortedColumns(sample)
    values, columns = ordered.values, ordered.columns

    # Many values lie outside the range, and are of another size too. Later years and timestamps are not.
    beyond = np.maximum(then.bulk_low[columns] - values, values - then.bulk_high[columns])
    margin = np.maximum((then.bulk_high - then.bulk_low) / 2, then.typical / 4)
    outside = ((values < then.low[columns]) | (values > then.high[columns])) & (beyond > margin[columns])
    share = LEAST_MOVED + 8 / np.maximum(then.nonzero, 1)  # a range measured on few values is often exceeded
    moved = np.bincount(columns[outside], minlength=len(names)) >= np.maximum(ENOUGH, share * now.nonzero)
    moved &= (now.lowest < then.lowest) | (now.highest > then.highest) | (now.nonzero > then.nonzero / 2)

    # A long tail hides another unit from that test. A mere part of the training graph brings no new extreme.
    ratios = np.array([now.small / then.small, now.typical / then.typical, now.large / then.large])
    grown = (ratios > OTHER_UNIT).all(axis=0) & ((now.highest > then.highest) | (now.lowest < then.lowest))
    shrunk = (ratios < 1 / OTHER_UNIT).all(axis=0) & ((now.smallest < then.smallest) | (now.nonzero > then.nonzero / 2))
    elsewhere = (moved | grown | shrunk) & (now.nonzero >= ENOUGH) & (then.nonzero >= ENOUGH)

    expected = now.rows * then.known / then.rows
    blank = (expected >= 0.8 * ENOUGH) & (now.known <= 0.02 * expected)
    zero = (now.known >= ENOUGH) & (now.nonzero == 0) & (then.nonzero > 0.95 * then.known)
    return [
        f"{names[place]} {'is blank' if blank[place] else 'runs ' + _span(now.low[place], now.high[place])} here, "
        f"and ran {_span(then.low[place], then.high[place])} in training"
        for place in np.flatnonzero(elsewhere | blank | zero)
    ]


def _is_ordinary(then: Ranges, sample: np.ndarray) -> bool:
    """Whether most of each column is in the old range and of the old size. That rules out all above without sorting."""
    sizes = np.abs(sample)
    ordinary = (sample >= then.low) & (sample <= then.high)
    ordinary &= (sizes > then.typical / OTHER_UNIT) & (sizes < then.typical * OTHER_UNIT)
    return bool((np.count_nonzero(ordinary, axis=0) > (1 - LEAST_MOVED) * len(sample)).all())


def _moment_problems(
    names: Sequence[str], values: np.ndarray, mean: np.ndarray, spread: np.ndarray, number: Number | None = None
) -> list[str]:
    """For models of version 1, which kept only means and spreads. No test here can fail on their training graph."""
    logarithm = bool(number and number.logarithm)
    known = np.isfinite(values)
    scaled = np.where(known, np.log1p(np.maximum(values, 0)) if logarithm else values, mean)
    distance, count = np.abs(scaled - mean), known.sum(axis=0)
    outside = distance > np.maximum(4 * spread, 0 if logarithm else np.abs(mean) / 4)
    moved = (outside.sum(axis=0) >= np.maximum(ENOUGH, count / 2)) & (spread != 1)  # 1 stands for no spread at all
    largest = np.abs(scaled * known).max(axis=0)
    shrunk = (count >= ENOUGH) & (largest > 0) & (largest < np.hypot(mean, spread * (spread != 1)) / OTHER_UNIT)
    shrunk &= shrunk.mean() > 0.25  # among many columns, a few are small in any one class
    blank = (count == 0) & (len(values) >= ENOUGH) & (mean != 0)
    ends = np.array([mean - 2 * spread, mean + 2 * spread])
    ends = np.expm1(ends.clip(0)) if logarithm else ends

    def here(place: int) -> str:
        column = values[known[:, place], place]
        return f"runs {_span(column.min(), column.max())}" if column.size else "is blank"

    return [
        f"{names[place]} {here(place)} here, and ran mostly {_span(*ends[:, place])} in training"
        for place in np.flatnonzero(moved | shrunk | blank)
    ]


def _date_problems(number: Number, graph: Graph, clock: Clock | None) -> Iterator[str]:
    """Ages like those of training are to be expected. A model without a clock knows only the dates that it has seen."""
    days, then = number.values_of(graph, sample_rows(graph.num_nodes) if clock else ALL), number.ranges
    known, name = days[np.isfinite(days)], f"the column {number.column!r}"
    low, high = (then.low[0], then.high[0]) if then else number.mean + number.spread * np.array([-1, 1]) * 3**0.5
    expected = len(days) * (then.known[0] / then.rows[0] if then else 0.1 if number.flags_blanks else 1)
    if number.logarithm and not then:
        low, high = np.expm1([low, high])
    before = f"ran from {date_text(low)} to {date_text(high)} in training"
    if expected >= 0.8 * ENOUGH and len(known) <= 0.02 * expected:
        yield f"{name} is blank here, and {before}"
    if not known.size:
        return
    here = (
        f"{name} runs from {date_text(known.min() + number.elapsed)} to {date_text(known.max() + number.elapsed)} here"
    )
    if not clock:
        low, high = (then.lowest[0], then.highest[0]) if then else (low, high)
        is_same = not then and np.isclose(
            Number.fit("", days, dates=number.dates and not number.logarithm).mean, number.mean, 1e-9
        )
        if not is_same and ((known < low) | (known > high)).any():
            yield f"{here}, and {before}, and a model from before mindgcn 0.3 cannot count dates from a new present"
    elif np.count_nonzero((known < low - OTHER_ERA) | (known > high + OTHER_ERA)) >= max(ENOUGH, len(known) / 2):
        yield f"{here}, and {before}, which is decades apart even as ages (see --as_of)"
    elif np.mean((known > _last_day(number, clock)) & (known < NEVER)) > MOST_AHEAD:
        yield f"{here}, which is past the present, where training saw none so late (see --as_of, also for training)"


def _last_day(number: Number, clock: Clock | None) -> float:
    """A column of months may be a month ahead of where it stood in training."""
    assert number.ranges
    end = clock and clock.ends.get(number.column)
    return number.ranges.highest[0] + max(1, number.spread / 4, end.width if end else 0)


def _term_problems(terms: Terms, graph: Graph) -> Iterator[str]:
    rows = sample_rows(graph.num_nodes)
    expected = len(rows) * terms.filled
    if min(len(rows), expected / 0.8) < ENOUGH or next(terms.encode(graph, rows)).size > 0.1 * expected:
        return
    found = [repr(text[:30]) for text in factorize(column_of(graph, terms.column, rows))[0] if text]
    what = "words" if terms.words else "categories"
    here = f"has unknown {what} here ({listing(found, 3)})" if found else "is blank here"
    yield f"the column {terms.column!r} {here}, and had {listing([*map(repr, terms.terms)], 3)} in training"


def _matrix_problems(matrix: FeatureMatrix, graph: Graph, by_position: bool) -> list[str]:
    sample = sample_of(graph, matrix.columns)
    prepared, values = matrix.prepare(sample), stored_values(sample)
    if not values.size:
        expected = sample.shape[0] * min(1, matrix.filled)
        return ["all features are zero or blank here, and were not in training"] if expected >= ENOUGH else []
    if matrix.pooled and not matrix.row_normalize:
        pooled = values[sample_rows(len(values)), None]
        if problems := _range_problems(["the feature matrix"], matrix.pooled, pooled):
            return problems
    if by_position and _is_reordered(matrix, sample):
        return ["the feature matrix has the columns of training in another order"]

    problems = []
    if matrix.ranges:
        problems = _range_problems(_column_names(matrix), matrix.ranges, sample)
    elif matrix.mean.any():
        problems = _moment_problems(_column_names(matrix), dense(sample), matrix.mean, matrix.spread)
    if len(problems) > MOST_COLUMNS + 1:
        problems[MOST_COLUMNS:] = [f"{len(problems) - MOST_COLUMNS:,} more columns are unlike those of training"]
    if not problems and by_position and matrix.pattern and filled_rows(prepared) >= 2 * ENOUGH:
        (usual, chance), found = matrix.pattern.agreement, matrix.pattern.agreement_of(prepared)
        if usual > 2 * chance and found < chance**0.75 * usual**0.25:
            problems.append(
                "the feature matrix has other columns than in training, as if shuffled or from another vocabulary: "
                f"its rows follow the training rows' pattern to {found:.0%}, where those did to {usual:.0%}"
            )
    return problems


def _is_reordered(matrix: FeatureMatrix, sample: Matrix) -> bool:
    """Whether the columns' means are far from those of training, and yet the very same once both are sorted."""
    if not matrix.mean.any() or sample.shape[0] < 2 * ENOUGH:
        return False
    values = dense(sample).astype(np.float64)
    known = np.isfinite(values)
    mean = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    now, then = np.argsort(mean), np.argsort(matrix.mean)
    in_place = np.linalg.norm((mean - matrix.mean) / matrix.spread) / len(mean) ** 0.5
    when_sorted = np.linalg.norm((mean[now] - matrix.mean[then]) / matrix.spread[then]) / len(mean) ** 0.5
    noise = len(values) ** -0.5
    return bool(in_place > max(0.5, 8 * noise, 8 * when_sorted) and when_sorted < 3 * noise)


def _weight_problems(then: EdgeWeights, graph: Graph) -> Iterator[str]:
    now, edges = EdgeWeights.of(graph), graph.adjacency.nnz
    if now is None:
        return

    def mostly(weights: EdgeWeights) -> str:
        return f", mostly {_span(weights.quantiles[0], weights.quantiles[-1])}," if weights.quantiles else ""

    if now.weighted and not then.weighted:
        yield f"the edges have weights{mostly(now)} here, and had none in training (see --weight)"
    elif then.weighted and not now.weighted:
        if then.share_of_ones ** (edges / 2) < 1e-3:  # a few edges may all weigh 1 by chance
            yield f"the edges have no weights here, and had weights{mostly(then)} in training (see --weight)"
    elif now.quantiles and then.quantiles and edges >= ENOUGH:
        ratios = np.divide(now.quantiles, then.quantiles)
        if (ratios > OTHER_WEIGHTS).all() or (ratios < 1 / OTHER_WEIGHTS).all():
            yield f"the edges have weights{mostly(now)} here, and had weights{mostly(then)} in training"


def _wild_rows(number: Number, graph: Graph, clock: Clock | None) -> np.ndarray:
    then = number.ranges
    if then is None:
        return np.zeros(graph.num_nodes, bool)
    values = number.values_of(graph)
    below, above = (then.lowest[0] - OTHER_ERA, _last_day(number, clock)) if number.dates else _limits(then, 0)
    return np.isfinite(values) & ((values < below) | (values > above))


def _mark_matrix(matrix: FeatureMatrix, graph: Graph, odd: np.ndarray) -> None:
    if matrix.ranges:
        below, above = _limits(matrix.ranges, CLIP * matrix.spread)
    elif matrix.pooled:
        below, above = np.zeros(len(matrix.mean)), np.full(len(matrix.mean), 100 * matrix.pooled.highest[0])
    else:
        return
    top, below, above = 0, below.astype(np.float32), above.astype(np.float32)
    for chunk in chunks_of(graph, matrix.columns):
        if isinstance(chunk, np.ndarray):
            wild = (chunk < below) | (chunk > above)
            rows, columns = np.nonzero(wild & np.isfinite(chunk)) if wild.any() else np.zeros((2, 0), int)
        else:
            wild = (chunk.data < below[chunk.indices]) | (chunk.data > above[chunk.indices])
            entries = np.flatnonzero(wild & np.isfinite(chunk.data))
            rows, columns = ends_of(chunk, entries)
        rows, first = np.unique(rows, return_index=True)
        names = (matrix.columns[place] if matrix.columns else f"feature {place}" for place in columns[first].tolist())
        odd[top + rows] = [*map(_far_outside, names)]
        top += chunk.shape[0]


def _limits(then: Ranges, least_margin: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """A value is far outside the training range if it would more than double that range."""
    width = then.highest - then.lowest
    margin = np.maximum(np.maximum(width, least_margin), np.fmin(np.abs(then.highest) / 20, then.typical / 20))
    return then.lowest - margin, then.highest + margin


def _column_names(matrix: FeatureMatrix) -> list[str]:
    named = [f"the column {name!r}" for name in matrix.columns]
    return named or [f"column {place} of the feature matrix" for place in range(len(matrix.mean))]


def _far_outside(column: str) -> str:
    return f"{column} is far outside its training range"


def _span(low: float, high: float) -> str:
    return "from " + " to ".join(f"{end:,.0f}" if 1000 <= abs(end) < 1e13 else f"{end:.3g}" for end in (low, high))
