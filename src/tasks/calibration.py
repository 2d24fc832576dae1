"""From logits to probabilities that mean what they say, by temperature scaling (Guo et al. 2017)."""

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax

BISECTIONS = 12


def probabilities(logits: np.ndarray, temperature: float, multi_label: bool) -> np.ndarray:
    scaled = logits / np.float32(temperature)
    return expit(scaled) if multi_label else softmax(scaled, axis=1)


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    if labels.ndim == 2:
        return float(-log_expit(np.where(labels == 1, logits, -logits)).sum(axis=1).mean())
    return float(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean())


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the logits that makes these labels most likely.

    Each label is doubted by 1 / (n + 2), as in Platt scaling. Otherwise a few validation nodes, all right, would
    drive every confidence to 100 %.
    """
    scores, multi_label = logits.astype(np.float64), labels.ndim == 2
    doubt = 1 / (len(labels) + 2)
    if multi_label:
        observed = (labels * scores).sum() * (1 - doubt) + doubt * scores.sum() / scores.shape[1]
    else:
        observed = scores[np.arange(len(labels)), labels].sum() * (1 - doubt) + doubt * scores.mean(axis=1).sum()

    # The best temperature makes the expected logit equal the observed one, and the expectation falls as it rises.
    low, high = np.log(0.02), np.log(50)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        too_sure = (probabilities(scores, np.exp(middle), multi_label) * scores).sum() > observed
        low, high = (middle, high) if too_sure else (low, middle)
    return float(np.exp((low + high) / 2))
