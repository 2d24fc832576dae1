"""The named data sets: Planetoid files, their download, and the built-in ones."""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from graph_checks import assert_same_graph, refusal

from src.formats import download, load


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINDGCN_MIRROR", str(tmp_path / "no-mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def cora_files(real_data, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    for file in (real_data / "planetoid").glob("ind.cora.*"):
        shutil.copyfile(file, folder / file.name)
    return folder


@pytest.fixture
def mirror(cora_files, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=cora_files)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MINDGCN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield cora_files
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "counts", "training", "unlabelled"),
    [
        ("Cora", (2708, 5278, 1433, 7), 140, 0),
        ("Citeseer", (3327, 4552, 3703, 6), 120, 15),
        ("Pubmed", (19717, 44324, 500, 3), 60, 0),
    ],
)
def test_published_counts_and_split(real_data, name, counts, training, unlabelled):
    graph = load(real_data / "planetoid", dataset=name.lower())
    (split,) = graph.splits
    assert (graph.name, (~graph.labelled).sum()) == (name, unlabelled)
    assert (graph.num_nodes, graph.num_edges, graph.features.shape[1], graph.num_classes) == counts
    assert [len(nodes) for nodes in split.parts().values()] == [training, 500, 1000]
    assert set(np.bincount(graph.labels[split.train])) == {20}
    assert set(graph.adjacency.data) == {1}
    # Test rows put on the wrong nodes would agree with their neighbours only by chance.
    edges = graph.undirected[split.test].tocoo()
    assert np.mean(graph.labels[split.test[edges.row]] == graph.labels[edges.col]) > 0.7


def test_a_set_named_and_numbered_as_nell_is():
    """Its name has dots, and its test nodes lie scattered among nodes that have no row."""
    rows = np.eye(2)[[0, 1, 0, 1, 1, 0]]
    parts = {"y": rows[:2], "allx": rows[:4], "ally": rows[:4], "tx": rows[4:], "ty": rows[4:]}
    for part, value in (parts | {"graph": {node: [(node + 1) % 10] for node in range(10)}}).items():
        Path(f"ind.nell.0.01.{part}").write_bytes(pickle.dumps(value, protocol=2))
    Path("ind.nell.0.01.test.index").write_text("8\n5\n")
    graph = load(Path.cwd())
    assert (graph.name, graph.labels.tolist()) == ("nell.0.01", [0, 1, 0, 1, -1, 0, -1, -1, 1, -1])


def test_a_folder_of_several_sets_means_cora(real_data):
    assert load(real_data / "planetoid").name == "Cora"
    assert "only citeseer, cora, pubmed" in refusal(real_data / "planetoid", dataset="reddit")


@pytest.mark.parametrize("part", ["allx", "ally", "graph", "test.index", "tx", "ty", "y"])
def test_a_truncated_or_missing_file_is_named(cora_files, part):
    file = cora_files / f"ind.cora.{part}"
    file.write_bytes(file.read_bytes()[:1000])
    assert f"Cannot read {file}" in refusal(cora_files)
    file.unlink()
    assert f"lacks {file.name}" in refusal(cora_files)


def test_code_in_a_file_is_not_run(cora_files):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    (cora_files / "ind.cora.graph").write_bytes(pickle.dumps(MakesAFolder()))
    assert "mkdir, which is not data" in refusal(cora_files)
    assert not Path("ran").exists()


def test_download_by_name_or_into_a_new_folder(mirror):
    assert_same_graph(load("Cora"), load(mirror))
    assert_same_graph(load(Path("elsewhere/cora")), load(mirror))
    assert sorted(file.name for file in Path("data/cora").iterdir()) == sorted(file.name for file in mirror.iterdir())


def test_a_folder_as_the_mirror(cora_files, monkeypatch):
    monkeypatch.setenv("MINDGCN_MIRROR", str(cora_files))
    assert load(dataset="cora").num_edges == 5278


def test_a_wrong_hash_leaves_nothing_and_can_be_retried(mirror):
    original = (mirror / "ind.cora.ty").read_bytes()
    (mirror / "ind.cora.ty").write_bytes(original + b" ")
    message = refusal(Path("data/cora"))
    assert all(words in message for words in ("hash", "ind.cora.allx", "into data/cora", "MINDGCN_MIRROR"))
    assert not any(Path("data/cora").iterdir())
    (mirror / "ind.cora.ty").write_bytes(original)
    assert load(Path("data/cora")).name == "Cora"


def test_files_of_the_users_own_are_used_as_they_are(cora_files):
    shutil.copytree(cora_files, "data/cora")
    Path("data/cora/ind.cora.y").write_bytes(pickle.dumps(np.zeros((70, 7))))
    assert len(load("cora").splits[0].train) == 70


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MINDGCN_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "timed out" in refusal("pubmed")


def test_digits_links_each_image_to_its_ten_nearest():
    graph = load("digits")
    assert (graph.name, graph.features.shape, graph.num_classes) == ("Digits", (1797, 64), 10)
    for node in range(0, 1797, 100):
        distances = np.square(graph.features - graph.features[node]).sum(axis=1)
        assert set(graph.adjacency[[node]].indices) == set(np.argsort(distances, kind="stable")[1:11])


def test_karate():
    graph = load("karate")
    assert (graph.name, graph.num_nodes, graph.num_edges, graph.class_names) == (
        "Karate",
        34,
        78,
        ("Mr. Hi", "Officer"),
    )


def test_flags_that_name_no_graph_or_two():
    assert "--dataset" in refusal()
    assert "Choose from cora" in refusal(dataset="coar")
    assert "Add --edges" in refusal(nodes="people.csv")
    assert "Two graphs" in refusal("karate", edges="friends.csv")
    assert "--label does not apply" in refusal("karate", label="club")


def test_a_missing_file_is_reported_before_numpy_loads():
    script = "import sys; from src.cli import main; main(['convert', '--data_dir', 'absent']); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert result.stderr == "Error: absent does not exist. Check the path.\n"
    assert "numpy" not in result.stdout.split()
