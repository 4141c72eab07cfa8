"""One score for whether a person should look, from the tasks that count toward it."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from memeapp.schema.results import Flag, Verdict
from memeapp.schema.tasks import TASKS
from memeapp.verdicts.rules import Numbers, RiskRule, logit, sigmoid


class Assessment(TypedDict):
    """The fields of a result."""

    flagged: bool
    risk: float
    reasons: tuple[str, ...]


def counting_scores(logits: Mapping[str, Numbers]) -> dict[str, Numbers]:
    """For each task that counts, the chance that it reaches the level from which it does."""
    return {
        task.name: sigmoid(logits[task.name][..., task.risk_from - 1])
        for task in TASKS.values()
        if task.risk_from and task.name in logits
    }


def risk_of(scores: Mapping[str, Any], rule: RiskRule) -> Numbers:
    """The chance of any of them if they were independent, calibrated. For any number of memes."""
    harmless = np.prod([1 - score for score in scores.values()], axis=0)
    risk = sigmoid(rule.slope * logit(1 - harmless) + rule.shift)
    found = [scores[name] >= least for name, least in rule.enough.items() if name in scores]
    return np.asarray(np.maximum(risk, rule.floor * np.any(found, axis=0)))


def assess(
    logits: Mapping[str, Numbers], verdicts: Mapping[str, Verdict], rule: RiskRule
) -> Assessment:
    scores = counting_scores(logits)
    risk = round(float(risk_of(scores, rule)), 4)
    if risk < rule.threshold:
        return Assessment(flagged=False, risk=risk, reasons=())
    ranked = sorted(scores, key=lambda name: -scores[name])
    present = [name for name in ranked if _counts(verdicts[name], TASKS[name].risk_from)]
    return Assessment(flagged=True, risk=risk, reasons=tuple(present or ranked[:1]))


def is_in_doubt(verdicts: Mapping[str, Verdict]) -> bool:
    """Whether an answer that counts toward risk is unsure."""
    return any(v.unsure for name, v in verdicts.items() if name in TASKS and TASKS[name].risk_from)


def _counts(verdict: Verdict, level: int | None) -> bool:
    return bool(level and isinstance(verdict, Flag) and verdict.reaches(level))
