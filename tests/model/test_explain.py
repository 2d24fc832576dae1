import io
from dataclasses import replace

import numpy as np
import pytest
from made_up_targets import authors_and_papers, with_fraud
from PIL import Image
from scipy import sparse
from small_models import VARIANTS, random_graph, random_model

import src as mindgcn_api
from src.cli import main
from src.errors import MindGCNError
from src.model.explain import attribution, reasons, surroundings


def without_edge(graph, node, neighbour, both_ways=True):
    adjacency = graph.adjacency.copy()
    for source, target in [(neighbour, node), (node, neighbour)][: 1 + both_ways]:
        if adjacency[source, target]:
            adjacency[source, target] = 0
    adjacency.eliminate_zeros()
    return replace(graph, adjacency=adjacency)


def position(graph, node):
    return graph.ids.tolist().index(node)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_number_is_what_predict_gives_after_that_removal(variant):
    settings = VARIANTS[variant]
    graph = random_graph(40, degree=4, multi_label="multi_label" in settings)
    model, node = random_model(graph, **settings), int(np.bincount(graph.adjacency.indices).argmax())
    explanation, probabilities = model.explain(graph, f"n{node}"), model.predict_proba(graph)
    number = probabilities[node].argmax()
    assert explanation.class_name == model.class_names[number]
    assert explanation.probability == pytest.approx(probabilities[node, number], abs=1e-5)

    assert len(explanation.neighbours) == explanation.degree
    assert bool(explanation.neighbours) == (model.config.hops > 0)
    for neighbour in explanation.neighbours:
        other = position(graph, neighbour.id)
        cut = without_edge(graph, node, other, both_ways=not model.config.directed)
        assert neighbour.without == pytest.approx(model.predict_proba(cut)[node, number], abs=1e-5)
        assert neighbour.prediction == model.class_names[probabilities[other].argmax()]
    assert len(explanation.features) == 6
    for feature in explanation.features:
        blanked = graph.features.copy()
        blanked[:, model.feature_names.index(feature.name)] = np.nan  # a blank is read as the average
        expected = model.predict_proba(replace(graph, features=blanked), allow_drift=True)[node, number]
        assert feature.without == pytest.approx(expected, abs=1e-5)


def test_a_column_of_categories_is_one_reason_with_the_nodes_own_category():
    towns = np.array(["Oslo", "Lima", "Rome", "Bern"] * 10, object)
    graph = replace(random_graph(40, degree=4), attributes={"town": towns})
    model = random_model(graph)
    explanation = model.explain(graph, "n1")
    (town,) = [feature for feature in explanation.features if "town" in feature.name]
    assert (town.name, town.value) == ("town", "Lima")
    nowhere = model.predict_proba(replace(graph, attributes={"town": np.full(40, "", object)}), allow_drift=True)
    number = model.class_names.index(explanation.class_name)
    assert town.without == pytest.approx(nowhere[1, number], abs=1e-5)


def test_ids_and_classes_keep_their_types():
    graph = replace(star(8), ids=np.arange(100, 109), class_names=(0, 1, 2), labels=np.array([0, -1, *[2] * 7]))
    explanation = random_model(graph).explain(graph, 100, 0)
    assert (explanation.node, explanation.label, explanation.class_name) == (100, 0, 0)
    assert {each.id: each.label for each in explanation.neighbours} == {101: ""} | dict.fromkeys(range(102, 109), 2)
    assert {type(value) for each in explanation.neighbours for value in (each.id, each.prediction)} == {int}
    assert "its label is 0" in str(explanation) and explanation.png().startswith(b"\x89PNG")


def star(leaves):
    graph = random_graph(leaves + 1, degree=6)
    spokes = sparse.csr_array((np.ones(leaves), (np.zeros(leaves), np.arange(1, leaves + 1))), graph.adjacency.shape)
    return replace(graph, adjacency=sparse.csr_array(graph.adjacency + spokes, dtype=np.float32))


