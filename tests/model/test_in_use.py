"""A score has to hold in use: next month, on another graph, and on a part of the training graph."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from feature_graphs import communities, fit, with_columns
from scipy import ndimage, sparse

import src as mindgcn
from src.cli import main
from src.errors import MindGCNError
from src.features.present import End

QUICK = {"preset": "paper", "bias": True, "save_TSNE": False, "report": False}
FROM_THE_GRAPH = QUICK | {"hops": 0, "aggregates": True, "quantiles": True, "hidden1": 32, "dropout": 0.1}
SIDE = 24


def month(first_day, seed, first_order=0):
    """Customers who are about to leave order only early in the month."""
    random = np.random.default_rng(seed)
    leaves, buyers = random.random(400) < 1 / 3, np.repeat(np.arange(400), 5)
    days = random.integers(np.where(leaves[buyers], 12, 28))
    orders = first_order + np.arange(len(buyers))
    customers = {
        "customer_id": np.arange(400),
        "age": random.integers(18, 80, 400),
        "churn": np.where(leaves, "yes", "no"),
    }
    dated = {"order_id": orders, "date": (np.datetime64(first_day) + days).astype(str)}
    tables = {"customer": pd.DataFrame(customers), "order": pd.DataFrame(dated)}
    return mindgcn.load(nodes=tables, edges=pd.DataFrame({"customer_id": buyers, "order_id": orders}), label="churn")


def around(graph, nodes, steps):
    reached = np.isin(np.arange(graph.num_nodes), nodes)
    for _ in range(steps):
        reached |= graph.undirected @ reached > 0
    return graph.subgraph(np.flatnonzero(reached))


@pytest.fixture(scope="module")
def churn():
    return mindgcn.fit(month("2024-06-01", 0), **FROM_THE_GRAPH)


@pytest.mark.parametrize("first_day", ["2024-07-01", "2024-06-08", "2023-02-01"])
def test_another_month_scores_as_the_test_did(churn, first_day):
    score = mindgcn.evaluate(churn.model, month(first_day, 1, 5000))["test_accuracy"]
    assert score > churn.test_accuracy - 0.05 > 0.85


def test_the_customers_who_stopped_ordering_keep_their_answers_without_the_others(churn):
    graph = churn.findings.graph
    leaving = np.flatnonzero(graph.labels == graph.class_names.index("yes"))
    for nodes in (leaving, leaving[:1]):
        found = churn.model.predictions(around(graph, nodes, 1))
        np.testing.assert_allclose(found["confidence"], churn.predictions["confidence"][nodes], atol=1e-5)


@pytest.mark.parametrize("first_day", ["2024-07-01", "2024-06-03"])
def test_one_customer_of_another_month_needs_the_present_named(churn, first_day):
    graph, last_day = month(first_day, 1, 5000), np.datetime64(first_day) + 27
    node = np.flatnonzero(graph.labels == graph.class_names.index("yes"))[:1]
    with pytest.raises(MindGCNError, match=r"In training it was 2024-06-28. Name it with --as_of"):
        churn.model.predictions(around(graph, node, 1))
    alone = churn.model.predictions(around(graph, node, 1), as_of=last_day.item())
    np.testing.assert_allclose(alone["confidence"], churn.model.predictions(graph)["confidence"][node], atol=1e-5)


def test_the_present_may_be_named_but_not_before_the_rows(churn):
    graph = churn.findings.graph
    assert set(churn.model.predictions(graph, as_of="2024-07-28")["prediction"]) == {"yes"}
    with pytest.raises(MindGCNError, match="past the present"):
        churn.model.predictions(graph, as_of="2024-06-14")
    with pytest.raises(MindGCNError, match="--as_of cannot be 'soon'"):
        churn.model.predictions(graph, as_of="soon")


def test_a_present_named_in_training_keeps_its_distance_from_the_latest_date():
    model = mindgcn.fit(month("2024-06-01", 0), **FROM_THE_GRAPH, as_of="2024-07-01", epochs=5).model
    later = month("2024-07-01", 1, 5000)
    np.testing.assert_array_equal(model.predict_proba(later), model.predict_proba(later, as_of="2024-07-31"))


def subscribers(days_later, seed):
    """Beside the day of each one's last visit, dates that are coarse, planned ahead, or long past."""
    random = np.random.default_rng(seed)
    today = np.datetime64("2024-06-30") + days_later
    columns = {"last_seen": today - random.exponential(15, 500).astype(int)}
    columns["signed_up"] = (today - random.integers(700, size=500)).astype("datetime64[M]").astype("datetime64[D]")
    columns |= {"renews": today + random.integers(365, size=500), "born": today - random.integers(6600, 29_000, 500)}
    return with_columns(
        communities(nodes=500), **{name: days.astype(str).astype(object) for name, days in columns.items()}
    )


def present_of(preparation, graph):
    return str(np.datetime64(round(preparation.in_the_present(graph, None).clock.present), "D"))


