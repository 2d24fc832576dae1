"""Columns that give the label away, found before they show up as a perfect score."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.lookup import factorize
from ..features.texts import Texts
from ..graph import Graph, dense
from ..system.chunks import release
from ..system.wording import listing
from .recodings import MIN_MEMBERS, MIN_ROWS, Target

MAX_ROWS = 5000
MAX_CELLS = 2**24
FEW_ROWS = 500  # among fewer, the best of thousands of words may mark a class although it is merely about it
MOST_STEPS = 100  # values that a number may take and still be looked up like a class, such as a rating or a year
SAME_ORDER = 0.9995  # the rank correlation from which a column is a copy of a number
BY_POSITION = re.compile(r"(.+\.)?feature \d+")  # the name of a column that has none, perhaps after its kind of node
AMOUNT = re.compile(r"\d+(?:[.,]\d+)*")

Giveaways = dict[str, list[str]]  # columns, each with the words to blame if it is a text


def check_for_leaks(graph: Graph, train_nodes: np.ndarray, val_nodes: np.ndarray | None = None) -> None:
    """Stop if a column gives the label away, unless the user has allowed that column."""
    for name, target in graph.by_target.items():
        parts = [nodes[target.labelled[nodes]] for nodes in (train_nodes, val_nodes) if nodes is not None]
        _refuse(graph, find_giveaways(target, *parts), f"the label {name!r}")
    if not graph.label_columns:
        _refuse(graph, find_giveaways(graph, train_nodes, val_nodes), "the label")


def _refuse(graph: Graph, found: Giveaways, label: str) -> None:
    if not found:
        return
    culprits = [f"{listing([*map(repr, words)], 3)} in " * bool(words) + repr(name) for name, words in found.items()]
    them = "it" if len(found) == 1 else "them"
    raise MindGCNError(
        f"{graph.name}: {label} can be read straight from {listing(culprits)}, so a score would mean nothing. "
        f"{_way_out(graph, found)} If you will really know {them} for the nodes to be predicted, add --allow_leak "
        f"{shlex.join(found)}."
    )


def find_giveaways(graph: Graph, train_nodes: np.ndarray, val_nodes: np.ndarray | None = None) -> Giveaways:
    """The columns, by name, from which the training labels, or one class of them, can simply be looked up.

    That is a recoding of the label, a finer grouping of it, a one-hot copy of either, also in the words of a text, or
    a column that is filled in for one class only. A measurement that happens to separate the classes is a good feature,
    and is not named. For a number, it is also a column that puts the nodes in the same order, or a text that quotes it.
    Of several targets, give one at a time.
    """
    if graph.labels is None or len(train_nodes) < MIN_ROWS:
        return {}
    found = _examine(graph, _some_of(train_nodes, graph))
    doubtful = [name for name, words in found.items() if words or name not in graph.attributes]
    if doubtful and len(train_nodes) < FEW_ROWS and val_nodes is not None:
        confirmed = _examine(graph, _some_of(np.r_[train_nodes, val_nodes], graph))
        found = {name: words for name, words in found.items() if name in confirmed or name not in doubtful}
    allowed = {name.casefold() for name in graph.reading.allow_leak}
    return {name: words for name, words in found.items() if name.casefold() not in allowed}


def _way_out(graph: Graph, found: Giveaways) -> str:
    """Only a table's columns can be ignored, and one that holds a list of numbers only as a whole."""
    is_table = bool(graph.reading.source or graph.reading.kinds or graph.attributes)
    in_matrix = [
        name for name in found if name not in graph.attributes and (BY_POSITION.fullmatch(name) or not is_table)
    ]
    named = [
        name if name in graph.attributes else re.sub(r"\[\d+]$", "", name) for name in found if name not in in_matrix
    ]
    steps = []
    if in_matrix:
        counting = ", whose columns are counted from 0" if any(map(BY_POSITION.fullmatch, in_matrix)) else ""
        steps.append(f"Delete {listing(in_matrix)} from the matrix of features{counting}.")
    if named:
        what = "the rest" if in_matrix else "it" if len(found) == 1 else "them"
        steps.append(f"Leave {what} out with --ignore {shlex.join(dict.fromkeys(named))}.")
    return " ".join(steps)


def _examine(graph: Graph, rows: np.ndarray) -> Giveaways:
    """In the order of the graph's columns."""
    labels, columns = np.asarray(graph.labels)[rows], {name: values[rows] for name, values in graph.attributes.items()}
    matrix = _feature_rows(graph, rows)
    names = graph.feature_names or [f"feature {place}" for place in range(matrix.shape[1])]
    found: Giveaways = {}
    if not (columns or names):
        return found
    if not graph.has_numbers or len(np.unique(labels)) <= min(MOST_STEPS, len(rows) / MIN_MEMBERS):
        found |= _recodings(labels, columns, matrix, names)
    if graph.has_numbers:
        found |= {name: [] for name in _copies(labels, columns, matrix, names)}
    return {name: found[name] for name in (*columns, *names) if name in found}


def _feature_rows(graph: Graph, rows: np.ndarray) -> Any:
    """In a form from which single columns are quick to take."""
    matrix: Any = graph.features
    if matrix is None:
        return np.zeros((len(rows), 0))
    sample = sparse.csc_array(matrix[rows]) if sparse.issparse(matrix) else matrix[rows]
    release(matrix)
    return sample


