"""A column of text is read once, and never mistaken for another of its name."""

import numpy as np
from scipy import sparse

from src.features.texts import texts_of
from src.graph import Graph


def graph_with(*cells):
    edges = sparse.csr_array((len(cells), len(cells)), dtype=np.float32)
    return Graph(edges, np.arange(len(cells)), attributes={"bio": np.array(cells, object)})


def words_of(graph):
    texts = texts_of(graph, "bio")
    words, table = texts.words
    return [sorted(words[place] for place in table[[code]].indices) for code in texts.codes]


def test_a_word_counts_once_in_a_cell_whatever_its_case():
    assert words_of(graph_with("Red red fox", "", "red RED fox", "图")) == [["fox", "red"], [], ["fox", "red"], ["图"]]


def test_the_same_cells_are_read_once_and_a_changed_cell_is_noticed():
    graph = graph_with("red fox", "grey owl")
    assert texts_of(graph, "bio") is texts_of(graph_with("red fox", "grey owl"), "bio")
    graph.attributes["bio"][1] = "snow owl"
    assert words_of(graph) == [["fox", "red"], ["owl", "snow"]]
