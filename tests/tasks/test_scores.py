import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from src.tasks.scores import calibration_error, predicted, score


@given(st.integers(0, 999), st.integers(1, 60), st.integers(2, 6))
def test_single_label_scores_agree_with_scikit_learn(seed, rows, classes):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(np.ones(classes), rows).round(1)  # rounded, to make ties
    labels, prediction = random.integers(classes, size=rows), probabilities.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(labels, prediction),
        "f1_macro": metrics.f1_score(labels, prediction, average="macro"),
    }
    if classes == 2 == len(set(labels)):
        expected["auc"] = metrics.roc_auc_score(labels, probabilities[:, 1])
    assert score(probabilities, labels) == pytest.approx(expected)


@given(st.integers(0, 999), st.integers(2, 6))
def test_multi_label_scores_agree_with_scikit_learn(seed, classes):
    random = np.random.default_rng(seed)
    probabilities, labels = random.random((40, classes)), random.integers(2, size=(40, classes))
    prediction = predicted(probabilities, multi_label=True)
    assert score(probabilities, labels) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, prediction),
            "f1_micro": metrics.f1_score(labels, prediction, average="micro"),
            "f1_macro": metrics.f1_score(labels, prediction, average="macro"),
        }
    )


def test_no_rows_have_no_scores():
    assert score(np.zeros((0, 3)), np.zeros(0, int)) == {}


def test_calibration_error_weighs_each_bin_by_its_size():
    probabilities = np.array([[1.0, 0.0], [0.25, 0.75], [0.25, 0.75], [0.75, 0.25]])
    assert calibration_error(probabilities, np.array([1, 1, 1, 1])) == pytest.approx(1 / 4 + 3 / 4 * (0.75 - 2 / 3))
