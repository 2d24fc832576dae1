"""The animation and the page, drawn from a made-up run whose classes drift apart."""

import dataclasses

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence
from report.made_up import AWKWARD, made_up_run, sections
from scipy.spatial.distance import pdist
from sklearn.neighbors import kneighbors_graph

from src.graph import UNLABELLED, Split
from src.report import animator, draw_run, render_page
from src.report import canvas as figures
from src.report.maps import Maps
from src.report.palette import HUES, MOST_LOOKS, look
from src.runs.findings import SAMPLE_SIZE
from src.system.progress import warn_once


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    findings, folder = made_up_run(name="../<i>a b", unlabelled=30), tmp_path_factory.mktemp("run")
    draw_run(findings, folder, animation=True, page=True)
    return findings, folder


def neighbours_alike(layout, classes):
    one, other = kneighbors_graph(layout, 5).nonzero()
    return (classes[one] == classes[other]).mean()


def test_a_run_gets_its_animation_page_and_plots(drawn):
    _, folder = drawn
    assert {path.name for path in folder.iterdir()} == {"t-SNE_visualization_on_i_a_b.gif", "report.html", "plots"}
    plots = {"loss", "accuracy", "calibration", "accuracy_by_degree", "confusion_matrix", "t-SNE"}
    assert {path.stem for path in (folder / "plots").iterdir()} == plots


def test_a_second_process_draws_the_very_same_files(drawn, tmp_path, monkeypatch):
    findings, alone = drawn
    monkeypatch.setattr("src.system.process.core_count", lambda: 2)
    monkeypatch.delattr("src.report.film.snapshot_layouts")  # so that this process cannot have drawn it
    with animator({}):
        draw_run(findings, tmp_path, animation=True, page=True)
    for path in alone.rglob("*.*"):
        assert (tmp_path / path.relative_to(alone)).read_bytes() == path.read_bytes()


def test_every_frame_has_each_class_in_its_own_colour(drawn):
    with Image.open(next(drawn[1].glob("*.gif"))) as gif:
        assert gif.n_frames >= 30
        for frame in ImageSequence.Iterator(gif):
            dots = frame.convert("RGB").crop((0, 0, 490, gif.height))  # without the legend
            colours = {"#" + bytes(colour).hex() for _, colour in dots.getcolors()}
            assert colours >= {look(number).colour for number in [*range(len(AWKWARD)), UNLABELLED]}


def test_nodes_glide_from_disorder_into_classes():
    findings = made_up_run()
    maps = Maps(findings)
    frames, captions = maps.film.frames
    assert np.allclose(frames[-1], maps.film.last_layout)
    assert [caption.split()[1] for caption in (captions[0], captions[-1])] == ["0", "11"]
    assert np.linalg.norm(np.diff(frames, axis=0), axis=2).mean(axis=1).max() < 0.08  # the picture is 2 wide
    assert neighbours_alike(frames[0], findings.graph.labels) < 0.3
    assert neighbours_alike(frames[-1], findings.graph.labels) > 0.95


def test_a_run_that_stops_at_once_still_has_an_animation(tmp_path):
    draw_run(made_up_run(snapshots=1), tmp_path, animation=True, page=False)
    (path,) = tmp_path.iterdir()
    with Image.open(path) as gif:
        assert gif.n_frames >= 30


@pytest.mark.parametrize(
    ("nodes", "classes", "multi_label"), [(3, 2, False), (200, 65, False), (20_000, 40, True)], ids=str
)
def test_files_stay_small_from_tiny_graphs_to_large(tmp_path, monkeypatch, nodes, classes, multi_label):
    monkeypatch.setattr("src.report.diagnostics.MOST_JUDGED", 5000)
    findings = made_up_run(nodes, [f"class {number}" for number in range(classes)], 2, multi_label)
    draw_run(findings, tmp_path, animation=True, page=True)
    assert next(tmp_path.glob("*.gif")).stat().st_size < 3e6
    page = (tmp_path / "report.html").read_bytes()
    assert len(page) < 10e6
    assert (f"{SAMPLE_SIZE:,} of {nodes:,} nodes".encode() in page) == (nodes > SAMPLE_SIZE)
    assert (b"a random 5,000 of the 6,666 test nodes" in page) == (nodes > SAMPLE_SIZE)


