"""A Cell of the user's own in place of the graph convolution."""

import inspect
import json
import re
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from conftest import ROOT
from small_models import random_graph, random_model

import src
from src import ConfigGCN, MindGCNError, fit, load, load_model
from src.cli import main
from src.config import restored
from src.dataset import Dataset
from src.framework import Tensor, ms, nn, ops
from src.gcn import GCN
from src.ops.weights import load_weights
from src.runtime import inference
from src.runtime.device import on_device
from src.runtime.workers import Team
from src.splits.drawing import choose_split
from src.training import seeds
from src.training.batches import MiniBatches
from src.training.samplers import ShuffledNodes
from src.training.trainer import Trainer
from src.tuning.trials import Trials

SHORT = {"preset": "paper", "epochs": 6, "save_TSNE": False, "report": False}


class Plain(nn.Cell):
    """The built-in convolution, written as a user would."""

    def __init__(self, feature_in_dim, feature_out_dim):
        super().__init__()
        self.weight = ms.Parameter(np.random.normal(0, 0.3, (feature_in_dim, feature_out_dim)).astype(np.float32))

    def construct(self, sources, targets, weights, features):
        messages = (features @ self.weight)[sources] * weights[:, None]
        return ops.unsorted_segment_sum(messages, targets, features.shape[0])


class Mean(nn.Cell):
    """It ignores the weights and divides by the degree, so a stray or missing edge shows."""

    def __init__(self, feature_in_dim, feature_out_dim, gain=1.0):
        super().__init__()
        self.linear, self.gain = nn.Dense(feature_in_dim, feature_out_dim), ms.Parameter(gain)

    def construct(self, sources, targets, weights, features):
        sums = ops.unsorted_segment_sum(self.linear(features)[sources], targets, features.shape[0])
        return self.gain * sums / ops.unsorted_segment_sum(ops.ones_like(weights), targets, features.shape[0])[:, None]


def data_set(graph, **settings):
    return Dataset.of(graph, choose_split(graph), on_device(ConfigGCN(**settings), graph.num_nodes))


@pytest.mark.parametrize("sparse_features", [False, True])
@pytest.mark.parametrize("in_chunks", [False, True])
def test_the_convolution_written_by_hand_predicts_what_the_built_in_one_does(sparse_features, in_chunks, monkeypatch):
    graph = random_graph(50, sparse_features=sparse_features)
    model = random_model(graph, directed=True, skip=True, bias=True, norm="layer")
    weights = {name.replace(".weight", ".layer.weight"): value for name, value in model.weights.items()}
    own, expected = replace(model, config=replace(model.config, layer=Plain), weights=weights), model.embed(graph)
    if in_chunks:
        monkeypatch.setattr(inference, "WHOLE_BYTES", 0)
        monkeypatch.setattr(inference, "CHUNK_BYTES", 20_000)
    np.testing.assert_allclose(own.embed(graph), expected, atol=1e-5)
    np.testing.assert_allclose(own.predict_proba(graph), model.predict_proba(graph), atol=1e-5)


@pytest.mark.parametrize("sparse_features", [False, True])
def test_blocks_and_padding_change_neither_outputs_nor_gradients(sparse_features):
    graph = random_graph(60, sparse_features=sparse_features)
    dataset = data_set(graph, layer=Mean, batch_size=9, fanout=0, dropout=0)
    network, nodes = GCN(dataset.config, dataset.prepared.features.shape[1], 3), dataset.split.train[:9]
    load_weights(network.get_parameters(), network.layers[0].drawn(1) | network.layers[1].drawn(2))
    batches = MiniBatches(ShuffledNodes(dataset, nodes, Team()), True)
    batches.room += 7
    ((padded, _),) = batches.epoch(0)
    whole = dataset.prepared.fixed_inputs(dataset.prepared.receptive_field(nodes, whole=True), for_gradient=True)
    results = []
    for inputs in (padded.inputs, whole):
        total = ms.value_and_grad(
            lambda given=inputs: network(*given)[:9].square().sum(), None, network.trainable_params()
        )
        value, gradients = total()
        results.append(np.concatenate([each.asnumpy().ravel() for each in (value, *gradients)]))
    assert np.isfinite(results).all()
    np.testing.assert_allclose(*results, atol=1e-4)


def test_the_seed_draws_the_parameters_and_leaves_the_callers_random_numbers_alone():
    trainer, drawn = Trainer(data_set(load("karate"), layer=Mean)), []
    before = np.random.get_state()[1].copy()
    for seed in (1, 2, 1):
        trainer.start(seed)
        drawn.append(trainer.weights())
    assert (np.random.get_state()[1] == before).all()
    for name, values in drawn[0].items():
        assert (values == drawn[2][name]).all()
        assert (values == drawn[1][name]).all() == name.endswith("gain"), name


