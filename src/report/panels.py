"""report.html: one file, with everything in it, whose size is bounded however large the graph.

The page shows the panels that the task names. A panel is a function here, which returns its values or None if it has
nothing to show, and a macro of the same name in panels.html. A value that is `bytes` is a chart, also saved as a file.
"""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

import numpy as np

from ..config import FIELDS, LOCAL_SETTINGS
from ..tasks.formatting import amount, chance
from ..tasks.intervals import PERCENT
from ..tasks.reviews.review import PART_NAMES
from . import plots
from .canvas import MAP_LIMIT, dot_sizes
from .film import MILLISECONDS
from .palette import MOST_LOOKS, look
from .templating import render
from .text import shortened
from .views import LONGEST_NAME, Views

Values = dict[str, Any]

LISTED_NODES, LISTED_CLASSES, CONFUSED_CLASSES, LONGEST_LINE = 10, 100, 50, 160
MOST_DESCRIBED = 20_000  # nodes; each adds about 100 bytes to the page
MAIN_SETTINGS = ("hidden1", "layers", "learning_rate", "weight_decay", "dropout", "seed", "device_target")
PANELS: dict[str, Callable[[Views], Values | None]] = {}  # in the order of the page


def fill_page(views: Views) -> tuple[str, dict[str, bytes]]:
    """The page's text, and its charts by name."""
    names = sorted({"result", "settings", *views.findings.task.panels, "repeat"}, key=list(PANELS).index)
    panels = {name: values for name in names if (values := PANELS[name](views)) is not None}
    charts = {name: value for values in panels.values() for name, value in values.items() if isinstance(value, bytes)}
    found, graph = views.findings, views.findings.graph
    shared = {"look": look, "class_name": lambda number: _class_name(views, number), "judged": views.judged}
    shared |= {"sizes": views.review.sizes, "examples": views.review.examples, "column": views.column}
    return render("report.html", panels=panels, findings=found, graph=graph, task=found.task, **shared), charts


def panel(function: Callable[[Views], Values | None]) -> Callable[[Views], Values | None]:
    PANELS[function.__name__] = function
    return function


@panel
def result(views: Views) -> Values:
    task, metrics, tiles = views.findings.task, views.findings.metrics, {} if views.judged else {"Score": "none"}
    runs, saved = metrics.get("runs", []), {}
    for part, name in (*(("test", name) for name in task.headline), ("val", task.metric)):
        metric, values = task.describe(name), [metrics.get(f"{part}_{name}{end}") for end in ("", "_std")]
        if values[0] is not None:
            title = f"{PART_NAMES[part].capitalize()} {metric.title}"
            tiles[title] = " ± ".join(metric.form.format(value) for value in values if value is not None)
            if runs[1:] and f"{part}_{name}" in runs[0]:
                saved[title] = f"Saved model: {metric.form.format(runs[0][f'{part}_{name}'])}"
    if "epoch_ms" in metrics:
        tiles["Per epoch"] = f"{metrics['epoch_ms']:,.1f} ms"
    return {"tiles": tiles, "saved": saved, "runs": runs, "remarks": views.review.remarks()}


@panel
def precision_recall(views: Views) -> Values | None:
    if not (views.judged and views.review.ranking.scores()):
        return None
    ranking, (hits, claimed, actual) = views.review.ranking, views.review.tally
    marked = (hits / actual, hits / claimed) if claimed else None
    curve = plots.precision_recall(ranking.recall, ranking.precision, marked, _sought(views, 18))
    return {"precision_recall": curve, "marked": marked}


@panel
def top_nodes(views: Views) -> Values | None:
    if not (views.judged and views.review.ranking.scores()):
        return None
    rows = [
        {"Top": f"{depth:,}", "Down to": chance(lowest), "Found": f"{hits:,}", "Precision": f"{precision:.1%}"}
        | {"Recall": f"{recall:.1%}"}
        for depth, lowest, hits, precision, recall in views.review.top_nodes()
    ]
    return {"rows": rows, "sought": _sought(views)}


