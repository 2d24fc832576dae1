import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from src.framework import Tensor, ms
from src.ops.masks import kept, kept_tensor, threshold


@given(seed=st.integers(0, 2**30), rate=st.sampled_from([0.1, 0.5, 0.9]))
def test_the_portable_mask_is_the_compiled_one(seed, rate):
    places = np.random.default_rng(seed).integers(-(2**31), 2**31, 2000, np.int32)
    mask = kept_tensor(Tensor(places), Tensor([seed], ms.int32), threshold(rate)).asnumpy()
    assert mask.tolist() == [kept(place, seed, threshold(rate)) for place in places.tolist()]
