"""The outputs that both encoders are tuned through, their targets, and the loss on them."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from memeapp.schema.tasks import TASKS
from trainers.datasets.examples import HATE_OR_MISOGYNY, PEOPLES_OFFENCE, Example

# A graded task has one output for each of "at least 1", "at least 2" and "at least 3".
_WIDTHS = {name: task.outputs for name, task in TASKS.items()} | {PEOPLES_OFFENCE: 1}
_ENDS = accumulate(_WIDTHS.values())
COLUMNS = {name: slice(end - _WIDTHS[name], end) for name, end in zip(_WIDTHS, _ENDS, strict=True)}
WIDTH = sum(_WIDTHS.values())
_CHOICES = [name for name, task in TASKS.items() if task.kind == "choice"]
_WEIGHTS = {"misogyny": 2.5, "hate": 2.5, "violent": 1.5, "self_harm": 1.5, "sentiment": 1.5}
_WEIGHTS |= {"feeling": 0.4}
_LABELS_SHARE = 0.4  # of a target, where a teacher gives the rest


def targets(examples: Sequence[Example]) -> Tensor:
    """(examples, WIDTH + 1), NaN where unknown. The last column is for hate or misogyny."""
    rows = np.full((len(examples), WIDTH + 1), np.nan, np.float32)
    for row, example in zip(rows, examples, strict=True):
        for name, value in example.labels.items():
            if name == HATE_OR_MISOGYNY:
                row[-1] = value
                continue
            cells, parent = row[COLUMNS[name]], TASKS[name].parent if name in TASKS else None
            if parent and not example.labels.get(parent):
                continue
            steps = np.arange(len(cells))
            cells[:] = steps == value if name in _CHOICES else steps < value
            if example.least_levels and value and name not in _CHOICES:
                cells[value:] = np.nan
    return torch.from_numpy(rows)


def loss(logits: Tensor, truth: Tensor, teacher: Tensor | None = None) -> Tensor:
    """`teacher` has another model's logits, or NaN for an example that it cannot judge."""
    known, truth = ~truth.isnan(), truth.nan_to_num()
    weights = known.float()
    if teacher is not None:
        taught, guess = ~teacher[:, :1].isnan(), _log_chances(teacher.nan_to_num())[0].exp()
        share = torch.where(taught, weights * _LABELS_SHARE, 1.0)
        truth = share * truth + (1 - share) * guess
        asked = torch.ones_like(guess)
        for name, task in TASKS.items():
            if task.parent:  # a type matters as far as its parent is likely
                asked[:, COLUMNS[name]] = truth[:, COLUMNS[task.parent]]
        weights = torch.where(known, 1.0, 0.5 * asked * taught)
    yes, no = _log_chances(logits)
    losses = -((truth * yes + (1 - truth) * no) * weights).mean(0)
    by_task = (_WEIGHTS.get(name, 1.0) * losses[part].sum() for name, part in COLUMNS.items())
    return sum(by_task, 2 * losses[-1])


def gaps(first: Tensor, second: Tensor) -> Tensor:
    """How far each pair of examples' logits lie apart, on what a group's name tends to raise."""
    columns = [COLUMNS[name].start for name in ("offence", "hate", "misogyny", "violent")]
    gap = functional.smooth_l1_loss(first, second, reduction="none")
    return gap[:, [*columns, columns[0] + 1]].mean(1)


def _log_chances(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Of yes and of no. A class has no term for no: the other classes stand for that."""
    either = torch.logaddexp(logits[:, COLUMNS["hate"]], logits[:, COLUMNS["misogyny"]])
    logits = torch.cat([logits, either], 1)
    yes, no = functional.logsigmoid(logits).clone(), functional.logsigmoid(-logits).clone()
    for name in _CHOICES:
        yes[:, COLUMNS[name]], no[:, COLUMNS[name]] = logits[:, COLUMNS[name]].log_softmax(1), 0
    return yes, no
