"""Large arrays are worked on in chunks, with the same result as whole ones."""

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src import graph
from src.graph import Graph, numbered
from src.system import chunks


@given(nodes=st.integers(1, 30), density=st.floats(0, 1), band=st.integers(1, 200), seed=st.integers(0, 99))
def test_undirected_is_the_same_in_bands_of_any_size(nodes, density, band, seed):
    adjacency = sparse.csr_array(sparse.random(nodes, nodes, density, dtype=np.float32, random_state=seed))
    expected = np.maximum(adjacency.toarray(), adjacency.toarray().T) * (1 - np.eye(nodes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "EDGES_PER_BAND", band)
        patch.setattr(chunks, "IN_MEMORY_BYTES", 100)
        undirected = Graph(adjacency, numbered(nodes)).undirected
    np.testing.assert_array_equal(undirected.toarray(), expected)
    assert undirected.nnz == np.count_nonzero(expected) and undirected.has_canonical_format
    assert (undirected.dtype, undirected.indices.dtype) == (np.float32, np.int32)


@given(lengths=st.lists(st.integers(0, 9), min_size=1), few=st.integers(0, 200), most=st.integers(0, 600))
def test_the_rows_are_the_same_wherever_they_were_kept(lengths, few, most):
    rows = np.arange(3 * sum(lengths), dtype=np.int32).reshape(-1, 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "FEW_BYTES", few)
        patch.setattr(chunks, "IN_MEMORY_BYTES", most)
        growing = chunks.GrowingArray()
        for chunk in np.split(rows, np.cumsum(lengths)[:-1]):
            growing.append(chunk)
    np.testing.assert_array_equal(growing.finish(), rows, strict=True)


def test_a_mapped_array_does_not_stay_resident_once_read():
    growing = chunks.GrowingArray()
    for _ in range(32):
        growing.append(np.ones((2**10, 2**10), np.float32))
    mapped, before = growing.finish(), psutil.Process().memory_info().rss
    assert sum(np.count_nonzero(rows) for _, rows in chunks.row_chunks(mapped, 2**18)) == mapped.size
    assert psutil.Process().memory_info().rss - before < mapped.nbytes / 4


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_changes_to_a_mapped_array_outlast_reading_it(tmp_path, mode):
    np.save(tmp_path / "values.npy", np.zeros(10_000))
    values = np.load(tmp_path / "values.npy", mmap_mode=mode)
    values[:] = 7
    assert sum(rows.sum() for _, rows in chunks.row_chunks(values, 100)) == 70_000
