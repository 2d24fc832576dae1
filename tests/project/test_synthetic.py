"""The generated graph, from its tables through `convert`."""

import numpy as np
from graph_checks import assert_same_array
from scipy import sparse

from benchmarks.synthetic import Size, generate, write_tables
from src.cli import main
from src.formats import load


def test_the_tables_convert_to_the_same_graph_as_the_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.synthetic.CHUNK_CELLS", 5000)
    monkeypatch.chdir(tmp_path)
    size = Size(nodes=1000, edges=20_000, features=40, classes=5)
    write_tables(size, tmp_path)
    flags = "--edges edges.csv --nodes nodes.csv --label label --split_file split.csv --output graph --shards 3"
    assert main(["convert", *flags.split()]) == 0

    graph, arrays = load(tmp_path / "graph"), generate(size)
    assert_same_array(graph.undirected, sparse.csr_array(arrays.adjacency))
    assert_same_array(graph.features, arrays.features)
    assert_same_array(graph.labels, arrays.labels)
    for part, nodes in graph.splits[0].parts().items():
        assert_same_array(nodes, getattr(arrays, part))
    assert (len(arrays.train), len(arrays.val), len(arrays.test)) == (80, 20, 900)
    degrees = np.diff(arrays.adjacency.indptr)
    assert degrees.max() > 5 * np.median(degrees)
