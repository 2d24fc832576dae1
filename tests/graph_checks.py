"""Assertions shared by the tests of the readers."""

import numpy as np
import pytest
from scipy import sparse

from src.errors import MindGCNError
from src.formats import load


def assert_same_array(actual, expected):
    assert (actual is None) == (expected is None)
    assert sparse.issparse(actual) == sparse.issparse(expected)
    if sparse.issparse(expected):
        assert actual.shape == expected.shape
        for part in ("data", "indices", "indptr"):
            assert_same_array(getattr(actual, part), getattr(expected, part))
    elif expected is not None:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_same_graph(actual, expected):
    for field in ("adjacency", "ids", "features", "labels"):
        assert_same_array(getattr(actual, field), getattr(expected, field))
    for field in ("name", "feature_names", "class_names", "notes"):
        assert getattr(actual, field) == getattr(expected, field)
    assert list(actual.attributes) == list(expected.attributes)
    for name, column in expected.attributes.items():
        assert_same_array(actual.attributes[name], column)
    for ours, theirs in zip(actual.splits, expected.splits, strict=True):
        for part, nodes in theirs.parts().items():
            assert_same_array(ours.parts()[part], nodes)


def refusal(*source, **options):
    """The one line with which `load` turns the input down."""
    with pytest.raises(MindGCNError) as caught:
        load(*source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
