"""A Graph Convolutional Network on MindSpore: from a graph to a class for each of its nodes."""
