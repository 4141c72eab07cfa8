"""The decision rules: from a task's logits to its answer, by the numbers in its bundle."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, Tag

from memeapp.schema.results import Choice, Flag, Verdict, best_label
from memeapp.schema.tasks import Task, task_named
from memeapp.schema.validation import model

Numbers = NDArray[np.floating[Any]]
Probability = Annotated[float, Field(ge=0, le=1)]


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


@model
class ChoiceRule:
    labels: tuple[str, ...]
    weights: tuple[float, ...]
    sure_above: float
    own: bool = False  # a user's label, even if a task of that name is declared

    def answers(self, logits: Numbers) -> NDArray[np.intp]:
        """The label's index, for any number of memes."""
        return best_label(softmax(logits), self.weights)

    def verdict(self, task: Task, logits: Numbers) -> Choice:
        return Choice.among(self.labels, softmax(logits), self.sure_above, self.weights)


@model
class FlagRule:
    """For a flag, or a graded task."""

    thresholds: Annotated[tuple[Probability, ...], Field(min_length=1)]  # one for each level
    margin: float  # a logit this near to the first threshold's is unsure
    floor: float | None = None  # from this logit of the caption alone, no picture lowers it
    reliable: bool = False  # of a child: it had examples enough to learn from
    own: bool = False  # a user's label, even if a task of that name is declared

    def answers(self, logits: Numbers) -> NDArray[np.intp]:
        """The level, for any number of memes."""
        return level(sigmoid(logits), self.thresholds)

    def verdict(self, task: Task, logits: Numbers) -> Flag:
        steps, score = int(self.answers(logits)), float(sigmoid(logits[0]))
        unsure = bool(abs(logit(score) - logit(self.thresholds[0])) < self.margin)
        reliable = self.reliable if task.parent else None
        return Flag(steps > 0, round(score, 4), unsure, steps if task.has_level else None, reliable)

    def moved(self, threshold: float) -> "FlagRule":
        return replace(self, thresholds=(threshold, *self.thresholds[1:]))


@model
class RiskRule:
    slope: float = 1.0
    shift: float = 0.0
    threshold: Probability = 0.5
    floor: Probability = 0.0  # the least risk of a meme with a task at its score in `enough`
    enough: dict[str, Probability] = field(default_factory=dict)


Rule = ChoiceRule | FlagRule
StoredRule = Annotated[
    Annotated[ChoiceRule, Tag("choice")] | Annotated[FlagRule, Tag("flag")],
    Discriminator(lambda rule: "choice" if isinstance(rule, dict) and "labels" in rule else "flag"),
]


@model
class MethodSettings:
    tasks: dict[str, StoredRule] = field(default_factory=dict)
    risk: RiskRule = field(default_factory=RiskRule)  # only the default heads' is used
    faces: bool = False  # it answers for faces
    picture_encoder: str = "vision"  # of heads: which of the bundles that they require
    caption_encoder: str = "language"


def decide(
    logits: Mapping[str, Numbers], rules: Mapping[str, Rule], doubt: bool
) -> dict[str, Verdict]:
    """A verdict for each task, by name. With `doubt`, every one of them is unsure."""
    tasks = sorted(map(task_named, logits), key=lambda task: bool(task.parent))
    verdicts: dict[str, Verdict] = {}
    for task in tasks:
        verdict = rules[task.name].verdict(task, logits[task.name])
        if task.parent:
            parent = verdicts.get(task.parent)
            if not (isinstance(parent, Flag) and isinstance(verdict, Flag)):
                continue
            verdict = _given(parent, verdict)
        verdicts[task.name] = replace(verdict, unsure=True) if doubt else verdict
    return verdicts


def _given(parent: Flag, child: Flag) -> Flag:
    """A child's head answers "if the parent is present, is it of this kind?"."""
    unsure = parent.unsure or (parent.present and (child.unsure or not child.reliable))
    score = round(parent.score * child.score, 4)
    return Flag(parent.present and child.present, score, unsure, reliable=child.reliable)
