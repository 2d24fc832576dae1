"""A graph too large to predict whole gives the same outputs in chunks."""

import numpy as np
import pytest
from small_models import VARIANTS, random_graph, random_model

from src.runtime import inference


@pytest.mark.parametrize("sparse_features", [False, True])
@pytest.mark.parametrize("variant", [name for name, settings in VARIANTS.items() if settings.get("hops", 1) <= 1])
def test_layer_by_layer_is_exact(variant, sparse_features, monkeypatch):
    settings = VARIANTS[variant]
    graph = random_graph(90, multi_label=settings.get("multi_label", False), sparse_features=sparse_features)
    model = random_model(graph, **settings)
    whole = model.outputs(graph)

    monkeypatch.setattr(inference, "WHOLE_BYTES", 0)
    monkeypatch.setattr(inference, "CHUNK_BYTES", 12_000)
    in_chunks = model.outputs(graph)

    assert isinstance(in_chunks.logits.base.base, np.memmap)
    np.testing.assert_allclose(in_chunks.logits, whole.logits, atol=1e-4)
    np.testing.assert_allclose(in_chunks.embeddings, whole.embeddings, atol=1e-4)
