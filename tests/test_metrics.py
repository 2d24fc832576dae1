"""The values of what training minimises, against NumPy."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from small_models import random_graph

from src.config import ConfigGCN
from src.dataset import Dataset
from src.framework import Tensor, ms, ops
from src.gcn import GCN
from src.metrics import SAMPLE_STRIDE, Loss, TrainNetWrapper
from src.runtime.device import on_device
from src.splits.drawing import choose_split
from src.tasks.objectives import LabelLoss
from src.training.trainer import Trainer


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
    assert LabelLoss().disagreement(Tensor(logits), 0.5).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("step", "share"), [(0, 0), (25, 0.5), (150, 1)])
def test_the_objective_ramps_up_the_consistency_loss(step, share):
    dataset = dataset_with(consistency=7.0, samples=2, sharpening=0.4)
    network, (inputs, targets) = GCN(dataset.config, 6, 3), dataset.whole_batch(dataset.split.train, True)
    learner, seed = TrainNetWrapper(network, dataset.config), Tensor([5], ms.int32)
    ops.assign(learner.optimizer.global_step, Tensor([step], ms.int32))
    samples = softmax([network(*inputs, seed=seed + number * SAMPLE_STRIDE).asnumpy() for number in (0, 1)], axis=-1)
    expected = -(np.log(samples) * targets.asnumpy()).sum() / 2 + 7 * share * disagreement(samples, 0.4)[0]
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
