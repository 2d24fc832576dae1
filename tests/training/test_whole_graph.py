"""Several epochs in one compiled call give what the same epochs give one by one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_models import random_graph

from src.config import ConfigGCN
from src.dataset import Dataset
from src.runtime.device import on_device
from src.splits.drawing import choose_split
from src.system import interrupts
from src.training import trainer as trainers
from src.training import whole_graph
from src.training.loop import Progress, train
from src.training.trainer import Trainer

MODELS = {
    "paper": {},
    "batch norm, scaled loss": {"norm": "batch", "bias": True, "monitor": "score", "precision": "fp16"},
}


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    """A trainer that computes ahead, and one that cannot."""
    graph = random_graph(90, sparse_features=True)
    dataset = Dataset.of(
        graph, choose_split(graph), on_device(ConfigGCN(**MODELS[request.param], runs=5), graph.num_nodes)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainers, "CALL_SECONDS", 1e9)
        together = Trainer(dataset)
        patch.setattr(whole_graph, "SMALL", 0)
        yield together, Trainer(dataset)


def observed(trainer, seed, pause):
    seen, ahead, progress = [], [], Progress(seed)
    listeners = [lambda _: seen.append(trainer.weights()), lambda _: ahead.append(trainer.is_ahead)]
    trainer.start(seed)
    train(trainer, progress, listeners, until=pause)
    paused = trainer.state()
    train(trainer, progress, listeners)
    history = [epoch | {"time": 0} for epoch in progress.history]
    return any(ahead), (history, progress.best_epoch, progress.best_weights, seen, paused, trainer.state())


@settings(max_examples=8)
@given(seed=st.integers(0, 2**20), epochs=st.integers(20, 130), patience=st.integers(0, 15), pause=st.integers(1, 70))
def test_the_history_the_best_epoch_the_stop_and_every_state_are_the_same(pair, seed, epochs, patience, pause):
    for trainer in pair:
        trainer.config = replace(trainer.config, epochs=epochs, early_stopping=patience)
    (first_was_ahead, together), (second_was_ahead, one_by_one) = (observed(each, seed, pause) for each in pair)
    assert first_was_ahead
    assert not second_was_ahead
    np.testing.assert_equal(together, one_by_one)


def test_an_interruption_waits_for_a_state_to_resume_from(pair, monkeypatch):
    trainer, progress = pair[0], Progress(0)
    trainer.config = replace(trainer.config, epochs=200, early_stopping=0)
    trainer.start(0)
    monkeypatch.setattr(interrupts, "pending", lambda: len(progress.history) >= 5)
    with pytest.raises(KeyboardInterrupt):
        train(trainer, progress)
    assert 5 < len(progress.history) < 200
    assert trainer.state()["global_step"] == len(progress.history)
