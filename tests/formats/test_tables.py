import bz2
import gzip
import json
import lzma
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.config import ConfigGCN
from src.errors import MindGCNError
from src.features import fit_preparation
from src.formats import limits, load, tables
from src.splits.from_file import read_split
from src.system import chunks

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PEOPLE, FRIENDS = ((EXAMPLES / name).read_text() for name in ("people.csv", "friends.csv"))
PATH = "from,to\na,b\nb,c\n"


def read_tables(edges, nodes=None, **options):
    return load(edges=edges, nodes=nodes, **options)


@pytest.fixture
def read(tmp_path):
    """Reads tables that are given as their text or bytes."""

    def saved(name, content):
        if not isinstance(content, str | bytes):
            return content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def read(edges, nodes=None, features=None, **options):
        files = saved("edges.csv", edges), saved("nodes.csv", nodes)
        return read_tables(*files, features=saved("features.csv", features), **options)

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(tables.delimited, "CHUNK_CHARACTERS", 1500)
    monkeypatch.setattr(tables.files, "CHUNK_CELLS", 300)
    monkeypatch.setattr(tables.features, "CHUNK_CELLS", 300)
    monkeypatch.setattr(tables.edges, "EDGES_AT_ONCE", 37)
    monkeypatch.setattr(chunks, "IN_MEMORY_BYTES", 100)


def edges_of(graph):
    entries = graph.adjacency.tocoo()
    return dict(zip(zip(graph.ids[entries.row], graph.ids[entries.col], strict=True), entries.data, strict=True))


def assert_is_the_sample(graph):
    sample = read_tables(EXAMPLES / "friends.csv", EXAMPLES / "people.csv", label="segment", weight="calls")
    assert list(graph.ids) == list(sample.ids)
    assert edges_of(graph) == edges_of(sample)
    assert graph.class_names == sample.class_names
    np.testing.assert_array_equal(graph.labels, sample.labels)
    np.testing.assert_allclose(*(fit_preparation(g, ConfigGCN()).apply(g) for g in (graph, sample)), atol=1e-6)


def is_mapped(array):
    return array is not None and (isinstance(array, np.memmap) or is_mapped(getattr(array, "base", None)))


def test_the_sample(read):
    graph = read(FRIENDS, PEOPLE, label="segment")
    assert (graph.num_nodes, graph.num_edges, graph.class_names) == (150, 420, ("business", "family", "student"))
    assert (graph.ids[6], graph.labels[0], graph.labels[1]) == ("0007", -1, 1)
    assert [values[0] for values in graph.attributes.values()] == [32, 82.49, "Porto", "2022-02-02T00:00:00"]
    assert any("calls; --weight" in note for note in graph.notes)


SPELLINGS = {
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "title": lambda text: "Our customers, spring 2024\n\n" + text,
    "padded title": lambda text: "Customers" + "," * text.split("\n")[0].count(",") + "\n" + text,
    "export details": lambda text: "Exported,today\nBy,accounts\n\n" + text,
    "comments": lambda text: "# made by a script\n# " + text,
    "tabs": lambda text: text.replace(",", "\t"),
    "padding": lambda text: text.replace(",", " , "),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "empty rows": lambda text: text.replace("\n0012", "\n\n,,\n  \n0012") + "\n\n",
    "totals": lambda text: text + "Total,,1234\n",
    "capitals": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "reversed columns": lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.split("\n")),
    "day first": lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", text),
    "month first": lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\2/\3/\1", text),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_give_the_same_graph(read, respell):
    assert_is_the_sample(read(respell(FRIENDS), respell(PEOPLE), label="segment", weight="calls"))


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "zip", "polars", "pandas"])
def test_other_containers_give_the_same_graph(tmp_path, kind, small_chunks):
    def convert(name, ids):
        frame = pl.read_csv(EXAMPLES / name, schema_overrides=dict.fromkeys(ids, pl.String), try_parse_dates=True)
        path = tmp_path / f"{name}.{kind}"
        if kind == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.write(EXAMPLES / name, name)
        elif kind == "xlsx":
            frame.write_excel(path, position="B3")
        elif kind == "parquet":
            frame.write_parquet(path)
        else:
            return frame if kind == "polars" else pd.DataFrame(frame.to_dict(as_series=False)).set_index(ids[0])
        return path

    files = convert("friends.csv", ["source", "target"]), convert("people.csv", ["id"])
    assert_is_the_sample(read_tables(*files, label="segment", weight="calls"))


