"""The MindSpore operators of a graph convolution: the sparse product, dropout and norms."""