@panel
def likeliest(views: Views) -> Values:
    """Training nodes are left out, since the model has been told their class."""
    review = views.review
    return {
        "sought": _sought(views),
        "unlabelled": _node_rows(views, review.likeliest(review.unlabelled), without=("Label",)),
        "flagged": review.flagged(review.unlabelled),
        "among": len(review.unlabelled),
        "held_out": _node_rows(views, review.likeliest(review.nodes), without=("Prediction",)),
    }


@panel
def predicted_against_true(views: Views) -> Values | None:
    if not views.judged:
        return None
    dots, unit = views.review.dots(), views.review.task.band_unit or views.review.task.unit
    values = {"sample": dots.shape[1] if dots.shape[1] < len(views.review.nodes) else 0, "logarithmic": bool(unit)}
    values["has_intervals"] = views.review.task.has_intervals
    return values | {"predicted_against_true": plots.predicted_against_true(dots, unit, views.column)}


@panel
def coverage(views: Views) -> Values | None:
    if not views.judged:
        return None
    bands = views.review.coverage_by_size()
    rows = [
        {"Prediction": name, "Nodes": f"{size:,}", "Inside": f"{share:.1%}", "Median width": amount(width)}
        for name, size, share, width in bands
    ]
    return {"rows": rows, "coverage": plots.coverage(bands, PERCENT / 100, views.column)}


@panel
def largest_errors(views: Views) -> Values | None:
    return mistakes(views)


@panel
def ranking(views: Views) -> Values | None:
    if not views.judged:
        return None
    edges, others, to_pass = views.review.pair_scores()
    return {"ranking": plots.pair_scores(edges, others, to_pass), "marked": to_pass is not None}


@panel
def suggested_links(views: Views) -> Values:
    rows = [
        {"Source": shortened(source, LONGEST_NAME), "Target": shortened(target, LONGEST_NAME)}
        | {"Score": f"{score:.2f}", "Shared neighbours": f"{shared:,}"}
        for (source, target), score, shared in views.review.suggestions(LISTED_NODES)
    ]
    return {"rows": rows, "sources": len(views.review.sources)}


@panel
def settings(views: Views) -> Values:
    every = {name: value for name, value in views.findings.settings.items() if value is not None}
    changed = [name for name in every if name not in LOCAL_SETTINGS and every[name] != FIELDS[name].default]
    main = {name: every.pop(name) for name in list(every) if name in MAIN_SETTINGS or name in changed}
    reasons = [reason for reason in views.findings.reasons if not reason.startswith("Settings ")]  # those list them too
    return {"main": main, "others": every, "reasons": reasons}


@panel
def curves(views: Views) -> Values:
    found, metric = views.findings, views.findings.task.describe()
    charts: Values = {"loss": plots.curves(found, "loss", "loss", "{:.3g}")}
    charts[found.task.metric] = plots.curves(found, metric.title, metric.short, metric.form)
    exact, estimates = found.metrics.get("runs", [{}])[0].get(f"val_{found.task.metric}"), f"val_{metric.short}"
    if exact is None or metric.form.format(exact) == metric.form.format(found.history[estimates][found.best_epoch - 1]):
        return charts
    return charts | {"revised": f"{metric.title} is {metric.form.format(exact)}"}


@panel
def classes(views: Views) -> Values | None:
    return {"rows": views.review.class_scores(views.review.largest_classes(LISTED_CLASSES))} if views.judged else None


@panel
def confusion(views: Views) -> Values | None:
    if not views.judged:
        return None
    numbers = views.review.largest_classes(CONFUSED_CLASSES)
    counts, shares = views.review.confusion(numbers)
    names = [_class_name(views, number) for number in numbers]
    values = {"numbers": numbers, "names": names, "counts": counts, "shares": shares}
    return values | {"confusion_matrix": plots.confusion(names, counts, shares, views.column)}


