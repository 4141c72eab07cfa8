"""Logistic regression in NumPy, for the heads that the trainers and `memeapp adapt` fit."""

import numpy as np

from memeapp.adaptation.calibration import Labels, choice_rule, flag_rule
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import CLASSES, GRADED
from memeapp.verdicts.methods import WIDTH
from memeapp.verdicts.rules import Numbers, sigmoid, softmax

_PENALTY = 0.3  # on vectors of about unit length
_STEPS = 150


def targets_of(task: str, labels: Labels) -> Numbers:
    """A column for each class, or for each of "at least 1", "at least 2" and "at least 3"."""
    if task in CLASSES:
        return np.eye(len(CLASSES[task]))[labels]
    return (labels[:, None] >= np.arange(1, 4 if task in GRADED else 2)).astype(float)


def probabilities(task: str, logits: Numbers) -> Numbers:
    return softmax(logits) if task in CLASSES else sigmoid(logits)


def fit_linear(
    task: str, vectors: Floats, labels: Labels, offset: Numbers | float = 0.0
) -> tuple[Floats, Floats]:
    """Weights and bias that, added to `offset`, predict the labels.

    Accelerated steps under a fixed bound on the curvature: no step size, and no SciPy.
    """
    mean = vectors.mean(0)
    centred = vectors - mean
    # Each encoder's part is brought to the spread of the picture vectors, for one penalty to fit all.
    spreads = np.sqrt(centred.var(0).reshape(-1, WIDTH).sum(1)).clip(1e-3)
    scale = np.repeat(0.6 / spreads, WIDTH).astype(np.float32)
    rows = np.hstack([centred * scale, np.full((len(vectors), 1), 3, np.float32)])
    bound = (0.5 if task in CLASSES else 0.25) * rows.T @ rows + _PENALTY * np.eye(rows.shape[1])
    step = np.linalg.inv(bound).astype(np.float32)
    targets = targets_of(task, labels)
    weights = ahead = np.zeros((rows.shape[1], targets.shape[1]), np.float32)
    for turn in range(_STEPS):
        errors = (probabilities(task, rows @ ahead + offset) - targets).astype(np.float32)
        moved = ahead - step @ (rows.T @ errors + _PENALTY * ahead)
        weights, ahead = moved, moved + turn / (turn + 3) * (moved - weights)
    matrix = weights[:-1] * scale[:, None]
    return matrix, 3 * weights[-1] - mean @ matrix


def rule_of(task: str, sets: list[tuple[Labels, Numbers]]) -> dict[str, object]:
    """Thresholds and the `unsure` rule, from sets of labels and held-out probabilities."""
    return choice_rule(CLASSES[task], *sets[0]) if task in CLASSES else flag_rule(sets)
