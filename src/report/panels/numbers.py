"""How far predicted numbers lie from the true ones."""

import numpy as np

from ...system.amounts import amount
from ...tasks.sampling import at_most
from ...tasks.targets import Numbers
from ...tasks.targets.intervals import PERCENT
from .. import plots
from ..colouring import on_a_scale
from ..diagnostics import Diagnostics, Pieces, Row

MOST_DOTS = 3000
ROWS_PER_BAND, MOST_BANDS = 20, 4


class NumberDiagnostics(Diagnostics):
    target: Numbers

    def remarks(self) -> list[str]:
        if not len(labels := self.judged[1]):
            return []
        error = amount(np.abs(labels - np.median(labels)).mean())
        return [
            "R² is 1 for exact predictions, and 0 for predicting the mean. Giving their median, "
            f"{amount(np.median(labels))}, to {self.judged_in_words} would leave a mean absolute error of {error}."
        ]

    def answers(self, rows: np.ndarray) -> list[Row]:
        texts = (map(amount, row) for row in np.column_stack([self.estimates[rows], self.labels.values[rows]]).tolist())
        return [
            {"Label": label, "Prediction": prediction, **({"90% interval": f"{low} to {high}"} if low else {})}
            for prediction, low, high, label in texts
        ]


def predicted_against_true(found: NumberDiagnostics) -> Pieces:
    if not len(rows := at_most(MOST_DOTS, found.rows)):
        return
    rows, unit = rows[np.argsort(found.estimates[rows, 0], kind="stable")], found.target.band_unit or found.target.unit
    sample = f"{len(rows):,} drawn from " if len(rows) < len(found.rows) else ""
    bars = f", and a grey bar is a {found.noun}'s interval" if found.target.has_intervals else ""
    axes = " The labels are skewed, so the axes are logarithmic." if unit else ""
    yield found.heading("Predicted against true")
    yield f"Each dot is one of {sample}{found.judged_in_words}. Exact predictions lie on the dotted line{bars}.{axes}"
    dots = np.column_stack([found.estimates[rows], found.labels.values[rows]]).T
    yield found.chart("predicted_against_true", plots.predicted_against_true(dots, unit, found.column))


def coverage(found: NumberDiagnostics) -> Pieces:
    if not (len(found.rows) and found.target.has_intervals):
        return
    bands = coverage_by_size(*found.judged)
    caption = (
        "A bar is the 95% confidence range of its dot. If it misses the dotted line, that is unlikely to be chance."
    )
    titles = "Prediction", f"{found.noun.capitalize()}s", "Inside", "Median width"
    rows = [(name, f"{size:,}", f"{share:.1%}", amount(width)) for name, size, share, width in bands]
    yield found.heading("Do the intervals hold at every size?")
    yield (
        f"Here {found.judged_in_words} are grouped by their prediction. In each group, {PERCENT}% of the labels should "
        "lie inside their interval."
    )
    yield found.chart("coverage", plots.coverage(bands, PERCENT / 100, found.column), caption)
    yield found.table([dict(zip(titles, row, strict=True)) for row in rows], stacks=False)


def coverage_by_size(estimates: np.ndarray, labels: np.ndarray) -> list[tuple[str, int, float, float]]:
    """Bands of rising predictions: their range, their size, the share inside its interval, the median width."""
    prediction, low, high = estimates.T
    bands = on_a_scale(prediction, prediction, "", int(np.clip(len(labels) // ROWS_PER_BAND, 1, MOST_BANDS)))
    is_inside, members = (low <= labels) & (labels <= high), [bands.groups == band for band in bands.names]
    return [
        (name, int(own.sum()), float(is_inside[own].mean()), float(np.median((high - low)[own])))
        for name, own in zip(bands.names.values(), members, strict=True)
    ]


def largest_errors(found: NumberDiagnostics) -> Pieces:
    if len(found.rows):
        estimates, labels = found.judged
        yield found.heading("The largest errors")
        yield f"Among {found.judged_in_words}. Check these labels first: a large error can be a slip in the data."
        yield found.examples(found.rows[np.argsort(-np.abs(estimates[:, 0] - labels), kind="stable")])