def test_the_gradient_finds_the_strongest_of_a_hubs_neighbours_and_of_many_features():
    graph = replace(star(60), features=random_graph(61, sparse_features=True).features)
    model = random_model(graph, skip=True)
    explanation = model.explain(graph, "n0")
    number = model.class_names.index(explanation.class_name)
    assert (explanation.degree, len(explanation.neighbours), len(explanation.features)) == (60, 16, 12)

    by_edge = [model.predict_proba(without_edge(graph, 0, leaf))[0, number] for leaf in range(1, 61)]
    assert explanation.neighbours[0].id == f"n{1 + np.argmin(by_edge)}"

    def without_feature(column):
        weights = {name: array.copy() for name, array in model.weights.items()}
        weights["layers.0.weight"][column] = weights["layers.0.skip"][column] = 0
        return replace(model, weights=weights).predict_proba(graph)[0, number]

    assert explanation.features[0].name == f"feature {np.argmin([without_feature(column) for column in range(60)])}"


def test_large_surroundings_are_sampled_and_say_so(monkeypatch):
    graph = random_graph(3000, degree=60)
    model = random_model(graph)
    exact = model.explain(graph, "n5")
    monkeypatch.setattr(surroundings, "MOST_ENTRIES", 2500)
    sampled = model.explain(graph, "n5", exact.class_name)
    assert sampled.sampled and not exact.sampled
    assert "estimated" in str(sampled) and "sampled" in str(sampled) and "sampled" not in str(exact)
    assert sampled.degree == exact.degree
    assert sampled.probability == pytest.approx(exact.probability, abs=0.02)


def test_on_cora_the_top_neighbour_matters_more_than_a_random_one(real_data):
    cora = mindgcn_api.load(real_data / "planetoid", dataset="cora")
    model = mindgcn_api.fit(cora, preset="paper", save_TSNE=False).model
    probabilities, random = model.predict_proba(cora), np.random.default_rng(0)
    drops = []
    for node in random.choice(np.flatnonzero(np.diff(cora.undirected.indptr) > 1), 100, replace=False):
        top = position(cora, model.explain(cora, node).neighbours[0].id)
        cuts = [without_edge(cora, node, other) for other in (top, random.choice(cora.undirected[[node]].indices))]
        number = probabilities[node].argmax()
        drops.append([probabilities[node, number] - model.predict_proba(cut)[node, number] for cut in cuts])
    by_top, by_random = np.mean(drops, axis=0)
    print(f"Mean drop in probability: {by_top:.4f} without the top neighbour, {by_random:.4f} without a random one")
    assert by_top > 0.05 and by_top > 1.5 * by_random


def test_names_stay_text_and_a_lone_node_is_explained_too():
    graph = replace(random_graph(12, degree=0), class_names=("<script>", "$x_$", "line\nbreak"))
    explanation = random_model(graph).explain(graph, "n3", "<script>")
    assert "class <script>" in str(explanation) and "uses no neighbour" in str(explanation)
    page = explanation._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page and "data:image/png" in page


@pytest.mark.parametrize(("asked", "cause"), [((3,), "no node '3'.*like 'n0'"), (("n3", "pink"), "red, green, blue")])
def test_an_unknown_node_or_class_is_named(asked, cause):
    graph = random_graph(12)
    with pytest.raises(MindGCNError, match=cause):
        random_model(graph).explain(graph, *asked)


def test_the_command_prints_named_features_and_draws(request, tmp_path, monkeypatch, capsys):
    edges, nodes = (request.config.rootpath / "examples" / name for name in ("friends.csv", "people.csv"))
    monkeypatch.chdir(tmp_path)
    random_model(mindgcn_api.load(edges=edges, nodes=nodes, label="segment")).save("run")
    command = ["predict", "--model", "run", "--edges", str(edges), "--nodes", str(nodes), "--explain", "0001"]
    assert main(command) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert any(row[:1] == ["0012"] for row in rows)
    assert any(row[:1] == ["spend"] and row[-1] == "82.49" for row in rows)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["explanation_0001.png", "run"]
    assert Image.open(io.BytesIO((tmp_path / "explanation_0001.png").read_bytes())).width > 1000

    assert main([*command, "--picture", "why.png", "--output", "all.csv"]) == 0
    assert (tmp_path / "why.png").exists() and (tmp_path / "all.csv").exists()


