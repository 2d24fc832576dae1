"""The animation and the page, drawn from a made-up run whose classes drift apart."""

import dataclasses
import shutil

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence
from scipy import sparse, special
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.neighbors import kneighbors_graph

from src.graph import UNLABELLED, Graph, Split, numbered
from src.report import draw_run, figures, render_page
from src.report.animation import glide, key_snapshots
from src.report.census import degrees
from src.report.findings import SAMPLE_SIZE, Findings, Snapshot, sample_nodes
from src.report.layouts import snapshot_layouts, vector_layout
from src.report.palette import HUES, MOST_LOOKS, look
from src.report.review import Judged, worth_labelling
from src.tasks.scores import score

AWKWARD = ("<script>alert(1)</script>", "$x_$", "_hidden", "神经网络", "a & \"b\" 'c'")
CENTRES = "all => all.map(dot => dot.getBoundingClientRect()).map(b => [b.x + b.width / 2, b.y + b.height / 2])"


def made_up_run(nodes=300, names=AWKWARD, snapshots=12, multi_label=False, name="Toy", unlabelled=0):
    random, count = np.random.default_rng(0), len(names)
    classes = np.arange(nodes) % count
    ones = np.eye(count, dtype=np.int8)[classes]
    if multi_label:
        ones |= random.random(ones.shape) < 0.1
    labels = ones.copy() if multi_label else classes.copy()
    labels[nodes - unlabelled :] = UNLABELLED
    edges = random.integers(nodes, size=(2, 3 * nodes))
    adjacency = sparse.csr_array((np.ones(3 * nodes, np.float32), tuple(edges)), shape=(nodes, nodes))
    ids = np.array([f"</script><b>{number}" for number in range(nodes)], dtype=object)
    graph = Graph(adjacency, ids, labels=labels, class_names=tuple(names), name=name)
    split = Split(*np.array_split(np.arange(nodes - unlabelled), 3))
    logits = 3 * ones + random.normal(size=ones.shape) - 2
    probabilities = special.expit(logits) if multi_label else special.softmax(logits, axis=1)
    noise, centres, sample = random.normal(size=(nodes, 8)), random.normal(size=(count, 8)), sample_nodes(graph)
    stages = [noise + 3 * (epoch / max(snapshots - 1, 1)) * centres[classes] for epoch in range(snapshots)]
    curve = np.linspace(0.9, 0.1, snapshots).tolist()
    return Findings(
        graph=graph,
        split=split,
        features=sparse.csr_array(np.maximum(noise, 0)),
        probabilities=probabilities,
        embeddings=stages[-1],
        history={"epoch": range(snapshots), **dict.fromkeys(["train_loss", "val_loss", "train_acc", "val_acc"], curve)},
        best_epoch=snapshots - 1,
        metrics={f"test_{key}": value for key, value in score(probabilities[split.test], labels[split.test]).items()},
        settings={"hidden1": 8},
        reasons=["Because <i>."],
        command="mindgcn train --label '<b>'",
        sample=sample,
        snapshots=[Snapshot(epoch, 0.5, stage[sample]) for epoch, stage in enumerate(stages)],
    )


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    findings, folder = made_up_run(name="../<i>a b", unlabelled=30), tmp_path_factory.mktemp("run")
    draw_run(findings, folder, animation=True, page=True)
    return findings, folder


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*quiet, "--no-first-run", "--disable-sync"])


def neighbours_alike(layout, classes):
    one, other = kneighbors_graph(layout, 5).nonzero()
    return (classes[one] == classes[other]).mean()


def test_a_run_gets_its_animation_page_and_plots(drawn):
    _, folder = drawn
    assert {path.name for path in folder.iterdir()} == {"t-SNE_visualization_on_i_a_b.gif", "report.html", "plots"}
    plots = {"loss", "accuracy", "calibration", "accuracy_by_degree", "confusion_matrix", "t-SNE"}
    assert {path.stem for path in (folder / "plots").iterdir()} == plots


def test_every_frame_has_each_class_in_its_own_colour(drawn):
    with Image.open(next(drawn[1].glob("*.gif"))) as gif:
        assert gif.n_frames >= 30
        for frame in ImageSequence.Iterator(gif):
            dots = frame.convert("RGB").crop((0, 0, 490, gif.height))  # without the legend
            colours = {"#" + bytes(colour).hex() for _, colour in dots.getcolors()}
            assert colours >= {look(number).colour for number in [*range(len(AWKWARD)), UNLABELLED]}


