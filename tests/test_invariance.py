"""For every task, an answer does not depend on the calendar, the order of rows, or the names of relations."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import src as mindgcn

NODES, RELATIONS = 200, 16
QUICK = {"preset": "paper", "epochs": 8, "save_TSNE": False, "report": False}
FROM_THE_GRAPH = {"hops": 0, "aggregates": True, "spread_labels": True, "quantiles": True}
TASKS = {
    "classes": {"label": "group"},
    "two classes": {"label": "flag"},
    "labels": {"label": "tags", "task": "labels"},
    "numbers": {"label": "amount"},
    "links": {"task": "links"},
}
USUAL_NAMES = tuple(f"r{number:02}" for number in range(RELATIONS))


def graph_of(task, days=0, names=USUAL_NAMES, seed=None):
    """Only the last relation, which is the smallest, joins nodes of a group. The last node has no edge."""
    random = np.random.default_rng(0)
    group, ages = np.arange(NODES) % 3, random.integers(60, size=NODES)
    labels = {
        "group": np.array(list("abc"))[group],
        "flag": np.where(group == 0, "yes", "no"),
        "tags": np.array(["x", "x;y", "y;z"])[group],
        "amount": group + random.normal(size=NODES) / 3,
    }
    nodes = pd.DataFrame({"id": [f"n{node}" for node in range(NODES)], "score": random.normal(size=NODES) + group / 2})
    nodes["seen"] = (np.datetime64("2024-06-30") - ages + days).astype(str)
    nodes = nodes.assign(**{name: values for name, values in labels.items() if name == TASKS[task].get("label")})
    relation = np.repeat(np.arange(RELATIONS), [260] * (RELATIONS - 1) + [250])
    sources, targets = random.integers(NODES - 2, size=(2, len(relation)))
    targets = np.where(relation == RELATIONS - 1, targets // 3 * 3 + sources % 3, targets)
    edges = pd.DataFrame({"source": nodes.id.values[sources], "target": nodes.id.values[targets]})
    edges["type"] = np.array(names)[relation]
    if seed is not None:
        nodes, edges = (table.sample(frac=1, random_state=seed) for table in (nodes, edges))
    return mindgcn.load(nodes=nodes, edges=edges, relation="type", **TASKS[task])


def trained(task, graph):
    return mindgcn.fit(graph, **QUICK | ({} if task == "links" else FROM_THE_GRAPH)).model


@cache
def usual(task):
    model = trained(task, graph_of(task))
    return model, answers(model, graph_of(task))


def answers(model, graph, **options):
    """The columns of numbers, by id."""
    if model.task.target.name == "links":
        return pd.DataFrame(model.predictions(graph, pairs=[(f"n{node}", f"n{node + 1}") for node in range(50)]))[
            ["score"]
        ]
    return pd.DataFrame(model.predictions(graph, **options)).set_index("id").sort_index().select_dtypes("float")


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=6)
@given(days=st.integers(-20_000, 20_000), seed=st.integers(0, 1000))
def test_moving_all_dates_and_shuffling_rows_changes_no_answer(task, days, seed):
    model, expected = usual(task)
    pd.testing.assert_frame_equal(answers(model, graph_of(task, days, seed=seed)), expected, atol=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_moving_all_dates_and_renaming_relations_changes_no_model(task):
    graph = graph_of(task, 400, tuple(np.random.default_rng(1).permutation(USUAL_NAMES)))
    pd.testing.assert_frame_equal(answers(trained(task, graph), graph), usual(task)[1], atol=1e-4)


@pytest.mark.parametrize("task", [task for task in TASKS if task != "links"])
@settings(max_examples=4)
@given(days=st.integers(0, 1000), node=st.integers(0, NODES - 1))
def test_one_row_alone_gets_the_answer_that_it_has_among_the_others(task, days, node):
    model, graph = without_edges(task), graph_of(task, days)
    alone = answers(
        model, graph.subgraph(np.array([node])), as_of=str(np.datetime64("2024-06-30") + days) if days else None
    )
    pd.testing.assert_frame_equal(alone, answers(model, graph).loc[alone.index], atol=1e-4)


@cache
def without_edges(task):
    return mindgcn.fit(graph_of(task), **QUICK, hops=0, quantiles=True).model


def test_of_too_many_paths_those_that_tell_are_taken_and_named():
    notes = [note for note in usual("classes")[0].preparation.notes if "paths that say most" in note]
    assert len(notes) == 2 and all(f"({USUAL_NAMES[-1]})" in note for note in notes)
