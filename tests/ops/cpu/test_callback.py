"""What happens when a kernel fails, and on a system without custom operators."""

import platform
import sys
from dataclasses import replace

import numpy as np
import pytest
from small_models import random_graph

import src as mindgcn_api
from src.framework import Tensor, ms, nn, ops
from src.ops.cpu.callback import Callback, kernel_route
from src.ops.cpu.compiling import kernel
from src.ops.cpu.native import Vector
from src.ops.cpu.threads import on_threads, share
from src.ops.step import CompiledStep


@kernel
def scale(values: Vector, out: Vector, factor: float) -> None:
    if values[0] < 0:
        raise ValueError("negative")
    for place in range(len(values)):
        out[place] = factor * values[place]


class Doubling(nn.Cell):
    def __init__(self):
        super().__init__()
        self.double = Callback(scale, lambda shape: (shape,), 2)

    def construct(self, values):
        return self.double(self.double(values))


@pytest.mark.parametrize(("route", "kind"), [("shared memory", "aot"), ("copies", "pyfunc")])
def test_a_compiled_step_raises_its_kernels_error(monkeypatch, route, kind):
    if route == "copies":
        monkeypatch.setenv("MS_CUSTOM_AOT_WHITE_LIST", "/nowhere")
    cell = Doubling()
    assert (kernel_route(), cell.double.func_type) == (route, kind)
    step = CompiledStep(cell).bind()
    assert step(Tensor([1.0, 3.0])).asnumpy().tolist() == [4, 12]
    with pytest.raises(ValueError, match="negative"):
        step(Tensor([-1.0, 1.0]))


@pytest.mark.parametrize("wrong", [Tensor([[1.0]]), Tensor([1], ms.int32)], ids=["rank", "type"])
def test_a_kernel_is_never_entered_with_another_kind_of_tensor(wrong):
    with pytest.raises((ValueError, TypeError), match="The kernel scale cannot take"):
        CompiledStep(Doubling()).bind()(wrong)


@kernel
def number_or_fail(owners, room, part, parts):
    scratch = np.empty(room if part else 1)
    for place in share(len(owners), part, parts):
        scratch[0] = part
        owners[place] = scratch[0]


@kernel
def on_four_threads(owners, room):
    on_threads(number_or_fail, 4, (owners, room))


def test_threads_all_finish_and_the_failure_of_any_is_raised():
    owners = np.full(8, -1)
    on_four_threads(owners, 1)
    assert owners.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    with pytest.raises(MemoryError):
        on_four_threads(owners, 2**57)


def test_a_kernels_error_in_a_users_own_jit_raises_and_spoils_nothing_else(monkeypatch):
    adj, layer = mindgcn_api.normalized_adjacency(random_graph(30)), mindgcn_api.GraphConvolution(6, 3)
    printed = []
    monkeypatch.setattr(sys, "unraisablehook", printed.append)
    with pytest.raises(RuntimeError):
        ms.jit(layer)(adj, ops.ones((29, 6))).asnumpy()
    assert "(30, 30), (29, 3)" in str(printed[0].exc_value)
    assert layer(adj, ops.ones((30, 6))).shape == (30, 3)
    assert CompiledStep(Doubling()).bind()(Tensor([1.0])).item() == 4


def test_every_use_of_a_model_works_where_custom_operators_are_refused(monkeypatch, tmp_path):
    graph = random_graph(60, sparse_features=True)
    settings = {"preset": "paper", "epochs": 3, "bias": True, "norm": "layer", "hops": 2, "node_dropout": 0.1}
    on_linux = mindgcn_api.fit(graph, **settings).model
    expected = on_linux.predict_proba(graph)
    on_linux.save(tmp_path)

    def refuse(*_):
        raise AssertionError("a custom operator was used")

    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(Callback, "__init__", refuse)
    monkeypatch.setattr(Callback, "__call__", refuse)
    assert kernel_route() is None
    stored, trained = mindgcn_api.load_model(tmp_path), mindgcn_api.fit(graph, **settings).model
    assert trained.config == replace(on_linux.config, aggregation="portable")
    for model in (stored, trained):
        np.testing.assert_allclose(model.predict_proba(graph), expected, atol=1e-3)
    assert stored.explain(graph, "n1").probability == pytest.approx(expected[1].max(), abs=1e-4)
    stored.export(tmp_path / "gcn.mindir")
    assert (tmp_path / "gcn.mindir").stat().st_size