def test_one_workbook_may_hold_both_tables(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "all.xlsx") as workbook:
        workbook.add_worksheet("Cover").write("A1", "Spring export")
        pl.read_csv(EXAMPLES / "people.csv", infer_schema=False).write_excel(workbook, "Customers")
        pl.read_csv(EXAMPLES / "friends.csv", infer_schema=False).write_excel(workbook, "Edges")
    graph = read_tables(tmp_path / "all.xlsx", tmp_path / "all.xlsx", label="segment", weight="calls")
    assert_is_the_sample(graph)
    assert "nodes from the sheet 'Customers'" in " ".join(graph.notes)


def test_a_sheet_with_a_stray_cell_far_away_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["a", "b"])
        sheet.write("XFD9000", "stray")
    with pytest.raises(MindGCNError, match="reaches cell XFD9000"):
        read_tables(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [(encoding, ["张伟", "王芳", "李娜", "学生", "教师"]) for encoding in ("gbk", "utf-16", "utf-8")]
    + [("cp1252", ["Zoë", "André", "Müller", "élève", "maître"])],
)
def test_encodings(read, encoding, names):
    a, b, c, pupil, teacher = names
    edges, nodes = f"{a},{b}\n{b},{c}\n", f"id,role\n{a},{pupil}\n{b},{teacher}\n{c},{pupil}\n"
    graph = read(edges.encode(encoding), nodes.encode(encoding), label="role")
    assert edges_of(graph) == {(a, b): 1, (b, c): 1}
    assert set(graph.class_names) == {pupil, teacher}


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("1 2\n2 3\n", "1-2 2-3"),
        ("  1   2\n2\t3 \n", "1-2 2-3"),
        ("1 2 {}\n2 3 {}\n", "1-2 2-3"),
        ("# Directed graph: a.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", "1-2 2-3"),
        ("% sym unweighted\n% 2 3 3\n1 2\n2 3\n", "1-2 2-3"),
        ("u,v\n1,2\n2,3\n", "1-2 2-3"),
        ("id1,id2\n1,2\n2,3\n", "1-2 2-3"),
        ("node1,node2\nann,bo\n", "ann-bo"),
        ("node1,node2\nnode3,node4\n", "node1-node2 node3-node4"),
        ("payer,payee\nann,bo\nbo,cy\n", "ann-bo bo-cy"),
        ("ann,bo\nbo,cy\n", "ann-bo bo-cy"),
        ("ann,bo\n", "ann-bo"),
        ("u1,u2\nu3,u4\n", "u1-u2 u3-u4"),
        ("to,be\nor,to\n", "to-be or-to"),
        (",a,b\n0,5,6\n1,6,7\n", "5-6 6-7"),
        ("7,0007\nNA,null\n", "7-0007 NA-null"),
        ('from,to\n"a,b",c\n', "a,b-c"),
        ('from,to\n5",c\nc,d\n', '5"-c c-d'),
    ],
)
def test_headers_and_separators_of_edge_lists(read, text, pairs):
    assert set(edges_of(read(text))) == {tuple(pair.split("-")) for pair in pairs.split()}


def test_the_node_table_tells_edges_from_a_header_and_ends_from_other_columns(read):
    nodes = "who,kind\nann,x\nbo,y\ncy,x\ndi,y\n"
    assert read("ann,bo\ncy,di\n", nodes, label="kind").num_edges == 2
    assert edges_of(read("day,payer,payee\nMon,ann,bo\n", nodes, label="kind")) == {("ann", "bo"): 1}


def test_untidy_edges_and_nodes(read):
    edges = "from,to,w\na,b,1\na,b,2.5\nb,b,1\nB,stranger,4\n"
    nodes = "id,size,kind\na,1,x\nb,,y\nb,,y\nalone,3,\n"
    graph = read(edges, nodes, label="kind")
    assert list(graph.ids) == ["a", "b", "alone", "stranger"]
    assert list(graph.labels) == [0, 1, -1, -1]
    np.testing.assert_array_equal(graph.attributes["size"], [1, np.nan, 3, np.nan])
    assert edges_of(graph) == {("a", "b"): 1, ("b", "b"): 1, ("b", "stranger"): 1}
    for fact in ("1 repeated rows", "such as stranger", "B for b", "without edges: 1", "once: 1", "Self-loops: 1"):
        assert fact in " ".join(graph.notes)
    assert edges_of(read(edges, nodes, weight="w"))["a", "b"] == 3.5


