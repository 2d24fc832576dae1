"""Files that hold a whole graph, and graphs that come from Python."""

import gzip
import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from conftest import ROOT
from graph_checks import assert_same_graph, refusal
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite, savemat

from src.errors import MindGCNError
from src.formats import limits, load, mindrecord

PATH = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
NETWORK_WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "gexf": nx.write_gexf}


def friends(kind=nx.Graph):
    network = kind()
    network.add_node("0007", side="red", age=31.0, town="西安")
    network.add_node("bo", side="blue", town="Oslo")
    network.add_node("cy", age=58.0)
    network.add_edge("0007", "bo", weight=2.0, calls="4")
    network.add_edge("bo", "cy", weight=0.5, calls="1")
    return network


def write_ogb(folder, labels="1\nnan\n0\n"):
    tables = {
        "raw/num-node-list": "3\n",
        "raw/num-edge-list": "2\n",
        "raw/edge": "0,1\n1,2\n",
        "raw/node-feat": "1,2\n3,4\n5,0.5\n",
        "raw/node-label": labels,
        **{"split/time/train": "0\n", "split/time/valid": "2\n", "split/time/test": "1\n"},
    }
    for name, text in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    return folder


@pytest.mark.parametrize(
    ("path", "label", "counts"),
    [
        ("npz/amazon_computers.npz", None, (13752, 245861, 767, 10, 0)),
        ("npz/amazon_photo.npz", None, (7650, 119081, 745, 8, 0)),
        ("npz/coauthor_cs.npz", None, (18333, 81894, 6805, 15, 0)),
        ("npz/cora.npz", None, (2708, 5278, 1433, 7, 0)),
        ("npz/minesweeper.npz", None, (10000, 39402, 7, 2, 10)),
        ("npz/chameleon_filtered.npz", None, (890, 8854, 2325, 5, 10)),
        ("npz/squirrel_filtered.npz", None, (2223, 46998, 2089, 5, 10)),
        ("tables/linqs-cora.zip", None, (2708, 5278, 1433, 7, 0)),
        ("networks/polbooks.gml", "gt", (105, 441, 0, 3, 0)),
        ("networks/political-books-network.graphml", None, (105, 441, 0, 0, 0)),
        ("networks/sp_school_day_1.gml", "gt", (236, 5899, 0, 11, 0)),
        ("networks/blogcatalog.mat", None, (10312, 333983, 0, 39, 0)),
        ("networks/karate.mtx", None, (34, 78, 0, 0, 0)),
    ],
)
def test_real_graphs_have_their_published_counts_and_convert_without_loss(real_data, tmp_path, path, label, counts):
    graph = load(real_data / path, label=label)
    width = 0 if graph.features is None else graph.features.shape[1]
    assert (graph.num_nodes, graph.num_edges, width, graph.num_classes, len(graph.splits)) == counts
    assert (np.ndim(graph.labels) == 2) == ("blogcatalog" in path)
    mindrecord.write(graph, tmp_path / "converted")
    assert_same_graph(load(tmp_path), graph)


def test_two_publications_of_cora_agree(real_data):
    linqs, npz = load(real_data / "tables/linqs-cora.zip"), load(real_data / "npz", dataset="cora")
    order = np.argsort(linqs.ids)[np.argsort(np.argsort(npz.ids))]
    assert (linqs.ids[order] == npz.ids).all() and linqs.class_names == npz.class_names
    assert (linqs.labels[order] == npz.labels).all()
    assert (linqs.features[order] != npz.features).nnz == 0
    assert (linqs.undirected[order][:, order] != npz.undirected).nnz == 0


@pytest.mark.parametrize(("separator", "ending", "encoding"), [("\t", "\n", "utf-8"), (" ", "\r\n\r\n", "utf-16")])
def test_linqs_with_text_ids_and_a_citation_of_a_missing_paper(tmp_path, separator, ending, encoding):
    for suffix, text in {"content": "a 1 0 AI\n007 0 1 DB\n", "cites": "a 007\na 007\nlost a\n"}.items():
        (tmp_path / f"papers.{suffix}").write_bytes(text.replace(" ", separator).replace("\n", ending).encode(encoding))
    graph = load(tmp_path)
    assert (graph.ids.tolist(), graph.labels.tolist()) == (["a", "007", "lost"], [0, 1, -1])
    assert graph.adjacency.toarray().tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert graph.features.toarray().tolist() == [[1, 0], [0, 1], [0, 0]]
    (tmp_path / "papers.cites").write_text("")
    assert "no citation" in refusal(tmp_path)
    (tmp_path / "papers.cites").unlink()
    assert "papers.cites is missing" in refusal(tmp_path)


