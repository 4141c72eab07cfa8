"""Logistic regression in NumPy, for the heads that the trainers and `memeapp adapt` fit."""

from collections.abc import Sequence

import numpy as np

from memeapp.adaptation.calibration import Labels, choice_rule, flag_rule
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import task_named
from memeapp.verdicts.rules import Numbers, sigmoid, softmax

_PENALTY = 0.3  # on vectors of about unit length
_STEPS = 150


def targets_of(task: str, labels: Labels) -> Numbers:
    """A column for each class, or for each of "at least 1", "at least 2" and "at least 3"."""
    declared = task_named(task)
    if declared.kind == "choice":
        return np.eye(declared.outputs)[labels]
    return (labels[:, None] > np.arange(declared.outputs)).astype(float)


def probabilities(task: str, logits: Numbers) -> Numbers:
    return softmax(logits) if task_named(task).labels else sigmoid(logits)


def fit_linear(
    task: str,
    vectors: Floats,
    labels: Labels,
    offset: Numbers | float = 0.0,
    widths: Sequence[int] | None = None,
) -> tuple[Floats, Floats]:
    """Weights and bias that, added to `offset`, predict the labels.

    `widths` are those of each encoder's part, where the vectors are of more than one.
    Accelerated steps under a fixed bound on the curvature: no step size, and no SciPy.
    """
    mean = vectors.mean(0)
    centred = vectors - mean
    # Each encoder's part is brought to the spread of the picture vectors, for one penalty to fit all.
    widths = widths or [vectors.shape[1]]
    spreads = np.sqrt(np.add.reduceat(centred.var(0), np.cumsum([0, *widths[:-1]]))).clip(1e-3)
    scale = np.repeat(0.6 / spreads, widths).astype(np.float32)
    rows = np.hstack([centred * scale, np.full((len(vectors), 1), 3, np.float32)])
    bound = (0.5 if task_named(task).labels else 0.25) * rows.T @ rows + _PENALTY * np.eye(
        rows.shape[1]
    )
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
    labels = task_named(task).labels
    return choice_rule(labels, *sets[0]) if labels else flag_rule(sets)