def _copies(labels: np.ndarray, columns: Mapping[str, np.ndarray], matrix: Any, names: Sequence[str]) -> list[str]:
    """The columns that hold the label's number: in any unit, rounded, as its logarithm or rank, or in a text."""

    def is_copy(values: np.ndarray) -> bool:
        if values.dtype == object:
            return _quotes(values, labels)
        known = np.isfinite(values)
        one, other = values[known], labels[known]
        if len(one) < MIN_ROWS or len(np.unique(one)) < 3 or not np.ptp(other):
            return False
        # Ranks, since one extreme node would make any two columns correlate.
        return bool(abs(np.corrcoef(_ranks(one), _ranks(other))[0, 1]) >= SAME_ORDER)

    filled = np.flatnonzero(((matrix != 0).sum(axis=0) >= np.count_nonzero(labels) / 2) & ~_is_flag(matrix))
    in_matrix = [names[place] for place in filled if is_copy(dense(matrix[:, [place]])[:, 0])]
    return [name for name, values in columns.items() if is_copy(values)] + in_matrix


def _quotes(texts: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most texts with a number in them state their own node's label, and few that of another node."""
    amounts = [{*map(_digits, AMOUNT.findall(text))} for text in texts]
    rows = [row for row, found in enumerate(amounts) if found]
    wanted = [_digits(np.format_float_positional(abs(labels[row]))) for row in rows]
    own, other = (
        sum(digits in amounts[row] for digits, row in zip(wanted, order, strict=True))
        for order in (rows, np.random.default_rng(0).permutation(rows))
    )
    return own - other >= max(MIN_ROWS, 0.6 * len(rows))


def _digits(amount: str) -> str:
    """The significant digits, which are the same with any thousands mark or decimal mark, and in `1.2M`."""
    return amount.replace(",", "").replace(".", "").strip("0")


def _ranks(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def _recodings(labels: np.ndarray, columns: Mapping[str, np.ndarray], matrix: Any, names: Sequence[str]) -> Giveaways:
    """The columns from which classes can be looked up."""
    texts = {name: Texts(values) for name, values in columns.items() if values.dtype == object}
    words = {name: text.words for name, text in texts.items()}
    target = Target(labels, len(columns) + len(names) + sum(len(each) for each, _ in words.values()))
    found: Giveaways = {name: [] for name, values in columns.items() if target.is_told_by(values)}

    for name, (terms, table) in words.items():
        marks = sparse.csc_array(table[texts[name].codes], dtype=np.int32)
        telling = np.union1d(np.flatnonzero(target.marks_one_class(marks)), target.one_hot_copy(marks))
        if telling.size:
            found.setdefault(name, [terms[place] for place in telling])

    table = np.column_stack([np.zeros((len(labels), 0)), *map(_as_flag, columns.values())])
    marks = sparse.hstack([_filled(table), _filled(matrix)], format="csc")
    is_flag = np.r_[_is_flag(table), _is_flag(matrix)]
    places = [*np.flatnonzero(target.marks_one_class(marks)), *target.one_hot_copy(sparse.csc_array(marks * is_flag))]
    # Of a column with only zeros and ones, those marks have said it all.
    varied = np.flatnonzero((matrix == 1).sum(axis=0) < (matrix != 0).sum(axis=0))
    for place in varied[target.columns_worth_a_look(sparse.csc_array(matrix[:, varied] != 0, dtype=np.int32))]:
        if target.is_told_by(dense(matrix[:, [place]])[:, 0]):
            places.append(len(columns) + place)
    all_names = [*columns, *names]
    return {all_names[place]: [] for place in places} | found


def _some_of(train_nodes: np.ndarray, graph: Graph) -> np.ndarray:
    """Evenly spaced nodes, and besides them those of classes too rare to be met that way."""
    labels: Any = graph.labels
    cells = graph.features.size // graph.num_nodes if graph.features is not None else 0
    most = int(np.clip(MAX_CELLS // (cells + 1), 500, MAX_ROWS))
    nodes = np.sort(train_nodes)
    step = -(-len(nodes) // most)
    if step == 1 or labels.ndim == 2 or labels.dtype.kind == "f":
        return nodes[::step]
    rare = nodes[np.bincount(labels[nodes])[labels[nodes]] < MIN_ROWS * step]
    return np.union1d(nodes[::step], rare[:: -(-len(rare) // most) or 1])


def _as_flag(values: np.ndarray) -> np.ndarray:
    """A column of text as zeros and ones if it has two values, of which the rarer one is the mark."""
    if values.dtype != object:
        return values
    codes = factorize(values)[1]
    return (codes == np.bincount(codes).argmin()) * float(codes.max() == 1)


def _filled(sample: Any) -> sparse.csc_array:
    """Ones where the values are neither zero nor blank."""
    return sparse.csc_array(abs(sample) > 0, dtype=np.int32)


def _is_flag(sample: Any) -> np.ndarray:
    """Which columns have only zeros, ones and blanks."""
    return (sample == 1).sum(axis=0) == (abs(sample) > 0).sum(axis=0)
