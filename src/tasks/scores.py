"""How good predicted probabilities are. Labels are (N,) class numbers or, for multi-label targets, (N, C) ones."""

import numpy as np

CALIBRATION_BINS = 15


def predicted(probabilities: np.ndarray, multi_label: bool) -> np.ndarray:
    """The prediction, in the form of the labels: the top class, or every class that is more likely than not."""
    return (probabilities > 0.5).astype(np.int8) if multi_label else probabilities.argmax(axis=1)


def correct(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(N,) true where the prediction is the label. A multi-label node must have every class right."""
    matches = predicted(probabilities, labels.ndim == 2) == labels
    return matches.all(axis=1) if labels.ndim == 2 else matches


def score(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """`accuracy` and `f1_macro`; `f1_micro` for multi-label targets; `auc` for two classes. Empty without rows."""
    if len(labels) == 0:
        return {}
    hits, claimed, actual = class_counts(probabilities, labels)
    seen = claimed + actual > 0
    scores = {
        "accuracy": float(correct(probabilities, labels).mean()),
        "f1_macro": float(np.mean(2 * hits[seen] / (claimed + actual)[seen])) if seen.any() else 0.0,
    }
    if labels.ndim == 2:
        scores["f1_micro"] = float(2 * hits.sum() / max(claimed.sum() + actual.sum(), 1))
    elif len(actual) == 2 and actual.all():
        scores["auc"] = _auc(probabilities[labels == 1, 1], probabilities[labels == 0, 1])
    return scores


def class_counts(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per class: the nodes rightly given it, all that were given it, and all that have it."""
    prediction = predicted(probabilities, labels.ndim == 2)
    if labels.ndim == 2:
        return (prediction * labels == 1).sum(axis=0), (prediction == 1).sum(axis=0), (labels == 1).sum(axis=0)
    hits, claimed, actual = (
        np.bincount(classes, minlength=probabilities.shape[1])
        for classes in (labels[prediction == labels], prediction, labels)
    )
    return hits, claimed, actual


def calibration_bins(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Size, mean confidence and share right of each non-empty bin of the top class's probability."""
    top, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = labels[np.arange(len(top)), top] == 1 if labels.ndim == 2 else top == labels
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    sizes = np.bincount(bins)
    used = sizes > 0
    return sizes[used], np.bincount(bins, confidence)[used] / sizes[used], np.bincount(bins, right)[used] / sizes[used]


def calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins weighted by their size."""
    sizes, confidence, accuracy = calibration_bins(probabilities, labels)
    return float(sizes @ np.abs(confidence - accuracy) / max(len(labels), 1))


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive outranks a negative; a tie counts half."""
    negatives = np.sort(negatives)
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))
