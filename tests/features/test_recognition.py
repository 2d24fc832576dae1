from dataclasses import replace

import numpy as np
import pytest
from feature_graphs import N, communities, in_matrix, part_of, text, through_npz, unpack_version_1, with_columns
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from src.errors import MindGCNError
from src.features import fingerprints
from src.features.recognition import KnownNodes
from src.graph import UNLABELLED, Kinds, Split, numbered
from src.runs.migration import known_nodes
from src.splits.unseen import roles_in, unseen_groups

SPLIT = Split(np.arange(120), np.arange(120, 160), np.arange(160, 200))
TEST, UNUSED = [*range(160, 200)], [*range(200, N)]
ORDER = np.random.default_rng(1).permutation(N)


def graph_of(kind, seed=0, nodes=N):
    graph, random = communities(seed, nodes), np.random.default_rng(seed + 99)
    if kind == "words":
        return communities(seed, nodes, features=sparse.csr_array(random.random((nodes, 90)) < 0.1, dtype=np.float32))
    if kind == "categories":
        return with_columns(graph, city=text(random.choice(["Lyon", "Graz"], nodes)))
    if kind == "several labels":
        return replace(graph, labels=random.integers(2, size=(nodes, 3), dtype=np.int8))
    if kind == "a quantity":
        return replace(graph, labels=random.normal(size=nodes), class_names=())
    return with_columns(graph) if kind == "no features" else graph


KINDS = ["numbers", "words", "categories", "no features", "several labels", "a quantity"]


def remember(graph):
    return KnownNodes.from_arrays(through_npz(KnownNodes.of(graph, roles_in(graph, SPLIT), ()).arrays()))


def scored(known, graph, order=None, count=None):
    """Each group's nodes, by their positions before the graph was put in this order."""
    groups = unseen_groups(graph, known.roles_of(graph, graph.labels)[1], count)
    return {
        key: sorted((group.nodes if order is None else order[group.nodes]).tolist()) for key, group in groups.items()
    }


