import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from src.config import ConfigGCN
from src.framework import Tensor, ms, ops
from src.ops.dropout import Dropout
from src.ops.masks import kept, kept_tensor, threshold


@given(seed=st.integers(0, 2**30), rate=st.sampled_from([0.1, 0.5, 0.9]))
def test_the_portable_mask_is_the_compiled_one(seed, rate):
    places = np.random.default_rng(seed).integers(-(2**31), 2**31, 2000, np.int32)
    mask = kept_tensor(Tensor(places), Tensor([seed], ms.int32), threshold(rate)).asnumpy()
    assert mask.tolist() == [kept(place, seed, threshold(rate)) for place in places.tolist()]


def test_eager_dropout_covers_more_values_than_a_gpu_can_count(monkeypatch):
    for name in ("arange", "range"):  # a GPU's kernel for these raises above a million values
        monkeypatch.delattr(ops, name)
    ones, seed = Tensor(np.ones((1001, 1000), np.float32)), Tensor([7], ms.int32)
    dense, compiled = (Dropout(0.5, ConfigGCN(aggregation=name))(ones, seed) for name in ("dense", "compiled"))
    np.testing.assert_array_equal(dense.asnumpy(), compiled.asnumpy())
