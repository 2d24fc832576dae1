"""A graph too large to predict whole gives the same outputs in chunks."""

import numpy as np
import pytest
from small_models import VARIANTS, random_graph, random_model

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.features.prepared import PreparedGraph
from src.runtime import inference


@pytest.mark.parametrize("sparse_features", [False, True])
@pytest.mark.parametrize("variant", [name for name, settings in VARIANTS.items() if settings.get("hops", 1) <= 1])
def test_layer_by_layer_is_exact(variant, sparse_features, monkeypatch):
    settings = VARIANTS[variant]
    graph = random_graph(90, multi_label=settings.get("multi_label", False), sparse_features=sparse_features)
    model = random_model(graph, **settings)
    whole = model.applied_to(graph).encoded()

    monkeypatch.setattr(inference, "WHOLE_BYTES", 0)
    monkeypatch.setattr(inference, "CHUNK_BYTES", 12_000)
    in_chunks = model.applied_to(graph).encoded()

    assert isinstance(in_chunks.outputs.base.base, np.memmap)
    np.testing.assert_allclose(in_chunks.outputs, whole.outputs, atol=1e-4)
    np.testing.assert_allclose(in_chunks.hidden, whole.hidden, atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"hops": 0, "norm": "batch"}, {"head": True, "skip": True}, {"precision": "fp16"}], ids=str
)
def test_layers_without_a_block_give_the_same_in_bands(settings, monkeypatch):
    graph = random_graph(90)
    applied = random_model(graph, **settings).applied_to(graph)
    whole, in_bands, banded_layers = applied.encoded(), inference.Predictor._in_bands, []
    monkeypatch.setattr(inference, "BAND_BYTES", 1000)
    monkeypatch.setattr(
        inference.Predictor, "_in_bands", lambda *given: banded_layers.append(given) or in_bands(*given)
    )
    banded = applied.on(graph).encoded()
    assert banded_layers
    np.testing.assert_allclose(banded.outputs, whole.outputs, atol=1e-5)
    np.testing.assert_allclose(banded.hidden, whole.hidden, atol=1e-5)


def test_the_estimate_counts_the_portable_products_messages():
    graph = random_graph(200, degree=60)
    preparation, sizes = random_model(graph).preparation, {}
    for backend in ("compiled", "portable"):
        prepared = PreparedGraph.of(graph, preparation, ConfigGCN(hidden1=256, aggregation=backend))
        sizes[backend] = inference.bytes_to_predict_whole(prepared, 3)
    assert sizes["portable"] - sizes["compiled"] == 2 * 4 * 256 * (prepared.cutter.adjacency.nnz + 200)


def test_a_small_card_predicts_in_chunks_or_says_why_it_cannot(monkeypatch):
    graph = random_graph(90)
    model = random_model(graph)
    whole = model.applied_to(graph).encoded().outputs
    monkeypatch.setattr(inference, "card_bytes", lambda: 20_000)
    in_chunks = model.applied_to(graph).encoded().outputs
    assert isinstance(in_chunks.base.base, np.memmap)
    np.testing.assert_allclose(in_chunks, whole, atol=1e-4)
    with pytest.raises(MindGCNError, match="--device_target CPU"):
        random_model(graph, hops=2).predict(graph)


@pytest.mark.parametrize("settings", [VARIANTS["teleport"], {"layers": 1, "hops": 2, "input_norm": True}])
def test_one_convolution_over_several_hops_is_exact_in_chunks(settings, monkeypatch):
    graph = random_graph(90)
    applied = random_model(graph, **settings).applied_to(graph)
    whole = applied.encoded().outputs
    monkeypatch.setattr(inference, "WHOLE_BYTES", 0)
    monkeypatch.setattr(inference, "CHUNK_BYTES", 12_000)
    in_chunks = applied.on(graph).encoded().outputs
    assert isinstance(in_chunks.base.base, np.memmap)
    np.testing.assert_allclose(in_chunks, whole, atol=1e-4)