def test_a_run_resumes_draws_and_loads_only_with_its_layer(tmp_path, monkeypatch, capsys):
    graph, layer, folder = load("karate"), partial(Mean, gain=2.0), tmp_path / "run"
    settings = SHORT | {"batch_size": 4, "save_TSNE": True, "report": True}
    unbroken = fit(graph, layer=layer, **settings)

    def stop_after_three(_, progress):
        if len(progress.history) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(seeds.Checkpoints, "save_if_due", _saving_always)
        patch.setattr(seeds.EpochLog, "__call__", stop_after_three)
        fit(graph, layer=layer, output_dir=folder, **settings)
    with pytest.raises(MindGCNError, match=r"needs the layer partial\(Mean, gain=2.0\)\."):
        fit(graph, output_dir=folder, resume=True)
    resumed = fit(graph, layer=partial(Mean, gain=2.0), output_dir=folder, resume=True)
    assert resumed.metrics["runs"][0]["weights_crc32"] == unbroken.metrics["runs"][0]["weights_crc32"]
    assert list(folder.glob("*.gif")) and "partial(Mean, gain=2.0)" in (folder / "report.html").read_text()

    assert json.loads((folder / "model.json").read_text())["settings"]["layer"] == "partial(Mean, gain=2.0)"
    model = load_model(folder, layer=layer)
    np.testing.assert_array_equal(model.predict_proba(graph), resumed.model.predict_proba(graph))
    for other in (Mean, Plain, "partial(Mean, gain=2.0)"):
        with pytest.raises(MindGCNError, match=r"needs the layer partial.* give it again in Python"):
            load_model(folder, layer=other)
    with pytest.raises(MindGCNError, match="Give the layer as it was in training"):
        load_model(folder, layer=partial(type("Mean", (Plain,), {"__init__": _ignoring_gain}), gain=2.0))
    assert main(["evaluate", "--model", str(folder), "--dataset", "karate"]) == 1
    assert "give it again in Python" in capsys.readouterr().err
    for refused in (lambda: model.export(tmp_path / "gcn.onnx"), lambda: model.explain(graph, 1)):
        with pytest.raises(MindGCNError, match="Only the built-in convolution"):
            refused()


def _saving_always(checkpoints, trainer):
    checkpoints.journal.state = trainer.state()
    checkpoints.save()


def _ignoring_gain(self, in_dim, out_dim, gain):
    Plain.__init__(self, in_dim, out_dim)


def test_a_built_in_model_takes_no_layer(tmp_path):
    random_model(random_graph(20)).save(tmp_path)
    with pytest.raises(MindGCNError, match="has the built-in convolution, not Mean"):
        load_model(tmp_path, layer=Mean)


def test_a_model_from_before_the_setting_keeps_its_relu_whatever_the_default(tmp_path):
    assert restored({"hidden1": 16}, None, tmp_path)["activation"] == "relu"


@pytest.mark.parametrize("name", ["karate", "digits"])
def test_every_candidate_uses_the_layer(name):
    graph = load(name)
    _, candidates = Trials(graph, choose_split(graph), {"layer": Mean}).candidates()
    assert candidates and all(ConfigGCN(**settings, layer=Mean).hops == 1 for settings in candidates.values())


@pytest.mark.parametrize("settings", [{"hops": 0}, {"hops": 3}, {"learn_self_loop": True}, {"aggregation": "dense"}])
def test_settings_of_the_built_in_convolution_are_refused(settings):
    with pytest.raises(MindGCNError, match=f"^{next(iter(settings))} .* which Mean replaces. Leave it out.$"):
        fit("karate", layer=Mean, **settings)


class OldSignature(Mean):
    def construct(self, adj, features):  # at fault
        return features


class WrongShape(Mean):
    def construct(self, sources, targets, weights, features):  # at fault
        return self.linear(features)[sources]


class WrongProduct(Mean):
    def construct(self, sources, targets, weights, features):
        return self.linear(features) + weights  # at fault


class FixedSize(Mean):
    def construct(self, sources, targets, weights, features):
        return self.linear(features) + ops.zeros((5, 1))  # at fault


class ThroughNumPy(Mean):
    def construct(self, sources, targets, weights, features):
        return Tensor(self.linear(features).asnumpy())  # at fault


class Uncompilable(Mean):
    def construct(self, sources, targets, weights, features):
        try:  # at fault
            return self.linear(features)
        except ValueError:
            return features


@pytest.mark.parametrize("layer", [OldSignature, WrongShape, WrongProduct, FixedSize, ThroughNumPy, Uncompilable])
def test_a_fault_is_one_line_that_points_to_it(layer):
    lines, first = inspect.getsourcelines(layer)
    number = first + next(place for place, line in enumerate(lines) if "# at fault" in line)
    with pytest.raises(MindGCNError, match=re.escape(f"{__file__}, line {number} ")) as caught:
        fit("karate", layer=layer, **SHORT)
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 400 + len(__file__)


def test_what_is_no_layer_is_refused():
    def with_dropout(*sizes):
        cell = Mean(*sizes)
        cell.dropout = nn.Dropout(p=0.5)
        return cell

    for layer, cause in [(Mean(2, 2), "the class itself"), ("Mean", "only a name"), (with_dropout, "would stay off")]:
        with pytest.raises(MindGCNError, match=cause):
            fit("karate", layer=layer, **SHORT)


@pytest.fixture
def as_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "mindgcn", src)
    monkeypatch.setitem(sys.modules, "mindgcn.framework", src.framework)


def test_the_program_in_the_manual_runs(as_installed, tmp_path, monkeypatch):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-layer.md").read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "manual.py").write_text(program, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(src, "fit", partial(fit, epochs=40, save_TSNE=False, report=False))
    assert import_module("manual").run.test_accuracy > 0.8


def test_the_example_learns_cora(real_data, as_installed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    example, cora = import_module("attention"), load(real_data / "planetoid", dataset="cora")
    assert fit(cora, layer=example.Attention, **example.SETTINGS | SHORT | {"epochs": 50}).test_accuracy > 0.75
