"""The three backends of the sparse product, and the blocks that they multiply, against float64 SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.config import ConfigGCN
from src.framework import Tensor, ms, ops
from src.ops import product as products
from src.ops.cpu import packed
from src.ops.cpu.blocks import BlockCutter
from src.ops.dropout import Dropout
from src.ops.product import Product, store

BACKENDS = ("compiled", "portable", "dense")
seeds = st.integers(0, 2**30)


def random_matrix(rows, columns, seed, density=0.2):
    return sparse.csr_array(sparse.random(rows, columns, density, random_state=seed, dtype=np.float32))


def random_graph(nodes, seed, density=0.1):
    upper = sparse.triu(random_matrix(nodes, nodes, seed, density), 1)
    return sparse.csr_array(upper + upper.T)


def normalised(adjacency, loop=1.0):
    looped = adjacency.toarray().astype(np.float64) + loop * np.eye(adjacency.shape[0])
    scale = looped.sum(axis=1) ** -0.5
    return scale[:, None] * looped * scale


@pytest.mark.parametrize("backend", BACKENDS)
@given(rows=st.integers(1, 30), columns=st.integers(1, 30), width=st.integers(1, 140), seed=seeds)
def test_value_and_gradient(backend, rows, columns, width, seed):
    matrix, random = random_matrix(rows, columns, seed), np.random.default_rng(seed)
    dense, outer = random.normal(size=(columns, width)), random.normal(size=(rows, width))
    stored, product = store(matrix, backend, room=seed % 200), Product()

    def weighted(operand):
        return (product(stored, operand) * Tensor(outer, ms.float32)).sum()

    operand = Tensor(dense, ms.float32)
    np.testing.assert_allclose(product(stored, operand).asnumpy(), matrix @ dense, atol=1e-4)
    np.testing.assert_allclose(ms.grad(weighted)(operand).asnumpy(), matrix.T @ outer, atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_half_precision_sums_past_2048(backend):
    ones = store(sparse.csr_array(np.ones((1, 5000), np.float32)), backend, np.float16)
    assert Product()(ones, Tensor(np.ones((5000, 2)), ms.float16)).asnumpy().tolist() == [[5000, 5000]]


@given(seed=seeds, rate=st.sampled_from([0.1, 0.5, 0.8]), width=st.sampled_from([3, 16, 40]))
def test_every_backend_drops_the_same_values_forward_and_back(seed, rate, width):
    matrix, product = random_matrix(60, 50, seed, 0.5), Product()
    operand = Tensor(np.random.default_rng(seed).normal(size=(50, width)), ms.float32)

    def dropped(backend):
        return Dropout(rate, ConfigGCN(aggregation=backend), width=50)(store(matrix, backend), Tensor([seed], ms.int32))

    masked = dropped("dense").asnumpy()
    assert np.count_nonzero(masked) / matrix.nnz == pytest.approx(1 - rate, abs=0.06)
    np.testing.assert_allclose(masked[masked != 0], matrix.toarray()[masked != 0] / (1 - rate), rtol=1e-5)
    for backend in ("compiled", "portable"):
        stored = dropped(backend)
        np.testing.assert_allclose(product(stored, operand).asnumpy(), masked @ operand.asnumpy(), atol=1e-3)
        gradient = ms.grad(lambda dense, stored=stored: product(stored, dense).sum())(operand).asnumpy()
        np.testing.assert_allclose(gradient[:, 0], masked.sum(axis=0), atol=1e-3)


@pytest.mark.parametrize("width", [5, 16, 100])
def test_threads_share_a_skewed_matrix(three_threads, width):
    matrix = sparse.csr_array(sparse.vstack([random_matrix(1, 3000, 0, 1), random_matrix(99, 3000, 1, 0.001)]))
    dense, out = np.random.default_rng(0).random((3000, width), np.float32), np.full((100, width), np.nan, np.float32)
    packed.multiply(packed.pack(matrix, with_transpose=False), dense, out, False, 0, 0.0)
    np.testing.assert_allclose(out, matrix @ dense, rtol=1e-4)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
def test_the_portable_product_works_in_pieces_forwards_and_backwards(monkeypatch, compiled):
    monkeypatch.setattr(products, "PIECE_VALUES", 4 * 50)
    matrix, product = random_matrix(20, 30, 0, 0.3), Product()
    dense, outer = (np.random.default_rng(0).random((rows, 4), np.float32) for rows in matrix.shape[::-1])
    stored, weights, gathered, gather = store(matrix, "portable"), Tensor(outer), [], ops.gather

    def counting_gather(source, places, axis):
        gathered.append(len(places))
        return gather(source, places, axis)

    def weighted(operand):
        return (product(stored, operand) * weights).sum()

    if not compiled:
        monkeypatch.setattr(ops, "gather", counting_gather)
    step = ms.value_and_grad(weighted)
    value, gradient = (ms.jit(step) if compiled else step)(Tensor(dense))
    assert value.item() == pytest.approx((matrix @ dense * outer).sum(), rel=1e-5)
    np.testing.assert_allclose(gradient.asnumpy(), matrix.T @ outer, atol=1e-4)
    assert compiled or gathered == [50, 50, 50, 30] * 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_compiled_function_multiplies_by_each_matrix_that_it_is_given(backend):
    product = Product()
    multiply = ms.jit(product)
    for factor in range(1, 5):
        matrix = store(sparse.csr_array(np.eye(3, dtype=np.float32) * factor), backend)
        assert multiply(matrix, ops.ones((3, 1))).asnumpy().ravel().tolist() == [factor] * 3


@given(nodes=st.integers(2, 40), layers=st.integers(1, 4), loop=st.sampled_from([0.5, 1, 3]), seed=seeds)
def test_blocks_give_the_rows_of_the_whole_product(nodes, layers, loop, seed):
    adjacency, random = random_graph(nodes, seed), np.random.default_rng(seed)
    wanted, values = random.permutation(nodes)[: nodes // 2], random.normal(size=nodes)
    needed, blocks = BlockCutter(adjacency, loop).cut(wanted, layers)
    result = values[needed]
    for block in blocks:
        result = block @ result
    exact = np.linalg.matrix_power(normalised(adjacency, loop), layers) @ values
    np.testing.assert_allclose(result, exact[wanted], atol=1e-5)


def test_sampled_blocks_are_unbiased():
    adjacency, values = random_graph(60, 0, 0.6), np.random.default_rng(0).random(60)
    cutter, draws = BlockCutter(adjacency, 1.0), []
    for seed in range(2000):
        needed, (block,) = cutter.cut(np.arange(10), 1, fanout=4, seed=seed)
        draws.append(block @ values[needed])
    assert np.diff(block.indptr).max() == 5
    np.testing.assert_allclose(np.mean(draws, axis=0), (normalised(adjacency) @ values)[:10], rtol=0.03)
