"""A new target, a new kind of example and a new panel each take one class or function, and one entry in a list."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest
from made_up_targets import priced, with_signal
from report.made_up import made_up_run, sections

from src import MindGCNError, compare, evaluate, fit, inspect, load_model
from src.features.recognition import KnownNodes
from src.framework import ms, nn, ops
from src.graph import Split
from src.ops.product import as_tensor
from src.report import panels, render_page
from src.tasks import examples, targets
from src.tasks.examples.results import Draw
from src.tasks.examples.results import TestSet as HeldOut
from src.tasks.labels import Labels
from src.tasks.readout import Readout

QUICK = {"preset": "paper", "skip": True, "bias": True, "dropout": 0.0, "epochs": 60, "save_TSNE": False}


class PoissonLoss(nn.Cell):
    def construct(self, outputs, targets):
        return ops.sum(targets[:, :1] * (ops.exp(outputs) - targets[:, 1:] * outputs))


@dataclass(frozen=True)
class Counts(targets.Target):
    name, metrics = "counts", ("likelihood",)

    @staticmethod
    def suits(labels):
        return labels.values.dtype.kind == "f"

    def targets(self, labels, weight):
        return np.column_stack([np.full(len(labels), weight), labels])

    def objective(self):
        return PoissonLoss(), PoissonLoss()

    def epoch_metrics(self, statistics):
        return {"likelihood": -float(statistics[0])}

    def estimates(self, outputs):
        return np.exp(outputs)

    def scores(self, estimates, labels):
        return {"likelihood": float(np.mean(labels * np.log(estimates[:, 0]) - estimates[:, 0]))}


def test_a_new_target_gets_every_command(monkeypatch, tmp_path):
    monkeypatch.setattr(targets, "TARGETS", [Counts, *targets.TARGETS])
    graph, signal = with_signal(400)
    graph = replace(graph, labels=np.random.default_rng(0).poisson(np.exp(1 + 0.7 * signal)).astype(float))
    run = fit(graph, output_dir=tmp_path, **QUICK)
    model = load_model(tmp_path)
    assert np.corrcoef(np.log(model.predict(graph)), signal)[0, 1] > 0.8
    assert evaluate(model, graph)["test_likelihood"] == pytest.approx(run.metrics["test_likelihood"])
    assert sections((tmp_path / "report.html").read_text()) == ["result", "settings", "curves", "maps", "repeat"]
    assert model.explain(graph, "3").prediction == pytest.approx(model.predict(graph)[3], rel=1e-4)
    assert inspect(graph).facts["Target"].startswith("counts")
    assert [row["method"] for row in compare(graph, **QUICK | {"runs": 1, "epochs": 2}).rows] == ["MLP", "GCN"]


class SumOfEnds(Readout):
    def __init__(self, width, output_dim):
        super().__init__()
        self.weight = ms.Parameter(np.zeros((width, output_dim), np.float32), "edges.weight")

    def construct(self, vectors, step):
        return ops.matmul(ops.sum(ops.gather(vectors, step["ends"], 0), 1), self.weight), 0.0


def ends_of(graph):
    return np.column_stack(graph.adjacency.nonzero())


@dataclass
class OneStep:
    draw: Draw

    def __len__(self):
        return 1

    def epoch(self, seed):
        return iter([self.draw])


@dataclass(frozen=True)
class Edges(examples.Examples):
    """An edge's label comes from the sum of those at its ends."""

    name, noun, vector_width = "edges", "edge", 8

    @staticmethod
    def suits(graph):
        return True

    @staticmethod
    def labels(graph):
        sums = graph.labels[ends_of(graph)].sum(axis=1)
        if graph.name == "numbers":
            return Labels(graph.name, sums, np.ones(len(sums), bool))
        return Labels(graph.name, (sums > np.quantile(sums, 0.8)).astype(int), np.ones(len(sums), bool), ("no", "yes"))

    @staticmethod
    def names(graph, rows, in_text):
        return examples.Pairs.names(graph, ends_of(graph)[rows], in_text)

    @staticmethod
    def split(graph, config):
        return graph, Split(*np.array_split(np.random.default_rng(0).permutation(graph.adjacency.nnz), 3))

    def readout(self, output_dim):
        return SumOfEnds(self.vector_width, output_dim)

    def sampler(self, data, target, part, rank, workers):
        rows, graph = data.split.parts()[part], data.graph
        weights = as_tensor(target.targets(self.labels(graph).values[rows], 1 / len(rows)), np.float32)
        step = partial(dict, ends=as_tensor(ends_of(graph)[rows], np.int32))
        return OneStep(Draw(data.prepared, np.arange(graph.num_nodes), lambda _: weights, 1.0, 0, step))

    def outputs(self, encoded):
        return encoded.outputs[ends_of(encoded.graph)].sum(axis=1) @ encoded.weights["edges.weight"]

    def test_sets(self, target, graph, remembered, count, same_nodes):
        if (KnownNodes.from_arrays(remembered).match(graph, None, same_nodes).places < 0).any():
            raise MindGCNError("Only the training graph can be scored.")
        test = remembered["known.test"]
        return {"test": HeldOut(graph, Split(test[:0], test[:0], test), "test edges")}


@pytest.mark.parametrize(("name", "metric", "panel"), [("numbers", "r2", "coverage"), ("classes", "auc", "likeliest")])
def test_a_new_kind_of_example_goes_with_the_targets_that_there_are(monkeypatch, tmp_path, name, metric, panel):
    monkeypatch.setattr(examples, "EXAMPLES", [Edges, *examples.EXAMPLES])
    graph = replace(priced(300), name=name)
    run = fit(graph, output_dir=tmp_path, position=name == "classes", **QUICK)
    target, best = run.model.task.target, run.findings.best_epoch - 1
    in_step = run.findings.history[f"val_{target.describe().short}"][best]  # by the readout, and not by `outputs`
    assert in_step == pytest.approx(run.metrics[f"val_{target.metric}"], abs=0.02)
    model, page = load_model(tmp_path), (tmp_path / "report.html").read_text()
    assert evaluate(model, graph)[f"test_{metric}"] == pytest.approx(run.metrics[f"test_{metric}"])
    assert run.metrics[f"test_{metric}"] > 0.7 and len(model.predict(graph)) == graph.adjacency.nnz
    assert list(run.predictions)[:3] == ["source", "target", "prediction"] and "split" in run.predictions
    assert panel in sections(page) and "test edges" in page and "test nodes" not in page
    assert inspect(graph).facts["Split"].endswith("test edges")
    with pytest.raises(MindGCNError, match="cannot be explained"):
        model.explain(graph, "3")


def test_a_new_panel_is_shown_where_it_suits_and_its_text_stays_text(monkeypatch):
    def errors(found):
        yield found.heading("<Errors>")
        yield f"<{(~found.correct).sum()}> of them"

    def for_numbers(found):
        yield "never shown"

    added = [panels.Panel(errors, panels.ClassDiagnostics), panels.Panel(for_numbers, panels.NumberDiagnostics)]
    monkeypatch.setattr(panels, "PANELS", added)
    page = render_page(made_up_run(30))
    assert sections(page) == ["errors"] and "<h2>&lt;Errors&gt;</h2>\n<p>&lt;" in page
