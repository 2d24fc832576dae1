"""scikit-learn's boosted trees, stopped on the validation nodes and kept within a budget of work."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.utils.extmath import randomized_svd

from ...graph import Matrix, dense
from ...tasks.sampling import at_most
from ...tasks.targets import Target, TwoClasses
from .visible import Rows, VisibleLabels

MOST_COLUMNS, MIXTURES = 256, 32
MOST_CLASSES = 200  # each needs a tree of its own in every round
LEAST_ROUNDS, MOST_ROUNDS, PATIENCE = 20, 1000, 20
LEAST_ROWS, MOST_ROWS = 1000, 200_000
WORK = 3e9  # trees × columns × rows. It is counted and not timed, so that the result is the same on any machine.
ROWS_PER_TREE = 5000  # the search for splits costs as much as this many more rows


class Plan(NamedTuple):
    rows: int
    rounds: int

    @classmethod
    def of(cls, target: Target, rows: int, columns: int) -> "Plan":
        trees = 1 if isinstance(target, TwoClasses) else target.output_dim
        room = WORK / (trees * max(columns, MIXTURES))
        rows = min(rows, int(np.clip(room / (3 * LEAST_ROUNDS), LEAST_ROWS, MOST_ROWS)))
        return cls(rows, int(np.clip(room / (rows + ROWS_PER_TREE), LEAST_ROUNDS, MOST_ROUNDS)))


def narrowed(rows: Rows) -> Rows:
    """Dense, and few columns. Of too many, the fullest are kept, and principal components stand for the others."""
    sample: Any = rows.train[at_most(LEAST_ROWS * 5, np.arange(rows.train.shape[0]))]
    filled = (sample != 0).sum(axis=0)
    order = np.argsort(-filled, kind="stable")[: max(np.count_nonzero(filled), 1)]
    if len(order) <= MOST_COLUMNS:
        return Rows(*(dense(part[:, np.sort(order)]) for part in rows))
    kept, others = np.split(order, [MOST_COLUMNS - MIXTURES])
    mixing = randomized_svd(sample[:, others], MIXTURES, random_state=0)[2].T

    def narrow(part: Matrix) -> np.ndarray:
        return np.hstack([dense(part[:, kept]), part[:, others] @ mixing])

    return Rows(*map(narrow, rows))


def boosted_trees(visible: VisibleLabels, rows: Rows) -> np.ndarray:
    """`rows` are dense."""
    plan, asked = Plan.of(visible.target, *rows.train.shape), np.vstack(rows[1:])
    train, val = (at_most(plan.rows, np.arange(len(part))) for part in rows[:2])
    targets, val_targets = visible.targets[train], visible.val_targets[val]

    def fitted(labels: np.ndarray, val_labels: np.ndarray) -> np.ndarray:
        """The probability of each class that occurs, or the number."""
        if np.ptp(labels.astype(float)) == 0:
            return np.ones((len(asked), 1)) if visible.has_classes else np.full(len(asked), labels[0])
        usable = np.isin(val_labels, labels) if visible.has_classes else np.ones(len(val), bool)
        model = (HistGradientBoostingClassifier if visible.has_classes else HistGradientBoostingRegressor)(
            learning_rate=float(np.clip(10 / plan.rounds, 0.05, 0.3)),
            max_iter=plan.rounds if usable.any() else min(plan.rounds, 100),
            min_samples_leaf=int(np.clip(len(train) // 30, 1, 20)),
            l2_regularization=1.0,  # without it, a leaf of a rare class can take an enormous step
            max_features=0.5,
            early_stopping=bool(usable.any()),
            n_iter_no_change=PATIENCE,
            random_state=0,
        )
        held_out = {"X_val": rows.val[val[usable]], "y_val": val_labels[usable]} if usable.any() else {}
        model.fit(rows.train[train], labels, **held_out)
        best = model.validation_score_[1:].argmax() if held_out else model.n_iter_ - 1
        return next(
            islice((model.staged_predict_proba if visible.has_classes else model.staged_predict)(asked), best, None)
        )

    if not visible.has_classes:
        return fitted(targets[:, 0], val_targets[:, 0])[:, None]
    shares = np.zeros((len(asked), targets.shape[1]))
    if visible.exclusive:
        shares[:, targets.any(axis=0)] = fitted(targets.argmax(axis=1), val_targets.argmax(axis=1))
    else:
        for label in np.flatnonzero(targets.any(axis=0)):
            shares[:, label] = fitted(targets[:, label], val_targets[:, label])[:, -1]
    return visible.outputs(shares)
