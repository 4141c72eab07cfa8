"""Logistic regression in NumPy, for the heads that the trainers and `memeapp adapt` fit."""

from collections.abc import Sequence

import numpy as np

from memeapp.adaptation.calibration import Labels, choice_rule, flag_rule
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import Task, task_named
from memeapp.verdicts.rules import Numbers, sigmoid, softmax

_PENALTY = 0.3  # on vectors of about unit length
_STEPS = 150


def targets_of(task: str | Task, labels: Labels) -> Numbers:
    """A column for each class, or for each of "at least 1", "at least 2" and "at least 3"."""
    declared = _declared(task)
    if declared.kind == "choice":
        return np.eye(declared.outputs)[labels]
    return (labels[:, None] > np.arange(declared.outputs)).astype(float)


def probabilities(task: str | Task, logits: Numbers) -> Numbers:
    return softmax(logits) if _declared(task).labels else sigmoid(logits)


def fit_linear(
    task: str | Task,
    vectors: Floats,
    labels: Labels,
    offset: Numbers | float = 0.0,
    widths: Sequence[int] | None = None,
) -> tuple[Floats, Floats]:
    """Weights and bias that, added to `offset`, predict the labels.

    `widths` are those of each encoder's part, where the vectors are of more than one.
    """
    mean = vectors.mean(0)
    centred = vectors - mean
    # Each encoder's part is brought to the spread of the picture vectors, for one penalty to fit all.
    widths = widths or [vectors.shape[1]]
    spreads = np.sqrt(np.add.reduceat(centred.var(0), np.cumsum([0, *widths[:-1]]))).clip(1e-3)
    scale = np.repeat(0.6 / spreads, widths).astype(np.float32)
    rows = np.hstack([centred * scale, np.full((len(vectors), 1), 3, np.float32)])
    weights = fit_logistic(task, rows, labels, offset, _PENALTY)
    matrix = weights[:-1] * scale[:, None]
    return matrix, 3 * weights[-1] - mean @ matrix


def fit_logistic(
    task: str | Task, rows: Floats, labels: Labels, offset: Numbers | float, penalty: float
) -> Floats:
    """Accelerated steps under a fixed bound on the curvature: no step size, and no SciPy."""
    if len(rows) < rows.shape[1] / 2:  # the weights lie among the rows, which is a smaller problem
        basis, reduced = np.linalg.qr(rows.T)
        return basis @ fit_logistic(task, reduced.T, labels, offset, penalty)
    curvature = 0.5 if _declared(task).labels else 0.25
    step = np.linalg.inv(curvature * rows.T @ rows + penalty * np.eye(rows.shape[1])).astype(
        np.float32
    )
    targets = targets_of(task, labels)
    weights = ahead = np.zeros((rows.shape[1], targets.shape[1]), np.float32)
    for turn in range(_STEPS):
        errors = (probabilities(task, rows @ ahead + offset) - targets).astype(np.float32)
        moved = ahead - step @ (rows.T @ errors + penalty * ahead)
        weights, ahead = moved, moved + turn / (turn + 3) * (moved - weights)
    return weights


def rule_of(task: str | Task, sets: list[tuple[Labels, Numbers]]) -> dict[str, object]:
    """Thresholds and the `unsure` rule, from sets of labels and held-out probabilities."""
    labels = _declared(task).labels
    return choice_rule(labels, *sets[0]) if labels else flag_rule(sets)


def _declared(task: str | Task) -> Task:
    return task_named(task) if isinstance(task, str) else task
