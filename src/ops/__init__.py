"""The MindSpore operators of a graph convolution: the sparse product, its blocks, dropout and norms."""
