"""Under a split by time, columns that were filled in after their node's period."""

import shlex

import numpy as np

from ..errors import MindGCNError
from ..features.lookup import DAY, NEVER, date_text, day, holds_dates
from ..features.present import end_of
from ..features.summaries import sample_rows
from ..graph import Graph

MOST_LATER = 0.1  # the share of a column's dates that may lie just past the period, as a delivery lies past its order


def check_for_hindsight(graph: Graph, train: np.ndarray, as_of: str | None) -> None:
    """A date from after the training period was planned ahead or written later, and only the user knows which."""
    if graph.times is None or not graph.reading.times_are_dates:
        return
    if as_of and (graph.times > end_of(as_of)).any():
        raise MindGCNError(f"{graph.name} has nodes from after --as_of {as_of}. Leave those out, or give a later date.")
    end, allowed = graph.latest_time(train), {name.casefold() for name in graph.reading.allow_leak}
    for name, values in graph.attributes.items():
        if not holds_dates(values) or {name.casefold(), name.casefold().partition(".")[2]} & allowed:
            continue
        texts = values[(graph.times <= end) & (values != "")]
        days = np.array([*map(day, texts[sample_rows(len(texts))])], float)
        if (days := days[days < NEVER]).size and (share := np.mean(days * DAY > end)) > MOST_LATER:
            raise MindGCNError(
                f"{graph.name}: training ends on {date_text(end / DAY)}, yet {share:.0%} of the dates in {name!r} "
                "for the nodes of that period are later. If they were filled in afterwards, leave them out with "
                f"--ignore {shlex.quote(name)}. If they were planned ahead, add --allow_leak {shlex.quote(name)}."
            )
