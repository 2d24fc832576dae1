import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from small_models import VARIANTS, random_graph, random_model

import src as mindgcn_api
from src.cli import main
from src.framework import Tensor, ms, nn
from src.graph import Reading


def reloaded(path):
    """The exported file as a function of `export_inputs`."""
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda inputs: session.run(["probabilities"], dict(inputs))[0]
    cell = nn.GraphCell(ms.load(str(path)))
    return lambda inputs: cell(*map(Tensor, inputs.values())).asnumpy()


@pytest.mark.parametrize("suffix", [".mindir", ".onnx"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_matches_predict_on_graphs_of_any_size(variant, suffix, tmp_path):
    settings = VARIANTS[variant]
    model = random_model(random_graph(40, multi_label="multi_label" in settings), **settings)
    model.export(tmp_path / f"gcn{suffix}")
    run = reloaded(tmp_path / f"gcn{suffix}")
    for graph in (random_graph(40), random_graph(333, seed=1, degree=9), random_graph(1, degree=0)):
        np.testing.assert_allclose(run(model.export_inputs(graph)), model.predict_proba(graph), atol=2e-5)


@pytest.mark.parametrize("has_features", [True, False])
def test_a_model_of_links_scores_any_pairs_as_predict_does(has_features, tmp_path):
    graph = replace(random_graph(80), reading=Reading(task="links"), **{} if has_features else {"features": None})
    model = mindgcn_api.fit(graph, preset="paper", layers=1, epochs=2, save_TSNE=False).model
    for path in (tmp_path / "gcn.mindir", tmp_path / "gcn.onnx"):
        model.export(path)
        for count in (1, 50):
            pairs = graph.ids[np.column_stack([np.arange(count), 79 - np.arange(count) // 2])].tolist()
            exported = reloaded(path)(model.export_inputs(graph, pairs=pairs))
            np.testing.assert_allclose(exported[:, 0], model.predict(graph, pairs=pairs)["score"], atol=2e-5)


def test_a_model_trained_in_fp16_is_exported_in_fp32(tmp_path):
    graph = random_graph(80, sparse_features=True)
    model = mindgcn_api.fit(graph, preset="paper", precision="fp16", epochs=15, save_TSNE=False).model
    for path in (tmp_path / "gcn.mindir", tmp_path / "gcn.onnx"):
        model.export(path)
        exported = reloaded(path)(model.export_inputs(graph))
        assert exported.dtype == np.float32
        np.testing.assert_allclose(exported, model.predict_proba(graph), atol=5e-3)


def test_the_documented_formula_and_the_metadata_give_the_inputs(tmp_path):
    graph = random_graph(30)
    model = random_model(graph, learn_self_loop=True)
    model.export(tmp_path / "gcn.onnx")
    metadata = onnxruntime.InferenceSession(tmp_path / "gcn.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(metadata["class_names"]) == ["red", "green", "blue"]

    looped = np.maximum(graph.adjacency.toarray(), graph.adjacency.toarray().T)
    np.fill_diagonal(looped, json.loads(metadata["self_loop_weight"]))
    rows, columns = looped.nonzero()
    values = looped[rows, columns] / np.sqrt(looped.sum(axis=1)[rows] * looped.sum(axis=1)[columns])
    inputs = model.export_inputs(graph) | {"rows": np.int32(rows), "columns": np.int32(columns), "values": values}
    np.testing.assert_allclose(reloaded(tmp_path / "gcn.onnx")(inputs), model.predict_proba(graph), atol=2e-5)


def test_the_command_takes_the_model_zoos_flags(mindgcn, tmp_path, monkeypatch):
    karate = mindgcn_api.load("karate")
    model = random_model(karate)
    model.save(tmp_path / "run")
    flags = ["--ckpt_file", "run/gcn.ckpt", "--device_target", "CPU", "--device_id", "0", "--dataset", "karate"]
    assert mindgcn("export", *flags).stderr == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gcn.mindir", "gcn_inputs.npz", "run"]

    monkeypatch.chdir(tmp_path)
    assert main(["export", "--model", "run", "--file_name", "模型 v1.2/a.b", "--file_format", "onnx"]) == 0
    assert main(["export", "--model", "run", "--file_name", "模型 v1.2/a.mindir"]) == 0
    with np.load("gcn_inputs.npz") as inputs:
        for name in ("gcn.mindir", "模型 v1.2/a.b.onnx"):
            np.testing.assert_allclose(reloaded(tmp_path / name)(inputs), model.predict_proba(karate), atol=2e-5)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--file_format", "AIR"], "deprecated AIR"),
        (["--file_format", "PT"], "MINDIR or ONNX"),
        (["--file_name", "a.onnx", "--file_format", "MINDIR"], "not a name for MINDIR"),
        (["--dataset", "karate"], "trained with 6 features"),
        (["--ckpt_file", "absent.ckpt"], "does not exist"),
    ],
)
def test_a_refused_export_writes_nothing(flags, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random_model(random_graph(20)).save("run")
    assert main(["export", "--model", "run", *flags]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
