import os
import shutil
import subprocess
import sys
import tarfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from graph_checks import assert_same_array, assert_same_graph, refusal
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.errors import MindGCNError
from src.formats import load, mindrecord
from src.formats.mindrecord_files import open_shards, read_rows
from src.framework import ms
from src.graph import EdgeTable, Graph, Kinds, LabelColumn, Reading, Relation, Split, numbered


def texts(*values):
    return np.array(values, dtype=object)


TINY = Graph(
    sparse.csr_array(np.array([[0, 2.5, 0], [1, 0, 0], [0, 1, 4]], np.float32)),
    texts("0007", "李雷", "a,b"),
    features=sparse.csr_array(np.array([[1, 0], [0, 0], [3, 0.5]], np.float32)),
    feature_names=("tea", "rice"),
    attributes={"age": np.array([31, np.nan, 58]), "town": texts("Xi'an", "", "Oslo")},
    labels=np.array([1, -1, 0], np.int32),
    class_names=("no", "yes"),
    splits=(Split(np.array([0]), np.array([], np.int64), np.array([2])),),
    name="Tiny",
    notes=("Made up.",),
)
TYPED = replace(
    TINY,
    ids=np.array([7, 2**60, -1]),
    class_names=(False, True),
    reading=Reading(source="from", label="bought", categories=("town",), task="classes", rows_from=1),
)

EDGE_TABLE = EdgeTable(
    np.array([[0, 1], [1, 0], [2, 1], [2, 2], [2, 2]], np.int32),
    np.array([5, 6, -np.inf, 7, 9]),
    np.array([2.5, 1, 1, 3, 1], np.float32),
    np.array([0, 0, 1, 2, 2], np.int16),
)
OF_KINDS = replace(
    TINY,
    ids=np.array([7, "b", 7], object),
    labels=np.array([0.25, -3e9, np.nan]),
    class_names=(),
    times=np.array([5, 6.5, np.nan]),
    edges=EDGE_TABLE,
    kinds=Kinds(("user", "shop"), np.array([0, 0, 1], np.int16), "user"),
    relations=tuple(
        Relation(*names, EDGE_TABLE.rows(EDGE_TABLE.relations == place).adjacency(3))
        for place, names in enumerate([("knows", "user", "user"), ("serves", "shop", "user"), ("owns", "shop", "shop")])
    ),
    reading=Reading(label="user.spend", task="numbers", time="joined", kinds=("user", "shop"), kind_ids=("user.id",)),
)
SPELLED = replace(
    OF_KINDS,
    made_up_ids=("shop",),
    labels=np.array([[0.25, 1], [np.nan, 0], [np.nan, np.nan]]),
    label_columns=(LabelColumn("user.spend", ()), LabelColumn("user.left", (False, True))),
    edges=replace(
        EDGE_TABLE, columns={"fee": np.array([-1, 0, np.nan, 2.5, 1]), "via": texts("a", "", "李", "a", "a")}
    ),
    reading=replace(
        OF_KINDS.reading,
        label=("user.spend", "user.left"),
        task="auto",
        label_meanings=(("numbers",), ("classes", "-1")),
        spellings=("edges.day=excel", "user.spend=decimal_comma", "user.spend=unit:€"),
    ),
)


@st.composite
def graphs(draw):
    ids = draw(st.lists(st.text(max_size=5), min_size=1, max_size=20, unique=True))
    random, count = np.random.default_rng(draw(st.integers(0, 99))), len(ids)

    def matrix(columns):
        kept = random.random((count, columns)) < draw(st.sampled_from([0, 0.3]))
        return (random.random((count, columns)) * kept).astype(np.float32)

    columns = [np.where(matrix(1)[:, 0] > 0, np.nan, 1.5), texts(*reversed(ids))]
    labels = [None, random.integers(-1, 3, count, np.int32), random.integers(0, 2, (count, 3), np.int8)]
    return Graph(
        sparse.csr_array(matrix(count)),
        texts(*ids),
        features=draw(st.sampled_from([None, matrix(4), np.asfortranarray(matrix(3)), sparse.csr_array(matrix(9))])),
        attributes=draw(st.dictionaries(st.text(max_size=5), st.sampled_from(columns), max_size=3)),
        labels=draw(st.sampled_from(labels)),
        class_names=tuple(draw(st.lists(st.text(max_size=5), min_size=3, max_size=3))),
        splits=tuple(Split(*np.array_split(random.permutation(count), 3)) for _ in range(draw(st.integers(0, 2)))),
        name=draw(st.text(max_size=5)),
        notes=tuple(draw(st.lists(st.text(max_size=9), max_size=2))),
    )


