"""The panels that every run has."""

from base64 import b64encode
from typing import Any

import numpy as np
from markupsafe import Markup

from ...config import FIELDS, LOCAL_SETTINGS
from ...tasks.examples.results import PART_NAMES
from .. import plots
from ..canvas import MAP_LIMIT, dot_sizes
from ..diagnostics import LONGEST_NAME, Diagnostics, Pieces
from ..film import MILLISECONDS
from ..palette import MOST_LOOKS, look
from ..text import shortened

MAIN_SETTINGS = ("hidden1", "layers", "learning_rate", "weight_decay", "dropout", "seed", "device_target")
MOST_TILES, LONGEST_LINE = 5, 160
MOST_DESCRIBED = 20_000  # nodes; each adds about 100 bytes to the page


def result(found: Diagnostics) -> Pieces:
    target, metrics, tiles = found.target, found.findings.metrics, {} if found.judged_in_words else {"Score": "none"}
    runs, saved = metrics.get("runs", []), {}
    for part, name in (*(("test", name) for name in target.headline[:MOST_TILES]), ("val", target.metric)):
        metric, values = target.describe(name), [metrics.get(f"{part}_{name}{end}") for end in ("", "_std")]
        if values[0] is not None:
            title = f"{PART_NAMES[part].capitalize()} {metric.title}"
            tiles[title] = " ± ".join(metric.form.format(value) for value in values if value is not None)
            if runs[1:] and f"{part}_{name}" in runs[0]:
                saved[title] = f"Saved model: {metric.form.format(runs[0][f'{part}_{name}'])}"
    if "epoch_ms" in metrics:
        tiles["Per epoch"] = f"{metrics['epoch_ms']:,.1f} ms"
    yield found.html.terms(tiles, "headline", saved)
    if not found.judged_in_words:
        yield (
            "No score is possible, because every label was needed for training and none is left to check the model "
            f"against. How sure the model claims to be is unchecked too. Label more {found.noun}s to get a score."
        )
    if saved:
        yield (
            f"The large figures are means over {len(runs)} seeds. The rest of the page shows the saved model, that of "
            f"seed {runs[0]['seed']}."
        )
    yield from found.remarks()


def settings(found: Diagnostics) -> Pieces:
    every = {name: value for name, value in found.findings.settings.items() if value is not None}
    changed = [name for name in every if name not in LOCAL_SETTINGS and every[name] != FIELDS[name].default]
    main = {name: every.pop(name) for name in list(every) if name in MAIN_SETTINGS or name in changed}
    yield found.heading("Settings")
    yield from (each for each in found.findings.reasons if not each.startswith("Settings "))  # those list them too
    yield found.html.terms(main, "settings")
    yield found.folded("The other settings", [found.html.terms(every, "settings")])
    if found.graph.notes:
        yield found.folded("How the graph was read", found.graph.notes)


def curves(found: Diagnostics) -> Pieces:
    run, name, metric = found.findings, found.target.metric, found.target.describe()
    yield found.heading("Training")
    yield f"It ran for {len(run.history['epoch']):,} epochs. The weights of epoch {run.best_epoch} were kept."
    exact, text = run.metrics.get("runs", [{}])[0].get(f"val_{name}"), metric.form.format
    if exact is not None and text(exact) != text(run.history[f"val_{metric.short}"][run.best_epoch - 1]):
        yield (
            "The curves are quick estimates from each epoch. For the finished model, the validation "
            f"{metric.title} is {text(exact)}."
        )
    yield found.side_by_side(
        [found.chart("loss", plots.curves(run, "loss", "loss", "{:.3g}"))],
        [found.chart(name, plots.curves(run, metric.title, metric.short, metric.form))],
    )


def maps(found: Diagnostics) -> Pieces:
    drawn, colours = found.maps, found.maps.colours
    features, film = drawn.features, drawn.film  # in this order, since the film may still be under way
    frames, captions = film.frames if len(found.findings.snapshots) > 1 else (film.last_layout[None], [""])
    shares = 0.5 + np.concatenate([features[None], frames]) * [0.5, -0.5] / MAP_LIMIT  # from the top left corner
    data = _descriptions(found) | {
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
    yield found.heading("What the model learned")
    yield f"{drawn.note} Each dot is a node, and near nodes are alike." + " Choose a colour to see it alone." * bool(
        legend
    )
    still = found.chart("t-SNE", plots.maps(features, film.last_layout, colours, drawn.note))
    yield found.html.maps(data, legend, colours.steps, still)


def repeat(found: Diagnostics) -> Pieces:
    yield found.heading("Repeat this run")
    yield Markup("<pre>{}</pre>").format(found.findings.command)


def _descriptions(found: Diagnostics) -> dict[str, Any]:
    """The ids and some lines about the drawn nodes, and then about the others if the page has room for them all."""
    nodes, drawable, kinds = found.maps.sample, np.flatnonzero(found.maps.drawable), found.graph.kinds
    if len(drawable) <= MOST_DESCRIBED:
        nodes = np.concatenate([nodes, np.setdiff1d(drawable, nodes)])
    details = [[f"Degree {degree:,}"] for degree in found.graph.degrees[nodes]]
    if found.maps.shows_examples:
        parts = np.full(len(nodes), "not in the split", object)
        for part, members in found.split.parts().items():
            parts[np.isin(nodes, members)] = f"{PART_NAMES[part]} node"
        pieces = np.array_split(nodes, len(nodes) // 1000 + 1)  # to bound the memory with many classes
        answers = (lines for piece in pieces for lines in found.lines(piece))
        details = [
            [*lines, f"{degree} · {part}"] for lines, (degree,), part in zip(answers, details, parts, strict=True)
        ]
    absent = f"No {found.maps.kind}node has this id."
    if len(nodes) < len(drawable):
        absent = f"None of the {len(nodes):,} drawn nodes has this id. Look for the others in predictions.csv."
    return {
        "ids": found.graph.id_texts[nodes].tolist(),
        "details": ["\n".join(shortened(line, LONGEST_LINE) for line in lines) for lines in details],
        "kinds": list(kinds.names) if kinds else [],
        "absent": absent,
    }
