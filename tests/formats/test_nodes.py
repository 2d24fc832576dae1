"""Which node a row belongs to, and what the columns of a node table become."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from graph_checks import meaning, refusal, sample_frames, saved

from src.formats import load, mindrecord

EDGES, NODES = sample_frames()
SHUFFLED = NODES.sample(frac=1, random_state=0).reset_index(drop=True)
INNER = EDGES[(EDGES < 59).all(axis=1)] + 1  # counted from 1, and the last node has no edge
MATRIX = np.arange(120, dtype=np.float32).reshape(60, 2) / 7


def graph_of(nodes, edges=EDGES, **options):
    return load(edges=edges, nodes=nodes, label="kind", **options)


CLEAN = meaning(graph_of(NODES))


@pytest.fixture(params=["frame", "csv", "networkx", "mindrecord"])
def by_route(request, tmp_path):
    """Reads a node table by each route in turn."""

    def read(nodes, **options):
        if request.param == "networkx":
            network = nx.DiGraph()
            network.add_nodes_from(nodes.set_index("id").to_dict("index").items())
            network.add_edges_from(EDGES.to_numpy().tolist())
            return load(network, label="kind", **options)
        graph = graph_of(saved(nodes, tmp_path / "nodes.csv") if request.param == "csv" else nodes, **options)
        if request.param == "mindrecord":
            return load(mindrecord.write(graph, tmp_path / "stored")[0])
        return graph

    return read


def test_rows_without_ids_count_from_the_number_that_the_edges_show(tmp_path):
    bare = NODES.drop(columns="id")
    for nodes in (bare, saved(bare, tmp_path / "indexed.csv", index=True)):
        assert meaning(graph_of(nodes)) == meaning(graph_of(nodes, EDGES + 1), lambda node: str(int(node) - 1)) == CLEAN
        assert "--rows_from 0 or --rows_from 1" in refusal(edges=INNER, nodes=nodes)
        assert graph_of(nodes, INNER, rows_from=1).ids.tolist() == list(range(1, 61))
    assert "--rows_from 0 or --rows_from 1" in refusal(edges=INNER, features=MATRIX)
    assert load(edges=INNER, features=MATRIX, rows_from=1).ids[0] == 1
    assert "the edges name node 0" in refusal(edges=EDGES, nodes=bare, rows_from=1)


def test_labels_saved_from_a_series(tmp_path):
    SHUFFLED.set_index("id").rename_axis(None).kind.to_csv(tmp_path / "labels.csv")
    assert meaning(graph_of(tmp_path / "labels.csv"))["labels"] == CLEAN["labels"]


def test_ids_that_are_all_off_by_one_are_a_doubt():
    assert "--id id for the column, or --rows_from 1" in refusal(edges=EDGES + 1, nodes=NODES)
    assert graph_of(NODES, EDGES + 1, id="id").num_nodes == 61
    assert graph_of(NODES, EDGES + 1, rows_from=1).num_nodes == 60


def test_a_ranking_is_not_taken_for_the_id():
    ranked = NODES.drop(columns="id").assign(rank=SHUFFLED.id)
    assert "--id rank" in refusal(edges=EDGES, nodes=ranked)
    assert meaning(graph_of(ranked, rows_from=0))["labels"] == CLEAN["labels"]
    assert "both 'id' and 'rank'" in refusal(edges=EDGES, nodes=NODES.assign(rank=SHUFFLED.id))


def test_a_saved_index_is_neither_the_id_nor_a_feature(tmp_path):
    for nodes in (
        saved(SHUFFLED, tmp_path / "n.csv", index=True),
        SHUFFLED.reset_index(),
        NODES.sample(frac=1, random_state=1),
    ):
        assert meaning(graph_of(nodes)) == CLEAN
    features = pd.DataFrame({"node": SHUFFLED.id, "p": MATRIX[SHUFFLED.id, 0], "q": MATRIX[SHUFFLED.id, 1]})
    graph = graph_of(NODES, features=saved(features, tmp_path / "features.csv", index=True))
    np.testing.assert_allclose(graph.features, MATRIX)
    assert list(graph.attributes) == ["score"]


def test_a_matrix_beside_a_shuffled_node_table_may_follow_either_order():
    for features in (MATRIX, pd.DataFrame(MATRIX)):
        assert "--rows_from table" in refusal(edges=EDGES, nodes=SHUFFLED, features=features)
        np.testing.assert_array_equal(graph_of(SHUFFLED, features=features, rows_from="table").features, MATRIX)
        np.testing.assert_array_equal(graph_of(SHUFFLED, features=features, rows_from=0).features, MATRIX[SHUFFLED.id])


def test_several_node_tables_add_rows_or_columns(tmp_path):
    first, second = saved(NODES[:25], tmp_path / "a.csv"), NODES[25:][["kind", "id", "score"]]
    assert (
        meaning(graph_of([first, second]))
        == meaning(graph_of([NODES[["id", "score"]], SHUFFLED[["id", "kind"]]]))
        == CLEAN
    )
    assert graph_of([first, second.drop(columns="kind")]).labelled.tolist() == [True] * 25 + [False] * 35
    assert "is in rows" in refusal(edges=EDGES, nodes=[NODES, NODES.assign(score=0.5)])
    kinds = [
        NODES[["id", "score"]].rename(columns={"id": "author"}),
        NODES[["id", "kind"]].rename(columns={"id": "paper"}),
    ]
    assert "two kinds of node" in refusal(edges=EDGES, nodes=kinds)
    assert load(edges=EDGES, nodes=f"author={first}").kinds is None


def test_a_split_column_is_the_split(by_route):
    parts = np.repeat(["train", "valid", "Test", ""], 15)
    masks = {f"{part}_mask": np.arange(60) // 15 == place for place, part in enumerate(["train", "val", "test"])}
    for columns in ({"split": parts}, {"subset": parts}, masks):
        graph = by_route(NODES.assign(**columns))
        assert [nodes.tolist() for nodes in graph.splits[0].parts().values()] == np.arange(45).reshape(3, 15).tolist()
        assert list(graph.attributes) == ["score"]
    assert "split" in by_route(NODES.assign(split=parts), categories="split").attributes


def test_only_a_whole_split_is_taken_for_one():
    assert not graph_of(NODES.assign(travels_by=["train", "bus"] * 30)).splits
    assert "holds 'tset'" in refusal(edges=EDGES, nodes=NODES.assign(split=["train", "val", "tset"] * 20))
    assert "--ignore split" in refusal(edges=EDGES, nodes=NODES.assign(split=[0, 1, 2] * 20))


def test_lists_of_numbers_are_features(by_route):
    for lists in (MATRIX.tolist(), list(MATRIX)):
        graph = by_route(NODES.assign(vector=[None, *lists[1:]]))
        assert graph.feature_names == ("vector[0]", "vector[1]") and np.isnan(graph.features[0]).all()
        np.testing.assert_allclose(graph.features[1:], MATRIX[1:], rtol=1e-6)


def test_lists_in_parquet(tmp_path):
    nodes = pl.DataFrame(NODES.to_dict("list"))
    for vectors in (MATRIX, MATRIX.tolist()):
        nodes.with_columns(vector=pl.Series(vectors)).write_parquet(tmp_path / "nodes.parquet")
        np.testing.assert_array_equal(graph_of(tmp_path / "nodes.parquet").features, MATRIX)
    assert graph_of(tmp_path / "nodes.parquet", features=MATRIX).features.shape == (60, 4)
    assert "row 1 has 1" in refusal(edges=EDGES, nodes=NODES.assign(vector=[[0.5], *MATRIX[1:].tolist()]))
    assert graph_of(NODES.assign(tags=[[1, 2], [3]] * 30)).attributes["tags"][0] == "1;2"


def test_postcodes_stay_text(by_route):
    suffixed = [*map(str, range(10001, 10059)), "10001-1234", "10002A"]
    padded = [f"{number:05d}" for number in range(9970, 10030)]
    graph = by_route(NODES.assign(suffixed=suffixed, padded=padded))
    assert graph.attributes["suffixed"].tolist() == suffixed and graph.attributes["padded"].tolist() == padded


def test_stated_types(by_route):
    nodes = NODES.assign(zone=[1.0, 2.0, np.nan] * 20, age=["unknown"] * 12 + list(map(str, range(48))))
    graph = by_route(nodes, categories="Zone", numbers=["age"], text=["score"], allow_leak="ZONE")
    assert graph.attributes["zone"][:3].tolist() == ["1", "2", ""] and graph.attributes["score"].dtype == object
    np.testing.assert_array_equal(graph.attributes["age"], [np.nan] * 12 + list(range(48)))
    assert (graph.reading.categories, graph.reading.allow_leak) == (("zone",), ("zone",))


def test_types_that_are_unclear_or_impossible():
    assert "--numbers age" in refusal(edges=EDGES, nodes=NODES.assign(age=["unknown"] * 12 + list(map(str, range(48)))))
    assert "holds no numbers" in refusal(edges=EDGES, nodes=NODES, numbers="kind")
    assert "Both --numbers and --text" in refusal(edges=EDGES, nodes=NODES, numbers="score", text="score")
    assert "Give --categories one of" in refusal(edges=EDGES, nodes=NODES, categories="scroe")


def test_a_stored_graph_takes_new_statements():
    graph = load(graph_of(NODES.assign(zone=[1, 2] * 30)), ignore="score", categories="zone", allow_leak="zone")
    assert {name: values[0] for name, values in graph.attributes.items()} == {"zone": "1"}
    assert (graph.reading.label, graph.reading.categories, graph.reading.allow_leak) == ("kind", ("zone",), ("zone",))


def test_a_row_of_many_thousand_columns(tmp_path):
    names = [f"gene_with_a_long_name_{number:030d}" for number in range(3000)]
    rows = [["id", *names], *([node, *[f"{node}.5"] * len(names)] for node in "012")]
    (tmp_path / "genes.csv").write_text("\n".join(map(",".join, rows)))
    assert load(edges=[(0, 1), (1, 2)], nodes=tmp_path / "genes.csv").features.shape == (3, 3000)


def test_a_workbook_with_two_tables_that_fit(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "years.xlsx") as workbook:
        for year in ("2023", "2024"):
            pl.DataFrame(NODES.to_dict("list")).write_excel(workbook, year)
    assert "sheets 2023, 2024" in refusal(edges=EDGES, nodes=tmp_path / "years.xlsx", label="kind")
