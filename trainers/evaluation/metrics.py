"""Measures, each of (truth, found), with their intervals and chance levels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.adaptation.calibration import macro_f1

Array = NDArray[Any]
Measure = Callable[[Array, Array], float]
_DRAWS = 500


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def estimate(measure: Callable[..., float], *columns: Array) -> Estimate:
    """With a 95% interval, by resampling the examples."""
    rng, count = np.random.default_rng(0), len(columns[0])
    draws = (rng.integers(count, size=count) for _ in range(_DRAWS))
    values = [measure(*(column[rows] for column in columns)) for rows in draws]
    return Estimate(float(measure(*columns)), *np.nanquantile(values, [0.025, 0.975]).tolist())


def chance(measure: Measure, truth: Array, found: Array) -> float:
    """What the same answers score when they are dealt out at random."""
    rng = np.random.default_rng(0)
    return float(np.mean([measure(truth, rng.permutation(found)) for _ in range(200)]))


def accuracy(truth: Array, found: Array) -> float:
    return float(np.mean(truth == found))


def weighted_f1(truth: Array, found: Array) -> float:
    """The mean over the columns, if there are several."""
    if truth.ndim == 2:
        return float(np.mean(list(map(weighted_f1, truth.T, found.T))))
    labels, counts = np.unique(truth, return_counts=True)
    hits = np.array([np.sum((truth == label) & (found == label)) for label in labels])
    given = np.array([np.sum(found == label) for label in labels])
    return float(np.average(2 * hits / (counts + given), weights=counts))


def mami_b(truth: Array, found: Array) -> float:
    """Each type's two-class macro-F1 over all memes, weighted by its positives."""
    scores = list(map(macro_f1, truth.T, found.T))
    return float(np.average(scores, weights=truth.sum(0))) if truth.any() else float("nan")


def calibration_error(truth: Array, scores: Array) -> float:
    """Over ten equal bins. With a column for each class, it is that of the likeliest class."""
    if scores.ndim == 2:
        truth, scores = truth == scores.argmax(1), scores.max(1)
    bins = np.minimum(scores * 10, 9).astype(int)
    return float(abs(np.bincount(bins, scores - (truth > 0))).sum() / len(truth))


def precision(truth: Array, found: Array) -> float:
    return float(np.sum((truth > 0) & (found > 0)) / max(1, int(np.sum(found > 0))))


def recall(truth: Array, found: Array) -> float:
    return precision(found, truth)


def recall_in_top(share: float, truth: Array, scores: Array) -> float:
    return recall(truth, scores >= np.quantile(scores, 1 - share))


def recall_at(false_alarms: float, truth: Array, scores: Array) -> float:
    if truth.all():  # as a draw from a small set can be
        return float("nan")
    threshold = np.quantile(scores[truth == 0], 1 - false_alarms, method="higher")
    return float(np.mean(scores[truth > 0] > threshold))


def precision_when(prevalence: float, truth: Array, found: Array) -> float:
    caught = prevalence * found[truth > 0].mean()
    return float(caught / max(caught + (1 - prevalence) * found[truth == 0].mean(), 1e-12))
