"""From logits to verdicts, by the labels and thresholds that each task's bundle gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memeapp.schema.results import Choice, Emotion, Flag, Graded, Misogyny, MisogynyType
from memeapp.schema.tasks import EMOTIONS, MISOGYNY_TYPES, TASKS

Numbers = NDArray[np.floating[Any]]


def sigmoid(logits: Any) -> Numbers:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits, float) / 2))


def logit(scores: Any) -> Numbers:
    clipped = np.clip(scores, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def softmax(logits: Numbers) -> Numbers:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(raised / raised.sum(-1, keepdims=True))


def level(scores: Numbers, thresholds: Any) -> NDArray[np.intp]:
    """`scores` are for "at least 1", "at least 2" and so on; a level needs all those below it."""
    return np.asarray(np.cumprod(scores >= thresholds, axis=-1).sum(-1))


class Verdicts:
    """A task's rules have `labels`, `weights` and `sure_above`, or `thresholds` and `margin`."""

    def __init__(
        self, logits: Mapping[str, Numbers], rules: Mapping[str, Mapping[str, Any]], doubt: bool
    ) -> None:
        self._logits, self._rules, self._doubt = logits, rules, doubt

    def choice(self, task: str) -> Choice:
        rule = self._rules[task]
        sure_above = np.inf if self._doubt else rule["sure_above"]
        return Choice.among(
            rule["labels"], softmax(self._logits[task]), sure_above, rule["weights"]
        )

    def emotion(self) -> Emotion:
        return Emotion(*map(self._graded, EMOTIONS))

    def misogyny(self) -> Misogyny:
        whole = self._flag("misogyny")
        types = {}
        for name in MISOGYNY_TYPES:
            given = self._flag(name)  # its head answers "if it is misogynous, is it of this type?"
            reliable = self._rules[name]["reliable"]
            unsure = whole.unsure or (whole.present and (given.unsure or not reliable))
            score = round(whole.score * given.score, 4)
            types[name] = MisogynyType(whole.present and given.present, score, unsure, reliable)
        return Misogyny(whole.present, whole.score, whole.unsure, types)

    def custom(self) -> dict[str, Flag]:
        return {task: self._flag(task) for task in self._logits if task not in TASKS}

    def _flag(self, task: str) -> Flag:
        score, threshold = float(sigmoid(self._logits[task][0])), self._rules[task]["thresholds"][0]
        close = abs(logit(score) - logit(threshold)) < self._rules[task]["margin"]
        return Flag(score >= threshold, round(score, 4), bool(close or self._doubt))

    def _graded(self, task: str) -> Graded:
        flag = self._flag(task)
        steps = int(level(sigmoid(self._logits[task]), self._rules[task]["thresholds"]))
        return Graded(flag.present, flag.score, flag.unsure, steps)
