"""Whether the classes of some nodes can be looked up in a column. The leak guard asks this."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..features.lookup import factorize
from ..graph import dense

MIN_ROWS = 20
MIN_MEMBERS = 5  # of a class, for a column that marks just them to be no accident
PURITY = 0.97
BLANK = -1


class Target:
    """The labels of the rows that are examined, and the number of columns that are tried on them."""

    def __init__(self, labels: np.ndarray, columns: int) -> None:
        self.classes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        # The more columns are tried, the more of them agree by chance.
        self.least_evidence = MIN_ROWS / 3 + np.log(columns)
        self.least_members = max(MIN_MEMBERS, 1.5 * np.log(columns))
        members = sparse.csc_array(labels > 0, dtype=np.int32) if labels.ndim == 2 else _one_hot(self.classes).tocsc()
        sizes = members.sum(axis=0)
        self.members = members[:, np.flatnonzero(np.minimum(sizes, len(labels) - sizes) >= MIN_MEMBERS)].tocsr()
        self.sizes = self.members.sum(axis=0)

    def marks_one_class(self, marks: sparse.csc_array) -> np.ndarray:
        """For each column of zeros and ones, whether it marks the nodes of one class alone, or all but those."""
        sizes, rows = marks.sum(axis=0), marks.shape[0]
        large = np.flatnonzero(np.minimum(sizes, rows - sizes) >= MIN_MEMBERS)
        found = np.zeros(len(sizes), bool)
        found[large] = self._matches(marks[:, large].T, self.members)
        return found

    def columns_worth_a_look(self, marks: sparse.csc_array) -> np.ndarray:
        """A column that is zero for most nodes of every class cannot tell any."""
        filled = (self.members.T @ marks).tocoo()
        return np.unique(filled.col[filled.data >= self.sizes[filled.row] / 2])

    def is_told_by(self, values: np.ndarray) -> bool:
        groups = _groups(values)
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
        is_pure = of_one_class >= PURITY * marked
        # A copy may stand among rare words, many of which keep to one class too. So those are shed in turn.
        for least in 2 ** np.arange(1, int(marked.max(initial=0, where=is_pure)).bit_length()):
            pure = np.flatnonzero(is_pure & (marked >= least))
            marks = flags[:, pure].tocsr()
            times = marks.sum(axis=1)
            once = np.flatnonzero(times == 1)
            is_partition = len(once) >= 0.6 * len(times) and np.mean(times > 1) <= 1 - PURITY
            if is_partition and self._tells_all(marks[once].indices, self.classes[once]):
                return pure
        return np.zeros(0, int)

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
        if len(rows) < MIN_ROWS:
            return False
        members = self.members if len(rows) == self.members.shape[0] else self.members[rows]
        large = np.flatnonzero(np.bincount(groups) >= MIN_MEMBERS)
        return bool(self._matches(_one_hot(groups).T.tocsr()[large], members).any())

    def _matches(self, groups: sparse.csr_array, members: sparse.csr_array) -> np.ndarray:
        """For each row of `groups`, whether its ones are nearly those of a column of `members`, or of its reverse."""
        rows, class_sizes = members.shape[0], members.sum(axis=0)
        differ = groups.sum(axis=1)[:, None] + class_sizes - 2 * dense(groups @ members)
        fewer = np.minimum(class_sizes, rows - class_sizes)
        return ((np.minimum(differ, rows - differ) <= (1 - PURITY) * fewer) & (fewer >= self.least_members)).any(axis=1)


def _groups(values: np.ndarray) -> np.ndarray:
    """A number for each distinct value, and BLANK for none."""
    if values.dtype != object:
        return np.where(np.isnan(values), BLANK, np.unique(values, return_inverse=True)[1])
    distinct, codes = factorize(values)
    return np.where(codes == distinct.index(""), BLANK, codes) if "" in distinct else codes


def _one_hot(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes), np.int32), codes, np.arange(len(codes) + 1)))


def _largest_class(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each group, how many of its nodes are of its commonest class."""
    count = classes.max() + 1
    pairs, sizes = np.unique(groups.astype(np.int64) * count + classes, return_counts=True)
    largest = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(largest, pairs // count, sizes)
    return largest
