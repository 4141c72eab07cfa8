"""How a fit to a user's labels is cross-validated."""

from dataclasses import dataclass

import numpy as np

from memeapp.adaptation.calibration import Labels, auc, macro_f1
from memeapp.schema.tasks import Task
from memeapp.verdicts.rules import Numbers

FOLDS = 5


@dataclass(frozen=True)
class Outcome:
    task: str
    memes: int
    measure: str
    before: float | None  # None where there was no answer to start from
    after: float  # cross-validated


def folds_of(truth: Labels) -> Labels:
    """Each answer is dealt out evenly."""
    return np.argsort(np.argsort(truth, kind="stable"), kind="stable") % FOLDS


def second_commonest(task: Task, truth: Labels) -> int:
    """How many examples the second commonest answer has."""
    return int(np.sort(np.bincount(truth if task.labels else truth > 0, minlength=2))[-2])


def measure(task: Task) -> str:
    return "macro-F1" if task.labels else "AUC"


def score(task: Task, truth: Labels, logits: Numbers) -> float:
    return macro_f1(truth, logits.argmax(1)) if task.labels else auc(truth, logits[:, 0])
