"""A model of a number, from training to its explanation and export."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from made_up_targets import priced, with_signal
from model.test_explain import position, without_edge
from model.test_export import reloaded

from src import fit, load, load_model
from src.config import ConfigGCN
from src.framework import Tensor
from src.runs.checkpoint import load_checkpoint, save_checkpoint
from src.runs.migration import task_description
from src.tasks import Task
from src.tasks.targets import target_from_json
from src.tasks.targets.objectives import loss_of
from src.training.resuming import Journal

QUICK = {"preset": "paper", "bias": True, "skip": True, "dropout": 0.0, "early_stopping": 0, "save_TSNE": False}
TABLE = {"hops": 0, "aggregates": True, "quantiles": True, "hidden1": 64, "dropout": 0.2, "monitor": "score"}


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "skewed"])
def trained(request):
    graph = priced(400, skewed=request.param)
    model = fit(graph, epochs=40, **QUICK).model
    assert bool(model.task.target.unit) == request.param
    return graph, model


@pytest.mark.parametrize("suffix", [".mindir", ".onnx"])
def test_an_export_repeats_predict(trained, suffix, tmp_path):
    (graph, model), path = trained, tmp_path / f"gcn{suffix}"
    model.export(path)
    np.testing.assert_allclose(reloaded(path)(model.export_inputs(graph))[:, 0], model.predict(graph), rtol=1e-4)


def test_effects_are_changes_of_the_prediction_in_the_users_units(trained):
    graph, model = trained
    explanation, prediction = model.explain(graph, 7), model.predict(graph)[7]
    assert explanation.prediction == pytest.approx(prediction, rel=1e-5) and explanation.probability is None
    assert explanation.neighbours and {feature.name for feature in explanation.features} == {"size", "noise"}
    for neighbour in explanation.neighbours:
        without = model.predict(without_edge(graph, 7, position(graph, neighbour.id)))[7]
        assert (neighbour.without, neighbour.effect) == pytest.approx((without, prediction - without), abs=5)
    text = str(explanation)
    assert f"its label is {graph.labels[7]:,.0f}" in text and f"{explanation.features[0].effect:+,.0f}" in text
    assert "class" not in text and "probability" not in text
    assert "label is" not in str(model.explain(replace(graph, labels=np.r_[graph.labels[:7], [np.nan] * 393]), 7))
    assert explanation.png().startswith(b"\x89PNG")


@pytest.mark.parametrize("skewed", [False, True])
def test_mini_batches_learn_a_number(skewed):
    run = fit(priced(600, skewed), epochs=12, batch_size=64, **QUICK)
    metrics, losses = run.metrics, run.findings.history["val_loss"]
    assert losses[-1] < 0.4 * losses[0] and metrics["test_r2"] > (0.3 if skewed else 0.75)
    assert 0.8 < metrics["test_coverage"] < 0.97


def target_for(labels, **settings):
    return Task.of(replace(priced(len(labels)), labels=labels), config=ConfigGCN(**settings)).target


# From a standardised signal and normal noise: the mean label, and the label.
TARGETS = {
    "even errors": lambda signal, noise: (signal, signal + 0.4 * noise),
    "errors by a factor": lambda signal, noise: (np.exp(0.3 * signal), np.exp(0.3 * signal) * (1 + 0.1 * noise)),
    "a heavy tail": lambda signal, noise: (np.exp(1.5 * signal + 0.5), np.exp(1.5 * signal + noise)),
    "losses": lambda signal, noise: (3 - np.exp(signal), 3 - np.exp(signal) * (1 + 0.2 * noise)),
    "many zeros": lambda signal, noise: (0.5 * np.exp(signal), np.exp(signal) * np.maximum(noise, 0) * 1.25),
    "a large offset": lambda signal, noise: (1e6 + np.exp(signal), 1e6 + np.exp(signal) + 0.3 * noise),
}


def made_up(kind, nodes, seed=0):
    """A target, the outputs of a perfect network, and the labels."""
    means, labels = TARGETS[kind](*np.random.default_rng(seed).normal(size=(2, nodes)))
    target = target_for(labels)
    return target, target.to_outputs(means)[:, None], labels


def coverage_by_quarter(estimates, labels):
    is_inside = (estimates[:, 1] <= labels) & (labels <= estimates[:, 2])
    return np.array([part.mean() for part in np.array_split(is_inside[np.argsort(estimates[:, 0])], 4)])


@pytest.mark.parametrize("kind", TARGETS)
def test_intervals_hold_in_each_quarter_of_the_predictions(kind):
    target, outputs, labels = made_up(kind, 12_000)
    coverage = coverage_by_quarter(
        target.calibrated(outputs[:3000], labels[:3000]).estimates(outputs[3000:]), labels[3000:]
    )
    assert coverage.min() > 0.85
    assert coverage.max() < (0.98 if kind == "many zeros" else 0.95)  # no zero can lie below an interval from 0


@pytest.mark.parametrize("count", [9, 15, 39, 40, 90])
def test_intervals_from_few_validation_nodes_hold_on_average(count):
    target, outputs, labels = made_up("errors by a factor", 20_000)
    parts = np.arange(200 * count).reshape(200, count)
    fitted = (target.calibrated(outputs[part], labels[part]) for part in parts)
    assert (
        0.88
        < np.mean([each.scores(each.estimates(outputs[-500:]), labels[-500:])["coverage"] for each in fitted])
        < 0.95
    )


def test_no_interval_is_claimed_from_too_few_validation_nodes(tmp_path):
    graph = priced(120)
    assert np.isnan(Task.of(graph).target.estimates(np.zeros((1, 1)))[:, 1:]).all()  # nor from none
    run = fit(graph, epochs=3, eval_nodes_num=8, output_dir=tmp_path, **QUICK)
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert table.prediction.notna().all() and table[["low", "high"]].isna().all(axis=None)
    assert "test_r2" in run.metrics and "test_coverage" not in run.metrics
    assert "interval" not in str(load_model(tmp_path).explain(graph, 7))
    assert "90% interval" not in (tmp_path / "report.html").read_text()


def test_intervals_hold_for_dear_houses_as_for_cheap_ones():
    graph = load(edges=ROOT / "examples/houses/nearby.csv", nodes=ROOT / "examples/houses/houses.csv", label="price")
    found = fit(graph, epochs=150, split_shares=(30, 30, 40), **QUICK | TABLE).findings
    estimates = found.estimates[found.split.test]
    np.testing.assert_allclose(coverage_by_quarter(estimates, graph.labels[found.split.test]), 0.9, atol=0.05)
    widths = np.ptp(estimates, axis=1)[np.argsort(estimates[:, 0])]
    assert np.median(widths[-180:]) > 1.5 * np.median(widths[:180])


@pytest.mark.parametrize("kind", ["a heavy tail", "losses", "many zeros"])
def test_nothing_leaves_the_range_of_the_labels_on_its_way_back_from_the_logarithm(kind):
    target, outputs, labels = made_up(kind, 2000)
    estimates = target.calibrated(outputs, labels).estimates(np.array([[-1e6], [-9], [0], [9], [1e6]], np.float32))
    assert target.unit and (estimates.min(), estimates.max()) == (labels.min(), labels.max())
    assert (estimates[:, 1] < estimates[:, 2]).all()


@pytest.mark.parametrize("scale", ["damped", "logarithmic", "plain"])
@pytest.mark.parametrize("kind", ["a heavy tail", "losses", "many zeros"])
def test_the_loss_is_least_at_the_mean(kind, scale):
    labels = made_up(kind, 2000)[2]
    target, answers = target_for(labels, skewed_scale=scale), labels.mean() + labels.std() * np.array([-0.02, 0, 0.02])
    loss, targets = target.objective()[0], target.targets(labels, 1 / 2000)
    assert np.argmin([loss_of(loss, np.full((2000, 1), each), targets) for each in target.to_outputs(answers)]) == 1


def loss_in_float64(target, outputs, labels):
    if not target.unit:
        return np.square(outputs[:, 0] - target.to_outputs(labels)).mean()
    sizes = labels / target.unit
    halves = np.array([outputs[:, 0] * target.spread + target.mean, np.arcsinh(sizes)]) / 2
    found, best = 4 * np.cosh(halves) - 2 * sizes * np.arctan(np.sinh(halves))
    return (found - best).mean() * target._loss_factor


@pytest.mark.parametrize("kind", TARGETS)
def test_an_epoch_is_judged_by_the_scores_that_are_reported(kind):
    target, outputs, labels = made_up(kind, 1000)
    loss, statistics = target.objective()
    batch = [
        Tensor(np.pad(each, [(0, 9), (0, 0)]).astype(np.float32)) for each in (outputs, target.targets(labels, 1e-3))
    ]
    assert loss(*batch).item() == pytest.approx(loss_in_float64(target, outputs, labels), rel=1e-3)
    calibrated = target.calibrated(outputs, labels)
    exact = calibrated.scores(calibrated.estimates(outputs), labels)
    found = target.epoch_metrics(statistics(*batch).asnumpy())
    assert found == pytest.approx({name: exact[name] for name in ("r2", "mae")}, rel=1e-3)


def test_the_mean_is_learned_where_the_size_of_the_errors_varies():
    """Both halves have the same mean of logarithms, and one has twice the mean of the other."""
    graph, _ = with_signal(3000)
    is_wide = graph.attributes["noise"] > 0
    labels = np.exp(np.where(is_wide, 1.2, 0.1) * np.random.default_rng(1).normal(size=3000))
    graph = replace(graph, labels=labels, attributes={"is_wide": is_wide * 1.0})
    predictions = fit(graph, epochs=80, hops=0, **QUICK).findings.estimates[:, 0]
    for half in (is_wide, ~is_wide):
        assert predictions[half].mean() == pytest.approx(labels[half].mean(), rel=0.15)


def test_amounts_that_have_grown_since_training_are_followed_beyond_its_range():
    target, outputs, labels = made_up("losses", 2000)
    grown = target.calibrated(outputs, 1.5 * labels)
    assert grown.scores(grown.estimates(outputs), 1.5 * labels)["r2"] > 0.85
    assert grown.estimates(outputs).min() < labels.min()


def test_no_airport_is_predicted_above_the_highest(real_data):
    folder = real_data / "tables/altitude"
    graph = load(edges=folder / "routes.csv.gz", nodes=folder / "airports.csv.gz", label="altitude")
    run = fit(graph, split_index=1, epochs=150, spread_labels=True, **QUICK | TABLE)
    assert run.findings.estimates.max() <= graph.labels.max() and run.metrics["test_r2"] > 0.15


@pytest.mark.parametrize("unit", [0.0, 50.0])
def test_a_model_of_format_2_answers_as_it_did(unit):
    stored = {
        "task": "numbers",
        "metric": "r2",
        "class_names": [],
        "class_texts": [],
        "typical_size": 9.0,
        "unit": unit,
    }
    stored |= {"mean": 3.0, "spread": 1.5, "lowest": -2.0, "highest": 4.0, "factor": 1.3 if unit else 1, "margin": 0.7}
    outputs = np.linspace(-6, 6, 25)[:, None]
    ends = outputs + np.array([0, -0.7, 0.7])
    then = unit * np.sinh(ends.clip(-2, 4) * 1.5 + 3) if unit else ends * 1.5 + 3
    then[:, 0] *= stored["factor"]
    then[:, 2] = then.max(axis=1)
    target = target_from_json(task_description(stored, 2))
    for same in (target, target_from_json(json.loads(json.dumps(target.as_json())))):
        np.testing.assert_allclose(same.estimates(outputs), then, atol=1e-9)


def test_a_run_from_before_the_choice_of_scales_resumes_on_its_own(tmp_path):
    path, labels = tmp_path / "resume.ckpt", priced(400, skewed=True).labels
    Journal(ConfigGCN(), [], "", state={"weight": np.zeros(1, np.float32)}).save(path)
    assert Journal.load(path, {}).config.skewed_scale == "damped"
    arrays, note = load_checkpoint(path)
    del note["settings"]["skewed_scale"]
    save_checkpoint(path, arrays, note)
    assert target_for(labels, skewed_scale=Journal.load(path, {}).config.skewed_scale).unit == np.quantile(labels, 0.1)


def test_a_bias_among_small_labels_does_not_rescale_the_large_ones():
    target, outputs, _ = made_up("a heavy tail", 2000)
    predictions = target.from_outputs(outputs[:, 0])
    labels = np.where(predictions < np.quantile(predictions, 0.9), 2 * predictions, predictions)
    np.testing.assert_array_equal(target.calibrated(outputs, labels).estimates(outputs)[:, 0], predictions)
