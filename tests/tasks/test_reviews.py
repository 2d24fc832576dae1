"""The numbers behind the report's panels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_targets import priced, with_fraud
from report.made_up import made_up_outputs, made_up_run
from sklearn import metrics

from src.report.views import Views
from src.tasks.colouring import on_a_scale
from src.tasks.formatting import amount


def test_the_review_agrees_with_a_direct_count():
    findings = made_up_run(unlabelled=30)
    review, labels, test = Views(findings).review, findings.graph.labels, findings.split.test
    prediction, confidence = findings.estimates.argmax(axis=1), findings.estimates.max(axis=1)
    some = np.array([0, 2, 3])
    for ours, normalize in zip(review.confusion(some), (None, "true"), strict=True):
        theirs = metrics.confusion_matrix(labels[test], prediction[test], normalize=normalize)
        assert np.allclose(ours, theirs[np.ix_(some, some)])
    theirs = metrics.precision_recall_fscore_support(labels[test], prediction[test], labels=some)
    assert np.allclose([[*scores, size] for _, size, scores in review.class_scores(some)], np.transpose(theirs))
    wrong = sorted(test[prediction[test] != labels[test]], key=lambda node: -confidence[node])
    assert review.mistakes().tolist() == wrong
    band = test[np.isin(review.degrees[test], [4, 5, 6, 7])]
    assert ("4–7", len(band), (prediction == labels)[band].mean()) in review.accuracy_by_degree()


@pytest.mark.parametrize("multi_label", [False, True])
def test_only_unsure_nodes_are_worth_labelling(multi_label):
    findings = made_up_run(unlabelled=30, multi_label=multi_label)
    views = Views(findings)
    hub, leaf = 270 + np.argsort(views.review.degrees[270:])[[-1, 0]]
    findings.estimates[:] = [0.99, 0.0025, 0.0025, 0.0025, 0.0025]
    findings.estimates[[0, leaf, hub]] = 0.2
    assert views.review.worth_labelling().tolist() == [hub, leaf]


@given(st.integers(3, 3000))
def test_no_calibration_bin_is_small_unless_it_is_the_only_one(nodes):
    review = Views(made_up_run(nodes, snapshots=1)).review
    sizes, confidence, right = review.calibration()
    assert sizes.min() >= min(30, len(review.nodes))
    assert sizes @ right == pytest.approx(review.correct.sum())
    assert (np.diff(confidence) > 0).all()


def test_the_top_nodes_of_a_rare_class_agree_with_a_direct_count():
    findings = made_up_outputs(with_fraud(12_000, 400))
    review, test = Views(findings).review, findings.split.test
    ranked = findings.graph.labels[sorted(test, key=lambda node: -findings.estimates[node, 1])]
    assert len(review.top_nodes()) > 1
    for depth, _, found, precision, recall in review.top_nodes():
        assert (found, precision, recall) == (ranked[:depth].sum(), ranked[:depth].mean(), found / ranked.sum())


def test_doubt_is_measured_from_the_threshold():
    findings = made_up_outputs(with_fraud(600, 20))
    findings.graph.labels[-3:] = -1
    findings.estimates[-3:] = [[0.5, 0.5], [0.979, 0.021], [0.9999, 0.0001]]
    graph, task = replace(findings.graph), findings.task.with_threshold(0.02)
    review = Views(replace(findings, graph=graph, task=task)).review
    assert review.worth_labelling().tolist() == [598]
    assert review.answers(np.array([598])) == [{"Label": [], "Prediction": [1], "Probability of fraud": "2.1%"}]


def test_the_largest_errors_are_in_the_users_units():
    findings = made_up_outputs(priced(300, skewed=True))
    review, test = Views(findings).review, findings.split.test
    worst = test[np.abs(findings.estimates[test, 0] - findings.graph.labels[test]).argmax()]
    assert review.mistakes()[0] == worst
    assert review.answers(np.array([worst]))[0]["Label"] == f"{findings.graph.labels[worst]:,.0f}"


@given(st.integers(9, 600), st.integers(0, 6))
def test_coverage_by_size_reads_each_nodes_own_interval_and_keeps_equal_predictions_together(nodes, digits):
    findings, random = made_up_outputs(priced(nodes)), np.random.default_rng(nodes)
    estimates, labels, test = findings.estimates, findings.graph.labels, findings.split.test
    estimates[:] = estimates[:, :1].round(-digits) + random.uniform(0, labels.std(), (nodes, 3)) * [0, -1, 1]
    bands, ranked = Views(findings).review.coverage_by_size(), test[np.argsort(estimates[test, 0])]
    *groups, rest = np.split(ranked, np.cumsum([size for _, size, *_ in bands]))
    assert len(rest) == 0 and len(bands) <= 4
    for (name, _, share, width), group in zip(bands, groups, strict=True):
        prediction, low, high = estimates[group].T
        assert name.startswith(amount(prediction.min())) and name.endswith(amount(prediction.max()))
        assert share == np.mean((low <= labels[group]) & (labels[group] <= high))
        assert width == np.median(high - low)


@given(st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0.0, np.nan]), min_size=1, max_size=40))
def test_a_scale_keeps_the_order_of_any_numbers(numbers):
    numbers = np.array([*numbers, 1.0])
    known = ~np.isnan(numbers)
    groups, names, _, steps = on_a_scale(numbers, numbers[known], "")
    assert (np.diff(groups[known][np.argsort(numbers[known])]) >= 0).all()
    assert ((groups == -1) == ~known).all() and {*groups} <= {*names} and groups.max() == steps - 1


@pytest.mark.parametrize(
    ("number", "text"),
    [(51441.3, "51,441"), (0.46425, "0.4642"), (-12.0, "-12"), (0.0, "0"), (100.0, "100"), (2e-9, "2e-09")],
)
def test_amounts_read_as_people_write_them(number, text):
    assert amount(number) == text
