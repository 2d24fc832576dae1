"""report.html: one file, with everything in it, whose size does not grow with the graph."""

from pathlib import Path
from typing import Any

import numpy as np

from ..config import FIELDS, LOCAL_SETTINGS
from ..system.atomic import write_text
from ..tasks.scores import class_counts, predicted
from .census import degrees
from .figures import MAP_LIMIT, accuracy_name, legend_order, sample_note, save_picture, shortened
from .findings import Findings
from .palette import MOST_LOOKS, class_name, drawn_classes, look
from .plots import map_svg, maps_png, run_charts
from .review import PART_NAMES, Judged, parts_of_nodes, worth_labelling
from .templating import render
from .views import Views

LISTED_NODES = 10
LISTED_CLASSES = 100
CLASSES_PER_NODE = 4
LONGEST_NAME = 60
MAIN_SETTINGS = ("hidden1", "layers", "learning_rate", "weight_decay", "dropout", "seed", "device_target")


def write_page(views: Views, gif: bytes | None, folder: Path) -> None:
    charts = run_charts(views)
    write_text(folder / "report.html", page_text(views, charts, gif))
    for name, picture in {**charts, "t-SNE": maps_png(views)}.items():
        save_picture(folder / "plots" / f"{name}.png", picture)


def page_text(views: Views, charts: dict[str, bytes], gif: bytes | None) -> str:
    findings, graph = views.findings, views.findings.graph
    judged, counts = views.judged, degrees(graph)
    classes = drawn_classes(graph, findings.sample)
    layouts = {"features": views.features, "embeddings": views.embeddings}
    mistakes, sureness = judged.confident_mistakes(LISTED_NODES)
    drawn = _nodes(findings, findings.sample, counts)
    settings = {name: value for name, value in findings.settings.items() if value is not None}
    hover = {
        "nodes": drawn,
        # Each as a share of the picture's width and height, from its top left corner.
        "places": {name: (0.5 + xy * [0.5, -0.5] / MAP_LIMIT).round(4).tolist() for name, xy in layouts.items()},
        "classes": classes.tolist(),
        "names": {
            number: shortened(class_name(graph, number), LONGEST_NAME)
            for number in sorted({number for node in drawn for number in node["label"] + node["prediction"]})
        },
    }
    return render(
        "report.html",
        findings=findings,
        graph=graph,
        look=look,
        class_name=lambda number: shortened(class_name(graph, number), LONGEST_NAME),
        headline=_headline(findings),
        settings=settings,
        main_settings={
            name: value for name, value in settings.items() if name in MAIN_SETTINGS or _is_changed(name, value)
        },
        judged=judged,
        commonest_share=None if graph.multi_label else np.bincount(judged.labels).max() / len(judged.labels),
        charts=charts,
        class_scores=_class_scores(judged),
        maps={name: map_svg(layout, classes, name) for name, layout in layouts.items()},
        legend=legend_order(classes)[:MOST_LOOKS],
        sample_note=sample_note(graph, len(findings.sample)),
        hover=hover,
        gif=gif,
        mistakes=[
            {**node, "confidence": sure}
            for node, sure in zip(_nodes(findings, mistakes, counts), sureness, strict=True)
        ],
        to_label=_nodes(findings, worth_labelling(findings, counts, LISTED_NODES), counts),
    )


def _headline(findings: Findings) -> list[tuple[str, str]]:
    """Name and value of the figures at the top, the most telling first."""
    metrics, accuracy = findings.metrics, accuracy_name(findings.graph)
    figures = [
        ("test_f1_micro", "Test micro-F1", "{:.1%}"),
        ("test_accuracy", f"Test {accuracy}", "{:.1%}"),
        ("test_auc", "Test ROC AUC", "{:.3f}"),
        ("test_f1_macro", "Test macro-F1", "{:.1%}"),
        ("val_accuracy", f"Validation {accuracy}", "{:.1%}"),
        ("epoch_ms", "Per epoch", "{:,.1f} ms"),
    ]
    headline = []
    for key, name, form in figures:
        if metrics.get(key) is not None:
            values = (metrics[key], metrics.get(f"{key}_std"))
            headline.append((name, " ± ".join(form.format(value) for value in values if value is not None)))
    return headline


def _is_changed(setting: str, value: Any) -> bool:
    return setting not in LOCAL_SETTINGS and value != FIELDS[setting].default


def _class_scores(judged: Judged) -> list[dict[str, Any]]:
    hits, claimed, actual = class_counts(judged.probabilities, judged.labels)

    def ratio(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    return [
        {
            "number": number,
            "nodes": actual[number],
            "precision": ratio(hits[number], claimed[number]),
            "recall": ratio(hits[number], actual[number]),
            "f1": ratio(2 * hits[number], claimed[number] + actual[number]),
        }
        for number in np.sort(np.argsort(-actual, kind="stable")[:LISTED_CLASSES]).tolist()
    ]


def _nodes(findings: Findings, nodes: np.ndarray, counts: np.ndarray) -> list[dict[str, Any]]:
    """What the page says about each of these nodes."""
    graph, probabilities = findings.graph, findings.probabilities[nodes]
    parts = [*PART_NAMES.values(), "not in the split"]
    columns = {
        "id": [shortened(name, LONGEST_NAME) for name in graph.id_texts[nodes]],
        "degree": counts[nodes].tolist(),
        "part": [parts[number] for number in parts_of_nodes(findings)[nodes]],
        "confidence": probabilities.max(axis=1).astype(float).round(3).tolist(),
    }
    answers = {"label": np.asarray(graph.labels)[nodes], "prediction": predicted(probabilities, graph.multi_label)}
    for name, rows in answers.items():
        numbers = [np.flatnonzero(row == 1).tolist() for row in rows] if graph.multi_label else rows[:, None].tolist()
        columns[name] = [classes[:CLASSES_PER_NODE] for classes in numbers]
        columns[f"{name}_more"] = [max(len(classes) - CLASSES_PER_NODE, 0) for classes in numbers]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
