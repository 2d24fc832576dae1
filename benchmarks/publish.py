"""Writes the measured tables of the docs, and the chart of docs/speed.md, from benchmarks/results."""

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


def mean_and_deviation(values, factor=1, digits=1):
    deviation = f" ± {factor * statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{factor * statistics.mean(values):.{digits}f}{deviation}"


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
        table(["mindgcn / PyG / DGL", "Peak MB", "Test score, %", "Our time ÷ matrix products"], rows),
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


def publish_commands(results, order):
    commands, both = [results[key] for key in order if key in results], ("release", "now")
    compared = [
        [
            found["title"],
            *(f"{found['seconds'][name]:.1f}" for name in both),
            f"**{found['seconds']['release'] / found['seconds']['now']:.1f}×**",
            " / ".join(f"{100 * found['accuracy'][name]:.1f}" for name in both),
        ]
        for found in commands
        if "release" in found["seconds"]
    ]
    alone = [[found["title"], f"{found['seconds']['now']:.1f}"] for found in commands if len(found["seconds"]) == 1]
    if compared:
        header = ["Seconds", "Last release", "Now", "Speed-up", "Test accuracy, %, then / now"]
        fill("speed.md", "release", table(header, compared))
    if alone:
        fill("speed.md", "commands", table(["Command", "Seconds"], alone))


def publish_links(cells, graphs, vectors, million):
    def of_graph(name, key="score"):
        return [cell[key] for cell in cells if cell["graph"] == name]

    def best_of(heuristics):
        means = {title: 100 * statistics.mean(each[title] for each in heuristics) for title in heuristics[0]}
        best = max(means, key=means.get)
        return f"{means[best]:.1f} ({best})"

    def row(name):
        metric = {"hits_at_100": "Hits@100", "auc": "AUC"}[of_graph(name, "metric")[0]]
        left_out = 100 * sum(of_graph(name, "left_out")) / sum(of_graph(name, "test_edges"))
        ranking = mean_and_deviation(of_graph(name), 100), best_of(of_graph(name, "heuristics"))
        top = (
            mean_and_deviation(of_graph(name, "recall_at_10"), 100),
            best_of(of_graph(name, "heuristics_recall_at_10")),
        )
        return [name, f"{left_out:.0f}", metric, *ranking, *top]

    header = ["Graph", "Test edges left out", "Metric", "mindgcn", "Best heuristic"]
    header += ["Recall in the top 10", "Best heuristic's recall"]
    text = table(header, [row(name) for name in graphs if of_graph(name)])
    if of_graph(vectors):
        accuracy = mean_and_deviation(of_graph(vectors), 100)
        text += (
            f"\n\nCora's vectors, learned without any label, give an accuracy of {accuracy} % "
            "on its public split under scikit-learn's\ndefault logistic regression."
        )
    fill("links.md", "scores", text)
    header = ["Nodes", "Seconds", "Processor seconds", "Peak GB", "Test AUC, %", "Share of the exact top 10, %"]
    for cell in (cell for cell in cells if cell["graph"] == million):
        costs = str(cell["seconds"]), str(cell["cpu_seconds"]), f"{cell['peak_gb']:.1f}"
        shares = (f"{100 * cell[key]:.1f}" for key in ("score", "of_exact_top_10"))
        fill("links.md", "million", table(header, [["1,000,000", *costs, *shares]]))


def publish_tables(runs, titles):
    def row(title, own):
        form = (1, 3) if own[0]["metric"] == "r2" else (100, 1)
        scores = (
            mean_and_deviation([run[name] for run in own], *form) if name in own[0] else ""
            for name in ("mindgcn", "trees", "trees on our inputs")
        )
        return [title, *scores, f"{statistics.mean(run['cpu_seconds'] for run in own):.0f}"]

    by_title = {title: [run for run in runs if run["case"] == case] for case, title in titles.items()}
    header = ["Test score", "Defaults", "Trees", "Trees on our inputs", "Processor seconds"]
    fill("features.md", "trees", table(header, [row(title, own) for title, own in by_title.items() if own]))


def publish_accuracy(cells, order, presets):
    def score(cell):
        return mean_and_deviation(cell["scores"]) if cell else ""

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
    import commands
    import links
    import tables
    from cases import CASES

    publish_speed([*CASES, "predict", "process", "process_100"])
    publish_accuracy(accuracy.finished(), accuracy.GRAPHS, accuracy.PRESETS)
    publish_links(links.cells(), links.GRAPHS, links.VECTORS, links.MILLION)
    publish_tables(tables.finished().values(), tables.TITLES)
    publish_commands(commands.finished(), commands.COMMANDS)
