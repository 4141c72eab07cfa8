"""From each task's probes to calibrated heads and their rules, on held-out examples."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from memeapp.adaptation.calibration import Labels, auc, flag_rule, macro_f1
from memeapp.adaptation.fitting import probabilities, rule_of
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.results import best_label
from memeapp.schema.tasks import TASKS, needs_review, task_named
from memeapp.verdicts.heads import head_logits
from memeapp.verdicts.risk import counting_scores, risk_of
from memeapp.verdicts.rules import Numbers, RiskRule, logit
from trainers.training.stacking import MODES, Probe, Sample, best_mix, blend

# The logit from which a caption is harmful whatever its picture shows.
_FLOORS = {name: 0.5 for name, task in TASKS.items() if task.risk_from}
_LEAST_POSITIVES = 10  # for a score, or for a set to have a say in a threshold


def right_and_found(truth: Labels, found: Labels) -> float:
    """The lesser of precision and recall."""
    return float((truth & found).sum() / max(1, truth.sum(), found.sum()))


def wary_f1(truth: Labels, found: Labels) -> float:
    """As F1, but a false alarm counts twice as much as a miss."""
    return float(3 * (truth & found).sum() / max(1, truth.sum() + 2 * found.sum()))


# What a threshold is chosen for. A rare flag's plain F1 is so flat that noise would choose.
_MERITS = dict.fromkeys(("misogyny", "hate", "sexual", "violent"), wary_f1)
_MERITS["self_harm"] = right_and_found
_NOISE = 0.015  # about one validation meme more or less


@dataclass(frozen=True)
class Fitted:
    weights: dict[str, Floats] = field(default_factory=dict)
    rules: dict[str, dict[str, Any]] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)

    def logits(self, task: str, mode: str, vectors: Floats) -> Floats:
        return head_logits(self.weights, task, mode, vectors, _FLOORS.get(task))


def fit_heads(
    probes: Mapping[str, Sequence[Probe]], held: Sample, extra: Mapping[str, Sequence[Sample]]
) -> Fitted:
    """`held` has memes, and `extra` further samples for each mode."""
    fitted = Fitted()
    for task, candidates in probes.items():
        declared = task_named(task)
        if declared.kind == "graded":  # the higher levels are rare, and follow the first
            candidates = [
                *candidates,
                *(p.mixed(np.outer([1, 0, 0], [1, 1, 1])) for p in candidates),
            ]
        for mode in MODES:
            weight, bias = blend(task, mode, candidates, [held, *extra[mode]])
            fitted.weights.update({f"{task}.{mode}.weight": weight, f"{task}.{mode}.bias": bias})
        sets = [_scored(fitted, task, mode, held) for mode in MODES]
        sets = [found for found in sets if len(found[0])][:1]
        if not sets:
            raise InputError(
                f'No validation meme has a label for "{task}". Label more memes, or drop the column.'
            )
        truth, found = sets[0]
        if declared.part in ("misogyny", "harm"):  # one threshold must serve posts too
            sets *= max(1, len(extra["text"]) - 1)  # the memes count as much as those
            sets += [_scored(fitted, task, "text", sample) for sample in extra["text"]]
            sets = [each for each in sets if _has_both(each[0])] or sets[:1]
        rule = flag_rule(sets, _MERITS[task], _NOISE) if task in _MERITS else rule_of(task, sets)
        fitted.rules[task] = rule | ({"floor": _FLOORS[task]} if task in _FLOORS else {})
        if declared.labels:
            answers = best_label(found, rule["weights"])
            fitted.scores[f"validation {task}, macro-F1"] = macro_f1(truth, answers)
        elif _has_both(truth):
            fitted.scores[f"validation {task}, AUC"] = auc(truth, found[:, 0])
    return fitted


def risk_rule(fitted: Fitted, memes: Sample) -> dict[str, Any]:
    whole = ~np.isnan(memes.vectors).any(1)
    truth = np.array([needs_review(labels) for labels in memes.labels], int)[whole]
    scores = counting_scores({t: fitted.logits(t, "both", memes.vectors[whole]) for t in _FLOORS})
    raw = logit(risk_of(scores, RiskRule()))
    (slope,), (shift,) = best_mix("risk", raw[None, :, None], truth[:, None])
    rule = RiskRule(round(float(slope), 3), round(float(shift), 3))
    scored = [(truth, risk_of(scores, rule)[:, None])]
    (threshold,) = flag_rule(scored, right_and_found, _NOISE)["thresholds"]
    fitted.scores["validation risk, AUC"] = auc(truth, raw)
    # A harm that is found must be flagged, though calibration would pull its risk lower.
    enough = {
        name: fitted.rules[name]["thresholds"][task.risk_from - 1]
        for name, task in TASKS.items()
        if task.risk_from
    }
    return asdict(replace(rule, threshold=threshold, floor=threshold, enough=enough))


def _scored(fitted: Fitted, task: str, mode: str, sample: Sample) -> tuple[Labels, Numbers]:
    vectors, labels = sample.select(task, mode)
    return labels, probabilities(task, fitted.logits(task, mode, vectors))


def _has_both(labels: Labels) -> bool:
    return _LEAST_POSITIVES <= int(np.count_nonzero(labels)) < len(labels)
