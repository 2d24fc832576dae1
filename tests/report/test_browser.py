"""The page as a reader meets it in Chromium, on a desktop and on a phone."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from made_up_targets import authors_and_papers
from report.made_up import AWKWARD, made_up_outputs, made_up_run
from scipy.spatial.distance import cdist
from sklearn.metrics import confusion_matrix

from src.report import render_page
from src.report.canvas import MAP_LIMIT
from src.report.maps import Maps
from src.report.palette import look

IS_IN_VIEW = """element => {
    const box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""
PIXELS = "canvas => canvas.toDataURL()"
COLOUR_AT = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
SPLIT_WORDS = """cells => cells.flatMap(cell => [...cell.childNodes]).filter(text => text.data).flatMap(text =>
    [...text.data.matchAll(/\\w+/g)].filter(word => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }))"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*quiet, "--no-first-run", "--disable-sync"])


@pytest.fixture(scope="module")
def toy():
    findings = made_up_run(name="<i>a b", unlabelled=30)
    return findings, render_page(findings)


@pytest.fixture(params=[1200, 390])
def visit(request, browser, tmp_path):
    """Opens a page, which must then raise no error and ask for no other file."""
    page, events = browser.new_page(viewport={"width": request.param, "height": 700}, has_touch=True), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    path = tmp_path / "report.html"

    def open_page(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
        return page

    yield open_page
    page.close()
    assert set(events) == {path.as_uri()}


def test_names_stay_text_and_each_setting_stands_once(visit, toy):
    findings, page = toy[0], visit(toy[1])
    assert page.inner_text("h1") == findings.graph.name
    assert page.inner_text("pre") == findings.command
    assert page.inner_text(".headline dd") == f"{findings.metrics['test_accuracy']:.1%}"
    assert page.locator(".legend .chip span").all_text_contents() == [*AWKWARD, "no label"]
    assert "Colour shows a node's label." in page.inner_text("#maps")
    assert page.text_content("#settings").count("hidden1") == 1
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_a_chosen_node_stays_ringed_in_both_pictures_and_nothing_covers_it(visit, toy):
    findings, page = toy[0], visit(toy[1])
    views, canvases = Maps(findings), page.locator("canvas").all()
    places = [0.5 + layout * [0.5, -0.5] / MAP_LIMIT for layout in (views.features, views.film.last_layout)]
    node = np.minimum(*(np.sort(cdist(each, each))[:270, 1] for each in places)).argmax()  # the least covered
    label, prediction = findings.graph.labels[node], findings.estimates[node].argmax()

    def point(picture, node):
        return dict(zip("xy", places[picture][node] * canvases[picture].bounding_box()["width"], strict=True))

    canvases[0].hover(position=point(0, node))
    lines = [f"Node {findings.graph.ids[node]}", f"Label: {AWKWARD[label]}", f"Prediction: {AWKWARD[prediction]}"]
    assert page.inner_text("#node").splitlines()[:3] == lines
    canvases[0].tap(position=point(0, node))
    page.mouse.wheel(0, 400)
    canvases[1].hover(position=point(1, node + 1))
    assert page.inner_text("#node").splitlines()[:3] == lines
    for picture, (canvas, ring) in enumerate(zip(canvases, page.locator(".ring").all(), strict=True)):
        box, around, words = (each.bounding_box() for each in (canvas, ring, page.locator("#node")))
        centre = [around[axis] + 8 - box[axis] for axis in "xy"]
        assert centre == pytest.approx(list(point(picture, node).values()), abs=1)
        assert words["y"] >= box["y"] + box["height"] or words["y"] + words["height"] <= box["y"]
        assert "#" + bytes(canvas.evaluate(COLOUR_AT, list(places[picture][node]))[:3]).hex() == look(label).colour


def test_a_class_is_shown_alone_until_it_is_tapped_again_or_all_are_chosen(visit, toy):
    page = visit(toy[1])
    everything, first = page.locator(".legend button").all()[:2]

    def state():
        pressed = page.locator('[aria-pressed="true"]').all_text_contents()
        looks = first.evaluate("button => ['borderColor', 'background'].map(name => getComputedStyle(button)[name])")
        return pressed, looks, page.eval_on_selector("canvas", PIXELS)

    everything.tap()
    before = state()
    for undo in (first, everything):
        first.tap()
        assert all(now != then for now, then in zip(state(), before, strict=True))
        undo.tap()
        assert state() == before


def test_a_node_is_found_by_its_id_and_kept_until_another_class_is_chosen(visit, toy):
    findings, page = toy[0], visit(toy[1])
    own, other = (page.locator(f'.legend button[value="{number}"]') for number in (2, 3))
    ring, name = page.locator(".ring").first, findings.graph.ids[7]
    other.tap()
    page.fill("#find", name)
    assert page.inner_text("#node").splitlines()[:2] == [f"Node {name}", f"Label: {AWKWARD[2]}"]
    assert page.inner_text('[aria-pressed="true"]') == "All"
    place = 0.5 + Maps(findings).features[7] * [0.5, -0.5] / MAP_LIMIT
    shares = ring.evaluate("ring => [ring.style.left, ring.style.top].map(parseFloat)")
    assert shares == pytest.approx(100 * place, abs=0.01)
    own.tap()
    assert ring.is_visible()
    other.tap()
    assert not ring.is_visible() and page.inner_text("#node") == page.input_value("#find") == ""
    page.fill("#find", "constructor")
    assert page.inner_text("#node") == "No node has this id."


@pytest.fixture(scope="module")
def partly_drawn():
    """Two pages that draw only the first 20 authors. The second has no room to describe the others."""
    findings = made_up_outputs(authors_and_papers())
    findings = replace(findings, sample=findings.sample[:20], snapshots=[])
    with pytest.MonkeyPatch.context() as patch:
        whole = render_page(findings)
        patch.setattr("src.report.panels.every_run.MOST_DESCRIBED", 59)
        return whole, render_page(findings)


def test_the_search_says_when_a_node_is_not_drawn(visit, partly_drawn):
    def find(text):
        page.fill("#find", text)
        return page.locator(".ring").first.is_visible(), *page.inner_text("#node").splitlines()

    page = visit(partly_drawn[0])
    assert find("3")[:2] == find(" Author:3 ")[:2] == (True, "Node author:3")
    is_ringed, heading, label, *_ = find("45")
    assert (is_ringed, heading) == (False, "Node author:45 is not among the drawn dots.") and "Label" in label
    assert find("paper:3") == (False, "No author node has this id.")
    page = visit(partly_drawn[1])
    assert find("45") == (False, "None of the 20 drawn nodes has this id. Look for the others in predictions.csv.")


@pytest.fixture(scope="module", params=[15, 50])
def many_classes(request):
    names = [f"Probabilistic_Methods in electroencephalography, {number}" for number in range(request.param)]
    findings = made_up_run(900, names, 1)
    return findings, render_page(findings)


def test_the_confusion_matrix_keeps_its_headings_in_view(visit, many_classes):
    page = visit(many_classes[1])
    page.set_viewport_size(page.viewport_size | {"height": 400})
    page.locator(".confusion td").last.evaluate("cell => cell.scrollIntoView({block: 'end'})")
    for heading in (".confusion thead th", ".confusion tbody th > span"):
        assert page.locator(heading).last.evaluate(IS_IN_VIEW)


def test_the_animation_plays_pauses_and_prints_the_epoch_that_was_kept(visit, toy):
    page = visit(toy[1])
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # from here on, only the test moves time
    canvas = page.locator("canvas").last
    last = canvas.evaluate(PIXELS)
    assert page.inner_text("#epoch").split()[1] == "11"
    page.click("#play")
    page.clock.run_for(1000)
    page.click("#play")
    paused = canvas.evaluate(PIXELS)
    page.clock.run_for(1000)
    assert canvas.evaluate(PIXELS) == paused != last
    assert 1 < int(page.input_value("#frame")) < 40
    page.pdf()
    assert page.inner_text("#epoch").split()[1] == "11"


def test_many_classes_with_long_names_can_be_read(visit, many_classes):
    findings, page, test = many_classes[0], visit(many_classes[1]), many_classes[0].split.test
    expected = confusion_matrix(findings.graph.labels[test], findings.estimates[test].argmax(axis=1))
    assert list(map(int, page.locator(".confusion td").all_inner_texts())) == expected.ravel().tolist()
    sizes = page.eval_on_selector_all("td, th", "all => all.map(cell => parseFloat(getComputedStyle(cell).fontSize))")
    assert min(sizes) >= 12
    hidden = "all => all.filter(box => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth).length"
    assert page.eval_on_selector_all(".scroll", hidden) == (findings.graph.num_classes > 15)
    assert page.eval_on_selector_all(".chip span", SPLIT_WORDS) == []
