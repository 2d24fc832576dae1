"""Labels mean the same by every route, and keep their type."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_checks import refusal, saved

from src.errors import MindGCNError
from src.formats import load, mindrecord
from src.graph import Reading

TYPED_ROUTES = ["frame", "array", "networkx", "mindrecord"]


def read(route, values, folder, **options):
    count = len(values)
    edges = np.stack([np.arange(count), np.roll(np.arange(count), 1)], axis=1)
    nodes = pd.DataFrame({"id": range(count), "label": values})
    if route == "array":
        return load(np.eye(count), label=values, **options)
    if route == "networkx":
        network = nx.empty_graph(count)
        nx.set_node_attributes(network, dict(enumerate(values)), "label")
        return load(network, label="label", **options)
    graph = load(
        edges=edges, nodes=saved(nodes, folder / "n.csv") if route == "csv" else nodes, label="label", **options
    )
    return load(mindrecord.write(graph, folder / "stored")[0]) if route == "mindrecord" else graph


@pytest.mark.parametrize("route", ["csv", "frame", "array", "networkx"])
@pytest.mark.parametrize(
    ("values", "options", "labels", "names"),
    [
        (["c10", "c2", " ", None, "?"], {}, [1, 0, -1, -1, -1], ("c2", "c10")),
        ([10.0, np.nan, -1, 2], {}, [1, -1, -1, 0], ("2", "10")),
        ([1, -1, 1], {}, [1, 0, 1], ("-1", "1")),
        ([-2, -1, 0], {}, [0, 1, 2], ("-2", "-1", "0")),
        ([-1, 0, 1], {"unlabelled": ""}, [0, 1, 2], ("-1", "0", "1")),
        ([0, 1, 2], {"unlabelled": 0}, [-1, 0, 1], ("1", "2")),
        (["1", "2", "unknown"], {}, [0, 1, -1], ("1", "2")),
        (["NA", "yes", "no"], {}, [-1, 1, 0], ("no", "yes")),
        (["NA", "EMEA", "APAC"], {"unlabelled": ""}, [2, 1, 0], ("APAC", "EMEA", "NA")),
        (["NA", "EMEA", "APAC"], {"unlabelled": "NA"}, [-1, 1, 0], ("APAC", "EMEA")),
        (["red", "Red", "red", "blue"], {}, [1, 1, 1, 0], ("blue", "red")),
        (["AA", "Aa", "aa"], {}, [0, 1, 2], ("AA", "Aa", "aa")),
        (["Co", "CO", "Fe"], {"categories": "label"}, [1, 0, 2], ("CO", "Co", "Fe")),
        (["Washington, DC", "Washington", "Ohio"], {}, [2, 1, 0], ("Ohio", "Washington", "Washington, DC")),
        (["R&amp;D", "D", "Sales"], {}, [1, 0, 2], ("D", "R&amp;D", "Sales")),
        (["a;b", "a", "b"], {"task": "classes"}, [1, 0, 2], ("a", "a;b", "b")),
        ([0.5, 1.5, 2.5], {"task": "classes"}, [0, 1, 2], ("0.5", "1.5", "2.5")),
        (["a; b", "", "b"], {}, [[1, 1], [-1, -1], [0, 1]], ("a", "b")),
        (["a,b", "a", "b"], {}, [[1, 1], [1, 0], [0, 1]], ("a", "b")),
        (["a", "b", ""], {"task": "labels"}, [[1, 0], [0, 1], [-1, -1]], ("a", "b")),
        ([["a", "b"], ["a"], []], {}, [[1, 1], [1, 0], [-1, -1]], ("a", "b")),
        ([[0, 1], [1, 0], [0, 0]], {}, [1, 0, -1], ("0", "1")),
    ],
)
def test_labels(tmp_path, route, values, options, labels, names):
    graph = read(route, values, tmp_path, **options)
    assert (graph.labels.tolist(), graph.class_texts) == (labels, names)


@pytest.mark.parametrize("route", ["csv", "frame", "array", "networkx"])
@pytest.mark.parametrize(
    ("values", "flag"),
    [
        (["NA", "EMEA", "APAC"], "--unlabelled NA"),
        (["unknown", "fraud", "fair"], "--unlabelled unknown"),
        ([-999, 0, 1], "--unlabelled=-999"),
        (["Co", "CO", "Fe"], "--categories label"),
        (["Sport|Golf", "Sport|Polo", "News|World"], "--task labels"),
        (["a,b", "a", "b", "a,c"], "--task labels"),
        ([0.5, 1.0, 1.5] * 9, "--task numbers.*--task classes"),
        (list(range(1950, 2020)) * 4, "--task numbers.*--task classes"),
        ([f"person {number}" for number in range(40)], "few of them repeat.*--task classes"),
    ],
)
def test_doubts_name_their_flag_and_stop_no_prediction(tmp_path, route, values, flag):
    with pytest.raises(MindGCNError, match=flag):
        read(route, values, tmp_path)
    assert read(route, values, tmp_path, like=Reading(task="classes")).num_classes == len(set(values))


@pytest.mark.parametrize("route", ["csv", *TYPED_ROUTES])
@pytest.mark.parametrize(
    ("values", "options", "numbers"),
    [
        ([9.99, None, -7.25, 1e-7], {}, [9.99, np.nan, -7.25, 1e-7]),
        (["$9.99", "n/a", "$1,007.25", "($3.00)"], {}, [9.99, np.nan, 1007.25, -3]),
        (["12.5%", "3 %", "NA", "−0.5%"], {}, [12.5, 3, np.nan, -0.5]),
        (["1.200,50 €", "7,25 €", "1 300 000 €"], {}, [1200.5, 7.25, 1_300_000]),
        ([*range(100, 70_000, 700)], {}, [*range(100, 70_000, 700)]),
        ([1, 5, -1, 3], {"task": "numbers"}, [1, 5, -1, 3]),
        ([1.5, -999.0, 2.5, 4.0], {"unlabelled": -999}, [1.5, np.nan, 2.5, 4]),
    ],
)
def test_quantities(tmp_path, route, values, options, numbers):
    graph = read(route, values, tmp_path, **options)
    np.testing.assert_array_equal(graph.labels, np.array(numbers, float), strict=True)
    assert (graph.class_names, graph.reading.task) == ((), "numbers")
    assert graph.labelled.tolist() == [number == number for number in numbers]


@pytest.mark.parametrize(
    ("column", "values", "task"),
    [
        ("age", range(18, 80), "numbers"),
        ("class", range(1, 6), "classes"),
        ("y", range(7), "classes"),
        ("y", range(1, 6), None),
        ("stars", range(6), None),
        ("built", range(1900, 2020), None),
        ("zip", range(10_000, 90_000, 313), None),
    ],
)
def test_whole_numbers_are_classes_or_a_quantity_or_in_doubt(column, values, task):
    given = {"edges": [(0, 1)], "nodes": pd.DataFrame({column: [*values] * 4}), "label": column, "rows_from": 0}
    if task is None:
        assert "--task numbers" in refusal(**given)
        assert load(**given, task="classes").num_classes == len(values)
        assert load(**given, numbers=column).labels.tolist() == [*values] * 4
    else:
        assert load(**given).reading.task == task


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (-999, "--unlabelled=-999"),
        (-1, "--unlabelled=-1"),
        (99999, "--unlabelled=99999"),
        ("on request", "'on request' in row 32 is no number.*--unlabelled 'on request'"),
        ("inf", "'inf' in row 32 is no number"),
    ],
)
def test_an_odd_cell_in_a_quantity_is_named(tmp_path, odd, message):
    values = [*np.arange(30) + 0.5, odd]
    with pytest.raises(MindGCNError, match=message):
        read("csv", values, tmp_path)
    assert read("csv", values, tmp_path, unlabelled=odd).labelled.sum() == 30


def test_a_point_between_semicolons_may_mark_thousands(tmp_path):
    (tmp_path / "n.csv").write_text("id;price\n0;281.000\n1;230.500\n2;95.000\n")
    assert "'281.000' in row 2" in refusal(edges=[(0, 1), (1, 2), (2, 0)], nodes=tmp_path / "n.csv", label="price")


def test_a_stored_graph_takes_another_task(tmp_path):
    stored = mindrecord.write(read("csv", [10, 20, "", 10], tmp_path), tmp_path / "stored")[0]
    numbers = load(stored, task="numbers")
    np.testing.assert_array_equal(numbers.labels, [10, 20, np.nan, 10])
    assert load(numbers, task="classes").labels.tolist() == [0, 1, -1, 0]


def test_links_need_no_label():
    graph = load(edges=[(0, 1), (1, 2), (2, 3)], task="links")
    assert graph.labels is None and graph.reading.task == load("karate", task="links").reading.task == "links"
    assert load("karate", like=graph.reading).reading.task == "links"
    assert "takes no --label" in refusal("karate", task="links", label="club")


def test_minus_one_beside_zero_and_one_is_a_doubt_in_a_table(tmp_path):
    with pytest.raises(MindGCNError, match="--unlabelled=-1"):
        read("csv", [-1, 0, 1], tmp_path)


def test_many_numbered_classes_need_no_flag(tmp_path):
    assert read("csv", list(range(42)) * 3, tmp_path).num_classes == 42
    assert read("array", list(range(172)) * 3, tmp_path).num_classes == 172


@pytest.mark.parametrize("route", TYPED_ROUTES)
@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([3, 7, 3], ("3", "7")),
        ([3.0, 7.0, 3.0], ("3", "7")),
        ([False, True, False], ("False", "True")),
        (["3", "7", "3"], ("3", "7")),
    ],
)
def test_ids_and_classes_keep_their_type(tmp_path, route, values, texts):
    graph = read(route, values, tmp_path)
    assert list(map(repr, graph.class_names)) == list(map(repr, values[:2]))
    assert (graph.ids.tolist(), graph.id_texts.tolist(), graph.class_texts) == ([0, 1, 2], ["0", "1", "2"], texts)
    as_text = read("csv", values, tmp_path)
    assert (as_text.ids.tolist(), as_text.class_names) == (["0", "1", "2"], texts)


@pytest.mark.parametrize("dtype", ["Int64", "category", object])
def test_pandas_types_with_blanks(tmp_path, dtype):
    graph = read("frame", pd.Series([3, None, 7], dtype="Int64").astype(dtype), tmp_path)
    assert (graph.labels.tolist(), repr(graph.class_names)) == ([0, -1, 1], "(3, 7)")
