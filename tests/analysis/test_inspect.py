import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from src import MindGCNError, inspect, load
from src.analysis import census
from src.graph import UNLABELLED, Graph, numbered
from src.report.layouts import graph_layout
from src.runs.findings import SAMPLE_SIZE


def graph_of(network, labels=None, names=("a", "b", "c")):
    adjacency = sparse.csr_array(nx.to_scipy_sparse_array(network, dtype=np.float32))
    if labels is None:
        return Graph(adjacency, numbered(len(network)))
    return Graph(adjacency, numbered(len(network)), labels=np.array(labels), class_names=names)


def test_cora_is_described_and_drawn_without_mindspore(mindgcn, real_data, tmp_path):
    flags = ["--dataset", "cora", "--data_dir", real_data / "planetoid"]
    result = mindgcn("inspect", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    text = " ".join(result.stdout.split())
    for fact in ("Nodes 2,708", "Edges 5,278", "Features 1,433", "Classes 7", "1358, with degree 168", "81.0% of"):
        assert fact in text
    assert "140 training, 500 validation, 1,000 test" in text
    assert "matplotlib" in result.stderr
    assert "mindspore" not in result.stderr
    pictures = {path.stem for path in (tmp_path / "inspect" / "Cora").iterdir()}
    assert pictures == {"graph", "training_nodes", "top_degrees", "degree_distribution"}


def test_the_classes_of_cora_lie_apart(real_data):
    graph = load(real_data / "planetoid", dataset="cora")
    one, other = kneighbors_graph(graph_layout(graph.undirected), 20).nonzero()
    assert (graph.labels[one] == graph.labels[other]).mean() > 0.65  # 0.18 by chance


@given(st.integers(0, 999), st.integers(6, 40), st.integers(1, 60))
def test_the_counts_agree_with_networkx(seed, nodes, edges):
    directed = nx.gnm_random_graph(nodes, edges, seed, directed=True)
    network, labels = directed.to_undirected(), np.random.default_rng(seed).integers(3, size=nodes)
    graph = graph_of(directed, labels)
    assert graph.degrees.tolist() == [degree for _, degree in network.degree]
    assert sorted(census.component_sizes(graph)) == sorted(map(len, nx.connected_components(network)))
    measured = inspect(graph).summary._homophily
    assert measured.share == pytest.approx(np.mean([labels[one] == labels[other] for one, other in network.edges]))
    if measured.chance < 1:
        nx.set_node_attributes(network, dict(enumerate(labels.tolist())), "class")
        assert measured.adjusted == pytest.approx(nx.attribute_assortativity_coefficient(network, "class"))


@pytest.mark.parametrize(
    ("network", "labels", "words"),
    [
        (nx.path_graph(12), [0] * 6 + [1] * 6, "should help a lot"),
        (nx.cycle_graph(12), [0, 0, 1, 1] * 3, "about as often as by chance"),
        (nx.path_graph(12), [0, 1] * 6, "tend to differ"),
        (nx.path_graph(4), [0, UNLABELLED, 1, UNLABELLED], "No edge joins"),
        (nx.path_graph(4), [0] * 4, "every labelled node has the same class"),
        (nx.path_graph(3), [[1, 1, 0], [0, 1, 0], [0, 0, 1]], "50.0% of edges"),
        (nx.empty_graph(4), [0, 1, 0, 1], "Without edges"),
        (nx.path_graph(4), None, "There are no labels"),
    ],
)
def test_the_description_says_what_the_graph_means_for_a_gcn(network, labels, words):
    assert words in str(inspect(graph_of(network, labels)))


@pytest.mark.parametrize("network", [nx.empty_graph(1), nx.empty_graph(5), nx.star_graph(40)], ids=str)
def test_graphs_without_labels_are_drawn(network, tmp_path):
    paths = inspect(graph_of(network)).save(tmp_path)
    assert len(paths) == 3
    for path in paths:
        with Image.open(path) as picture:
            assert picture.convert("L").getextrema()[0] < 100


def test_a_notebook_shows_names_as_text_beside_the_pictures():
    graph = graph_of(nx.path_graph(6), [0, 1, 2] * 2, ("<script>", "$x_$", "c"))
    html = inspect(graph)._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert html.count("data:image/png") == 4


def test_the_split_is_the_one_that_is_asked_for(tmp_path):
    assert "Split           4 training" in str(inspect("karate", train_nodes_num=4))
    np.savez(tmp_path / "split.npz", train=[0, 33], val=[1], test=[2, 3, 4])
    assert "2 training, 1 validation, 3 test" in str(inspect("karate", split_file=tmp_path / "split.npz"))
    with pytest.raises(MindGCNError, match="Ask for fewer"):
        inspect("karate", train_nodes_num=99)


def test_a_large_graph_is_sampled_with_its_edges(monkeypatch):
    graph = graph_of(nx.cycle_graph(30_000), np.arange(30_000) // 4 % 3)
    nodes = census.connected_sample(graph)
    assert len(set(nodes)) == SAMPLE_SIZE
    assert np.diff(graph.undirected[nodes][:, nodes].indptr).mean() > 1.5  # 0.23 in a uniform sample
    monkeypatch.setattr("src.tasks.homophily.MOST_PAIRS", 10_000)
    share, _, words = inspect(graph).facts["Same class"].partition("% ")
    assert words.startswith("of 10,000 sampled edges")
    assert float(share) == pytest.approx(75, abs=2)
