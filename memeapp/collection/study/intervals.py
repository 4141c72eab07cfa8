"""95% intervals for a share: of plain counts, and of a model's scores corrected by coded memes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating[Any]]
LEAST_CODED = 30  # memes, for a corrected share
_Z = 1.959964
# Added to the squared errors with the model and without it. A small sample may hold none of the
# model's mistakes, and must not then make it look perfect.
_DOUBT = 0.25


class Interval(NamedTuple):
    share: float
    low: float
    high: float


def wilson(share: float, size: float) -> Interval:
    weight = _Z**2 / size
    middle = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Interval(share, min(share, max(middle - half, 0.0)), max(share, min(middle + half, 1.0)))


def sample_alone(answers: Numbers, population: int) -> Interval:
    """From a random sample of the population, without the model."""
    return _finite(float(answers.mean()), len(answers), population, 1.0)


def corrected(answers: Numbers, scores: Numbers, mean_score: float, population: int) -> Interval:
    """Prediction-powered inference with a tuned weight (PPI++), for a sample of the population itself.

    `answers` (0 to 1) and `scores` are the sample's, and `mean_score` is the population's. The
    interval is Wilson's, at the size of a plain sample that is as precise: the usual symmetric one
    covers a rare share too seldom.
    """
    size, share, sampled_score = len(answers), float(answers.mean()), float(scores.mean())
    answers, scores = answers - share, scores - sampled_score
    spread = float(scores @ scores)
    weight = min(max(float(answers @ scores) / spread, 0.0), 1.0) if spread > 1e-9 else 0.0
    errors = float(np.sum((answers - weight * scores) ** 2)) * size / (size - 2)
    effect = min((errors + _DOUBT) / (size * share * (1 - share) + _DOUBT), 1.0)
    estimate = min(max(share + weight * (mean_score - sampled_score), 0.0), 1.0)
    return _finite(estimate, size, population, effect)


def _finite(share: float, size: int, population: int, effect: float) -> Interval:
    """`effect` is the variance, over that of a plain sample."""
    uncoded = 1 - size / population
    return wilson(share, size / (effect * uncoded) if uncoded > 0 else math.inf)
