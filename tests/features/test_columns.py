"""How a column is used follows from its values, or from what the user says it holds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from feature_graphs import N, communities, fit, in_matrix, part_of, text, with_columns
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

from src.errors import MindGCNError
from src.formats import load, mindrecord
from src.graph import Reading, dense

GRAPH = communities()
SCORE = GRAPH.attributes["score"]


def prepared(graph, **settings):
    return dense(fit(graph, **settings).apply(graph))


def verdict(values, name="x", **reading):
    graph = replace(with_columns(GRAPH, score=SCORE, **{name: values}), reading=Reading(**reading))
    return next(note.partition(":")[0] for note in fit(graph).notes if name in note.partition(":")[2])


def columns_of_each_kind(random):
    return {
        "normal": random.normal(size=N),
        "positive": random.normal(50, 5, N),
        "skewed": random.lognormal(8, 1.5, N),
        "flag": (random.random(N) < 0.3) * 1.0,
        "mostly zero": random.uniform(1, 9, N) * (random.random(N) < 0.1),
        "with blanks": np.where(random.random(N) < 0.1, np.nan, random.normal(size=N)),
    }


@pytest.mark.parametrize("route", ["column", "wide table", "matrix", "sparse matrix"])
@pytest.mark.parametrize("wild", [[1e12, 1e12], [-99999, 1e30], [1e9] * 3])
@pytest.mark.parametrize("kind", ["normal", "positive", "skewed", "flag", "mostly zero", "with blanks"])
def test_a_few_wild_values_do_not_erase_a_column(kind, wild, route):
    random = np.random.default_rng(0)
    clean = columns_of_each_kind(random)[kind]
    others = random.normal(size=(N, 40)) * (random.random((N, 40)) < (0.05 if route == "sparse matrix" else 1))

    def feature(values):
        if route.endswith("matrix"):
            matrix = np.column_stack([values, others]).astype(np.float32)
            graph = communities(features=sparse.csr_array(matrix) if route == "sparse matrix" else matrix)
        else:
            beside = {f"x{place}": column for place, column in enumerate(others.T) if route == "wide table"}
            graph = with_columns(GRAPH, a=values, **beside)
        return prepared(graph)[len(wild) :, 0]

    expected, found = feature(clean), feature(np.r_[wild, clean[len(wild) :]])
    assert np.corrcoef(found, expected)[0, 1] > 0.99 and 0.6 < found.std() / expected.std() < 1.4


@pytest.mark.parametrize("row_normalize", [False, True])
def test_a_wild_count_changes_only_its_own_row(row_normalize):
    words = (np.random.default_rng(0).random((N, 300)) < 0.1).astype(np.float32)
    expected = prepared(communities(features=words), row_normalize=row_normalize)
    words[0, 0] = 1e12
    found = prepared(communities(features=words), row_normalize=row_normalize)
    assert np.array_equal(found[1:], expected[1:]) and found.max() <= 1000


@pytest.mark.parametrize("width", [32, 300])
@pytest.mark.parametrize("written", [lambda x: x, np.ceil, lambda x: x / x.max()])
@pytest.mark.parametrize("named", [False, True])
def test_mostly_zero_measurements_keep_their_size(width, written, named):
    random = np.random.default_rng(0)
    amounts = random.uniform(1, 9, (N, width)) * (random.random((N, width)) < 0.15) * 3.0 ** GRAPH.labels[:, None]
    names = tuple(f"spend {place}" for place in range(width)) if named else ()
    sizes = prepared(communities(features=written(amounts).astype(np.float32), feature_names=names)).sum(axis=1)
    small, medium, large = (sizes[GRAPH.labels == label].mean() for label in range(3))
    assert 2 * small < medium < large / 2


@pytest.mark.parametrize("weigh", [np.sign, np.abs, lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)])
def test_words_stay_a_bag_beside_other_columns(weigh):
    random = np.random.default_rng(0)
    words = weigh(random.poisson(0.1, (N, 300)).astype(float))
    graph = with_columns(GRAPH, income=random.lognormal(10, 0.3, N), **{f"w{k}": words[:, k] for k in range(300)})
    for same in (graph, in_matrix(graph), in_matrix(graph, sparse.csr_array)):
        features = prepared(same)
        np.testing.assert_allclose(features[:, :300], words / words.sum(axis=1, keepdims=True), atol=1e-6)
        assert features[:, 300].std() == pytest.approx(1, abs=1e-3)


@given(st.integers(0, 10**6), st.sampled_from([1, 5, 6, 12]))
def test_a_table_and_a_named_matrix_give_the_same_features(seed, copies):
    random = np.random.default_rng(seed)
    columns = {f"{kind} {k}": values for k in range(copies) for kind, values in columns_of_each_kind(random).items()}
    columns |= {"row": np.arange(N) * 1.0, "constant": np.ones(N)}
    columns = {name: values.astype(np.float32).astype(float) for name, values in columns.items()}
    table = with_columns(GRAPH, city=text(random.choice(["Lyon", "Graz"], N)), **columns)
    half = in_matrix(with_columns(GRAPH, **dict([*columns.items()][::-2])))
    half = replace(half, attributes={k: v for k, v in table.attributes.items() if k not in half.feature_names})
    preparation, expected = fit(table), prepared(table)
    assert "row" not in preparation.feature_names
    for graph in (in_matrix(table), in_matrix(table, sparse.csr_array), half):
        assert fit(graph).feature_names == preparation.feature_names
        np.testing.assert_allclose(prepared(graph), expected, atol=1e-4)
        np.testing.assert_allclose(dense(preparation.apply(graph)), expected, atol=1e-4)


@pytest.mark.parametrize("copies", [1, 6])
def test_files_data_frames_and_mindrecord_give_the_same_features(tmp_path, copies):
    random = np.random.default_rng(0)
    frame = pd.concat([pd.DataFrame(columns_of_each_kind(random)).add_suffix(f" {k}") for k in range(copies)], axis=1)
    edges = pd.DataFrame(np.column_stack(GRAPH.adjacency.nonzero()), columns=["source", "target"])
    frame.rename_axis("id").to_csv(tmp_path / "nodes.csv")
    from_file = load(edges=edges, nodes=tmp_path / "nodes.csv")
    stored = mindrecord.read(mindrecord.write(from_file, tmp_path / "graph")[0])
    for graph in (
        load(edges=edges, nodes=frame.reset_index(names="id")),
        load(GRAPH.adjacency, features=frame),
        stored,
    ):
        np.testing.assert_allclose(prepared(graph), prepared(from_file), atol=1e-4)


TOPICS = np.array(["football", "opera", "physics"])[GRAPH.labels]
POSTCODES = np.random.default_rng(0).choice(np.arange(10000, 99999, 3000), N)
KINDS = {
    "short text": (text(f"{topic} club {node}" for node, topic in enumerate(TOPICS)), "Used as text"),
    "postcodes": (text(f"{code}-1" if k % 50 == 0 else f"{code}" for k, code in enumerate(POSTCODES)), "Used as cat"),
    "distinct amounts": (np.random.default_rng(0).choice(10**6, N, replace=False) * 1.0, "Used as numbers"),
    "numbers as text": (text(map(str, SCORE)), "Used as numbers"),
    "row numbers": (np.arange(1.0, N + 1), "Left out"),
    "filtered index": (np.sort(np.random.default_rng(0).choice(2 * N, N, replace=False)) * 1.0, "Left out"),
    "addresses": (text(f"user{node}@example.org" for node in range(N)), "Left out"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["x", "title", "page_name", "heat_index", "key", "url"])
def test_values_decide_and_names_do_not(kind, name):
    assert verdict(KINDS[kind][0], name).startswith(KINDS[kind][1])


def test_thousands_of_postcodes_are_categories():
    codes = text(f"{10000 + node // 2}" if node > 1 else "1011AB" for node in range(8000))
    graph = replace(part_of(GRAPH, np.arange(1)), **large(8000), attributes={"postcode": codes})
    assert len(fit(graph).feature_names) == 4000


def large(nodes):
    ids = text(map(str, range(nodes)))
    return {"adjacency": sparse.csr_array((nodes, nodes), dtype=np.float32), "ids": ids, "labels": None}


@pytest.mark.parametrize(
    ("values", "flag"),
    [
        (np.random.default_rng(0).permutation(N) + 1.0, "numbers"),
        (text(["<0.1", *map(str, SCORE[1:].round(1))]), "categories"),
        (text(["soon", *(np.datetime64("2020-01-01") + np.arange(N - 1) // 4).astype(str)]), "categories"),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(values, flag):
    with pytest.raises(MindGCNError, match=f"--{flag} 'my x'.*--ignore 'my x'"):
        verdict(values, "my x")
    assert verdict(values, "my x", **{flag: ("my x",)}) == f"Used as {flag}"


def test_a_stated_reading_wins():
    assert verdict(np.arange(N) * 1.0, numbers=("X",)) == "Used as numbers"
    assert verdict(text(map(str, POSTCODES)), numbers=("x",)) == "Used as numbers"
    assert verdict(text(f"{topic} club" for topic in TOPICS), text=("x",)) == "Used as text"
    assert verdict(KINDS["addresses"][0], categories=("x",)) == "Left out, as no value recurs"
    wide = with_columns(GRAPH, zone=GRAPH.labels * 1.0, **{f"x{k}": SCORE + k for k in range(40)})
    for graph in (wide, in_matrix(wide)):
        names = fit(replace(graph, reading=Reading(categories=("zone",)))).feature_names
        assert names[40:] == ("zone = 0", "zone = 1", "zone = 2")


def test_position_makes_up_for_a_weak_column():
    graph = with_columns(GRAPH, year=np.random.default_rng(0).integers(1990, 2024, N) * 1.0)

    def accuracy(features):
        smoothed = graph.undirected @ features
        return RidgeClassifier().fit(smoothed[:140], graph.labels[:140]).score(smoothed[140:], graph.labels[140:])

    assert accuracy(prepared(graph)) < 0.75
    assert accuracy(prepared(graph, position=True)) >= accuracy(prepared(with_columns(graph))) - 0.03 > 0.9
    assert fit(graph, position=True).is_tied_to_graph and not fit(graph).is_tied_to_graph


def test_a_model_without_features_follows_respelled_ids():
    graph, order = replace(with_columns(GRAPH), ids=text(f"{node:04}" for node in range(N))), np.arange(N)[::-1]
    respelled = part_of(with_columns(GRAPH), order)
    np.testing.assert_allclose(fit(graph).apply(respelled), prepared(graph)[order], atol=1e-5)