def test_nodes_glide_from_disorder_into_classes():
    findings = made_up_run()
    earlier = [snapshot.embeddings for snapshot in key_snapshots(findings.snapshots)[:-1]]
    final = vector_layout(findings.embeddings)
    frames, _ = glide(snapshot_layouts(earlier, final))
    assert np.allclose(frames[-1], final)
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
    monkeypatch.setattr("src.report.review.MOST_JUDGED", 5000)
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

    monkeypatch.setattr("src.report.views.vector_layout", interrupt)
    with pytest.raises(KeyboardInterrupt):
        draw_run(made_up_run(30), tmp_path, animation=True, page=True)


@pytest.mark.parametrize("installed", [True, False])
def test_chinese_names_use_a_font_or_ask_once_for_one(installed, monkeypatch, caplog):
    if not installed:
        monkeypatch.setattr(figures, "CHINESE_FONTS", ())
    elif not set(figures.CHINESE_FONTS) & set(figures.font_manager.get_font_names()):
        pytest.skip("needs a Chinese font, such as fonts-wqy-microhei")
    figures._ask_for_a_font.cache_clear()
    for _ in range(2):
        with figures.styled():
            figures.png(figures.chart("神经网络"))
    assert len(caplog.messages) == (0 if installed else 1)


def test_the_review_agrees_with_a_direct_count():
    findings = made_up_run(unlabelled=30)
    graph, test, judged = findings.graph, findings.split.test, Judged.of(findings)
    prediction, confidence = findings.probabilities.argmax(axis=1), findings.probabilities.max(axis=1)
    confusion = metrics.confusion_matrix(graph.labels[test], prediction[test])
    assert np.array_equal(judged.confusion(np.array([0, 2, 3])), confusion[np.ix_([0, 2, 3], [0, 2, 3])])
    wrong = sorted(test[prediction[test] != graph.labels[test]], key=lambda node: -confidence[node])
    assert judged.confident_mistakes(3)[0].tolist() == wrong[:3]
    band = test[np.isin(degrees(graph)[test], [4, 5, 6, 7])]
    assert ("4–7", len(band), (prediction == graph.labels)[band].mean()) in judged.accuracy_by_degree(degrees(graph))

    hub = 270 + degrees(graph)[270:].argmax()
    findings.probabilities[hub] = 0.2
    suggested = worth_labelling(findings, degrees(graph), 10)
    assert suggested[0] == hub
    assert not graph.labelled[suggested].any()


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


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_works_offline_in_a_browser(browser, drawn, width):
    findings, folder = drawn
    page, events = browser.new_page(viewport={"width": width, "height": 900}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    address = (folder / "report.html").as_uri()
    page.goto(address)

    assert page.inner_text("h1") == findings.graph.name
    assert page.inner_text("pre") == findings.command
    assert page.inner_text(".headline dd") == f"{findings.metrics['test_accuracy']:.1%}"
    assert [text[1:] for text in page.locator(".legend button").all_text_contents()] == [*AWKWARD, "no label"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    for name, number in (("features", 0), ("embeddings", 1)):
        page.locator(f"#{name}").scroll_into_view_if_needed()
        page.evaluate("new Promise(requestAnimationFrame)")  # scrolling hides the tip, so let it finish
        dots = page.eval_on_selector_all(f'[id="{name}-class:{number}"] use', CENTRES)
        gaps = np.sort(cdist(dots, page.eval_on_selector_all(f"#{name} use", CENTRES)))[:, 1]
        page.mouse.move(*dots[gaps.argmax()])  # the dot of this class that others cover least
        node = np.flatnonzero(findings.graph.labels == number)[gaps.argmax()]
        assert page.inner_text("#tip").splitlines()[:3] == [
            f"Node {findings.graph.ids[node]}",
            f"Label: {AWKWARD[number]}",
            f"Prediction: {AWKWARD[findings.probabilities[node].argmax()]}",
        ]
        assert page.is_visible("#tip")
    page.click(".legend button")
    opacities = page.eval_on_selector_all('#features g[id*="-class:"]', "all => all.map(g => g.style.opacity)")
    assert opacities.count("1") == 1
    assert events == [address]


def test_large_graphs_are_sampled_the_same_way_each_time():
    graph = Graph(sparse.csr_array((9000, 9000), dtype=np.float32), numbered(9000))
    assert len(set(sample_nodes(graph))) == SAMPLE_SIZE
    assert np.array_equal(sample_nodes(graph), sample_nodes(graph))
