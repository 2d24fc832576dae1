"""Writes the tables of docs/speed.md and docs/accuracy.md, and the chart, from benchmarks/results."""

import json
import re
import statistics
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
CONTENDERS = ("mindgcn", "PyG", "DGL")


def table(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def fill(page, name, text):
    """Replace what stands between the page's two marks of this name."""
    mark, path = f"<!-- {name} -->", DOCS / page
    written, count = re.subn(f"{mark}.*{mark}", f"{mark}\n{text}\n{mark}", path.read_text(), flags=re.S)
    assert count == 1, f"{page} lacks {mark}"
    path.write_text(written)


def speed_up(found):
    ours, *peers = found["ms"].values()
    return min(peers) / ours


def publish_speed(order):
    results = json.loads((HERE / "results" / "speed.json").read_text())
    cases = [results[key] for key in order if key in results]

    def cells(values, show):
        return [show(values[name]) if name in values else "" for name in CONTENDERS]

    def milliseconds(value):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    rows = [[case["title"], *cells(case["ms"], milliseconds), f"**{speed_up(case):.1f}×**"] for case in cases]
    fill("speed.md", "times", table(["Milliseconds", *CONTENDERS, "Against the faster"], rows))
    rows = [
        [
            case["title"],
            " / ".join(filter(None, cells(case["megabytes"], "{:,.0f}".format))),
            " / ".join(filter(None, cells(case["accuracy"], lambda value: f"{100 * value:.1f}"))),
            f"{case['ms']['mindgcn'] / case['floor_ms']:.1f}×" if "floor_ms" in case else "",
        ]
        for case in cases
        if "megabytes" in case
    ]
    fill(
        "speed.md",
        "checks",
        table(["mindgcn / PyG / DGL", "Peak MB", "Accuracy %", "Our time ÷ matrix products"], rows),
    )

    figure = Figure(figsize=(8, 0.3 * len(cases) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([case["title"].replace("`", "") for case in cases], list(map(speed_up, cases)), color="#0072B2")
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.01)
    axes.set_xlabel("Times as fast as the faster of PyG and DGL")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


def publish_accuracy(cells, order, presets):
    def score(cell):
        return f"{statistics.mean(cell['scores']):.1f} ± {statistics.stdev(cell['scores']):.1f}" if cell else ""

    def seconds(name):
        return " / ".join(
            f"{cells[name, each]['cpu_seconds_per_run']:.0f}" for each in ("auto", "best") if (name, each) in cells
        )

    def change_by_noise(name):
        if (name, "with noise") not in cells:
            return ""
        pairs = zip(cells[name, "with noise"]["scores"], cells[name, "auto"]["scores"], strict=False)
        return f"{statistics.mean(noisy - plain for noisy, plain in pairs):+.1f}"

    presets = [preset for preset in presets if preset != "with noise"]
    rows = [
        [name, *(score(cells.get((name, preset))) for preset in presets), change_by_noise(name), seconds(name)]
        for name in order
    ]
    header = ["Test score, %", *presets, "auto, with a random column", "Seconds per run, auto / best"]
    fill("accuracy.md", "scores", table(header, rows))


if __name__ == "__main__":
    import accuracy
    from cases import CASES

    publish_speed([*CASES, "predict", "process", "process_100"])
    publish_accuracy(accuracy.finished(), accuracy.GRAPHS, accuracy.PRESETS)
