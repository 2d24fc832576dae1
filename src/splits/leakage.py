"""Columns that give the label away, found before they show up as a perfect score."""

import shlex
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import MindGCNError
from ..features.lookup import factorize
from ..graph import Graph, dense
from ..system.chunks import release
from ..system.wording import listing

MAX_ROWS = 5000
MAX_CELLS = 2**24
MIN_ROWS = 20
MIN_MEMBERS = 5  # of a class, for a column that marks just them to be no accident
PURITY = 0.97
SAME_ORDER = 0.9995  # the rank correlation from which a column is a copy of a number
BLANK = -1


def check_for_leaks(graph: Graph, train_nodes: np.ndarray) -> None:
    """Stop if a column gives the label away, unless the user has allowed that column."""
    if names := find_giveaways(graph, train_nodes):
        quoted, them = shlex.join(names), "it" if len(names) == 1 else "them"
        raise MindGCNError(
            f"{graph.name}: the label can be read straight from {listing([*map(repr, names)])}, so a score would mean "
            f"nothing. Leave {them} out with --ignore {quoted}. If you will really know {them} for the nodes to be "
            f"predicted, add --allow_leak {quoted}."
        )


def find_giveaways(graph: Graph, train_nodes: np.ndarray) -> list[str]:
    """Names of the columns from which the training labels, or one class of them, can simply be looked up.

    That is a recoding of the label, a finer grouping of it, a one-hot copy of either, or a column that is filled in
    for one class only. A measurement that happens to separate the classes is a good feature, and is not named.
    For a number, it is a column that puts the nodes in the same order.
    """
    names = [*graph.attributes, *graph.feature_names]
    if graph.labels is None or not names or len(train_nodes) < MIN_ROWS:
        return []
    rows = _some_of(train_nodes, graph)
    columns = {name: values[rows] for name, values in graph.attributes.items()}
    found = _copies(graph, rows, columns) if graph.has_numbers else _recodings(graph, rows, columns)
    allowed = {name.casefold() for name in graph.reading.allow_leak}
    return [name for name in names if name in found and name.casefold() not in allowed]


def _feature_rows(graph: Graph, rows: np.ndarray) -> Any:
    """In a form from which single columns are quick to take."""
    matrix: Any = graph.features
    sample = sparse.csc_array(matrix[rows]) if sparse.issparse(matrix) else matrix[rows]
    release(matrix)
    return sample


def _copies(graph: Graph, rows: np.ndarray, columns: dict[str, np.ndarray]) -> set[str]:
    """The columns that hold the number to be predicted: in any unit, rounded, or as its logarithm or rank."""
    labels = np.asarray(graph.labels)[rows]
    if graph.feature_names:
        sample = _feature_rows(graph, rows)
        filled = np.flatnonzero((sample != 0).sum(axis=0) >= np.count_nonzero(labels) / 2)
        columns = columns | {graph.feature_names[place]: dense(sample[:, [place]])[:, 0] for place in filled}

    def is_copy(values: np.ndarray) -> bool:
        known = np.isfinite(values)
        one, other = values[known], labels[known]
        if len(one) < MIN_ROWS or len(np.unique(one)) < 3 or not np.ptp(other):
            return False
        # Ranks, since one extreme node would make any two columns correlate.
        return bool(abs(np.corrcoef(_ranks(one), _ranks(other))[0, 1]) >= SAME_ORDER)

    return {name for name, values in columns.items() if values.dtype != object and is_copy(values)}


