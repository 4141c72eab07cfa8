"""Chooses a task's thresholds and its `unsure` rule from held-out scores. Needs only NumPy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.schema.results import best_label
from memeapp.verdicts.rules import Numbers, level, logit

Labels = NDArray[np.integer[Any]]
_MOST_UNSURE, _LEAST_FOR_LEVEL = 0.3, 0.2
_LEAST_SURE = 0.5  # a label that is more likely wrong than right is no finding


def macro_f1(truth: NDArray[Any], found: NDArray[Any]) -> float:
    hits = [
        2 * np.sum((truth == c) & (found == c)) / (np.sum(truth == c) + np.sum(found == c))
        for c in np.union1d(truth, found)
    ]
    return float(np.mean(hits))


def auc(truth: NDArray[Any], scores: Numbers) -> float:
    """The chance that a positive outscores a negative; NaN without both."""
    positives, negatives = scores[truth > 0], np.sort(scores[truth <= 0])
    if not (len(positives) and len(negatives)):
        return float("nan")
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(
        negatives, positives, "right"
    )
    return float(below.mean() / 2 / len(negatives))


def quadratic_kappa(truth: Labels, found: Labels) -> float:
    chance = truth.var() + found.var() + (truth.mean() - found.mean()) ** 2
    return float(1 - np.mean((truth - found) ** 2) / chance) if chance else 0.0


def flag_rule(
    sets: Sequence[tuple[Labels, Numbers]],
    merit: Callable[[NDArray[Any], NDArray[Any]], float] = macro_f1,
    slack: float = 0.0,
) -> dict[str, Any]:
    """For sets of true levels and their (examples, levels) scores. Every set counts the same.

    The first threshold serves the `merit` of "present", and the others the levels' kappa.
    Merits within `slack` of the best count as equal.
    """
    grid = np.arange(0.04, 0.9, 0.02)
    merits: list[Any] = [
        np.mean([merit(truth > 0, level(scores[:, :1], t) > 0) for truth, scores in sets])
        for t in grid
    ]
    thresholds = [_smoothed_best(grid, merits, slack)]
    truth, scores = sets[0]
    grid = grid[grid >= _LEAST_FOR_LEVEL]  # the top level is too rare for its kappa to settle this
    for count in range(2, scores.shape[1] + 1):
        merits = [quadratic_kappa(truth, level(scores[:, :count], [*thresholds, t])) for t in grid]
        thresholds.append(_smoothed_best(grid, merits))
    distance = abs(logit(scores[:, 0]) - logit(thresholds[0]))
    return {
        "thresholds": thresholds,
        "margin": _doubt(distance, (level(scores, thresholds) > 0) != (truth > 0)),
    }


def choice_rule(labels: Sequence[str], truth: Labels, scores: Numbers) -> dict[str, Any]:
    """Weights each label by a power of its rarity, chosen for macro-F1."""
    shares = (np.bincount(truth, minlength=len(labels)) + 1) / len(truth)
    powers = np.arange(0, 1.01, 0.1)
    power = _smoothed_best(
        powers, [macro_f1(truth, best_label(scores, shares**-p)) for p in powers]
    )
    weights = (shares.max() / shares) ** power
    found = best_label(scores, weights)
    sure_above = max(_doubt(scores[np.arange(len(found)), found], found != truth), _LEAST_SURE)
    return {"labels": list(labels), "weights": weights.round(3).tolist(), "sure_above": sure_above}


def _smoothed_best(grid: Numbers, merits: Any, slack: float = 0.0) -> float:
    """The middle of a good stretch, which carries over better than a lucky peak."""
    kernel = [1, 2, 3, 2, 1]
    smooth = np.convolve(np.pad(merits, 2, "edge"), kernel, "valid")
    best = np.flatnonzero(smooth >= smooth.max() - sum(kernel) * slack)
    return round(float(grid[best.mean().astype(int)]), 2)


def _doubt(sureness: Numbers, wrong: NDArray[np.bool_]) -> float:
    """The sureness below which half of the mistakes lie, unless too many cases would."""
    half = np.median(sureness[wrong]) if wrong.any() else 0.0
    return round(float(min(half, np.quantile(sureness, _MOST_UNSURE))), 3)
