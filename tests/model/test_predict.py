"""Using a saved model: `predict`, `evaluate`, and the table that `predict` writes."""

import csv
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pytest
from feature_graphs import part_of
from hypothesis import given
from hypothesis import strategies as st
from small_models import VARIANTS, random_graph, random_model

import src as mindgcn_api
from src.cli import main
from src.errors import MindGCNError
from src.graph import Split
from src.runs import predictions
from src.runs.checkpoint import save_checkpoint
from src.runs.predictions import Wide, write_table

TABLES = ["--edges", "friends.csv", "--nodes", "people.csv"]


@pytest.fixture(scope="module")
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for name in ("friends.csv", "people.csv"):
        shutil.copy(request.config.rootpath / "examples" / name, folder)
    graph = mindgcn_api.load(edges=folder / "friends.csv", nodes=folder / "people.csv", label="segment")
    mindgcn_api.fit(graph, preset="paper", epochs=30, save_TSNE=False, report=False, output_dir=folder / "run")
    return folder


@pytest.fixture
def command(trained, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, beside copies of the example tables and of a run on them. Returns its text."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(name, *words, status=0):
        named = any(word.startswith("--model") for word in words)
        assert main([name, *([] if named else ["--model", "run"]), *words]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_fresh_process_repeats_the_runs_predictions_and_score(command, mindgcn):
    assert mindgcn("predict", "--model", "run", *TABLES, "--label", "segment").stderr == ""
    assert table("predictions.csv").equals(table("run/predictions.csv").drop(columns="split"))
    with Path("run/metrics.json").open() as file:
        assert f"accuracy= {json.load(file)['test_accuracy']:.5f}" in command("evaluate", *TABLES, "--label", "segment")


def test_other_ids_and_another_order_of_rows_and_columns_need_no_labels(command):
    people, friends = table("people.csv").drop(columns="segment"), table("friends.csv")
    people["id"], friends["source"], friends["target"] = "x" + people.id, "x" + friends.source, "x" + friends.target
    people.iloc[::-1, ::-1].to_csv("people.csv", index=False)
    friends.iloc[::-1].to_csv("friends.csv", index=False)
    command("predict", *TABLES)
    found, expected = table("predictions.csv").set_index("id"), table("run/predictions.csv")
    assert list(found.columns) == ["prediction", "confidence"]
    assert found.prediction["x" + expected.id].tolist() == expected.prediction.tolist()
    assert "no labels" in command("evaluate", *TABLES, status=1)


def test_new_nodes_get_a_class_and_refit_nothing(command):
    with Path("people.csv").open("a") as people, Path("friends.csv").open("a") as friends:
        people.write("new1,900,99999,Atlantis,2031-01-01,\nnew2,,,,,\n")
        friends.write("new1,new2,1\n")
    command("predict", *TABLES)
    found, expected = table("predictions.csv"), table("run/predictions.csv")
    assert found.id.tolist() == [*expected.id, "new1", "new2"]
    assert found.prediction.isin(expected.label).all()
    assert found.id[found.warning != ""].tolist() == ["new1"]
    np.testing.assert_allclose(found.confidence[:-2].astype(float), expected.confidence.astype(float), atol=2e-6)


def test_cora_without_its_test_nodes_carries_over_to_them(real_data):
    cora = mindgcn_api.load(real_data / "planetoid", dataset="cora")
    split = cora.splits[0]
    kept = np.setdiff1d(np.arange(cora.num_nodes), split.test)
    parts = (np.searchsorted(kept, split.train), np.searchsorted(kept, split.val), kept[:0])
    model = mindgcn_api.fit(replace(part_of(cora, kept), splits=(Split(*parts),)), preset="paper").model
    accuracy = (model.predict(cora)[split.test] == np.array(cora.class_names)[cora.labels[split.test]]).mean()
    print(f"Accuracy on the nodes that training never saw: {accuracy}")
    assert accuracy >= 0.78
    assert mindgcn_api.evaluate(model, cora)["test_accuracy"] == pytest.approx(accuracy)


@pytest.fixture(scope="module")
def saved_models(tmp_path_factory):
    graph, folder = random_graph(50, sparse_features=True), tmp_path_factory.mktemp("models")
    graph = replace(graph, attributes={"age": np.arange(50.0) % 7, "town": np.array(["a", "b"] * 25, object)})
    for name, settings in VARIANTS.items():
        random_model(graph, **{**settings, "multi_label": False}).save(folder / name)
    return graph, [mindgcn_api.load_model(folder / name) for name in VARIANTS]


@given(st.permutations(range(50)), st.text(), st.integers(0, len(VARIANTS) - 1))
def test_renaming_and_reordering_nodes_changes_no_prediction(saved_models, order, prefix, which):
    graph, model = saved_models[0], saved_models[1][which]
    names = np.array([f"{prefix}{number}" for number in range(50)], object)
    other = replace(part_of(graph, np.array(order)), ids=names)
    np.testing.assert_allclose(model.predict_proba(other), model.predict_proba(graph)[order], atol=1e-5)
    assert model.predict(other).tolist() == model.predict(graph)[order].tolist()


def test_a_model_without_features_follows_its_graph_and_refuses_another():
    graph = replace(random_graph(60, degree=6), features=None)
    model, order = random_model(graph), np.random.default_rng(0).permutation(60)
    expected = model.predict_proba(graph)
    np.testing.assert_allclose(model.predict_proba(part_of(graph, order)), expected[order], atol=1e-5)
    for other in (replace(graph, ids="x" + graph.ids), replace(random_graph(60, seed=1, degree=6), features=None)):
        with pytest.raises(MindGCNError, match="no node features"):
            model.predict(other)


def test_a_graph_that_does_not_fit_is_refused_with_the_reason(command):
    assert "the column 'joined', which this graph lacks" in command("predict", "--dataset", "karate", status=1)
    table("people.csv").assign(spend="plenty").to_csv("people.csv", index=False)
    assert "'spend', which here holds 'plenty'" in command("predict", *TABLES, status=1)


def test_missing_weights_are_refused():
    graph = random_graph(20)
    with pytest.raises(MindGCNError, match="weight"):
        random_model(graph).predict(replace(graph, adjacency=(graph.adjacency > 0).astype(np.float32)))


def test_every_format_holds_the_same(command):
    for name in ("out.csv", "out.PARQUET", "new folder/out.npy"):
        command("predict", *TABLES, "--probabilities", "--embeddings", "--output", name)
    model, graph = mindgcn_api.load_model("run"), mindgcn_api.load(edges="friends.csv", nodes="people.csv")
    array = np.load("new folder/out.npy")
    np.testing.assert_array_equal(array["probabilities"], model.predict_proba(graph))
    np.testing.assert_array_equal(array["embedding"], model.embed(graph))
    for frame in (
        pd.read_csv("out.csv", dtype={"id": str}),
        pd.DataFrame(polars.read_parquet("out.PARQUET").to_dict(as_series=False)),
    ):
        assert frame.id.tolist() == array["id"].tolist() == graph.ids.tolist()
        assert frame.prediction.tolist() == array["prediction"].tolist() == model.predict(graph).tolist()
        np.testing.assert_allclose(
            frame[[f"p_{name}" for name in model.class_names]], array["probabilities"], atol=1e-6
        )
        np.testing.assert_allclose(frame.filter(like="embedding_"), array["embedding"], atol=1e-6)


def test_multi_label_predictions_are_sets_of_names():
    graph = random_graph(40, multi_label=True)
    model = random_model(graph, layers=1)
    expected = [tuple(np.array(graph.class_names)[row > 0.5]) for row in model.predict_proba(graph)]
    assert model.predict(graph).tolist() == expected and len(set(map(len, expected))) > 2
    assert model.predictions(graph)["prediction"].tolist() == [";".join(names) for names in expected]


CELLS = st.text(st.sampled_from("=+-@\t\r\n,;\"' 1.e汉")) | st.sampled_from(["=1+1", "-7", "@SUM(A1)", "0007"])


@given(st.lists(CELLS, min_size=1, max_size=6), st.floats(-1e4, 1e4, width=32))
def test_both_csv_writers_keep_any_text_and_run_none(tmp_path_factory, texts, number):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    columns = {"id": np.array(texts, object)}
    wide = [Wide("probabilities", [f"p_{texts[0]}"], np.full((len(texts), 1), number, np.float32))]
    write_table(path, columns, wide)
    at_once = path.read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictions, "FEW_CELLS", 0)
        patch.setattr(predictions, "CELLS_AT_ONCE", 4)
        write_table(path, columns, wide)
    assert path.read_bytes() == at_once

    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", f"p_{texts[0]}"]
    for text, (cell, value) in zip(texts, rows, strict=True):
        signed_number = text[:1] in "+-" and text[1:].replace(".", "", 1).isdigit() and not text.endswith(".")
        assert cell == ("'" + text if text.startswith(tuple("=+-@\t\r")) and not signed_number else text)
        assert float(value) == pytest.approx(number, abs=1e-6)


def test_a_wrong_folder_loads_nothing_heavy(request):
    script = """
import sys
from src.cli import main
assert {main([name, "--model", "absent", "--dataset", "karate"]) for name in ("predict", "evaluate", "export")} == {1}
assert not {"polars", "mindspore", "matplotlib", "onnx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=request.config.rootpath, check=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([*TABLES, "--output", "people.csv"], "among the inputs"),
        ([*TABLES, "--output", "run/../friends.csv"], "among the inputs"),
        (["--edges", "friends.csv", "--nodes", "link.csv", "--output", "people.csv"], "among the inputs"),
        (["--data_dir", ".", "--output", "people.csv"], "among the inputs"),
        ([*TABLES, "--output", "run/predictions.csv"], "belongs to a training run"),
        ([*TABLES, "--output", "run/history.csv"], "belongs to a training run"),
        ([*TABLES, "--output", "run/model.json"], "End it in .csv"),
        ([*TABLES, "--output", "people.csv/out.csv"], "Cannot write"),
        ([*TABLES, "--explain", "0001", "--picture", "run/plots/loss.png"], "belongs to a training run"),
        ([*TABLES, "--explain", "0001", "--picture", "people.csv"], "End it in .png"),
        ([*TABLES, "--picture", "why.png"], "Add --explain"),
    ],
)
def test_no_input_and_no_file_of_a_run_is_overwritten(command, tmp_path, flags, cause):
    (tmp_path / "link.csv").symlink_to("people.csv")
    (tmp_path / "run/plots").mkdir()
    (tmp_path / "run/plots/loss.png").write_bytes(b"a chart of the report")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    assert cause in command("predict", *flags, status=1)
    assert contents() == before


def test_earlier_output_is_replaced_even_in_the_run_folder(command):
    for name in ("run/new.csv", "run/new.csv"):
        command("predict", *TABLES, "--output", name)
    assert len(table("run/new.csv")) == 150


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 0xFF for byte in data[middle : middle + 40]) + data[middle + 40 :]


@pytest.mark.parametrize("name", ["gcn.ckpt", "model.json", "model.npz"])
@pytest.mark.parametrize("damage", [None, lambda _: b"", lambda data: data[:-30], flipped, lambda _: b"[1, 2]"])
def test_a_damaged_file_is_named(command, tmp_path, name, damage):
    path = tmp_path / "run" / name
    data = path.read_bytes()
    path.unlink()
    if damage:
        path.write_bytes(damage(data))
    message = command("predict", *TABLES, status=1)
    assert name in message and message.count("\n") == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"temperature": 0}, "temperature is 0"),
        ({"settings": {"hidden1": -1}}, "model.json: hidden1 cannot be -1"),
        ({"settings": {"hidden1": 32}}, "gcn.ckpt belongs to another model"),
        ({"class_names": ["one"], "class_texts": ["one"]}, "gcn.ckpt belongs to another model"),
        ({"preparation": {}}, "model.json"),
    ],
)
def test_an_edited_description_is_refused(command, tmp_path, change, cause):
    path = tmp_path / "run/model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert cause in command("predict", *TABLES, status=1)


def test_files_of_another_run_are_refused(command, tmp_path):
    random_model(random_graph(20)).save("other")
    shutil.copy("other/gcn.ckpt", "run/other.ckpt")
    assert "other.ckpt belongs to another model" in command(
        "evaluate", "--model_ckpt", "run/other.ckpt", *TABLES, status=1
    )
    save_checkpoint(tmp_path / "alone.ckpt", {"layer0.fc.weight": np.ones((2, 2), np.float32)})
    assert "no model.json beside it" in command("evaluate", "--model_ckpt", "alone.ckpt", *TABLES, status=1)
    shutil.copy("other/model.npz", "run")
    assert "model.npz is another run's" in command("predict", *TABLES, status=1)


def test_evaluate_takes_the_model_zoos_flags(command):
    flags = ["--model_ckpt", "run/gcn.ckpt", "--device_target", "CPU", *TABLES, "--label", "segment"]
    printed = command("evaluate", *flags, "--test_nodes_num", "7")
    last = table("run/predictions.csv").query("split == 'test'").tail(7)
    assert "Scoring 7 test nodes" in printed and f"accuracy= {(last.prediction == last.label).mean():.5f}" in printed
    assert "that training did not see" in command("evaluate", *flags, "--test_nodes_num", "1000", status=1)
    assert "not among the model's" in command("evaluate", *TABLES, "--label", "city", status=1)


def test_evaluate_scores_no_training_node_of_a_renamed_copy_and_new_labels_on_their_own(command):
    graph = mindgcn_api.load(edges="friends.csv", nodes="people.csv", label="segment")
    model, order = mindgcn_api.load_model("run"), np.random.default_rng(0).permutation(150)
    expected = mindgcn_api.evaluate(model, graph)
    renamed = replace(part_of(graph, order), ids=np.array([f"p{number}" for number in range(150)], object))
    assert mindgcn_api.evaluate(model, renamed) == pytest.approx(expected, abs=1e-5)

    new = np.flatnonzero(~graph.labelled)
    guesses = model.predict_proba(graph).argmax(axis=1)
    guesses[new[::2]] = (guesses[new[::2]] + 1) % 3
    later = mindgcn_api.evaluate(model, replace(graph, labels=np.where(graph.labelled, graph.labels, guesses)))
    assert later["test_accuracy"] == expected["test_accuracy"]
    assert later["new_accuracy"] == len(new[1::2]) / len(new)


def test_a_column_in_another_unit_stops_prediction_unless_that_is_allowed(command):
    people = pd.read_csv("people.csv", dtype={"id": str})
    people.assign(spend=100 * people.spend).to_csv("people.csv", index=False)
    for name in ("predict", "evaluate"):
        message = command(name, *TABLES, status=1)
        assert "spend" in message and "--allow_drift" in message
        command(name, *TABLES, "--allow_drift")
    with pytest.raises(MindGCNError, match="spend"):
        mindgcn_api.load_model("run").predict(mindgcn_api.load(edges="friends.csv", nodes="people.csv"))


def test_a_graph_without_edges_is_predicted_from_its_columns(command):
    Path("friends.csv").write_text("source,target\n")
    command("predict", *TABLES)
    assert len(table("predictions.csv")) == 150


def test_the_weights_are_read_as_in_training(command):
    weight = table("friends.csv").columns[2]
    settings = ["--label", "segment", "--preset", "paper", "--epochs", "9", "--save_TSNE", "False", "--report", "False"]
    assert main(["train", *TABLES, "--weight", weight, *settings]) == 0
    command("predict", "--model", "train/latest", *TABLES)
    assert table("predictions.csv").equals(table("train/latest/predictions.csv").drop(columns="split"))


@pytest.mark.parametrize("classes", [[3, 10], [False, True], ["no", "yes"]])
def test_ids_and_classes_come_back_in_their_own_types(classes, tmp_path):
    numbers = np.arange(60)
    frame = pd.DataFrame(
        {"id": numbers + 100, "size": numbers % 2 + numbers / 200, "label": np.array(classes)[numbers % 2]}
    )
    edges = pd.DataFrame({"source": frame.id[:-2].to_numpy(), "target": frame.id[2:].to_numpy()})
    split = pd.DataFrame({"id": frame.id, "split": np.repeat(["train", "val", "test"], 20)})
    graph = mindgcn_api.load(edges=edges, nodes=frame, label="label")
    run = mindgcn_api.fit(graph, preset="paper", epochs=40, split_file=split)
    run.model.save(tmp_path)
    model = mindgcn_api.load_model(tmp_path)
    assert (model.predict(mindgcn_api.load(edges=edges, nodes=frame[["id", "size"]])) == frame.label).all()
    merged = frame.merge(pd.DataFrame(run.predictions), on=["id", "label"]).merge(split, on=["id", "split"])
    assert len(merged) == 60 and (merged.prediction == merged.label).all()
    assert model.class_names == tuple(classes)


def test_predictions_from_several_threads_are_right(saved_models):
    graph, models = saved_models
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda model: model.predict_proba(graph), models * 2))
    for model, probabilities in zip(models * 2, found, strict=True):
        np.testing.assert_array_equal(probabilities, model.predict_proba(graph))