def _ranks(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def _recodings(graph: Graph, rows: np.ndarray, columns: dict[str, np.ndarray]) -> set[str]:
    """The columns from which classes can be looked up."""
    names = [*graph.attributes, *graph.feature_names]
    target = _Target(np.asarray(graph.labels)[rows], len(names))
    flags = [_flags(np.column_stack([*map(_as_flag, columns.values())]))] if columns else []
    if graph.feature_names:
        sample = _feature_rows(graph, rows)
        flags.append(_flags(sample))
        places = target.columns_worth_a_look(sample)
        columns |= {graph.feature_names[place]: dense(sample[:, [place]])[:, 0] for place in places}

    found = {name for name, values in columns.items() if target.is_told_by(_groups(values))}
    return found | {names[place] for place in target.one_hot_copy(sparse.hstack(flags, format="csc"))}


class _Target:
    """The labels of the rows that are examined."""

    def __init__(self, labels: np.ndarray, columns: int) -> None:
        self.classes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        members = sparse.csc_array(labels > 0, dtype=np.int32) if labels.ndim == 2 else _one_hot(self.classes).tocsc()
        sizes = members.sum(axis=0)
        self.members = members[:, np.flatnonzero(np.minimum(sizes, len(labels) - sizes) >= MIN_MEMBERS)].tocsr()
        self.sizes = self.members.sum(axis=0)
        # The more columns are tried, the more of them agree by chance.
        self.least_evidence = MIN_ROWS / 3 + np.log(columns)

    def columns_worth_a_look(self, sample: Any) -> np.ndarray:
        """A column that is zero for most nodes of every class cannot tell any."""
        filled = dense(self.members.T @ (sample != 0).astype(np.int32))
        return np.flatnonzero((filled >= self.sizes[:, None] / 2).any(axis=0))

    def is_told_by(self, groups: np.ndarray) -> bool:
        blank = groups == BLANK
        if blank.any() and self._tells_one_class(blank.astype(int), np.arange(len(groups))):
            return True
        return any(
            self._tells_all(groups[rows] + 1, self.classes[rows]) or self._tells_one_class(groups[rows] + 1, rows)
            for rows in self._rows_to_try(groups)
        )

    def one_hot_copy(self, flags: sparse.csc_array) -> np.ndarray:
        """Columns of zeros and ones that each mark nodes of a single class, and together mark most nodes just once."""
        marked = flags.sum(axis=0)
        of_one_class = dense((flags.T @ _one_hot(self.classes)).max(axis=1)).ravel()
        pure = np.flatnonzero((marked > 1) & (of_one_class >= PURITY * marked))
        marks = flags[:, pure].tocsr()
        times = marks.sum(axis=1)
        once = np.flatnonzero(times == 1)
        is_partition = len(once) >= 0.6 * len(times) and np.mean(times > 1) <= 1 - PURITY
        return pure if is_partition and self._tells_all(marks[once].indices, self.classes[once]) else pure[:0]

    def _rows_to_try(self, groups: np.ndarray) -> Iterator[np.ndarray]:
        """Rows whose value recurs: all of them, those that are not blank, and those without a placeholder."""
        recurring = np.bincount(groups + 1)[groups + 1] > 1
        filled = groups != BLANK
        if recurring[filled].sum() < 0.8 * filled.sum():  # a measurement
            return
        rows = np.flatnonzero(recurring)
        yield rows
        if not filled.all():
            rows = np.flatnonzero(recurring & filled)
            yield rows
        if rows.size:
            # A value such as "unknown" or 0 may stand for a blank, if each class has a value of its own besides.
            placeholder = (np.bincount(groups[rows]) - _largest_class(groups[rows], self.classes[rows])).argmax()
            rest = rows[groups[rows] != placeholder]
            if len(rest) >= len(rows) / 4 and len(np.unique(self.classes[rest])) == len(np.unique(self.classes[rows])):
                yield rest

    def _tells_all(self, groups: np.ndarray, classes: np.ndarray) -> bool:
        """Whether nodes that share a value share a label, on enough nodes to rule out chance."""
        if len(groups) < MIN_ROWS:
            return False
        largest = _largest_class(groups, classes)
        wrong, wrong_by_guessing = len(classes) - largest.sum(), len(classes) - np.bincount(classes).max()
        # The first node of each group agrees with itself, so only the others are evidence.
        evidence = (len(classes) - np.count_nonzero(largest)) * wrong_by_guessing / len(classes)
        return bool(evidence >= self.least_evidence and wrong <= (1 - PURITY) * wrong_by_guessing)

    def _tells_one_class(self, groups: np.ndarray, rows: np.ndarray) -> bool:
        """Whether one value marks the nodes of one class and no others, or is missing from just those."""
        if len(rows) < MIN_ROWS or not self.sizes.size:
            return False
        members = self.members if len(rows) == self.members.shape[0] else self.members[rows]
        group_sizes, class_sizes = np.bincount(groups), members.sum(axis=0)
        large = np.flatnonzero(group_sizes >= MIN_MEMBERS)
        both = dense(_one_hot(groups).T.tocsr()[large] @ members)
        differ = group_sizes[large, None] + class_sizes - 2 * both
        fewer = np.minimum(class_sizes, len(rows) - class_sizes)
        return bool(((np.minimum(differ, len(rows) - differ) <= (1 - PURITY) * fewer) & (fewer >= MIN_MEMBERS)).any())


def _some_of(train_nodes: np.ndarray, graph: Graph) -> np.ndarray:
    """Evenly spaced nodes, and besides them those of classes too rare to be met that way."""
    labels: Any = graph.labels
    cells = graph.features.size // graph.num_nodes if graph.features is not None and graph.feature_names else 0
    most = int(np.clip(MAX_CELLS // (cells + 1), 500, MAX_ROWS))
    nodes = np.sort(train_nodes)
    step = -(-len(nodes) // most)
    if step == 1 or labels.ndim == 2 or labels.dtype.kind == "f":
        return nodes[::step]
    rare = nodes[np.bincount(labels[nodes])[labels[nodes]] < MIN_ROWS * step]
    return np.union1d(nodes[::step], rare[:: -(-len(rare) // most) or 1])


def _groups(values: np.ndarray) -> np.ndarray:
    """A number for each distinct value, and BLANK for none."""
    if values.dtype != object:
        return np.where(np.isnan(values), BLANK, np.unique(values, return_inverse=True)[1])
    distinct, codes = factorize(values)
    return np.where(codes == distinct.index(""), BLANK, codes) if "" in distinct else codes


def _as_flag(values: np.ndarray) -> np.ndarray:
    """A column of text as zeros and ones if it has two values, of which the rarer one is the mark."""
    if values.dtype != object:
        return values
    codes = factorize(values)[1]
    return (codes == np.bincount(codes).argmin()) * float(codes.max() == 1)


def _flags(sample: Any) -> sparse.csc_array:
    """The ones of those columns that have only zeros, ones and blanks."""
    ones, nonzero, blank = sample == 1, sample != 0, sample != sample
    is_flag = ones.sum(axis=0) + blank.sum(axis=0) == nonzero.sum(axis=0)
    return sparse.csc_array(sparse.csc_array(ones, dtype=np.int32) * is_flag)


def _one_hot(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes), np.int32), codes, np.arange(len(codes) + 1)))


def _largest_class(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each group, how many of its nodes are of its commonest class."""
    count = classes.max() + 1
    pairs, sizes = np.unique(groups.astype(np.int64) * count + classes, return_counts=True)
    largest = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(largest, pairs // count, sizes)
    return largest
