"""Each target's scores, in NumPy and in the compiled step, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from src.framework import Tensor
from src.tasks.targets import Classes, MultiLabel, TwoClasses
from src.tasks.targets.classes import has_rare_class
from src.tasks.targets.scores import calibration_error


def target_with(kind, classes, metric="accuracy"):
    names = tuple(map(str, range(classes)))
    return kind(metric, names, names)


def without_calibration(scores):
    return {name: value for name, value in scores.items() if name != "calibration_error"}


@given(st.integers(0, 999), st.integers(1, 60), st.integers(2, 6))
def test_one_class_per_node(seed, rows, classes):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(np.ones(classes), rows).round(1)  # rounded, to make ties
    labels, prediction = random.integers(classes, size=rows), probabilities.argmax(axis=1)
    assert without_calibration(target_with(Classes, classes).scores(probabilities, labels)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, prediction),
            "f1_macro": metrics.f1_score(labels, prediction, average="macro"),
        }
    )


@given(st.integers(0, 999), st.integers(0, 1))
def test_two_classes(seed, rare):
    random = np.random.default_rng(seed)
    probabilities, labels = random.dirichlet([1, 1], 50).round(1), np.r_[0, 1, random.integers(2, size=48)]
    target = replace(target_with(TwoClasses, 2), rare=rare)
    found, is_rare, is_given = (
        target.scores(probabilities, labels),
        labels == rare,
        target.predicted(probabilities) == rare,
    )
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(is_rare, probabilities[:, rare]))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(is_rare, probabilities[:, rare]))
    assert found["precision"] == pytest.approx(metrics.precision_score(is_rare, is_given))
    assert found["recall"] == pytest.approx(metrics.recall_score(is_rare, is_given))


@given(st.integers(0, 999), st.integers(2, 6))
def test_several_labels(seed, classes):
    random = np.random.default_rng(seed)
    probabilities, labels = random.random((40, classes)), random.integers(2, size=(40, classes))
    prediction = probabilities > 0.5
    assert without_calibration(target_with(MultiLabel, classes).scores(probabilities, labels)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, prediction),
            "f1_micro": metrics.f1_score(labels, prediction, average="micro"),
            "f1_macro": metrics.f1_score(labels, prediction, average="macro"),
        }
    )


@pytest.mark.parametrize(
    ("kind", "metric"), [(kind, metric) for kind in (Classes, TwoClasses, MultiLabel) for metric in kind.metrics]
)
def test_an_epochs_loss_and_metrics_add_up_over_padded_batches(kind, metric):
    random, target = np.random.default_rng(0), target_with(kind, 2 if kind is TwoClasses else 4, metric)
    outputs = random.normal(size=(400, target.output_dim)).astype(np.float32)
    labels = target.predicted(target.estimates(outputs + random.normal(size=outputs.shape)))
    loss, statistics = target.objective()
    batches = [
        (
            Tensor(np.vstack([outputs[rows], outputs[:9]])),
            Tensor(np.pad(target.targets(labels[rows], 1 / 400), [(0, 9), (0, 0)]).astype(np.float32)),
        )
        for rows in (slice(0, 150), slice(150, None))
    ]
    estimates = target.estimates(outputs)
    expected = (
        4 * metrics.log_loss(labels.ravel(), estimates.ravel())
        if labels.ndim == 2
        else metrics.log_loss(labels, estimates)
    )
    assert sum(loss(*batch).item() for batch in batches) == pytest.approx(expected, rel=1e-4)
    found = target.epoch_metrics(sum(statistics(*batch).asnumpy().reshape(-1) for batch in batches))
    exact = target.scores(target.estimates(outputs), labels)
    assert found == pytest.approx({name: exact[name] for name in (metric, "accuracy")}, abs=2e-3)


@pytest.mark.parametrize(
    ("sizes", "is_rare"),
    [([60, 40], False), ([90, 10], True), ([49, 49, 2], True), ([30, 20, 20, 10, 10, 9, 1], False)],
)
def test_when_a_class_counts_as_rare(sizes, is_rare):
    assert has_rare_class(np.repeat(np.arange(len(sizes)), sizes)) == is_rare


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.default_rng(0)
    logits = 6 * random.normal(size=(20_000, 4))
    labels = random.multinomial(1, softmax(logits / 3, axis=1)).argmax(axis=1)
    assert target_with(Classes, 4).calibrated(logits, labels).temperature == pytest.approx(3, rel=0.03)


def test_calibration_error_weighs_each_bin_by_its_size():
    confidence, is_right = np.array([1, 0.75, 0.75, 0.75]), np.array([False, True, True, False])
    assert calibration_error(confidence, is_right) == pytest.approx(1 / 4 + 3 / 4 * (0.75 - 2 / 3))
