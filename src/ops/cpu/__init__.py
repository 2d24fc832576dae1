"""The numba kernels behind the operators on CPU, and all that it takes to call them from MindSpore."""