def test_the_finest_column_of_dates_tells_the_present_whatever_strays_into_it():
    preparation, later = fit(subscribers(0, 0)), subscribers(20, 1)
    assert present_of(preparation, subscribers(0, 0)) == "2024-06-30" and present_of(preparation, later) == "2024-07-20"
    later.attributes["last_seen"][:20] = [f"2025-07-{day:02}" for day in range(1, 21)]
    assert present_of(preparation, later) == "2024-07-20"
    later.attributes["last_seen"][:150] = "2024-12-31"
    assert present_of(preparation, later) == present_of(fit(later), later) == "2024-07-20"


def test_a_few_later_rows_among_the_old_ones_do_not_settle_the_present():
    preparation, grown = fit(subscribers(0, 0)), subscribers(0, 0)
    grown.attributes["last_seen"][:10] = [f"2024-07-{day:02}" for day in range(3, 31, 3)][:10]
    with pytest.raises(MindGCNError, match="Name it with --as_of"):
        present_of(preparation, grown)


def accounts(**columns):
    """An account opens on each day, and each edge comes up to a month after its later end."""
    random, days = np.random.default_rng(0), np.datetime64("2023-01-01") + np.arange(300)
    ends = random.integers(300, size=(2, 900))
    nodes = {"id": np.arange(300), "opened": days.astype(str), "x": random.normal(size=300)}
    nodes |= {"y": random.choice(["a", "b"], 300)} | {
        name: (days + later).astype(str) for name, later in columns.items()
    }
    edges = {
        "source": ends[0],
        "target": ends[1],
        "day": (days[ends.max(axis=0)] + random.integers(30, size=900)).astype(str),
    }
    return {"nodes": pd.DataFrame(nodes), "edges": pd.DataFrame(edges), "label": "y", "time": "opened"}


def test_a_date_from_after_the_training_period_is_asked_about():
    tables, quick = accounts(shipped=3, last_seen=np.arange(300)[::-1] // 2), QUICK | {"epochs": 2}
    with pytest.raises(MindGCNError, match=r"--ignore last_seen\. If they were planned ahead, add --allow_leak"):
        mindgcn.fit(mindgcn.load(**tables), **quick)
    assert "last_seen" in mindgcn.fit(mindgcn.load(**tables, allow_leak="last_seen"), **quick).model.feature_names
    with pytest.raises(MindGCNError, match="nodes from after --as_of"):
        mindgcn.fit(mindgcn.load(**accounts()), **quick, as_of="2023-06-01")


def test_an_earlier_present_hides_what_came_later():
    tables = accounts(shipped=3)
    model = mindgcn.fit(graph := mindgcn.load(**tables), **QUICK, epochs=2).model
    found = model.predictions(graph, as_of="31 May 2023")
    earlier = {
        name: table[table[time] <= "2023-05-31"]
        for name, time in (("nodes", "opened"), ("edges", "day"))
        for table in [tables[name]]
    }
    expected = model.predictions(mindgcn.load(**tables | earlier), as_of="2023-05-31")
    np.testing.assert_allclose(found["confidence"][:151], expected["confidence"], atol=1e-6)
    assert np.flatnonzero(found["warning"]).tolist() == [*range(151, 300)]


def test_a_typing_slip_or_a_placeholder_does_not_move_the_present():
    days = np.random.default_rng(0).integers(19_000, 19_028, 500).astype(float)
    assert End.of(np.r_[days, 19_060, 26_000, np.full(300, 2_932_896), np.nan]).latest == days.max()


@pytest.mark.parametrize("release", ["runs_v1", "runs_v2"])
def test_an_older_model_stops_at_dates_that_it_cannot_age(release, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / f"{release}.tar.xz", tmp_path)
    model, people = mindgcn.load_model(tmp_path / "finished"), pd.read_csv(tmp_path / "people.csv", dtype=str)
    people["joined"] = (pd.to_datetime(people["joined"]) + pd.Timedelta(days=200)).dt.strftime("%Y-%m-%d")
    people.to_csv(tmp_path / "later.csv", index=False)
    later = mindgcn.load(edges=tmp_path / "friends.csv", nodes=tmp_path / "later.csv", like=model.reading)
    with pytest.raises(MindGCNError, match=r"cannot count dates from a new present.*train again"):
        model.predict(later)


def field(prefix, seed):
    """A raster whose crop follows the moisture and a smooth pattern that only the labels show."""
    random, line = np.random.default_rng(seed), sparse.eye(SIDE, k=1)
    soil, moisture = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), 2).ravel(), random.normal(size=SIDE**2)
    ids = np.array([f"{prefix}{node}" for node in range(SIDE**2)])
    sources, targets = ids[np.array(sparse.kronsum(line, line).nonzero())]
    crop = 100 + 5 * moisture + 5 * soil / soil.std() + random.normal(size=SIDE**2)
    return pd.DataFrame({"id": ids, "moisture": moisture, "crop": crop}), pd.DataFrame(
        {"source": sources, "target": targets}
    )


def loaded(*fields, label="crop"):
    nodes, edges = (pd.concat(tables, ignore_index=True) for tables in zip(*fields, strict=True))
    return mindgcn.load(nodes=nodes if label else nodes.drop(columns="crop"), edges=edges, label=label)


