"""Several targets at once, with blanks anywhere."""

import json
import shlex
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_targets import with_several
from report.made_up import sections
from sklearn import metrics

from src import MindGCNError, compare, evaluate, fit, inspect, load_model
from src.cli import main
from src.framework import Tensor
from src.graph import LabelColumn, Reading
from src.tasks import Task
from src.tasks.targets.objectives import loss_of

QUICK = {"preset": "paper", "skip": True, "bias": True, "dropout": 0.1, "monitor": "score", "save_TSNE": False}
GRAPH = with_several(900)


@pytest.fixture(scope="module")
def run():
    return fit(GRAPH, epochs=80, **QUICK)


def test_each_target_is_scored_on_the_test_nodes_that_have_its_label(run):
    test = pd.DataFrame(run.predictions).query("split == 'test'")
    price, fraud = test.dropna(subset="price_label"), test.query("fraud_label != ''")
    assert len(test) > max(len(price), len(fraud))
    scores = [run.metrics[f"test_{name}"] for name in ("r2/price", "auc/fraud", "auc/big")]
    assert scores[0] == pytest.approx(metrics.r2_score(price.price_label, price.price_prediction))
    assert scores[1] == pytest.approx(metrics.roc_auc_score(fraud.fraud_label == "yes", fraud.fraud_p_yes))
    assert run.metrics["test_score"] == pytest.approx(np.mean(scores))
    assert scores[0] > 0.4 and min(scores[1:]) > 0.9 and run.metrics["test_coverage/price"] > 0.8


def test_a_saved_model_answers_in_the_users_terms_also_without_labels(run, tmp_path):
    run.model.save(tmp_path)
    model, blank = load_model(tmp_path), replace(GRAPH, labels=None, label_columns=())
    assert model.task == run.model.task and evaluate(model, GRAPH)["test_score"] == run.metrics["test_score"]
    price, fraud, big = model.predict(blank).T
    assert np.array_equal(price, run.predictions["price_prediction"])
    assert {*fraud} == {"no", "yes"} and {*big} == {False, True}
    assert model.class_names == ("fraud=no", "fraud=yes", "big=False", "big=True")
    assert np.array_equal(model.predict_proba(blank)[:, 1], run.predictions["fraud_p_yes"])
    assert (model.with_threshold(0.001).predict(blank)[:, 1] == "yes").sum() > (fraud == "yes").sum()
    only_fraud = evaluate(model, GRAPH.by_target["fraud"])
    assert only_fraud["test_auc/fraud"] == run.metrics["test_auc/fraud"] and "test_r2/price" not in only_fraud


