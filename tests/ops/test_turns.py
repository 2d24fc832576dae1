"""MindSpore from several threads, and after a fork."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from small_models import random_graph, random_model

import src as mindgcn_api
from src.errors import MindGCNError


def test_predictions_from_several_threads_are_right():
    graphs = [random_graph(200 + 10 * seed, seed) for seed in range(4)]
    model = random_model(graphs[0], skip=True, norm="layer")
    expected = [model.predict_proba(graph) for graph in graphs]
    with ThreadPoolExecutor(4) as threads:
        for found, right in zip(threads.map(model.predict_proba, graphs * 5), expected * 5, strict=True):
            np.testing.assert_array_equal(found, right)


def test_fits_from_several_threads_take_turns():
    graph = random_graph(80)

    def trained(seed):
        return mindgcn_api.fit(graph, preset="paper", epochs=10, seed=seed).model.predict_proba(graph)

    with ThreadPoolExecutor(2) as threads:
        first, again = threads.map(trained, [1, 1])
    np.testing.assert_array_equal(first, trained(1))
    np.testing.assert_array_equal(again, first)


def test_a_fork_is_told_to_use_spawn():
    graph, forking = random_graph(30), multiprocessing.get_context("fork")
    model, (answers, sender) = random_model(graph), forking.Pipe()
    model.predict(graph)

    def child():
        for use in (model.predict, lambda graph: model.explain(graph, "n1"), mindgcn_api.fit):
            try:
                use(graph)
                sender.send("no error")
            except MindGCNError as error:
                sender.send(str(error))

    process = forking.Process(target=child)
    process.start()
    try:
        for _ in range(3):
            assert answers.poll(30) and "spawn" in answers.recv()
    finally:
        process.kill()
        process.join()
