"""The values of what training minimises, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from small_models import random_graph

from src.config import ConfigGCN
from src.dataset import Dataset
from src.framework import Tensor, ms, ops
from src.gcn import GCN
from src.metrics import SAMPLE_STRIDE, Accuracy, Loss, TrainNetWrapper
from src.runtime.device import on_device
from src.splits.drawing import choose_split
from src.tasks.targets.objectives import BinaryLoss
from src.training.trainer import Trainer
from src.training.whole_graph import OnLabelledRows


def dataset_with(**settings):
    graph = random_graph(40)
    return Dataset.of(graph, choose_split(graph), on_device(ConfigGCN(**settings), graph.num_nodes))


def disagreement(probabilities, temperature):
    sharpened = probabilities.mean(axis=0) ** (1 / temperature)
    distance = probabilities - sharpened / sharpened.sum(axis=-1, keepdims=True)
    return np.square(distance).sum() / (probabilities.shape[0] * probabilities.shape[1]), distance


def test_the_consistency_loss_and_its_gradient_leave_the_target_alone():
    logits = np.random.default_rng(0).normal(size=(3, 7, 4)).astype(np.float32)
    probabilities = softmax(logits.astype(float), axis=-1)
    expected, distance = disagreement(probabilities, 0.3)
    value, gradient = ms.value_and_grad(lambda samples: Loss().disagreement(samples, 0.3))(Tensor(logits))
    assert value.item() == pytest.approx(expected, rel=1e-4)
    through_softmax = probabilities * (distance - (distance * probabilities).sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(gradient.asnumpy(), 2 * through_softmax / 21, atol=1e-6)


def test_the_consistency_of_several_labels_takes_each_on_its_own():
    logits = np.random.default_rng(0).normal(size=(2, 7, 4)).astype(np.float32)
    expected, _ = disagreement(np.stack([expit(logits), expit(-logits)], axis=-1), 0.5)
    assert BinaryLoss().disagreement(Tensor(logits), 0.5).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("step", "share"), [(0, 0), (25, 0.5), (150, 1)])
def test_the_objective_ramps_up_the_consistency_loss(step, share):
    dataset = dataset_with(consistency=7.0, samples=2, sharpening=0.4)
    network, (inputs, targets) = GCN(dataset.config, 6, 3), dataset.whole_batch(dataset.split.train, True)
    learner, seed = (
        TrainNetWrapper(network, dataset.config, *map(OnLabelledRows, (Loss(), Accuracy()))),
        Tensor([5], ms.int32),
    )
    ops.assign(learner.optimizer.global_step, Tensor([step], ms.int32))
    samples = softmax([network(*inputs, seed=seed + number * SAMPLE_STRIDE).asnumpy() for number in (0, 1)], axis=-1)
    expected = (
        -(np.log(samples)[:, : len(targets)] * targets.asnumpy()).sum() / 2 + 7 * share * disagreement(samples, 0.4)[0]
    )
    assert learner.objective(inputs, targets, seed)[0].item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("layers", ["first", "all"])
def test_weight_decay_adds_its_share_of_the_weights_to_the_gradient(layers):
    def before_and_after(decay):
        settings = {"optimizer": "sgd", "learning_rate": 0.1, "learn_self_loop": True, "self_loop_weight": 2.0}
        trainer = Trainer(dataset_with(weight_decay=decay, decay_layers=layers, **settings))
        trainer.start(0)
        before = trainer.weights()
        trainer.epoch(0, 1)
        return before, trainer.weights()

    (start, plain), (_, decayed) = before_and_after(0), before_and_after(0.3)
    for name, weights in start.items():
        is_penalised = name.startswith("layers.0" if layers == "first" else "layers")
        np.testing.assert_allclose(plain[name] - decayed[name], 0.1 * 0.3 * weights * is_penalised, atol=1e-6)


@given(
    rows=st.integers(1, 40), classes=st.integers(1, 20), spread=st.sampled_from([0, 1, 300]), seed=st.integers(0, 99)
)
def test_the_compiled_loss_and_accuracy_match_float64(rows, classes, spread, seed):
    random = np.random.default_rng(seed)
    logits = (spread * random.normal(size=(rows, classes))).astype(np.float32)
    targets = np.eye(classes)[random.integers(classes, size=rows)] * random.choice([0, 0.3, 1], (rows, 1))
    given_logits, given_targets, loss = Tensor(logits), Tensor(targets, ms.float32), Loss(use_kernels=True)
    value, gradient = ms.value_and_grad(lambda values: 3 * loss(values, given_targets))(given_logits)
    exact = log_softmax(logits.astype(np.float64), axis=1)
    assert value.item() == pytest.approx(-3 * (exact * targets).sum(), rel=1e-5, abs=1e-5)
    expected = 3 * (np.exp(exact) * targets.sum(axis=1, keepdims=True) - targets)
    np.testing.assert_allclose(gradient.asnumpy(), expected, atol=1e-5)
    right = targets[np.arange(rows), logits.argmax(axis=1)].sum()
    assert Accuracy(use_kernels=True)(given_logits, given_targets).item() == pytest.approx(right)


@pytest.mark.parametrize("column", [0, 1])
def test_the_compiled_loss_lets_a_nan_through_from_any_thread(three_threads, column):
    logits = np.zeros((9, 2), np.float32)
    assert Loss(use_kernels=True)(Tensor(logits), ops.ones((9, 2))).item() == pytest.approx(18 * np.log(2))
    logits[8, column] = np.nan
    assert np.isnan(Loss(use_kernels=True)(Tensor(logits), ops.ones((9, 2))).item())