def test_a_node_table_without_header_or_without_ids(read):
    graph = read("10 20\n20 30\n", "30 0.5 x\n10 1.5 y\n20 2.5 x\n", label="3")
    assert (list(graph.ids), list(graph.labels), list(graph.attributes)) == (
        ["30", "10", "20"],
        [0, 1, 0],
        ["column_2"],
    )
    graph = read("0,1\n1,2\n", "size,kind\n0.5,x\n1.5,y\n2.5,x\n", label="kind")
    assert (list(graph.ids), list(graph.labels)) == (["0", "1", "2"], [0, 1, 0])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "2", "-0,25"], [1234.5, 2, -0.25]),
        (["1,234.5", "$2", "n/a"], [1234.5, 2, np.nan]),
        (["1 234 567,5", "1e3", "１２"], [1234567.5, 1000, 12]),
        (["(1,5)", "2,25-", "3"], [-1.5, -2.25, 3]),
        (["1.234", "2.500", "3.125"], [1.234, 2.5, 3.125]),
    ],
)
def test_numbers(read, cells, numbers):
    nodes = "id;x\n" + "".join(f"{node};{cell}\n" for node, cell in zip("abc", cells, strict=True))
    np.testing.assert_array_equal(read(PATH, nodes).attributes["x"], numbers)


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "message"),
    [
        ("from,to,w\na,b,1\n\nb,c,-2\n", None, {"weight": "w"}, "edges.csv: row 4 has the weight -2"),
        ("from,to,w\na,b,\n", None, {"weight": "w"}, "row 2 has no weight"),
        ("from,to\na,b\nc,\n", None, {}, "row 3 names only one end"),
        ("from,to\na,b\nb,c\nc,d,e\n", None, {}, "row 4 has more cells"),
        ('from,to\na,"b\nb,c\n', None, {}, "never closed"),
        ("a\nb\n", None, {}, "each end of an edge"),
        ("", None, {}, "no rows"),
        (b"\0" * 100, None, {}, "not a table"),
        (gzip.compress(FRIENDS.encode())[:300], None, {}, "Cannot read .*edges.csv"),
        (b"PAR1 and no more", None, {}, "Cannot read .*edges.csv"),
        (Path("absent.csv"), None, {}, "Cannot read absent.csv"),
        (PATH, None, {"label": "kind"}, "--nodes"),
        (PATH, "id,kind\na,x\n", {"label": "knid"}, "no column 'knid'. Give --label one of: id, kind"),
        (PATH, "id,kind\na,x\n", {"ignore": ["age"]}, "--ignore"),
        (PATH, "id,kind\n1,x\n2,y\n", {"label": "kind"}, "does not match the edges.*--id"),
        (PATH, "one,two,kind\na,c,x\nb,a,y\nc,b,x\n", {"label": "kind"}, "both 'one' and 'two'.*--id"),
        (PATH, "id,kind\na,x\nb,y\na,y\n", {"label": "kind"}, "'a' is in rows 2 and 4"),
        (PATH, "id;x\na;1,234\nb;950\n", {}, "'1,234' in row 2 .* thousands"),
        (PATH, "id,day\na,01/02/2024\nb,03/04/2024\n", {}, "day or the month first"),
        (FRIENDS, PEOPLE.replace("122.62", "lots"), {}, "'spend' holds numbers, but row 3 has 'lots'"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value)[:20],
)
def test_errors_name_the_cause(read, edges, nodes, options, message):
    with pytest.raises(MindGCNError, match=message) as error:
        read(edges, nodes, **options)
    assert "\n" not in str(error.value)


def test_a_table_that_unpacks_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 10**5)
    with pytest.raises(MindGCNError, match="unpacks to more"):
        read(bz2.compress(b"1,2\n" * 10**6))


@given(st.data())
def test_damage_never_gives_a_traceback(tmp_path_factory, data):
    content = bytearray(PEOPLE[:400].encode())
    for _ in range(data.draw(st.integers(1, 6))):
        place = data.draw(st.integers(0, len(content)))
        content[place : place + data.draw(st.integers(0, 20))] = data.draw(st.binary(max_size=4) | st.just(b'",\n'))
    path = tmp_path_factory.mktemp("damaged") / "nodes.csv"
    path.write_bytes(content)
    try:
        assert read_tables(EXAMPLES / "friends.csv", path, label="segment").num_edges == 420
    except MindGCNError as error:
        assert "nodes.csv" in str(error) and "\n" not in str(error)


IDS = st.text('ab07 ,;"\n张é', min_size=1, max_size=4).filter(lambda text: text == text.strip())


