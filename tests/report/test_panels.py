"""The numbers behind the report's panels."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_targets import priced, with_fraud
from report.made_up import made_up_outputs, made_up_run, table_of
from sklearn import metrics

from src.report import plots
from src.report.colouring import on_a_scale
from src.report.panels import classes, diagnostics_of, numbers, rare_class
from src.system.amounts import amount


def listed_nodes(findings, panel):
    ids = findings.graph.id_texts.tolist()
    return [ids.index(row["Node"]) for row in table_of(diagnostics_of(findings), panel)]


def plotted(findings, panel, name):
    """What the panel hands to a function of `plots`."""
    with mock.patch.object(plots, name, return_value=b"") as plot:
        list(panel(diagnostics_of(findings)))
    return plot.call_args.args


def test_the_panels_of_classes_agree_with_a_direct_count():
    findings = made_up_run(unlabelled=30)
    found, labels, test = diagnostics_of(findings), findings.graph.labels, findings.split.test
    prediction, confidence = findings.estimates.argmax(axis=1), findings.estimates.max(axis=1)
    some = np.array([0, 2, 3])
    for ours, normalize in zip(classes.confusion_matrix(found, some), (None, "true"), strict=True):
        theirs = metrics.confusion_matrix(labels[test], prediction[test], normalize=normalize)
        assert np.allclose(ours, theirs[np.ix_(some, some)])
    *scores, sizes = metrics.precision_recall_fscore_support(labels[test], prediction[test])
    expected = [[str(size), *(f"{each:.1%}" for each in own)] for size, *own in zip(sizes, *scores, strict=True)]
    assert [[*row.values()][1:] for row in table_of(found, classes.classes)] == expected
    wrong = sorted(test[prediction[test] != labels[test]], key=lambda node: -confidence[node])
    assert listed_nodes(findings, classes.mistakes) == wrong[:10]
    band = test[np.isin(found.graph.degrees[test], [4, 5, 6, 7])]
    assert ("4–7", len(band), (prediction == labels)[band].mean()) in plotted(findings, classes.by_degree, "by_degree")[
        1
    ]


@pytest.mark.parametrize("multi_label", [False, True])
def test_only_unsure_nodes_are_worth_labelling(multi_label):
    findings = made_up_run(unlabelled=30, multi_label=multi_label)
    hub, leaf = 270 + np.argsort(diagnostics_of(findings).graph.degrees[270:])[[-1, 0]]
    findings.estimates[:] = [0.99, 0.0025, 0.0025, 0.0025, 0.0025]
    findings.estimates[[0, leaf, hub]] = 0.2
    assert listed_nodes(findings, classes.worth_labelling) == [hub, leaf]


@given(st.integers(3, 3000))
def test_no_calibration_bin_is_small_unless_it_is_the_only_one(nodes):
    findings = made_up_run(nodes, snapshots=1)
    (sizes, confidence, right), found = plotted(findings, classes.calibration, "calibration"), diagnostics_of(findings)
    assert sizes.min() >= min(30, len(found.rows))
    assert sizes @ right == pytest.approx(found.correct.sum())
    assert (np.diff(confidence) > 0).all()


def test_the_top_nodes_of_a_rare_class_agree_with_a_direct_count():
    findings = made_up_outputs(with_fraud(12_000, 400))
    rows, test = table_of(diagnostics_of(findings), rare_class.top_nodes), findings.split.test
    ranked = findings.graph.labels[sorted(test, key=lambda node: -findings.estimates[node, 1])]
    assert len(rows) > 1
    for depth, _, found, precision, recall in map(dict.values, rows):
        top = ranked[: int(depth)]
        assert (int(found), precision, recall) == (top.sum(), f"{top.mean():.1%}", f"{top.sum() / ranked.sum():.1%}")


def test_doubt_is_measured_from_the_threshold():
    findings = made_up_outputs(with_fraud(600, 20))
    findings.graph.labels[-3:] = -1
    findings.estimates[-3:] = [[0.5, 0.5], [0.979, 0.021], [0.9999, 0.0001]]
    task = findings.task.with_target(findings.task.target.with_threshold(0.02))
    findings = replace(findings, graph=replace(findings.graph), task=task)
    assert listed_nodes(findings, classes.worth_labelling) == [598]
    answers = diagnostics_of(findings).answers(np.array([598]))
    assert answers == [{"Label": [], "Prediction": [1], "Probability of fraud": "2.1%"}]


def test_the_largest_errors_are_in_the_users_units():
    findings = made_up_outputs(priced(300, skewed=True))
    first, test = table_of(diagnostics_of(findings), numbers.largest_errors)[0], findings.split.test
    worst = test[np.abs(findings.estimates[test, 0] - findings.graph.labels[test]).argmax()]
    assert (first["Node"], first["Label"]) == (findings.graph.id_texts[worst], f"{findings.graph.labels[worst]:,.0f}")


@given(st.integers(9, 600), st.integers(0, 6))
def test_coverage_by_size_reads_each_nodes_own_interval_and_keeps_equal_predictions_together(nodes, digits):
    findings, random = made_up_outputs(priced(nodes)), np.random.default_rng(nodes)
    estimates, labels, test = findings.estimates, findings.graph.labels, findings.split.test
    estimates[:] = estimates[:, :1].round(-digits) + random.uniform(0, labels.std(), (nodes, 3)) * [0, -1, 1]
    bands, ranked = numbers.coverage_by_size(estimates[test], labels[test]), test[np.argsort(estimates[test, 0])]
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