def test_the_command_keeps_dollar_signs_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = ["$a_{b$", *(f"$n_{{{number}$" for number in range(11))]
    rows = [f"{name},{place * 0.37},$c_{{{place % 2}$" for place, name in enumerate(names)]
    (tmp_path / "nodes.csv").write_text("\n".join(["id,$x_{$,label", *rows]))
    (tmp_path / "edges.csv").write_text("\n".join(["source,target", *(f"{names[0]},{name}" for name in names[1:])]))
    random_model(mindgcn_api.load(edges="edges.csv", nodes="nodes.csv", label="label")).save("run")
    assert (
        main(["predict", "--model", "run", "--edges", "edges.csv", "--nodes", "nodes.csv", "--explain", names[0]]) == 0
    )
    assert "Node $a_{b$: class $c_{" in capsys.readouterr().out
    assert Image.open(tmp_path / "explanation__a__b.png").width > 1000


def test_the_class_explained_is_the_one_that_the_threshold_gives():
    graph = with_fraud(60, 10)
    model = random_model(graph)
    chances = model.predict_proba(graph)[:, 1]
    node = int(np.argmin(np.where(np.diff(graph.undirected.indptr) > 1, chances, 1)))
    model = model.with_threshold(0.9 * float(chances[node]))
    explanation, predictions = model.explain(graph, node), model.predict(graph)
    assert explanation.class_name == predictions[node] == "fraud" and explanation.probability < 0.5
    assert all(each.prediction == predictions[int(each.id)] for each in explanation.neighbours)
    assert "the class fraud where its probability exceeds" in str(explanation)


@pytest.mark.parametrize("inputs", [{"hops": 0, "spread_labels": True, "position": True}, {"hops": 1}], ids=str)
def test_neighbours_that_act_through_the_features_are_measured_too(inputs, monkeypatch):
    graph = with_fraud(200, 4)
    model = mindgcn_api.fit(graph, preset="paper", epochs=3, aggregates=True, save_TSNE=False, **inputs).model
    explanation = model.explain(graph, 7, "fraud")
    assert len(explanation.neighbours) == explanation.degree == graph.undirected[[7]].nnz > 0
    for neighbour in explanation.neighbours:
        cut = without_edge(graph, 7, int(neighbour.id))
        assert neighbour.without == pytest.approx(model.predict_proba(cut)[7, 1], abs=1e-5)
    assert {each.value for each in explanation.features if "size of neighbours" in each.name} <= {*reasons.LEVELS}

    monkeypatch.setattr(attribution, "MOST_PREPARED", 0)
    words = "leaves out what it adds to the features" if inputs["hops"] else "neighbours act through the features"
    assert words in str(model.explain(graph, 7))


def test_a_node_is_named_with_its_kind_and_only_the_labelled_kind_is_predicted():
    graph = authors_and_papers()
    run = mindgcn_api.fit(graph, preset="paper", epochs=3, save_TSNE=False)
    explanation = run.model.explain(graph, "author:3")
    assert str(run.model.explain(graph, 3)) == str(explanation) and explanation.node == "author:3"
    assert {(each.id[:6], each.prediction) for each in explanation.neighbours} == {("paper:", "")}
    assert {each.name: each.value for each in explanation.features}.items() >= {("kind", "author"), ("paper.pages", "")}
    assert explanation.png().startswith(b"\x89PNG")
    with pytest.raises(MindGCNError, match=r"predicts nothing for 'paper:3'.*like 'author:0'"):
        run.model.explain(graph, "paper:3")

    for table in (run.predictions, run.model.predictions(graph)):
        assert table["kind"].tolist() == ["author"] * 60 and {*map(len, table.values())} == {60}
        assert table["label"].tolist() == [graph.class_names[number] for number in graph.labels[60:]]
    assert run.model.predict(graph).tolist() == [""] * 60 + table["prediction"].tolist()
    assert np.isnan(run.model.predict_proba(graph)[:60]).all()