def test_without_test_nodes_the_page_judges_the_validation_nodes():
    findings = made_up_run(60, ("no", "yes"), 2)
    split = dataclasses.replace(findings.split, test=np.zeros(0, int))
    page = render_page(dataclasses.replace(findings, split=split, metrics={"test_accuracy": None, "val_accuracy": 0.5}))
    assert "On the 20 validation nodes" in page
    assert "Test accuracy" not in page


@pytest.mark.parametrize("multi_label", [False, True])
def test_with_only_training_nodes_the_page_says_that_no_score_is_possible(tmp_path, caplog, multi_label):
    findings, none = made_up_run(60, ("no", "yes"), 2, multi_label, unlabelled=58), np.zeros(0, int)
    history = {name: values for name, values in findings.history.items() if not name.startswith("val")}
    findings = dataclasses.replace(findings, split=Split(np.arange(2), none, none), metrics={}, history=history)
    draw_run(findings, tmp_path, animation=True, page=True)
    page = (tmp_path / "report.html").read_text()
    assert not caplog.messages
    assert "No score is possible" in page
    assert "<dt>Score</dt><dd>none</dd>" in page
    assert sections(page) == [
        "result",
        "settings",
        "curves",
        "maps",
        "worth_labelling",
        "repeat",
    ]
    assert not any("validation" in caption for caption in Maps(findings).film.frames[1])


def test_without_the_animation_the_page_has_no_player(tmp_path):
    draw_run(made_up_run(30), tmp_path, animation=False, page=True)
    assert 'id="play"' not in (tmp_path / "report.html").read_text()
    assert not list(tmp_path.glob("*.gif"))


def test_a_failed_animation_costs_one_line_and_not_the_page(tmp_path, caplog):
    findings = dataclasses.replace(made_up_run(30, ("a", "b")), snapshots=[])
    draw_run(findings, tmp_path, animation=True, page=True)
    (message,) = caplog.messages
    assert message.startswith("Could not draw the animation: ")
    assert (tmp_path / "report.html").exists()


def test_a_folder_that_cannot_be_written_only_warns(tmp_path, caplog):
    (tmp_path / "file").touch()
    draw_run(made_up_run(30, ("a", "b")), tmp_path / "file", animation=False, page=True)
    assert "Cannot write" in caplog.text


def test_ctrl_c_is_not_swallowed(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("src.report.maps.vector_layout", interrupt)
    with pytest.raises(KeyboardInterrupt):
        draw_run(made_up_run(30), tmp_path, animation=True, page=True)


@pytest.mark.parametrize("installed", [True, False])
def test_chinese_names_use_a_font_or_ask_once_for_one(installed, monkeypatch, caplog):
    if not installed:
        monkeypatch.setattr(figures, "CHINESE_FONTS", ())
    elif not set(figures.CHINESE_FONTS) & set(figures.font_manager.get_font_names()):
        pytest.skip("needs a Chinese font, such as fonts-wqy-microhei")
    warn_once.cache_clear()
    for _ in range(2):
        with figures.styled():
            figures.png(figures.chart("神经网络"))
    assert len(caplog.messages) == (0 if installed else 1)


# Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
def test_hues_stay_apart_for_colour_blind_readers(vision):
    rgb = np.array([to_rgb(colour) for colour in (*HUES, look(UNLABELLED).colour)])
    seen = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92) @ np.transpose(VISIONS[vision])
    to_xyz = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])
    x, y, z = np.cbrt(to_xyz @ seen.clip(0, 1).T)
    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > 15  # CIELAB distance


def test_each_class_has_a_colour_of_its_own():
    assert len({look(number).colour for number in range(MOST_LOOKS)}) == MOST_LOOKS >= 40
