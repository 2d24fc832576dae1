"""Under a split by time, rows and columns that may have been filled in after their period."""

import shlex

import numpy as np

from ..errors import MindGCNError
from ..features.lookup import DAY, NEVER, date_text, day, holds_dates
from ..features.present import end_of
from ..features.summaries import sample_rows
from ..graph import Graph, Kinds

MOST_LATER = 0.1  # the share of a column's dates that may lie just past the period, as a delivery lies past its order


def check_for_hindsight(graph: Graph, train: np.ndarray, as_of: str | None) -> None:
    """A date from after the training period was planned ahead or written later, and only the user knows which."""
    if graph.times is not None and graph.kinds:
        _check_undated(graph, graph.times, graph.kinds)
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


def _check_undated(graph: Graph, times: np.ndarray, kinds: Kinds) -> None:
    """An undated order among dated ones may be the latest of all, and an undated edge would show it to training."""
    is_doubtful = np.isnan(times) & np.isin(kinds.of_node, kinds.of_node[~np.isnan(times)])
    is_doubtful &= np.array(kinds.names, object)[kinds.of_node] != kinds.labelled
    if graph.edges and graph.has_edge_times:
        is_doubtful &= np.isin(np.arange(graph.num_nodes), graph.edges.ends[graph.edges.times == -np.inf])
    else:
        is_doubtful &= graph.degrees > 0
    if is_doubtful.any():
        others = f", nor have {is_doubtful.sum() - 1:,} others" if is_doubtful.sum() > 1 else ""
        raise MindGCNError(
            f"{graph.name}: the node {graph.id_texts[is_doubtful.argmax()]!r} has no time{others}, though its kind is "
            "dated, so training might see it too early. Fill the times in or, if that column does not say when such a "
            "node came about, give --spelling KIND.COLUMN=not_time."
        )
