"""t-SNE on a grid, against the exact sums and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness
from sklearn.preprocessing import normalize

from src.report.layouts import vector_layout
from src.report.tsne import repulsion


@pytest.mark.parametrize("spread", [1, 3, 10])
def test_the_repulsion_is_close_to_the_sum_over_all_pairs(spread):
    points = np.random.default_rng(0).normal(scale=spread, size=(1000, 2)) @ [1, 1j]
    gaps = points[:, None] - points
    similarity = 1 / (1 + np.abs(gaps) ** 2)
    exact = (similarity**2 * gaps).sum(axis=1) / similarity.sum()
    assert np.linalg.norm(repulsion(points) - exact) < 0.15 * np.linalg.norm(exact)


def test_neighbours_are_kept_as_well_as_by_scikit_learn():
    digits = normalize(load_digits().data[:400])
    reference = trustworthiness(digits, TSNE(random_state=0).fit_transform(digits))
    assert trustworthiness(digits, vector_layout(digits)) > reference - 0.01


@settings(max_examples=40)
@given(st.integers(1, 50), st.sampled_from([1, 2, 3, 40]), st.sampled_from([0, 0.05, 1]), st.booleans())
def test_any_vectors_get_a_layout_inside_the_square(rows, columns, density, dense):
    vectors = sparse.csr_array(sparse.random(rows, columns, density, dtype=np.float32, random_state=0))
    layout = vector_layout(vectors.toarray() if dense else vectors)
    assert layout.shape == (rows, 2)
    assert np.abs(layout).max() <= 1 + 1e-6