def test_an_export_has_the_columns_of_every_target(run, tmp_path):
    run.model.export(tmp_path / "gcn.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "gcn.onnx").run(None, run.model.export_inputs(GRAPH))
    np.testing.assert_allclose(found[:, 0], run.predictions["price_prediction"], rtol=1e-3)
    np.testing.assert_allclose(found[:, 1:], run.model.predict_proba(GRAPH), atol=1e-5)


def test_any_one_target_is_explained(run):
    first, fraud = run.model.explain(GRAPH, "5"), run.model.explain(GRAPH, "5", "fraud=yes")
    assert first.headline.startswith("Node 5, price: ")
    assert first.prediction == pytest.approx(run.predictions["price_prediction"][5], rel=1e-4)
    assert fraud.probability == pytest.approx(run.predictions["fraud_p_yes"][5], rel=1e-3)
    assert max(run.model.explain(GRAPH, "5", "big").features, key=lambda each: abs(each.effect)).name == "size"
    with pytest.raises(MindGCNError, match=r"no target 'cost'\. Choose from price, fraud"):
        run.model.explain(GRAPH, "5", "cost")


def test_the_report_inspect_and_compare_cover_each_target(run):
    page = run.report()
    assert sections(page)[:3] == ["result", "targets", "each_target"]
    assert "More about fraud" in page and "Predicted against true" in page and "Precision against recall" in page
    assert "fraud (no or yes; " in inspect(GRAPH).facts["Targets"]
    rows = {row["method"]: row for row in compare(GRAPH, runs=1, epochs=20, **QUICK).rows}
    assert rows["Mean or Majority class"]["auc/fraud"] == 0.5
    assert rows["Boosted trees with aggregates"]["r2/price"] > rows["Boosted trees"]["r2/price"] + 0.1


@given(st.integers(0, 999), st.floats(0, 0.6), st.lists(st.integers(0, 3), min_size=2, max_size=7))
def test_the_joint_objective_is_that_of_each_target_on_its_known_labels(seed, blank, kinds):
    """The kinds are a plain number, a skewed one, yes or no, and three classes."""
    random, columns = np.random.default_rng(seed), []
    for kind in kinds:
        normal = random.normal(random.normal(), size=900)
        columns.append([5 * normal, np.exp(1.5 * normal), normal > 0, random.integers(3, size=900)][kind])
    labels = np.where(random.random((900, len(kinds))) < blank, np.nan, np.transpose(columns))
    names = tuple(f"t{place}" for place in range(len(kinds)))
    described = tuple(map(LabelColumn, names, (("a", "b", "c")[: kind * (kind > 1)] for kind in kinds)))
    graph = replace(GRAPH, labels=labels, label_columns=described, reading=Reading(label=names))
    target = Task.of(graph).target
    outputs, (loss, statistics) = random.normal(size=(900, target.output_dim)), target.objective()
    targets, expected = target.targets(labels, 1 / 900), 0
    for part, span, own in zip(target.parts, target.output_spans, graph.by_target.values(), strict=True):
        wanted = part.targets(own.labels[own.labelled], 1 / 900 / target.labels_per_example)
        expected += loss_of(part.objective()[0], outputs[own.labelled, span], wanted)
    assert loss_of(loss, outputs, targets) == pytest.approx(expected, rel=1e-4)
    batches = ([Tensor(each[rows].astype(np.float32)) for each in (outputs, targets)] for rows in np.s_[:99, 99:])
    found = target.epoch_metrics(sum(statistics(*batch).asnumpy() for batch in batches))
    exact = target.scores(target.estimates(outputs), labels)[target.metric]
    assert found[target.metric] == pytest.approx(exact, abs=5e-3, rel=1e-3)


def test_test_labels_change_no_weight_and_noise_scores_at_chance():
    graph, random = with_several(1500), np.random.default_rng(0)
    noise = replace(graph, labels=random.permuted(graph.labels, axis=0))
    settings = QUICK | {"hops": 0, "aggregates": True, "spread_labels": True, "batch_size": 256, "epochs": 10}
    one = fit(noise, split_shares=(40, 10, 50), **settings)
    assert one.metrics["test_r2/price"] < 0.02 and abs(one.metrics["test_auc/big"] - 0.5) < 0.07
    split, labels = one.findings.split, noise.labels.copy()
    labels[split.test] = random.permutation(labels[split.test])
    other = fit(replace(noise, labels=labels, splits=(split,)), **settings)
    assert other.metrics["runs"][0]["weights_crc32"] == one.metrics["runs"][0]["weights_crc32"]


def test_counties_get_two_numbers_from_one_command(real_data, tmp_path):
    folder = real_data / "tables/counties"
    graph = ["--edges", str(folder / "edges.csv"), "--nodes", str(folder / "nodes.csv")]
    settings = shlex.split("--preset paper --skip True --bias True --dropout 0.1 --save_TSNE False --report False")
    assert main(["train", *graph, "--label", "election", "income", *settings, "--output_dir", str(tmp_path)]) == 0
    found = json.loads((tmp_path / "metrics.json").read_text())
    assert min(found["test_r2/election"], found["test_r2/income"]) > 0.4
    assert found["test_r2"] == pytest.approx((found["test_r2/election"] + found["test_r2/income"]) / 2)
    assert main(["predict", *graph, "--model", str(tmp_path), "--output", str(tmp_path / "again.csv")]) == 0
    assert pd.read_csv(tmp_path / "again.csv").equals(pd.read_csv(tmp_path / "predictions.csv").drop(columns="split"))
