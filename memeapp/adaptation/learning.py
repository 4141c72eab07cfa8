"""Learns a new label from its description and a few answers, and chooses which memes to ask about.

It is logistic regression that starts from the description's ranking. Its numbers were chosen on
validation memes, with the trials of `trainers.evaluation.teaching`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memeapp.adaptation.calibration import Labels
from memeapp.adaptation.fitting import fit_logistic, probabilities
from memeapp.adaptation.scoring import FOLDS, folds_of
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import Task
from memeapp.verdicts.rules import ChoiceRule, FlagRule, Numbers, Rule

Mask = NDArray[np.bool_]
MOST_CHOSEN = 300  # the memes that are least sure, among which it chooses
# How far the answers may move a logit through each encoder's vector, the description and the bias.
_PART, _DESCRIPTION, _BIAS = 1.4, 0.7, 2.0
_ANY_MEME, _DISCOUNT = "a meme", 0.6


def directions_of(descriptions: Sequence[str], encode: Callable[[str], Floats]) -> Floats:
    """A row for each description, among the pictures' vectors; zeros for an empty one.

    What they all share is taken out, or else what every meme has.
    """
    general = encode(_ANY_MEME)
    rows = np.array([encode(t) - _DISCOUNT * general if t else 0 * general for t in descriptions])
    return rows - rows.mean(0) if len(rows) > 1 and all(descriptions) else rows


def even_rule(task: Task) -> Rule:
    """The likeliest answer, which is unsure below 60%."""
    if task.labels:
        return ChoiceRule(task.labels, (1.0,) * task.outputs, 0.6, own=True)
    return FlagRule((0.5,), 0.4, own=True)


@dataclass(frozen=True)
class Head:
    mean: Floats  # (width,); it stands in for a missing picture or caption
    weight: Floats  # (width, outputs)
    bias: Floats

    def logits(self, vectors: Floats) -> Numbers:
        return np.asarray(np.nan_to_num(vectors - self.mean) @ self.weight + self.bias)


class Learner:
    """Vectors are as `Layout.stacked` gives them. `typical` marks the pool's random sample."""

    def __init__(
        self,
        task: Task,
        pool: Floats,
        widths: tuple[int, int],
        directions: Floats | None,
        typical: Mask | slice = slice(None),
    ) -> None:
        self._task, known = task, pool[typical]
        self.mean: Floats = np.nansum(known, 0) / (~np.isnan(known)).sum(0, np.float32).clip(1)
        self._pool = np.nan_to_num(pool - self.mean)
        sample = self._pool[typical]
        picture, caption = (slice(*ends) for ends in pairwise(np.cumsum([0, *widths])))
        spreads = [np.sqrt(sample[:, part].var(0).sum()) for part in (picture, caption)]
        self._scale = np.repeat(_PART / np.clip(spreads, 1e-3, None), widths).astype(np.float32)

        def standard(weight: Floats) -> Floats:
            spread = (sample @ weight).std(0)
            return np.asarray(weight / np.where(spread > 1e-6, spread, np.inf), np.float32)

        seen, said = np.zeros((2, sum(widths), task.outputs), np.float32)
        seen[picture] = 0 if directions is None else directions.T
        seen = standard(seen)
        # A description compares only with pictures. The captions that go with those add to it.
        said[caption] = sample[:, caption].T @ (sample @ seen)
        self._start = standard(seen + standard(said))

    def fit(self, vectors: Floats, truth: Labels) -> Head:
        if not len(truth):
            return Head(self.mean, self._start, np.zeros(self._task.outputs, np.float32))
        centred, width = np.nan_to_num(vectors - self.mean), len(self.mean)
        found = fit_logistic(self._task, self._rows(centred), truth, centred @ self._start, 1)
        described = self._start + _DESCRIPTION * self._start @ found[width:-1]
        return Head(self.mean, described + self._scale[:, None] * found[:width], _BIAS * found[-1])

    def scores(self, head: Head) -> Numbers:
        """Of the pool."""
        return probabilities(self._task, self._pool @ head.weight + head.bias)

    def cross_validated(self, vectors: Floats, truth: Labels) -> Numbers:
        """Each example's logits, from a fit that did not see it."""
        folds, held_out = folds_of(truth), np.zeros((len(truth), self._task.outputs))
        for inside in (folds == fold for fold in range(FOLDS)):
            held_out[inside] = self.fit(vectors[~inside], truth[~inside]).logits(vectors[inside])
        return held_out

    def choose(self, head: Head, labelled: Floats, free: Mask, count: int) -> NDArray[np.intp]:
        """The places in the pool of memes that are both unsure and unlike any that is labelled.

        Their merit is the answer's variance times the logit's, by Laplace's approximation.
        """
        doubts = _doubts(self.scores(head))
        places = np.flatnonzero(free)[np.argsort(-doubts[free], kind="stable")[:MOST_CHOSEN]]
        rows, doubts = self._rows(self._pool[places]), doubts[places]
        known = self._rows(np.nan_to_num(labelled - self.mean))
        noise = 1 / _doubts(probabilities(self._task, head.logits(labelled)))
        told = np.linalg.solve(np.linalg.cholesky(known @ known.T + np.diag(noise)), known @ rows.T)
        variances, chosen = np.einsum("ij,ij->i", rows, rows) - (told**2).sum(0), list[int]()
        for _ in range(min(count, len(places))):
            merits = doubts * variances
            merits[chosen] = -np.inf
            chosen.append(best := int(merits.argmax()))
            shared = rows @ rows[best] - told[:, best] @ told
            told = np.vstack([told, shared / np.sqrt(variances[best] + 1 / doubts[best])])
            variances = variances - told[-1] ** 2
        return places[chosen]

    def _rows(self, centred: Floats) -> Floats:
        bias = np.full((len(centred), 1), _BIAS, np.float32)
        return np.hstack([centred * self._scale, _DESCRIPTION * (centred @ self._start), bias])


def _doubts(scores: Numbers) -> Numbers:
    return np.asarray((scores * (1 - scores)).mean(1).clip(1e-4))