@panel
def calibration(views: Views) -> Values | None:
    return {"calibration": plots.calibration(*views.review.calibration())} if views.judged else None


@panel
def by_degree(views: Views) -> Values | None:
    if not views.judged:
        return None
    title = views.findings.task.describe("accuracy").title
    return {"accuracy_by_degree": plots.by_degree(title, views.review.accuracy_by_degree())}


@panel
def maps(views: Views) -> Values:
    found, colours = views.findings, views.colours
    features, film = views.features, views.film  # in this order, since the film may still be under way
    frames, captions = film.frames if len(found.snapshots) > 1 else (film.last_layout[None], [""])
    shares = 0.5 + np.concatenate([features[None], frames]) * [0.5, -0.5] / MAP_LIMIT  # from the top left corner
    data = _descriptions(views) | {
        "classes": colours.groups.tolist(),
        "looks": [
            {"number": number, "size": size, **look(number, colours.steps)._asdict()}
            for number, size in dot_sizes(colours).items()
        ],
        "positions": b64encode((shares.clip(0, 1) * 65535).round().astype(">u2").tobytes()).decode(),
        "captions": captions,
        "milliseconds": MILLISECONDS,
    }
    legend = {number: shortened(name, LONGEST_NAME) for number, name in list(colours.names.items())[:MOST_LOOKS]}
    still = plots.maps(features, film.last_layout, colours, views.note)
    return {"data": data, "note": views.note, "legend": legend, "steps": colours.steps, "t-SNE": still}


@panel
def mistakes(views: Views) -> Values | None:
    return {"rows": _node_rows(views, views.review.mistakes())} if views.judged else None


@panel
def worth_labelling(views: Views) -> Values:
    rows = _node_rows(views, views.review.worth_labelling(), without=("Label",))
    return {"rows": rows, "all_labelled": views.findings.graph.labelled[views.review.drawable].all()}


@panel
def repeat(views: Views) -> Values:
    return {"command": views.findings.command}


def _descriptions(views: Views) -> Values:
    """The ids and some lines about the drawn nodes, and then about the others if the page has room for them all."""
    review, nodes, kinds = views.review, views.sample, views.findings.graph.kinds
    drawable = np.flatnonzero(review.drawable)
    if len(drawable) <= MOST_DESCRIBED:
        nodes = np.concatenate([nodes, np.setdiff1d(drawable, nodes)])
    pieces = np.array_split(nodes, len(nodes) // 1000 + 1)  # to bound the memory with many classes
    details = (lines for piece in pieces for lines in review.details(piece))
    absent = f"No {views.kind}node has this id."
    if len(nodes) < len(drawable):
        absent = f"None of the {len(nodes):,} drawn nodes has this id. Look for the others in predictions.csv."
    return {
        "ids": review.names(nodes),
        "details": ["\n".join(shortened(line, LONGEST_LINE) for line in lines) for lines in details],
        "kinds": list(kinds.names) if kinds else [],
        "absent": absent,
    }


def _sought(views: Views, most: int = LONGEST_NAME) -> str:
    """The rare class in words. A name such as "yes" means little without its column."""
    name = shortened(views.review.name, most)
    return f"{shortened(views.column, most)} = {name}" if views.column else f"the class {name}"


def _class_name(views: Views, number: int) -> str:
    return shortened(views.findings.graph.class_texts[number], LONGEST_NAME)


def _node_rows(views: Views, ranked: np.ndarray, without: tuple[str, ...] = ()) -> list[Values]:
    review, nodes = views.review, ranked[:LISTED_NODES]
    return [
        {"Node": shortened(name, LONGEST_NAME)}
        | {shortened(title, 40): cell for title, cell in answer.items() if title not in without}
        | {"Degree": f"{degree:,}"}
        for name, answer, degree in zip(review.names(nodes), review.answers(nodes), review.degrees[nodes], strict=True)
    ]
