"""A reading is stated by flags, kept with the graph, and reused for new tables."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import pytest
from graph_checks import meaning, refusal, sample_frames, saved

from src.cli.graph_flags import add_graph_flags, input_paths, read_graph
from src.formats import load
from src.graph import Reading

EDGES, NODES = sample_frames()
EDGES = EDGES.set_axis(["p", "q"], axis=1).assign(r=EDGES.target % 7, calls=2)[["r", "q", "p", "calls"]]
NODES = NODES.assign(zone=[1, 2] * 30, note="x", kind=["NA", "EMEA", "APAC"] * 20)
STATED = {"source": "p", "target": "q", "weight": "calls", "label": "kind", "ignore": "note", "categories": "zone"}
TRAINED = load(edges=EDGES, nodes=NODES, unlabelled="", **STATED)


def parsed(*flags):
    parser = argparse.ArgumentParser()
    add_graph_flags(parser)
    return parser.parse_args(list(map(str, flags)))


def test_a_reading_holds_what_was_stated_and_settled():
    settled = {"ignore": ("note",), "categories": ("zone",), "unlabelled": ("",), "id": "id", "task": "classes"}
    assert TRAINED.reading == Reading(
        **STATED | settled,
        edge_time="r",
        spellings=("edges.calls=number", "edges.r=number", "score=number", "zone=text"),
    )
    assert Reading.from_json(json.loads(json.dumps(TRAINED.reading.as_json()))) == TRAINED.reading


def test_new_tables_are_read_as_the_old_ones_were():
    assert meaning(load(edges=EDGES, nodes=NODES, like=TRAINED.reading)) == meaning(TRAINED)
    bare = load(edges=EDGES, nodes=NODES.drop(columns=["kind", "note"]), like=TRAINED.reading)
    assert bare.labels is None and list(bare.attributes) == ["score", "zone"]
    renamed = EDGES.rename(columns={"p": "from", "q": "to"}), NODES.rename(columns={"id": "node"})
    assert meaning(load(edges=renamed[0], nodes=renamed[1], like=TRAINED.reading)) == meaning(TRAINED)


def test_what_is_stated_now_comes_first():
    graph = load(edges=EDGES, nodes=NODES, numbers="zone", ignore="calls", like=TRAINED.reading)
    assert graph.attributes["zone"].dtype == float and graph.adjacency.max() == 1 and "note" not in graph.attributes


def test_new_nodes_may_be_in_no_part_of_the_split():
    graph = load(edges=EDGES, nodes=NODES.assign(split=["train", "test", "new"] * 20), like=TRAINED.reading)
    assert len(graph.splits[0].test) == 20 and "split" not in graph.attributes


def test_remembered_weights_must_be_there():
    assert "'calls', from which the model" in refusal(edges=EDGES.drop(columns="calls"), like=TRAINED.reading)


def test_a_reading_does_not_concern_a_whole_graph():
    assert load("karate", like=TRAINED.reading).reading == Reading()


def test_a_header_alone_is_known_by_its_remembered_names(tmp_path):
    graph = load(edges=saved(EDGES[:0], tmp_path / "none.csv"), nodes=NODES, like=TRAINED.reading)
    assert meaning(graph) == meaning(TRAINED) | {"edges": {}}


def test_the_flags(tmp_path):
    files = [saved(frame, tmp_path / f"{name}.csv") for name, frame in enumerate([EDGES[:9], EDGES[9:], NODES])]
    stated = [word for name, value in STATED.items() for word in (f"--{name}", value)]
    arguments = parsed("--edges", files[0], "--edges", files[1], "--nodes", files[2], "--unlabelled", "", *stated)
    assert input_paths(arguments) == files and input_paths(parsed("--data_dir", "x")) == [Path("x")]
    graph = read_graph(arguments)
    assert meaning(graph) == meaning(TRAINED)
    assert graph.reading == replace(TRAINED.reading, spellings=graph.reading.spellings)


@pytest.mark.parametrize("flag", ["--label", "--weight", "--time", "--relation"])
def test_a_second_value_does_not_replace_the_first(flag, capsys):
    with pytest.raises(SystemExit):
        parsed(flag, "a", flag, "b")
    assert "given twice" in capsys.readouterr().err