@given(st.lists(st.tuples(IDS, IDS, st.integers(1, 5)), min_size=1, max_size=30))
def test_any_ids_come_back_as_written(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("ids") / "edges.csv"
    pl.DataFrame(rows, ["source", "target", "w"], orient="row").write_csv(path)
    expected = {pair[:2]: sum(row[2] for row in rows if row[:2] == pair[:2]) for pair in rows}
    assert edges_of(read_tables(path, weight="w")) == expected


@pytest.mark.parametrize("weight", [None, "w"])
def test_large_tables_stream_through_scratch_files(read, small_chunks, weight):
    random = np.random.default_rng(0)
    edges = pd.DataFrame(random.integers([0, 0, 1], [62, 62, 9], (900, 3)), columns=["source", "target", "w"])
    values = random.normal(size=(60, 40)).astype(np.float32)
    nodes = pd.DataFrame(values).add_prefix("x").assign(key=random.permutation(60), kind=np.arange(60) % 3)
    graph = read(edges.to_csv(index=False), nodes.to_csv(index=False), label="kind", weight=weight)

    sums = edges.astype({"source": str, "target": str}).groupby(["source", "target"])["w"].sum()
    assert edges_of(graph) == dict(sums if weight else sums.clip(upper=1))
    assert graph.adjacency.has_canonical_format
    np.testing.assert_array_equal(graph.features, np.vstack([values, np.full((2, 40), np.nan)]))
    assert graph.feature_names == tuple(nodes.columns[:40])
    assert all(map(is_mapped, (graph.features, graph.adjacency.indices, graph.adjacency.data)))


def test_features_in_every_form(read, tmp_path):
    values = np.array([[1, 0, 1], [0, 1, 0], [0, 1, 1]], np.float32)
    np.save(tmp_path / "x.npy", values)
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_matrix(values))
    (tmp_path / "x.json").write_text(json.dumps({"c": [2, 1], "a": [0, 2, 2], "b": [1], "stranger": [0]}))
    files = [tmp_path / name for name in ("x.npy", "x.npz", "x.json")]
    written = ["id,p,q,r\nc,0,1,1\na,1,0,1\nb,0,1,0\n", "1 0 1\n0 1 0\n0 1 1\n", pd.DataFrame(values)]
    for features in (values, sparse.coo_matrix(values), *files, *written):
        graph = read(PATH, "id,kind\na,x\nb,y\nc,x\n", features, label="kind")
        np.testing.assert_array_equal(sparse.csr_array(graph.features).toarray(), values)
    graph = read(np.array([[1, 0]]), features=values)
    assert (list(graph.ids), edges_of(graph)) == ([0, 1, 2], {(1, 0): 1})
    with pytest.raises(MindGCNError, match="2 rows for the 3 nodes"):
        read(PATH, "id,kind\na,x\nb,y\nc,x\n", values[:2])


def test_pickled_features_are_not_loaded(read, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.array([{}, {}], object))
    with pytest.raises(MindGCNError, match=r"x\.npz"):
        read("0,1\n", features=tmp_path / "x.npz")


def test_split_files(read, tmp_path):
    graph = read("from,to\na,b\nc,d\n")

    def parts(name):
        return [[nodes.tolist() for nodes in split.parts().values()] for split in read_split(tmp_path / name, graph)]

    for text in ("id,split\nd,Train\na,valid\nb,test\nc,\n", "train d\nval a\ntest b\n"):
        (tmp_path / "split.csv").write_text(text)
        assert parts("split.csv") == [[[3], [0], [1]]]
    np.savez(tmp_path / "indices.npz", train=[3, 2], valid=[0], test=[1])
    assert parts("indices.npz") == [[[2, 3], [0], [1]]]
    masks = np.eye(4, dtype=bool)
    np.savez(tmp_path / "masks.npz", train_masks=masks[:2], val_masks=masks[1:3], test_masks=masks[2:])
    assert parts("masks.npz") == [[[0], [1], [2]], [[1], [2], [3]]]
    for row, message in {
        "z,test": "'z', which is not a node",
        "b,tset": "row 3 has 'tset'",
        "a,val": "two parts",
    }.items():
        (tmp_path / "bad.csv").write_text(f"id,split\na,train\n{row}\n")
        with pytest.raises(MindGCNError, match=message):
            parts("bad.csv")


def test_twitch(real_data):
    folder = real_data / "tables/twitch"
    graph = read_tables(
        folder / "PTBR_edges.csv", folder / "PTBR_target.csv", features=folder / "PTBR.json", label="mature"
    )
    assert (graph.num_nodes, graph.num_edges, graph.features.shape[1], graph.num_classes) == (1912, 31299, 3169, 2)
    listed = json.loads((folder / "PTBR.json").read_text())["1706"]
    assert graph.ids[0] == "1706" and set(graph.features[[0]].indices) == set(listed)
    assert "Left out, as identifiers: id." in fit_preparation(graph, ConfigGCN()).notes


def test_cora_as_two_tables_without_header(real_data, read):
    with zipfile.ZipFile(real_data / "tables/linqs-cora.zip") as archive:
        graph = read(archive.read("cora/cora.cites"), archive.read("cora/cora.content"), label="1435")
    assert (graph.num_nodes, graph.num_edges, graph.num_classes) == (2708, 5278, 7)
    preparation = fit_preparation(graph, ConfigGCN())
    assert (preparation.kind, preparation.apply(graph).shape) == ("counts", (2708, 1433))
