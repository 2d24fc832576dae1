"""The product that skips zeros, against NumPy in float64."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

from src.config import ConfigGCN
from src.framework import Tensor, ms, nn
from src.gcn import GCN
from src.ops import affine
from src.ops.addition import Sum
from src.ops.convolution import Transform
from src.ops.cpu import skipping
from src.ops.cpu.threads import LIMITS
from src.ops.product import store
from src.ops.step import CompiledStep

# Any size, and those around the edges of a word of bits, a tile and a panel.
sizes = st.integers(1, 300) | st.sampled_from([1, 63, 64, 65, 127, 128, 129, 192, 256])
GUARD = 200


def operands(seed, rows, depth, width, filled, unused=0):
    random = np.random.default_rng(seed)
    shapes = (rows + unused, depth), (depth, width), (rows, width), (width,), (rows, width)
    h, *others = (random.standard_normal(shape, np.float32) for shape in shapes)
    return h * (random.random(h.shape) < filled), *others


def exact(h, weight, addend, bias, gradient, rectified):
    """The result, and the gradients of h, the weight and the bias."""
    h, weight, gradient = (each.astype(np.float64) for each in (h, weight, gradient))
    used, of_h = h[: len(gradient)], np.zeros_like(h)
    of_h[: len(used)] = gradient @ weight.T * (used != 0 if rectified else 1)
    return used @ weight + addend + bias, of_h, used.T @ gradient, gradient.sum(0)


def between_guards(shape):
    """An array of NaN in the middle of a longer one, which shows a value left out or written out of bounds."""
    return np.full(np.prod(shape) + 2 * GUARD, np.nan, np.float32)[GUARD:-GUARD].reshape(shape)


def by_kernels(h, weight, addend, bias, gradient, rectified=True):
    results = [between_guards(each.shape) for each in (gradient, h, weight, bias)]
    skipping.multiply(h, weight, addend, bias, results[0])
    skipping.multiply_back(h, weight, gradient, *results[1:], rectified)
    assert all(np.isnan(each.base[:GUARD]).all() and np.isnan(each.base[-GUARD:]).all() for each in results)
    return results


@settings(max_examples=150)
@given(sizes, sizes, sizes, st.sampled_from([0, 0.25, 1]), st.integers(0, 2), st.booleans(), st.booleans())
@example(1000, 130, 200, 0.25, 1, True, True)
def test_value_and_gradients(rows, depth, width, filled, unused, one_row, rectified):
    h, weight, addend, bias, gradient = operands(rows, rows, depth, width, filled, unused)
    arguments = h, weight, addend[:1] if one_row else addend, bias, gradient, rectified
    expected, usual = exact(*arguments), LIMITS.copy()
    for threads in (1, 3):
        LIMITS[:] = threads, 1
        try:
            results = by_kernels(*arguments)
        finally:
            LIMITS[:] = usual
        for place in (0, 1, 2, 3) if rectified else (0, 2, 3):
            np.testing.assert_allclose(results[place], expected[place], atol=3e-4)


@pytest.mark.parametrize("width", [5, 40, 200])
@pytest.mark.parametrize("place", [(3, 2), (69, 69)])
def test_nan_reaches_its_own_row_and_no_other(width, place):
    h, *others = operands(0, 70, 70, width, 0.25)
    h[place] = np.nan
    out, of_h, of_weight, _ = by_kernels(h, *others)
    assert np.isnan(out[place[0]]).all() and np.isnan(of_weight[place[1]]).all()
    assert np.isnan(out).sum() == np.isnan(of_weight).sum() == width
    assert np.isfinite(of_h).all()


def test_shapes_that_do_not_fit_are_refused():
    h, weight, addend, bias, _ = operands(0, 4, 5, 6, 1)
    with pytest.raises(ValueError, match="Cannot multiply"):
        skipping.multiply(h, weight[:4], addend, bias, addend.copy())


class Layer(nn.Cell):
    def __init__(self, depth, rectified):
        super().__init__()
        config = ConfigGCN(aggregation="compiled", hidden1=depth)
        self.transform, self.sum, self.rectified = Transform(config), Sum(config), rectified

    def weighted(self, h, weight, addend, bias, gradient):
        out = self.sum(addend, self.transform({"rectified": h} if self.rectified else h, weight, like=addend), bias)
        return (out * gradient).sum(), out

    def construct(self, h, weight, addend, bias, gradient):
        gradients, out = ms.grad(self.weighted, (0, 1, 3, 2), has_aux=True)(h, weight, addend, bias, gradient)
        return out + gradients


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "jit"])
@pytest.mark.parametrize("rectified", [False, True])
def test_only_a_rectified_input_loses_the_gradient_of_its_zeros(rectified, compiled):
    arrays, layer = operands(0, 30, 70, 40, 0.5, unused=4), Layer(70, rectified)
    results = (CompiledStep(layer).bind() if compiled else layer)(*map(Tensor, arrays))
    for result, expected in zip(results, [*exact(*arrays, rectified), arrays[-1]], strict=True):
        np.testing.assert_allclose(result.asnumpy(), expected, atol=1e-4)


class Network(nn.Cell):
    def __init__(self, config):
        super().__init__()
        np.random.seed(0)
        self.network = GCN(config, 128, 40)
        self.weights = ms.ParameterTuple(self.network.trainable_params())

    def squares(self, blocks, features, seed):
        logits = self.network(blocks, features, seed=seed)
        return (logits * logits).mean()

    def construct(self, blocks, features, seed):
        return (*ms.grad(self.squares, None, self.weights)(blocks, features, seed), self.network(blocks, features))


@pytest.mark.parametrize(
    ("options", "compiled"),
    [
        ({"hidden1": 128, "skip": True, "bias": True, "head": True, "norm": "layer"}, True),
        ({"hidden1": 64, "skip": True, "norm": "batch", "node_dropout": 0.2}, False),
        ({"hidden1": 100, "bias": True}, False),
    ],
)
def test_a_wide_network_has_the_logits_and_gradients_of_the_dense_backend(monkeypatch, options, compiled):
    random, rows = np.random.default_rng(0), [90, 80, 70, 20]  # the last block is applied before its weights
    blocks = [sparse.csr_array(sparse.random(r, n, 0.1, "csr", np.float32, random)) for n, r in pairwise(rows)]
    features, seed = Tensor(random.standard_normal((rows[0], 128), np.float32)), Tensor([1], ms.int32)
    kinds, backward, results = set(), affine._backward, []
    spy = ms.constexpr(lambda rectified: kinds.add(rectified) or backward(rectified), reuse_result=False, name="spy")
    monkeypatch.setattr(affine, "_backward", spy)
    for backend in ("dense", "compiled"):
        network = Network(ConfigGCN(layers=3, dropout=0.5, aggregation=backend, **options))
        arguments = [store(block, backend) for block in blocks], features, seed
        results.append(CompiledStep(network).bind(*arguments)() if compiled else network(*arguments))
    assert True in kinds
    for expected, result in zip(*results, strict=True):
        np.testing.assert_allclose(result.asnumpy(), expected.asnumpy(), atol=1e-5, rtol=1e-3)
