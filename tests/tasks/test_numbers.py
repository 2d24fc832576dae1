"""A model of a number, from training to its explanation and export."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_targets import priced
from model.test_explain import position, without_edge
from model.test_export import reloaded

from src import fit
from src.tasks import task_of

QUICK = {"preset": "paper", "bias": True, "skip": True, "dropout": 0.0, "early_stopping": 0, "save_TSNE": False}


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "skewed"])
def trained(request):
    graph = priced(400, skewed=request.param)
    model = fit(graph, epochs=40, **QUICK).model
    assert bool(model.task.unit) == request.param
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


def test_a_skewed_number_that_is_never_negative_is_never_predicted_so():
    assert task_of(priced(400, skewed=True)).estimates(np.array([[-3.0], [-30.0]])).min() > 0


@pytest.mark.parametrize("skewed", [False, True])
def test_mini_batches_learn_a_number(skewed):
    metrics = fit(priced(600, skewed), epochs=12, batch_size=64, **QUICK).metrics
    assert metrics["test_loss"] < 0.25  # it is 1 for predicting the mean
    assert 0.8 < metrics["test_coverage"] < 0.97