def wide_graph(megabytes):
    features = np.random.default_rng(0).random((256, megabytes * 1024), np.float32)
    return Graph(sparse.csr_array(np.eye(256, dtype=np.float32)), numbered(256), features=features)


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


@given(graph=graphs(), shards=st.sampled_from([None, 2, 11]))
def test_any_graph_survives(tmp_path, graph, shards):
    files = mindrecord.write(graph, tmp_path / "graph", shards)
    assert len(files) == (shards or 1)
    assert len(names_in(tmp_path)) == 2 * len(files)  # nothing stays of the one that it replaced
    assert_same_graph(load(tmp_path / "graph"), graph)


def test_a_stored_file_of_version_1_opens():
    assert_same_graph(load(ROOT / "tests" / "fixtures" / "mindrecord_v1.tar.xz"), TINY)


@pytest.mark.parametrize(("name", "graph"), [("typed", TYPED), ("kinds", OF_KINDS)])
def test_a_stored_file_of_version_2_opens(name, graph):
    assert_same_graph(load(ROOT / "tests" / "fixtures" / "mindrecord_v2.tar.xz", dataset=name), graph)


def test_a_stored_file_of_version_3_opens():
    assert_same_graph(load(ROOT / "tests" / "fixtures" / "mindrecord_v3.tar.xz"), SPELLED)


def test_mindspore_reads_the_same_rows(tmp_path):
    files = mindrecord.write(wide_graph(megabytes=3), tmp_path / "wide", 2)
    rows = ms.dataset.MindDataset(str(files[0]), list(mindrecord.FIELDS), num_parallel_workers=1, shuffle=False)
    theirs = {(str(a), int(b), c.tobytes()) for a, b, c in rows.create_tuple_iterator(num_epochs=1, output_numpy=True)}
    assert theirs == set(read_rows(open_shards(files[0]), ["array", "offset"]))


def test_a_later_version_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(mindrecord, "VERSION", mindrecord.VERSION + 1)
        mindrecord.write(TINY, tmp_path / "tiny")
    assert "Upgrade" in refusal(tmp_path)


def test_a_large_graph_is_streamed_in_shards_and_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(mindrecord, "SHARD_BYTES", 2**24)
    monkeypatch.setattr(mindrecord, "MAPPED_FROM_BYTES", 2**24)
    monkeypatch.setenv("MINDGCN_CACHE", str(tmp_path / "cache"))
    graph = wide_graph(megabytes=80)
    tracemalloc.start()
    files = mindrecord.write(graph, tmp_path / "wide")
    mapped = load(tmp_path / "wide")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(files) == 6
    assert peak < graph.features.nbytes / 2
    assert isinstance(mapped.features, np.memmap)
    assert_same_graph(mapped, graph)

    with monkeypatch.context() as unpacked:
        unpacked.delattr(mindrecord, "read_rows")
        assert load(files[3]).features.filename == mapped.features.filename
    Path(mapped.features.filename).unlink()
    assert_same_graph(load(tmp_path / "wide"), graph)

    shutil.rmtree(tmp_path / "cache")
    with files[0].open("r+b") as file:
        file.seek(-(2**19), os.SEEK_END)
        file.write(b"flipped")
    assert "checksum" in refusal(tmp_path / "wide")
    assert names_in(tmp_path / "cache") == []


@given(place=st.floats(0, 1, exclude_max=True), which=st.integers(0, 99), is_cut=st.booleans())
def test_a_damaged_cache_is_unpacked_again(tmp_path_factory, monkeypatch, place, which, is_cut):
    folder = tmp_path_factory.mktemp("mapped")
    monkeypatch.setattr(mindrecord, "MAPPED_FROM_BYTES", 0)
    monkeypatch.setenv("MINDGCN_CACHE", str(folder / "cache"))
    mindrecord.write(TINY, folder / "tiny")
    load(folder / "tiny")
    files = sorted(folder.rglob("*.npy"))
    content = np.fromfile(file := files[which % len(files)], np.uint8)
    content[int(place * len(content))] ^= 0x11
    content[: int(place * len(content)) if is_cut else None].tofile(file)
    assert_same_graph(load(folder / "tiny"), TINY)


