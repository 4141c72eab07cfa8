"""Refits the heads to a user's labels, from vectors that were already computed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from memeapp.adaptation.bundling import install
from memeapp.adaptation.calibration import Labels, auc
from memeapp.adaptation.examples import Example
from memeapp.adaptation.fitting import fit_linear, probabilities, rule_of, targets_of
from memeapp.adaptation.labels import BY_MODEL, LEAST_EXAMPLES, label_cells
from memeapp.adaptation.scoring import FOLDS, Outcome, folds_of, measure, score, second_commonest
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.features import Features
from memeapp.schema.tasks import TASKS, Task, task_named
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store
from memeapp.verdicts.heads import Heads, floor_of, head_logits, modes
from memeapp.verdicts.rules import Numbers

_LEAST_FOR_THRESHOLDS = 30
_HALF_TRUST = 30  # with this many of the rarer answer, the base's heads get half of the correction


def adapt(
    store: Store, base: Heads, name: str, examples: Sequence[Example]
) -> tuple[Bundle, list[Outcome], list[str]]:
    """The new bundle, each task's scores, and the tasks that had too few labels to learn from.

    It learns a correction to `base`, so a few labels move it a little and many move it far.
    """
    weights: dict[str, Floats] = {}
    rules: dict[str, Any] = {}
    outcomes, passed_over = [], []
    for key, task in {key: each.tasks[key] for each in examples for key in each.labels}.items():
        labelled = [example for example in examples if key in example.labels]
        truth = np.array([example.labels[key] for example in labelled])
        if second_commonest(task, truth) < LEAST_EXAMPLES:
            passed_over.append(key)
            continue
        # A label with other categories than the base's starts anew.
        known = base.bundle.settings["tasks"][key] if _answers(base, key, task) else None
        fitter = _Fitter(base, key, task, [example.features for example in labelled], truth)
        held_out = fitter.cross_validated()
        weights |= fitter.fit_all()
        before = score(task, truth, fitter.before) if known else None
        outcomes.append(
            Outcome(key, len(truth), measure(task), before, score(task, truth, held_out))
        )
        rules[key] = _rule(task, known, truth, held_out) | {"own": key not in TASKS}
    if not outcomes:
        raise InputError(
            f"No label has {LEAST_EXAMPLES} examples each of two values to learn from. "
            "Label more memes."
        )
    _check_parents(base.bundle.settings["tasks"] | rules, outcomes)
    rows = [
        {"file": each.file, "caption": each.caption, **label_cells(each.labels, each.tasks)}
        | ({BY_MODEL: each.by_model} if each.by_model else {})
        for each in examples
    ]
    scores = {f"cross-validated {o.task}, {o.measure}": o.after for o in outcomes}
    return install(store, base, name, weights, rules, rows, scores), outcomes, passed_over


def _answers(base: Heads, key: str, task: Task) -> bool:
    return key in base.tasks and base.tasks[key].labels == task.labels


def _rule(
    task: Task, known: dict[str, Any] | None, truth: Labels, logits: Numbers
) -> dict[str, Any]:
    """The base's thresholds stay, unless enough labels that can be predicted choose better ones."""
    scores = probabilities(task, logits)
    if known and not (
        second_commonest(task, truth) >= _LEAST_FOR_THRESHOLDS
        and _beats_chance(task, truth, scores)
    ):
        return known
    return (known or {}) | rule_of(task, [(truth, scores)])


def _beats_chance(task: Task, truth: Labels, scores: Numbers) -> bool:
    """Whether, for some answer, the AUC is three of its standard errors above a half."""
    for present, column in zip(targets_of(task, truth).T, scores.T, strict=True):
        pairs = present.sum() * (1 - present).sum()
        if pairs and auc(present, column) > 0.5 + 3 * np.sqrt((len(truth) + 1) / 12 / pairs):
            return True
    return False


def _check_parents(rules: Mapping[str, Any], outcomes: Sequence[Outcome]) -> None:
    for task in (task_named(outcome.task) for outcome in outcomes):
        if task.parent and task.parent not in rules:
            raise InputError(
                f'"{task.name}" is a kind of {task.parent}, which this base does not answer. '
                f"Label {task.parent} too, or rename the column."
            )


class _Fitter:
    """One task's examples, as the picture's vector followed by the caption's; NaN if missing."""

    def __init__(
        self, base: Heads, key: str, task: Task, features: list[Features], truth: Labels
    ) -> None:
        self._key, self._task, self._truth = key, task, truth
        known, examples = _answers(base, key, task), second_commonest(task, truth)
        # A few labels can be fitted exactly, whatever they say, and their shares are not the world's.
        self._trust = examples**2 / (examples**2 + _HALF_TRUST**2) if known else 1.0
        self._parts, self._floor = modes(*base.widths), floor_of(base.rules.get(key))
        self._widths = {"both": base.widths, "text": None, "picture": None}
        self._vectors = np.full((len(features), sum(base.widths)), np.nan, np.float32)
        inputs = [base.inputs(each) for each in features]
        for row, (mode, passages) in zip(self._vectors, inputs, strict=True):
            row[self._parts[mode]] = passages.mean(0)
        self._modes = np.array([mode for mode, _ in inputs])
        self._old = {}
        for mode, part in self._parts.items():
            for name, shape in (
                (f"{key}.{mode}.weight", (part.stop - part.start, task.outputs)),
                (f"{key}.{mode}.bias", (task.outputs,)),
            ):
                self._old[name] = base.weights[name] if known else np.zeros(shape, np.float32)
        self.before = self._logits(self._old)

    def cross_validated(self) -> Numbers:
        """Each example's logits, from a fit that did not see it."""
        folds = folds_of(self._truth)
        held_out = np.zeros_like(self.before)
        for fold in range(FOLDS):
            weights = self._fit(folds != fold, {*self._modes, "text"})
            held_out[folds == fold] = self._logits(weights)[folds == fold]
        return held_out

    def fit_all(self) -> dict[str, Floats]:
        return self._fit(np.ones(len(self._truth), bool), set(self._parts))

    def _fit(self, rows: np.ndarray, fitted_modes: set[str]) -> dict[str, Floats]:
        weights = dict(self._old)
        for mode in fitted_modes:
            vectors, key = self._vectors[:, self._parts[mode]], f"{self._key}.{mode}"
            usable = rows & ~np.isnan(vectors).any(1)
            if usable.any():
                offset = vectors[usable] @ weights[f"{key}.weight"] + weights[f"{key}.bias"]
                changes = fit_linear(
                    self._task, vectors[usable], self._truth[usable], offset, self._widths[mode]
                )
                for part, change in zip(("weight", "bias"), changes, strict=True):
                    weights[f"{key}.{part}"] = np.ascontiguousarray(
                        weights[f"{key}.{part}"] + self._trust * change, np.float32
                    )
        return weights

    def _logits(self, weights: dict[str, Floats]) -> Numbers:
        logits = np.zeros((len(self._truth), len(weights[f"{self._key}.both.bias"])))
        for mode in set(self._modes):
            rows = self._modes == mode
            vectors = self._vectors[rows, self._parts[mode]]
            logits[rows] = head_logits(weights, self._key, mode, vectors, self._floor)
        return logits