@pytest.mark.parametrize("suffix", [*NETWORK_WRITERS, "graphml.gz", None])
def test_attributes_labels_and_weights_of_networks(tmp_path, suffix):
    source = tmp_path / f"friends.{suffix}" if suffix else friends()
    if suffix:
        NETWORK_WRITERS[suffix.removesuffix(".gz")](friends(), source)
    graph = load(source, label="Side")
    assert graph.ids.tolist() == ["0007", "bo", "cy"]
    assert (graph.labels.tolist(), graph.class_names) == ([1, 0, -1], ("blue", "red"))
    assert "side" not in graph.attributes and graph.attributes["town"].tolist() == ["西安", "Oslo", ""]
    np.testing.assert_array_equal(graph.attributes["age"], [31, np.nan, 58])
    assert graph.adjacency.toarray().tolist() == [[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]]
    assert load(source, weight="calls").adjacency[0, 1] == 4

    bare = load(source, ignore=["weight", "age"])
    assert bare.labels is None and "age" not in bare.attributes and bare.adjacency.max() == 1
    assert "side, town" in bare.notes[-1]
    assert "Choose from" in refusal(source, label="colour")


def test_repeated_edges_count_once_unless_weighted(tmp_path):
    edge = "edge [ source 1 target 2 value 3 ]"
    (tmp_path / "twice.gml").write_text(f"graph [ directed 1 node [ id 1 ] node [ id 2 ] {edge} {edge} ]")
    assert load(tmp_path).adjacency.toarray().tolist() == [[0, 1], [0, 0]]
    assert load(tmp_path, weight="value").adjacency.toarray().tolist() == [[0, 6], [0, 0]]


def test_a_negative_weight_names_its_edge():
    network = friends(nx.MultiDiGraph)
    network.add_edge("0007", "bo", weight=-1)
    assert "from 0007 to bo" in refusal(network)


def test_vectors_on_networkx_nodes_are_features():
    network = nx.path_graph(3)
    nx.set_node_attributes(network, {0: np.array([1, 2]), 2: [3, 4]}, "x")
    np.testing.assert_array_equal(load(network).features, [[1, 2], [np.nan, np.nan], [3, 4]])


def test_ogb_folder_and_its_zip(tmp_path):
    folder = write_ogb(tmp_path / "source" / "arxiv")
    graph = load(folder)
    assert (graph.name, graph.labels.tolist(), graph.splits[0].val.tolist()) == ("arxiv", [1, -1, 0], [2])
    assert (graph.adjacency.toarray() == PATH).all() and graph.features.tolist() == [[1, 2], [3, 4], [5, 0.5]]
    assert_same_graph(load(shutil.make_archive(tmp_path / "arxiv", "zip", folder.parent)), graph)

    assert load(write_ogb(tmp_path / "commas", labels="1,\n0,\n2,\n")).labels.tolist() == [1, 0, 2]

    shutil.rmtree(folder / "raw")
    (folder / "raw").mkdir()
    np.savez(folder / "raw/data.npz", edge_index=PATH.nonzero(), num_nodes_list=[3], node_feat=graph.features)
    np.savez(folder / "raw/node-label.npz", node_label=[[1], [np.nan], [0]])
    assert_same_graph(load(folder), graph)
    assert load(write_ogb(tmp_path / "proteins", labels="1,1\n0,0\n0,1\n")).labels.tolist() == [[1, 1], [0, 0], [0, 1]]


