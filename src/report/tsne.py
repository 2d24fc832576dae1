"""The gradient descent of t-SNE (van der Maaten and Hinton 2008). A point on the plane is a complex number here."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import fft, sparse

Schedule = Sequence[tuple[int, float, float]]  # stages of (iterations, exaggeration, longest step)
MOMENTUM = 0.8
CELL = 0.35  # the side of a grid cell; the similarity 1 / (1 + d²) is smooth at this scale


def tsne(start: np.ndarray, nodes: np.ndarray, neighbours: np.ndarray, schedule: Schedule) -> np.ndarray:
    """Move the (N, 2) points so that each of `nodes` lies near its entry of `neighbours`. All nodes weigh alike."""
    if len(nodes) == 0:
        return start
    affinity, pairs = 1 / np.bincount(nodes)[nodes], np.tile(np.arange(len(nodes)), 2)
    pulls = (np.r_[affinity, -affinity] / (2 * affinity.sum())).astype(np.float32)
    to_ends = sparse.csr_array((pulls, (np.r_[nodes, neighbours], pairs)), (len(start), len(nodes)))
    layout = np.array(start, np.float32, order="C")
    points, step, gains = layout.view(np.complex64)[:, 0], np.zeros_like(layout), np.ones_like(layout)
    for iterations, exaggeration, longest in schedule:
        for _ in range(iterations):
            gaps = points[nodes] - points[neighbours]
            attraction = to_ends @ (gaps * (1 / (1 + gaps.real**2 + gaps.imag**2)))
            gradient = (attraction - repulsion(points) / exaggeration).astype(np.complex64)[:, None].view(np.float32)
            gains = np.where(gradient * step < 0, gains + 0.2, gains * 0.8 + 0.01)
            step = MOMENTUM * step - len(points) * gains * gradient
            step *= longest / np.maximum(np.hypot(*step.T), longest)[:, None]
            layout += step
    return layout


def repulsion(points: np.ndarray) -> np.ndarray:
    """Σⱼ wᵢⱼ²·(yᵢ - yⱼ) / Σw, where w = 1 / (1 + d²), for each point i.

    The numerator is half the downhill slope of Σⱼ wᵢⱼ. That sum is the density of the points convolved with w, so an
    FFT on a grid replaces all N² pairs, as in Linderman et al. (2019). Σw includes i = j, which keeps it above zero.
    """
    x, y = ((values - values.min()) / CELL + 1 for values in (points.real, points.imag))
    size = 16 * int((max(x.max(), y.max()) + 3) // 16 + 1)
    (right, column), (up, row) = np.modf(x), np.modf(y)
    corners = (row * size + column).astype(np.intp) + np.array([[0], [1], [size], [size + 1]])
    shares = np.array([(1 - right) * (1 - up), right * (1 - up), (1 - right) * up, right * up])
    density = np.bincount(corners.ravel(), shares.ravel(), size**2).astype(np.float32)
    padded = fft.rfft2(density.reshape(size, size), (2 * size, 2 * size))  # or the plane would wrap around
    sums = fft.irfft2(padded * _spectrum(size))[:size, :size].ravel()
    along_x, along_y = ((shares * (sums[corners - by] - sums[corners + by])).sum(axis=0) for by in (1, size))
    return (along_x + 1j * along_y) / (4 * CELL * (density @ sums))


@cache
def _spectrum(size: int) -> np.ndarray:
    squares = (CELL * fft.fftfreq(2 * size, 1 / (2 * size))) ** 2
    return fft.rfft2(1 / (1 + squares + squares[:, None])).real.astype(np.float32)
