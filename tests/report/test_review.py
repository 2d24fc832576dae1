"""The numbers behind the report's panels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_up import made_up_run
from sklearn import metrics

from src.report.views import Views


def test_the_review_agrees_with_a_direct_count():
    findings = made_up_run(unlabelled=30)
    views, labels, test = Views(findings), findings.graph.labels, findings.split.test
    review, prediction, confidence = views.review, findings.estimates.argmax(axis=1), findings.estimates.max(axis=1)
    some = np.array([0, 2, 3])
    for ours, normalize in zip(review.confusion(some), (None, "true"), strict=True):
        theirs = metrics.confusion_matrix(labels[test], prediction[test], normalize=normalize)
        assert np.allclose(ours, theirs[np.ix_(some, some)])
    theirs = metrics.precision_recall_fscore_support(labels[test], prediction[test], labels=some)
    assert np.allclose([[*scores, size] for _, size, scores in review.class_scores(some)], np.transpose(theirs))
    wrong = sorted(test[prediction[test] != labels[test]], key=lambda node: -confidence[node])
    assert review.mistakes().tolist() == wrong
    band = test[np.isin(views.degrees[test], [4, 5, 6, 7])]
    assert ("4–7", len(band), (prediction == labels)[band].mean()) in review.accuracy_by_degree(views.degrees)


@pytest.mark.parametrize("multi_label", [False, True])
def test_only_unsure_nodes_are_worth_labelling(multi_label):
    findings = made_up_run(unlabelled=30, multi_label=multi_label)
    views = Views(findings)
    hub, leaf = 270 + np.argsort(views.degrees[270:])[[-1, 0]]
    findings.estimates[:] = [0.99, 0.0025, 0.0025, 0.0025, 0.0025]
    findings.estimates[[0, leaf, hub]] = 0.2
    assert views.review.worth_labelling(findings.split, views.degrees).tolist() == [hub, leaf]


@given(st.integers(3, 3000))
def test_no_calibration_bin_is_small_unless_it_is_the_only_one(nodes):
    review = Views(made_up_run(nodes, snapshots=1)).review
    sizes, confidence, right = review.calibration()
    assert sizes.min() >= min(30, len(review.nodes))
    assert sizes @ right == pytest.approx(review.correct.sum())
    assert (np.diff(confidence) > 0).all()