def test_pickles_in_an_npz_are_never_loaded(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    adjacency = sparse.csr_array(PATH)
    keys = {f"adj_matrix.{part}": getattr(adjacency, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "graph.npz", **keys, attr_matrix=np.eye(3), labels=[0, 1, 0], metadata=MakesAFile())
    graph = load(tmp_path)
    assert (graph.num_edges, graph.features.shape, graph.num_classes) == (2, (3, 3), 2) and "metadata" in graph.notes[0]
    np.savez(tmp_path / "graph.npz", **keys, labels=MakesAFile())
    assert "labels as a pickle" in refusal(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_matlab_variables(tmp_path):
    savemat(tmp_path / "net.mat", {"Network": sparse.csc_matrix(PATH), "Attributes": np.eye(3), "year": [5, 7, 5]})
    graph = load(tmp_path, label="year")
    assert (graph.features.shape, graph.labels.tolist(), graph.class_names) == ((3, 3), [0, 1, 0], (5, 7))
    assert "only Network, Attributes, year" in refusal(tmp_path, label="age")


@pytest.mark.parametrize("kind", [np.array, sparse.coo_matrix, sparse.csc_array, sparse.lil_array])
@pytest.mark.parametrize(
    ("label", "numbers"),
    [
        (["b", None, "a"], [1, -1, 0]),
        (np.array([7, -1, 3]), [1, -1, 0]),
        ([1, -1, 1], [1, 0, 1]),
        (np.array([[0, 1], [0, 0], [1, 0]]), [1, -1, 0]),
        ([[0, 1], [0, 0], [1, 0]], [1, -1, 0]),
        ([["a", "b"], [], ["b"]], [[1, 1], [-1, -1], [0, 1]]),
    ],
)
def test_matrices_from_python(kind, label, numbers):
    graph = load(kind(PATH), features=kind(2 * np.eye(3)), label=label)
    assert (graph.adjacency.toarray() == PATH).all() and graph.features.sum() == 6
    assert graph.labels.tolist() == numbers and load(graph) is graph


def test_bad_matrices_from_python():
    assert "(3, 2)" in refusal(PATH[:, :2])
    assert "2 rows for 3 nodes" in refusal(PATH, features=np.eye(2))
    assert "is no number" in refusal(PATH, label=["a", "b", "c"], task="numbers")
    assert "edges=" in refusal({"a": "b"})


def test_pyg_data():
    masks = dict(zip(("train_mask", "val_mask", "test_mask"), np.eye(4, dtype=bool), strict=False))
    data = SimpleNamespace(edge_index=np.array([[0, 0], [1, 1]]), x=np.eye(4), y=[0, 1, 0, 1], num_nodes=4, **masks)
    graph = load(data)
    assert (graph.num_nodes, graph.adjacency.sum(), graph.splits[0].test.tolist()) == (4, 1, [2])
    data.edge_weight = np.array([1, 2])
    assert load(data).adjacency[0, 1] == 3


def test_a_folder_of_several_graphs_is_not_guessed(tmp_path):
    for name in ("cora", "mine"):
        mmwrite(tmp_path / f"{name}.mtx", sparse.coo_array(PATH))
    assert "cora, mine. Pick one with --dataset" in refusal(tmp_path)
    assert load(tmp_path, dataset="MINE").ids.tolist() == ["1", "2", "3"]
    (tmp_path / "edges.csv").write_text("a,b\n")
    assert "--edges" in refusal(tmp_path / "edges.csv")


def test_a_folder_that_holds_only_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "upload.zip", "w") as archive:
        archive.writestr("__MACOSX/pair.gml", "junk")
        archive.writestr("inner/pair.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]")
    assert load(tmp_path).num_edges == 1


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for suffix, write in NETWORK_WRITERS.items():
        write(friends(), folder / f"g.{suffix}")
    mmwrite(folder / "g.mtx", sparse.coo_array(PATH))
    savemat(folder / "g.mat", {"network": sparse.csc_matrix(PATH), "group": np.eye(3)}, do_compression=True)
    np.savez(folder / "g.npz", edges=np.argwhere(PATH), node_labels=[0, 1, 0])
    for kind in ("zip", "gztar"):
        shutil.make_archive(folder / "g", kind, folder, "g.gml")
    return {file.name: file.read_bytes() for file in sorted(folder.iterdir())}


@given(place=st.floats(0, 1), junk=st.none() | st.binary(min_size=1, max_size=4))
def test_damage_never_ends_in_a_traceback(samples, tmp_path, place, junk):
    for name, content in samples.items():
        cut = int(place * len(content))
        (tmp_path / name).write_bytes(content[:cut] + (junk + content[cut + len(junk) :] if junk else b""))
        try:
            assert load(tmp_path / name).num_nodes > 0
        except MindGCNError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n400000000 400000000 1\n1 2\n", "declares"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n9 9 90000000000\n1 2\n", "declares"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n900000 900000\n1\n", "declares"),
        ("g.graphml", "<graphml>" + "<graph>" * 10_000, "nesting"),
        ("g.gexf", '<!DOCTYPE gexf [<!ENTITY a "aaaa">]><gexf>&a;</gexf>', "entities"),
        ("g.gml", "graph [ " + "a [ " * 10_000, "nested"),
    ],
    ids=range(6),
)
def test_declared_sizes_and_nesting_are_limited(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    assert cause in refusal(tmp_path / name).removeprefix(str(tmp_path))


def test_declared_shapes_in_binary_files_are_limited(tmp_path):
    np.savez(tmp_path / "far.npz", edges=[[0, 400_000_000]])
    assert "declares 400,000,001 nodes" in refusal(tmp_path / "far.npz")
    with zipfile.ZipFile(tmp_path / "hollow.npz", "w") as archive, archive.open("edges.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<i8", "fortran_order": False, "shape": (10**11, 2)})
    assert "more than it holds" in refusal(tmp_path / "hollow.npz")
    savemat(tmp_path / "tall.mat", {"network": sparse.csc_matrix((400_000_000, 2))})
    assert "declares 400,000,000 nodes" in refusal(tmp_path / "tall.mat")


