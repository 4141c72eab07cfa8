"""Refits the heads to a user's labels, from vectors that were already computed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from safetensors.numpy import load_file, save_file

from memeapp.adaptation.calibration import Labels, auc, macro_f1
from memeapp.adaptation.fitting import fit_linear, probabilities, rule_of, targets_of
from memeapp.media.pictures import Floats
from memeapp.schema.errors import InputError
from memeapp.schema.results import Features
from memeapp.schema.tasks import CLASSES, MISOGYNY_TYPES
from memeapp.store.cards import seal_with_card
from memeapp.store.manifest import Bundle, own_version
from memeapp.store.store import Store
from memeapp.verdicts.methods import MODES, WIDTH, head_inputs, head_logits
from memeapp.verdicts.rules import Numbers

FOLDS = 5
LEAST_EXAMPLES = 5  # of each of two labels
_LEAST_FOR_THRESHOLDS = 30


@dataclass(frozen=True)
class Outcome:
    task: str
    memes: int
    measure: str
    before: float | None  # None for a label of the user's own
    after: float  # cross-validated


def adapt(
    store: Store, base: Bundle, name: str, examples: Sequence[tuple[Features, dict[str, int]]]
) -> tuple[Bundle, list[Outcome], list[str]]:
    """The new bundle, each task's scores, and the tasks that had too few labels to learn from.

    It learns a correction to `base`, so a few labels move it a little and many move it far.
    """
    old = load_file(base.file("heads.safetensors"))
    weights: dict[str, Floats] = {}
    rules, outcomes, passed_over = {}, [], []
    for task in dict.fromkeys(task for _, labels in examples for task in labels):
        features = [features for features, labels in examples if task in labels]
        truth = np.array([labels[task] for _, labels in examples if task in labels])
        counts = np.sort(np.bincount(truth if task in CLASSES else truth > 0, minlength=2))
        if counts[-2] < LEAST_EXAMPLES:
            passed_over.append(task)
            continue
        fitter = _Fitter(task, features, truth, old)
        folds = np.argsort(np.argsort(truth, kind="stable"), kind="stable") % FOLDS
        held_out = np.zeros_like(fitter.before)
        for fold in range(FOLDS):
            held_out[folds == fold] = fitter.logits(
                fitter.fit(folds != fold, fitter.used | {"text"})
            )[folds == fold]
        weights |= fitter.fit(folds >= 0, set(MODES))
        known = base.settings["tasks"].get(task)
        fresh = known is None or counts[-2] >= _LEAST_FOR_THRESHOLDS
        rules[task] = (known or {}) | (
            rule_of(task, [(truth, probabilities(task, held_out))]) if fresh else {}
        )
        if task in MISOGYNY_TYPES:
            rules[task].setdefault("reliable", False)
        measure = "macro-F1" if task in CLASSES else "AUC"
        before = _score(task, truth, fitter.before) if known else None
        outcomes.append(Outcome(task, len(truth), measure, before, _score(task, truth, held_out)))
    if not outcomes:
        raise InputError(
            f"No label has {LEAST_EXAMPLES} examples each of two values to learn from. "
            "Label more memes."
        )
    manifest = replace(
        base.manifest,
        name=name,
        version=own_version(b"".join(weight.tobytes() for weight in weights.values())),
        summary=f'Bundle "{base.manifest.name}", '
        f"adapted to {len(examples):,} memes that its user labelled.",
        training_data=[*base.manifest.training_data, "The user's own labels"],
        scores={f"cross-validated {o.task}, {o.measure}": o.after for o in outcomes},
        settings={"tasks": base.settings["tasks"] | rules},
        assembled_from=None,
    )
    with store.installing() as staging:
        (staging / name).mkdir()
        save_file(old | weights, staging / name / "heads.safetensors")
        seal_with_card(staging / name, manifest)
    return store.get(name), outcomes, passed_over


class _Fitter:
    def __init__(
        self, task: str, features: list[Features], truth: Labels, old: dict[str, Floats]
    ) -> None:
        self._task, self._truth = task, truth
        self._vectors = np.full((len(features), 2 * WIDTH), np.nan, np.float32)
        modes = []
        for row, (mode, passages) in zip(self._vectors, map(head_inputs, features), strict=True):
            row[MODES[mode]] = passages.mean(0)
            modes.append(mode)
        self._modes, self.used = np.array(modes), set(modes)
        outputs = targets_of(task, truth).shape[1]
        self._old = {}
        for mode, part in MODES.items():
            for key, shape in (
                (f"{task}.{mode}.weight", (part.stop - part.start, outputs)),
                (f"{task}.{mode}.bias", (outputs,)),
            ):
                self._old[key] = old.get(key, np.zeros(shape, np.float32))
        self.before = self.logits(self._old)

    def fit(self, rows: np.ndarray, modes: set[str]) -> dict[str, Floats]:
        weights = dict(self._old)
        for mode in modes:
            vectors, key = self._vectors[:, MODES[mode]], f"{self._task}.{mode}"
            usable = rows & ~np.isnan(vectors).any(1)
            if usable.any():
                offset = vectors[usable] @ weights[f"{key}.weight"] + weights[f"{key}.bias"]
                changes = fit_linear(self._task, vectors[usable], self._truth[usable], offset)
                for part, change in zip(("weight", "bias"), changes, strict=True):
                    weights[f"{key}.{part}"] = np.ascontiguousarray(
                        weights[f"{key}.{part}"] + change, np.float32
                    )
        return weights

    def logits(self, weights: dict[str, Floats]) -> Numbers:
        logits = np.zeros((len(self._truth), len(weights[f"{self._task}.both.bias"])))
        for mode in self.used:
            rows = self._modes == mode
            logits[rows] = head_logits(weights, self._task, mode, self._vectors[rows, MODES[mode]])
        return logits


def _score(task: str, truth: Labels, logits: Numbers) -> float:
    return macro_f1(truth, logits.argmax(1)) if task in CLASSES else auc(truth, logits[:, 0])