@given(place=st.floats(0, 1, exclude_max=True), name=st.sampled_from(["tiny", "tiny.db"]))
def test_flipped_bytes_never_give_another_graph(tmp_path, place, name):
    mindrecord.write(TINY, tmp_path / "tiny")
    content = np.fromfile(tmp_path / name, np.uint8)
    used = np.flatnonzero(content)
    content[used[int(place * len(used))]] ^= 0x11
    content.tofile(tmp_path / name)
    try:
        assert_same_graph(load(tmp_path / "tiny"), TINY)
    except MindGCNError as error:
        assert "tiny" in str(error) and "\n" not in str(error)


def test_missing_renamed_and_truncated_files(tmp_path):
    first, second = mindrecord.write(TINY, tmp_path / "tiny", 2)
    second.write_bytes(second.read_bytes()[:-5])
    assert "tiny1 is cut short" in refusal(tmp_path)
    second.unlink()
    assert "tiny1 is missing" in refusal(tmp_path)
    (tmp_path / "tiny0.db").unlink()
    assert "tiny0.db is missing" in refusal(tmp_path)
    assert "cannot be renamed" in refusal(first.rename(tmp_path / "other"))


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    mindrecord.write(TINY, tmp_path / "tiny")

    def fail(_):
        raise RuntimeError("disk full")

    monkeypatch.setattr(ms.mindrecord.FileWriter, "commit", fail)
    with pytest.raises(MindGCNError, match="Cannot write"):
        mindrecord.write(replace(TINY, name="new"), tmp_path / "tiny")
    assert names_in(tmp_path) == ["tiny", "tiny.db"]
    assert_same_graph(load(tmp_path), TINY)


def test_other_files_are_never_replaced(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(MindGCNError, match="not a MindRecord"):
        mindrecord.write(TINY, tmp_path / "notes")
    mindrecord.write(TINY, tmp_path / "day1")
    with pytest.raises(MindGCNError, match="in the way"):
        mindrecord.write(TINY, tmp_path / "day", 2)
    mindrecord.write(TINY, tmp_path / "day")
    assert names_in(tmp_path) == ["day", "day.db", "day1", "day1.db", "notes"]


def test_the_model_zoos_files_give_the_same_graph(real_data, tmp_path):
    with tarfile.open(real_data / "model-zoo" / "data_mr.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    assert_same_graph(load(tmp_path / "cora"), load(real_data / "planetoid", dataset="cora"))

    zoo, raw = load(tmp_path, dataset="citeseer"), load(real_data / "planetoid", dataset="citeseer")
    assert (zoo.name, zoo.ids.tolist()) == ("Citeseer", raw.ids[raw.labelled].tolist())
    assert_same_array(zoo.labels, raw.labels[raw.labelled])
    for part, nodes in raw.splits[0].parts().items():
        assert_same_array(zoo.ids[zoo.splits[0].parts()[part]], raw.ids[nodes])

    with (tmp_path / "cora").open("r+b") as file:
        file.seek(500_000)
        file.write(b"\x7f" * 16)
    assert "damaged" in refusal(tmp_path / "cora")


def test_writer_converts_cora_when_given_no_flags(real_data, tmp_path):
    env = {**os.environ, "MINDGCN_MIRROR": str(real_data / "planetoid")}
    subprocess.run([sys.executable, ROOT / "graph_to_mindrecord" / "writer.py"], cwd=tmp_path, env=env, check=True)
    assert sum(file.stat().st_size for file in (tmp_path / "data_mr").iterdir()) < 1_000_000
    assert_same_graph(load(tmp_path / "data_mr" / "cora"), load(tmp_path / "data" / "cora"))


def test_convert_takes_the_model_zoos_flags(real_data, tmp_path, mindgcn):
    flags = "--mindrecord_script citeseer --mindrecord_file out/cs --mindrecord_partitions 2"
    sizes = "--mindrecord_header_size_by_bit 18 --mindrecord_page_size_by_bit 20"
    result = mindgcn("convert", *flags.split(), *sizes.split(), "--graph_api_args", real_data / "planetoid")
    assert "in 2 shards" in result.stdout and result.stderr == ""
    zipped = shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "out")
    assert_same_graph(load(zipped), load(real_data / "planetoid", dataset="citeseer"))
    assert "1 to 1000" in mindgcn("convert", "--shards", 0, status=1).stderr
