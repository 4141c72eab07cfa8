"""Refits the heads to a user's labels, from vectors that were already computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from memeapp.adaptation.calibration import Labels, auc, macro_f1
from memeapp.adaptation.examples import Example
from memeapp.adaptation.fitting import fit_linear, probabilities, rule_of
from memeapp.adaptation.labels import label_cells, write_labels
from memeapp.batch.tables import read_table
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.features import Features
from memeapp.schema.tasks import TASKS, task_named
from memeapp.store.cards import seal_with_card
from memeapp.store.manifest import LABELS, Bundle, own_version
from memeapp.store.store import Store
from memeapp.verdicts.heads import WEIGHTS, Heads, floor_of, head_logits, modes
from memeapp.verdicts.rules import Numbers

FOLDS = 5
LEAST_EXAMPLES = 5  # of each of two labels
_LEAST_FOR_THRESHOLDS = 30


@dataclass(frozen=True)
class Outcome:
    task: str
    memes: int
    measure: str
    before: float | None  # None for a task that the base does not answer
    after: float  # cross-validated


def adapt(
    store: Store, base: Heads, name: str, examples: Sequence[Example]
) -> tuple[Bundle, list[Outcome], list[str]]:
    """The new bundle, each task's scores, and the tasks that had too few labels to learn from.

    It learns a correction to `base`, so a few labels move it a little and many move it far.
    """
    weights: dict[str, Floats] = {}
    rules, outcomes, passed_over = dict(base.bundle.settings["tasks"]), [], []
    for task in dict.fromkeys(task for example in examples for task in example.labels):
        labelled = [example for example in examples if task in example.labels]
        truth = np.array([example.labels[task] for example in labelled])
        if _second_commonest(task, truth) < LEAST_EXAMPLES:
            passed_over.append(task)
            continue
        fitter = _Fitter(base, task, [example.features for example in labelled], truth)
        held_out = fitter.cross_validated()
        weights |= fitter.fit_all()
        measure = "macro-F1" if _is_choice(task) else "AUC"
        before = _score(task, truth, fitter.before) if task in rules else None
        outcomes.append(Outcome(task, len(truth), measure, before, _score(task, truth, held_out)))
        rules[task] = _rule(task, rules.get(task), truth, held_out)
    if not outcomes:
        raise InputError(
            f"No label has {LEAST_EXAMPLES} examples each of two values to learn from. "
            "Label more memes."
        )
    _check_parents(rules, outcomes)
    manifest = replace(
        base.bundle.manifest,
        name=name,
        version=own_version(b"".join(weight.tobytes() for weight in weights.values())),
        summary=f'Bundle "{base.name}", adapted to {len(examples):,} memes that its user labelled.',
        training_data=[*base.bundle.manifest.training_data, "The user's own labels"],
        scores={f"cross-validated {o.task}, {o.measure}": o.after for o in outcomes},
        settings=base.bundle.settings | {"tasks": rules},
        assembled_from=None,
        pinned=True,
    )
    with store.installing() as staging:
        (staging / name).mkdir()
        save_file(base.weights | weights, staging / name / WEIGHTS)
        write_labels(staging / name / LABELS, _all_labels(base.bundle, examples))
        seal_with_card(staging / name, manifest)
    return store.get(name), outcomes, passed_over


def _rule(
    task: str, known: dict[str, Any] | None, truth: Labels, logits: Numbers
) -> dict[str, Any]:
    """The base's thresholds stay, unless there are examples enough to choose better ones."""
    rule = dict(known or {})
    if known is None or _second_commonest(task, truth) >= _LEAST_FOR_THRESHOLDS:
        rule |= rule_of(task, [(truth, probabilities(task, logits))])
    return rule if _is_choice(task) else rule | {"own": task not in TASKS}


def _check_parents(rules: Mapping[str, Any], outcomes: Sequence[Outcome]) -> None:
    for task in (task_named(outcome.task) for outcome in outcomes):
        if task.parent and task.parent not in rules:
            raise InputError(
                f'"{task.name}" is a kind of {task.parent}, which this base does not answer. '
                f"Label {task.parent} too, or rename the column."
            )


def _all_labels(base: Bundle, examples: Sequence[Example]) -> list[dict[str, str]]:
    """The base's own too, as a refit starts from the default heads."""
    earlier = read_table(base.file(LABELS)) if LABELS in base.manifest.files else []
    rows = {(row.file, row.cells["caption"]): row.cells for row in earlier}
    for example in examples:
        key, cells = (example.file, example.caption), label_cells(example.labels)
        rows[key] = rows.get(key, {"file": example.file, "caption": example.caption}) | cells
    return list(rows.values())


class _Fitter:
    """One task's examples, as the picture's vector followed by the caption's; NaN if missing."""

    def __init__(self, base: Heads, task: str, features: list[Features], truth: Labels) -> None:
        self._task, self._truth = task, truth
        self._parts, self._floor = modes(*base.widths), floor_of(base.rules.get(task))
        self._widths = {"both": base.widths, "text": None, "picture": None}
        self._vectors = np.full((len(features), sum(base.widths)), np.nan, np.float32)
        inputs = [base.inputs(each) for each in features]
        for row, (mode, passages) in zip(self._vectors, inputs, strict=True):
            row[self._parts[mode]] = passages.mean(0)
        self._modes = np.array([mode for mode, _ in inputs])
        outputs = task_named(task).outputs
        self._old = {}
        for mode, part in self._parts.items():
            for key, shape in (
                (f"{task}.{mode}.weight", (part.stop - part.start, outputs)),
                (f"{task}.{mode}.bias", (outputs,)),
            ):
                self._old[key] = base.weights.get(key, np.zeros(shape, np.float32))
        self.before = self._logits(self._old)

    def cross_validated(self) -> Numbers:
        """Each example's logits, from a fit that did not see it."""
        folds = np.argsort(np.argsort(self._truth, kind="stable"), kind="stable") % FOLDS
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
            vectors, key = self._vectors[:, self._parts[mode]], f"{self._task}.{mode}"
            usable = rows & ~np.isnan(vectors).any(1)
            if usable.any():
                offset = vectors[usable] @ weights[f"{key}.weight"] + weights[f"{key}.bias"]
                changes = fit_linear(
                    self._task, vectors[usable], self._truth[usable], offset, self._widths[mode]
                )
                for part, change in zip(("weight", "bias"), changes, strict=True):
                    weights[f"{key}.{part}"] = np.ascontiguousarray(
                        weights[f"{key}.{part}"] + change, np.float32
                    )
        return weights

    def _logits(self, weights: dict[str, Floats]) -> Numbers:
        logits = np.zeros((len(self._truth), len(weights[f"{self._task}.both.bias"])))
        for mode in set(self._modes):
            rows = self._modes == mode
            vectors = self._vectors[rows, self._parts[mode]]
            logits[rows] = head_logits(weights, self._task, mode, vectors, self._floor)
        return logits


def _is_choice(task: str) -> bool:
    return task_named(task).kind == "choice"


def _second_commonest(task: str, truth: Labels) -> int:
    """How many examples the second commonest answer has."""
    return int(np.sort(np.bincount(truth if _is_choice(task) else truth > 0, minlength=2))[-2])


def _score(task: str, truth: Labels, logits: Numbers) -> float:
    return macro_f1(truth, logits.argmax(1)) if _is_choice(task) else auc(truth, logits[:, 0])