def renamed(graph, order, prefix=""):
    return replace(part_of(graph, order), ids=prefix + numbered(len(order)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_training_graph_is_scored_on_its_test_nodes_however_it_is_written(kind):
    graph = graph_of(kind)
    known = remember(replace(graph, ids=text(f"{node:04}" for node in range(N))))
    assert scored(known, graph) == scored(known, replace(graph, ids=graph.ids + ".0")) == {"test": TEST}
    for copy in (part_of(graph, ORDER), renamed(graph, ORDER), renamed(graph, ORDER, "x")):
        assert scored(known, copy, ORDER) == {"test": TEST}
    corrected = replace(graph, labels=np.roll(graph.labels, 1, axis=0))
    assert scored(known, corrected) == scored(known, renamed(corrected, ORDER), ORDER) == {"test": TEST}


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(1, 10**6), nodes=st.sampled_from([100, N, 500]))
def test_another_graph_with_the_same_ids_is_scored_whole(kind, seed, nodes):
    assert scored(remember(graph_of(kind)), graph_of(kind, seed, nodes)) == {"test": [*range(nodes)]}


@pytest.mark.parametrize("kind", KINDS)
def test_newly_labelled_nodes_are_a_group_of_their_own(kind):
    grown = graph_of(kind, nodes=300)
    earlier = part_of(grown, np.arange(N))
    earlier.labels[230:] = np.nan if kind == "a quantity" else UNLABELLED
    assert scored(remember(earlier), grown) == {"test": TEST, "new": [*range(230, 300)]}


@pytest.mark.parametrize("kind", ["numbers", "words", "categories"])
@given(seed=st.integers(0, 10**6), kept=st.integers(230, 250))
def test_a_renamed_graph_that_has_changed_never_passes_a_training_node_off_as_unseen(kind, seed, kept):
    grown, order = graph_of(kind, nodes=250), np.random.default_rng(seed).permutation(kept)
    known, other = remember(part_of(grown, np.arange(N))), renamed(grown, order, "x")
    try:
        groups = scored(known, other, order)
    except MindGCNError as error:
        assert kind == "categories" and "original ids" in str(error)
    else:
        assert min(map(min, groups.values())) >= 160 and len(groups["test"]) >= 20


def test_nodes_are_recognised_after_their_values_changed_or_moved():
    graph = graph_of("numbers")
    rounded = with_columns(graph, score=graph.attributes["score"].round(1) + 0.01)
    known = remember(graph)
    assert scored(known, rounded) == {"test": TEST}
    assert scored(known, renamed(in_matrix(graph), ORDER), ORDER) == {"test": TEST}


def test_ids_that_shifted_part_of_the_way_hide_no_training_node():
    graph, order = graph_of("words"), np.delete(np.arange(N), 130)
    assert scored(remember(graph), renamed(graph, order), order) == {"test": TEST}


def test_ids_that_differ_only_in_spelling_stay_apart():
    graph = replace(graph_of("numbers"), ids=text(f"{node % 120:0{1 + 4 * (node // 120)}}" for node in range(N)))
    assert scored(remember(graph), graph) == {"test": TEST}


def test_it_stops_where_it_cannot_tell():
    graph = graph_of("numbers")
    rounded = renamed(with_columns(graph, score=graph.attributes["score"].round(1) + 0.01), ORDER, "x")
    with pytest.raises(MindGCNError, match="original ids or, if they are other nodes, add --same_nodes False"):
        scored(remember(graph), rounded)
    assert not remember(graph).roles_of(rounded, rounded.labels, same_nodes=False)[1].any()
    assert scored(remember(graph), replace(graph_of("numbers", 1), labels=graph.labels)) == {"test": TEST}
    with pytest.raises(MindGCNError, match="every labelled node"):
        scored(remember(graph), part_of(graph, np.arange(100)))


def test_values_edges_and_labels_say_whether_an_id_still_means_its_node():
    random, graph = np.random.default_rng(5), communities()
    columns, others = ({name: random.normal(size=N) for name in "abc"} for _ in range(2))
    known = remember(with_columns(graph, **columns))

    def verdict(changed, labels=None, edges=graph):
        places, doubt, _ = known.match(
            with_columns(edges, **columns | {name: others[name] for name in changed}), labels
        )
        return "doubt" if doubt else "same" if (places == np.arange(N)).all() else "other" if places.max() < 0 else ""

    assert (
        verdict("")
        == verdict("a", graph.labels)
        == verdict("", edges=communities(1))
        == verdict("abc", graph.labels)
        == "same"
    )
    assert verdict("a") == verdict("abc") == verdict("a", np.roll(graph.labels, 1)) == "doubt"
    assert verdict("abc", edges=communities(1)) == "other"


def test_the_shape_of_a_raster_confirms_no_row_number():
    graph, raster = (
        replace(graph_of("no features"), made_up_ids=("",)),
        sparse.kronsum(sparse.eye(15, k=1), sparse.eye(16, k=1)),
    )
    assert not remember(graph).match(graph, None).doubt
    graph = replace(graph, adjacency=sparse.csr_array(raster, dtype=np.float32))
    assert not remember(graph).match(graph, graph.labels).doubt
    assert "row numbers" in remember(graph).match(graph, None).doubt
    assert "other labels" in remember(graph).match(graph, np.roll(graph.labels, 1)).doubt


def test_a_count_takes_the_last_test_nodes_and_then_other_fair_ones():
    graph = graph_of("numbers")
    known = remember(graph)
    assert scored(known, graph, count=5) == {"test": TEST[-5:]}
    assert scored(known, graph, count=45) == {"test": TEST + UNUSED[-5:]}
    with pytest.raises(MindGCNError, match="Give 1 to 80"):
        scored(known, graph, count=81)


def test_another_graph_is_scored_on_its_own_test_nodes():
    other = replace(graph_of("numbers", 1), splits=(Split(*np.array_split(np.arange(N), 3)),))
    assert scored(remember(graph_of("numbers")), other) == {"test": [*range(160, N)]}


def test_a_model_of_version_1_knows_its_nodes_by_id(tmp_path):
    _, arrays, graph = unpack_version_1(tmp_path)
    known = KnownNodes.from_arrays(known_nodes(arrays))
    tested = np.flatnonzero(np.isin(graph.id_texts, arrays["test_ids"].astype(str))).tolist()
    respelled = replace(graph, ids=text(str(int(node)) for node in graph.ids))
    assert scored(known, graph) == scored(known, respelled) == {"test": tested}
    with pytest.raises(MindGCNError, match="original ids"):
        scored(known, replace(graph, ids="x" + graph.id_texts))
    assert scored(known, communities()) == {"test": [*range(N)]}


def test_the_hashes_that_models_store_do_not_change():
    graph = replace(part_of(communities(), np.arange(3)), adjacency=sparse.csr_array(np.eye(3, k=1, dtype=np.float32)))
    graph = with_columns(graph, x=np.array([0.5, np.nan, -0.0]), city=text(["Lyon", "", "Graz"]))
    values = fingerprints.of_values(graph, None, ["x"], ["city"])
    found = [fingerprints.of_texts(["7"]), values, fingerprints.of_surroundings(graph, values)]
    assert [int(hashes[0]) for hashes in found] == [9407870976149377255, 3776551036, 1493147201]


def test_nodes_of_another_kind_with_the_same_ids_are_other_nodes():
    graph = graph_of("numbers")
    of_node = (np.arange(N) >= 200).astype(np.int16)
    graph = replace(graph, ids=np.arange(N) % 200, kinds=Kinds(("user", "shop"), of_node, "user"))
    known = remember(replace(graph, labels=np.where(of_node, UNLABELLED, graph.labels)))
    assert scored(known, graph) == {"test": TEST, "new": UNUSED}
