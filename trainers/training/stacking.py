"""Fits one task's heads: a probe for each encoder, then a calibrated blend of the probes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from memeapp.adaptation.calibration import Labels
from memeapp.adaptation.fitting import fit_linear, probabilities, targets_of
from memeapp.media.pictures import Floats
from memeapp.schema.tasks import CLASSES
from memeapp.verdicts.heads import modes
from memeapp.verdicts.rules import Numbers

WIDTH = 768  # of each encoder's vectors
MODES = modes(WIDTH, WIDTH)


@dataclass(frozen=True)
class Sample:
    """Examples as joint vectors. A missing picture or caption is NaN."""

    vectors: Floats  # (examples, 2 * WIDTH)
    labels: Sequence[dict[str, int]]
    weight: float = 1.0  # of the whole sample, in a blend

    def select(self, task: str, mode: str) -> tuple[Floats, Labels]:
        """The examples that have this task's label and all that this mode needs."""
        vectors = self.vectors[:, MODES[mode]]
        labels = np.array([labels.get(task, -1) for labels in self.labels], int)
        usable = (labels >= 0) & ~np.isnan(vectors).any(1)
        return vectors[usable], labels[usable]


@dataclass(frozen=True)
class Probe:
    part: str
    weight: Numbers  # (WIDTH, outputs)
    bias: Numbers

    def mixed(self, matrix: Numbers) -> "Probe":
        """The probe's outputs, turned into another task's."""
        return Probe(self.part, self.weight @ matrix, self.bias @ matrix)


def type_is_reliable(training_labels: Labels) -> bool:
    return bool(training_labels.sum() >= 60)


def fit_probes(task: str, train: Sample, steadying: Floats | None = None) -> list[Probe]:
    """`steadying` is for the picture's probe: see `steady_against`."""
    probes = []
    for part in ("picture", "text"):
        vectors, labels = train.select(task, part)
        if len(labels):
            turn = steadying if part == "picture" and steadying is not None else np.eye(WIDTH)
            weight, bias = fit_linear(task, (vectors @ turn).astype(np.float32), labels)
            probes.append(Probe(part, turn @ weight, bias))
    return probes


def steady_against(changes: Sequence[tuple[Floats, float]]) -> Floats:
    """A map of vectors that makes a probe pay for responding to changes that should not matter.

    Each kind of change comes as differences between vectors, with the weight of its penalty.
    """
    penalty = sum(weight * rows.T @ rows / len(rows) for rows, weight in changes)
    sizes, directions = np.linalg.eigh(np.eye(WIDTH) + penalty)
    return np.asarray(directions / np.sqrt(sizes) @ directions.T, np.float32)


def blend(
    task: str, mode: str, probes: Sequence[Probe], held_out: Sequence[Sample]
) -> tuple[Floats, Floats]:
    """Weight and bias for one mode. Each probe gets one share, never negative, by log loss."""
    outputs = len(probes[0].bias)
    probes = [probe for probe in probes if mode in ("both", probe.part)]
    joint = np.zeros((len(probes), 2 * WIDTH, outputs))
    for row, probe in zip(joint, probes, strict=True):
        row[MODES[probe.part]] = probe.weight
    weights, biases = (
        joint[:, MODES[mode]],
        np.reshape([probe.bias for probe in probes], (-1, outputs)),
    )
    columns, targets, counts = [], [], []
    for sample in held_out:
        vectors, labels = sample.select(task, mode)
        columns.append(vectors @ weights + biases[:, None])
        targets.append(targets_of(task, labels))
        counts.append(np.full(len(labels), sample.weight / max(1, len(labels))))
    logits, truth = np.concatenate(columns, 1), np.concatenate(targets)
    count = np.concatenate(counts)[:, None] * max(1, len(counts[0]))
    shares, shift = best_mix(task, logits, truth, count)
    weight, bias = np.tensordot(shares, weights, 1), shares @ biases + shift
    return weight.astype(np.float32), bias.astype(np.float32)


def best_mix(
    task: str, logits: Numbers, truth: Numbers, count: Numbers | float = 1.0
) -> tuple[Numbers, Numbers]:
    """A share for each model, and a shift for each output. `logits` is (models, examples, outputs)."""
    models, _, outputs = logits.shape
    prior = np.array([1 / max(1, models)] * models + [0.0] * outputs)
    firmness = np.array([4.0] * models + [0.5] * outputs)

    def loss(values: Numbers) -> tuple[float, Numbers]:
        shares, shift = values[:models], values[models:]
        scores = probabilities(task, np.tensordot(shares, logits, 1) + shift).clip(1e-9, 1 - 1e-9)
        misses = 0 if task in CLASSES else (1 - truth) * np.log1p(-scores)
        errors = count * (scores - truth)
        slope = np.concatenate([(logits * errors).sum((1, 2)), errors.sum(0)])
        total = -(count * (truth * np.log(scores) + misses)).sum()
        return total + firmness @ (values - prior) ** 2 / 2, slope + firmness * (values - prior)

    bounds = [(0, None)] * models + [(None, None)] * outputs
    values = minimize(loss, prior, jac=True, bounds=bounds).x
    return values[:models], values[models:]