def test_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 2**20)
    zeros = np.zeros(2**23, np.uint8)
    np.savez_compressed(tmp_path / "zeros.npz", edges=zeros)
    shutil.copy(tmp_path / "zeros.npz", tmp_path / "zeros.zip")
    (tmp_path / "zeros.gml.gz").write_bytes(gzip.compress(zeros))
    savemat(tmp_path / "zeros.mat", {"network": zeros.reshape(2**12, -1)}, do_compression=True)
    for file in tmp_path.iterdir():
        assert "unpacks to more than" in refusal(file)


def test_huge_declared_sizes_are_refused_under_a_memory_cap(tmp_path):
    np.savez(tmp_path / "far.npz", edges=[[0, 400_000_000]])
    savemat(tmp_path / "tall.mat", {"network": sparse.csc_matrix((400_000_000, 2))})
    (tmp_path / "wide.mtx").write_text("%%MatrixMarket matrix array real general\n900000 900000\n1\n")
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29)); from src.cli import main\n"
        "for file in sys.argv[1:]: main(['convert', '--data_dir', file])"
    )
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer counts against the cap
    result = subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], cwd=ROOT, env=env, capture_output=True)
    assert [b" declares " in line for line in result.stderr.splitlines()] == [True] * 3


def test_an_archive_writes_nothing_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "stray.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo(str(tmp_path / "stray")), io.BytesIO())
    assert "points outside" in refusal(tmp_path / "stray.tar")
    assert not (tmp_path / "stray").exists()


@pytest.mark.parametrize(
    "namespace", ["http://www.gexf.net/1.3", "http://gexf.net/1.3", "http://www.gexf.net/1.2draft"]
)
def test_gexf_as_gephi_writes_it(tmp_path, namespace):
    types = {"side": "string", "age": "short", "place": "listdouble"}
    attributes = "".join(f'<attribute id="{name}" title="{name}" type="{kind}"/>' for name, kind in types.items())
    nodes = "".join(
        f'<node id="{node}"><viz:size value="3"/><attvalues><attvalue for="side" value="{side}"/>'
        f'<attvalue for="age" value="{age}"/><attvalue for="place" value="[{age}.5, 2.0]"/></attvalues></node>'
        for node, side, age in zip("abc", "xyx", (3, 4, 5), strict=True)
    )
    (tmp_path / "g.gexf").write_text(
        f'<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz" version="1.3"><graph defaultedgetype="undirected">'
        f'<attributes class="node">{attributes}</attributes><nodes>{nodes}</nodes><edges>'
        '<edge id="0" source="a" target="b"/><edge id="1" source="b" target="c" type="directed"/>'
        "</edges></graph></gexf>"
    )
    graph = load(tmp_path, label="side")
    assert graph.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 0, 0]]
    assert (graph.labels.tolist(), graph.attributes["age"].tolist()) == ([0, 1, 0], [3, 4, 5])
    assert graph.features.tolist() == [[3.5, 2], [4.5, 2], [5.5, 2]]


def test_graphml_with_mixed_directions(tmp_path):
    (tmp_path / "g.graphml").write_text(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">'
        '<node id="a"/><node id="b"/><node id="c"/>'
        '<edge source="a" target="b" directed="false"/><edge source="b" target="c"/></graph></graphml>'
    )
    assert load(tmp_path).adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 0, 0]]


def test_whole_graphs_are_not_classified(tmp_path):
    (tmp_path / "MUTAG" / "raw").mkdir(parents=True)
    for part in ("A", "graph_indicator", "graph_labels"):
        (tmp_path / "MUTAG" / "raw" / f"MUTAG_{part}.txt").write_text("1\n")
    molecule = SimpleNamespace(edge_index=np.array(PATH.nonzero()), y=[1], num_nodes=3)
    batch = SimpleNamespace(**vars(molecule) | {"y": [0, 1], "num_graphs": 2})
    archive = shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "MUTAG")
    for source in (
        tmp_path / "MUTAG",
        archive,
        molecule,
        batch,
        [molecule, molecule],
        [friends()],
        np.zeros((5, 3, 3)),
    ):
        assert "within one graph, and does not classify whole graphs" in refusal(source)