@pytest.fixture(scope="module")
def north():
    return mindgcn.fit(loaded(field("n", 0)), **FROM_THE_GRAPH, spread_labels=True)


def test_a_field_of_the_same_shape_gets_the_fallback_in_any_order(north):
    south = loaded(field("s", 1))
    expected = north.model.fallback.predictions(south)["prediction"]
    for order in (np.arange(SIDE**2), np.random.default_rng(0).permutation(SIDE**2)):
        found = north.model.predictions(south.subgraph(order))
        assert set(found["model"]) == {"fallback"}
        np.testing.assert_allclose(found["prediction"], expected[order], rtol=1e-5)
    with pytest.warns(UserWarning, match="fallback"):
        north.model.predict(south)
    scores = mindgcn.evaluate(north.model, south)
    assert scores["test_r2"] > 0.2 and scores["test_coverage"] > 0.75


@pytest.mark.parametrize("label", ["crop", None])
def test_old_ids_with_new_values_are_asked_about(north, label):
    south = loaded(field("n", 1), label=label)
    with pytest.raises(MindGCNError, match="--same_nodes True"):
        north.model.predictions(south)
    assert set(north.model.predictions(south, same_nodes=False)["model"]) == {"fallback"}
    assert "model" not in north.model.predictions(south, same_nodes=True)


def test_a_region_that_the_labels_do_not_reach_gets_the_fallback(north, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    north.model.save(tmp_path)
    for name, tables in zip(("nodes.csv", "edges.csv"), zip(field("n", 0), field("s", 1), strict=True), strict=True):
        pd.concat(tables).to_csv(name, index=False)
    assert (
        main(["predict", "--model", ".", "--nodes", "nodes.csv", "--edges", "edges.csv", "--output", "both.csv"]) == 0
    )
    found, south = pd.read_csv("both.csv"), north.model.predictions(loaded(field("s", 1)))
    assert found["model"].tolist() == ["main"] * SIDE**2 + ["fallback"] * SIDE**2
    for name in ("prediction", "low", "high"):
        np.testing.assert_allclose(found[name], np.r_[north.predictions[name], south[name]], rtol=1e-5)
    scores = mindgcn.evaluate(north.model, loaded(field("n", 0), field("s", 1)))
    assert scores["test_r2"] == pytest.approx(north.metrics["test_r2"], abs=1e-5) and scores["new_coverage"] > 0.75


def test_so_do_nodes_that_have_taken_over_old_ids(north):
    (nodes, edges), random = field("n", 0), np.random.default_rng(0)
    reused = nodes.id[-SIDE * 2 :].to_numpy()
    nodes.loc[nodes.id.isin(reused), "moisture"] = random.normal(size=len(reused))
    kept = edges[~(edges.source.isin(reused) | edges.target.isin(reused))]
    theirs = pd.DataFrame({"source": reused[:-5], "target": reused[5:]})
    found = north.model.predictions(loaded((nodes, pd.concat([kept, theirs])), label=None))
    assert found["id"][found["model"] == "fallback"].tolist() == reused.tolist()


def test_so_does_an_unlabelled_region_of_the_training_graph():
    nodes, edges = field("s", 1)
    graph = loaded(field("n", 0), (nodes.assign(crop=np.nan), edges))
    run = mindgcn.fit(graph, **FROM_THE_GRAPH, spread_labels=True, epochs=5)
    assert run.predictions["model"].tolist() == ["main"] * SIDE**2 + ["fallback"] * SIDE**2
    np.testing.assert_allclose(run.predictions["prediction"], run.model.predictions(graph)["prediction"], rtol=1e-5)


def test_a_cut_out_is_refused_or_has_its_rim_marked(north):
    graph = north.findings.graph
    with pytest.raises(MindGCNError, match="needs the whole graph"):
        north.model.predictions(around(graph, [SIDE * 10 + 10], 2))
    half = north.model.predictions(graph.subgraph(np.arange(SIDE * 12)))
    assert np.flatnonzero(half["warning"]).tolist() == [*range(SIDE * 11, SIDE * 12)] and "model" not in half
    np.testing.assert_allclose(half["prediction"][: SIDE * 4], north.predictions["prediction"][: SIDE * 4], rtol=1e-5)


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_without_hops_no_edge_is_read_however_weak_the_columns(preset):
    noise = np.random.default_rng(3).normal(size=240)
    graph = with_columns(communities(), noise=noise)
    run = mindgcn.fit(graph, **QUICK | {"preset": preset}, hops=0, epochs=20)
    assert not run.model.preparation.uses_edges and run.test_accuracy < 0.55
    rewired = replace(graph, adjacency=communities(1).adjacency)
    np.testing.assert_array_equal(run.model.predict_proba(rewired), run.model.predict_proba(graph))
    with pytest.raises(MindGCNError, match="nothing is left to learn from"):
        mindgcn.fit(with_columns(graph), **QUICK | {"preset": preset}, hops=0)
