"""Trains a paper's network on a set of meme labels, and answers for the test split."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from memeapp.adaptation.calibration import Labels, macro_f1
from memeapp.adaptation.fitting import probabilities, rule_of, targets_of
from memeapp.papers.system import Calibration, words_of
from memeapp.pipeline.registry import default_heads
from memeapp.schema.errors import InputError
from memeapp.schema.features import Features
from memeapp.schema.tasks import CLASSES, MISOGYNY_TYPES, task_named
from memeapp.schema.validation import parsed
from memeapp.verdicts.rules import MethodSettings, Numbers, Rule
from trainers.datasets.examples import Example
from trainers.datasets.memes import labelled_memes, with_memotion_labels
from trainers.evaluation.metrics import Array
from trainers.features.vectors import caption_vectors, picture_vectors, with_captions
from trainers.papers.job import Job
from trainers.training.loop import DEVICE, fit, shuffled_batches
from trainers.training.stacking import best_mix, type_is_reliable

MODEL_LABELS = "The memes of MET-Meme, Memotion and other public collections, with our model labels"
Rules = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    optimiser: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


@dataclass(frozen=True)
class LabelSet:
    name: str
    memes: Sequence[Example]

    def rows(self, split: str, *tasks: str) -> Labels:
        """Where the memes are that are in this split and have all these labels."""
        rows = np.flatnonzero(
            [m.split == split and None not in map(m.label, tasks) for m in self.memes]
        )
        if not len(rows):
            raise InputError(f"No {split} meme has labels for: {', '.join(tasks)}.")
        return rows

    def of(self, task: str) -> Labels:
        return np.array([meme.label(task) or 0 for meme in self.memes])

    def adding(self, task: str, labels: Labels) -> "LabelSet":
        memes = zip(self.memes, labels.tolist(), strict=True)
        return replace(self, memes=[replace(m, labels=m.labels | {task: v}) for m, v in memes])


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    rules: Rules
    answers: dict[str, Labels]  # for every meme
    validation: float  # macro-F1 of the first task


def label_sets(job: Job) -> list[LabelSet]:
    """The same memes under each set of labels. What is trained on the first is shipped."""
    if job.examples is not None:
        return [LabelSet(job.workspace.data.name, with_captions(job.workspace, job.examples))]
    memes = [meme for meme in labelled_memes(job.workspace.data) if meme.split != "held-out"]
    people = with_memotion_labels(job.workspace.data, memes)
    return [LabelSet("model labels", memes), LabelSet("Memotion's labels", people)]


def frequent_words(labels: LabelSet) -> list[str]:
    texts = (meme.text for meme in labels.memes if meme.split == "train")
    counts = Counter(word for text in texts for word in set(words_of(text)))
    return sorted(word for word, count in counts.items() if count >= 3)


def default_answers(job: Job, labels: LabelSet) -> dict[str, Labels]:
    """For the test memes; zeros for the others."""
    rows, heads = labels.rows("test"), default_heads(job.stages)
    job.compared_with("vision", "language", "heads")
    memes = [labels.memes[row] for row in rows]
    pictures = picture_vectors(job.workspace, [meme.picture for meme in memes if meme.picture])
    captions = caption_vectors(job.workspace, [meme.text for meme in memes])
    features = (
        Features(
            {heads.picture_encoder: picture},
            {} if caption is None else {heads.caption_encoder: caption},
        )
        for picture, caption in zip(pictures, captions, strict=True)
    )
    found = [heads.logits("", each) for each in features]
    logits = {task: np.zeros((len(labels.memes), len(row))) for task, row in found[0].items()}
    for task, matrix in logits.items():
        matrix[rows] = [one[task] for one in found]
    return _decided(logits, heads.rules)


def width(tasks: Sequence[str]) -> int:
    return _columns(tasks)[tasks[-1]].stop


def train(
    network: nn.Module,
    inputs: Sequence[Array],
    labels: LabelSet,
    tasks: Sequence[str],
    schedule: Schedule,
    balanced: bool,
) -> None:
    """`balanced` adjusts a choice's logits by its classes' shares, and weights a flag's positives."""
    rows, tensors = labels.rows("train", *tasks), [torch.from_numpy(array) for array in inputs]
    targets = np.hstack([targets_of(task, labels.of(task)) for task in tasks])
    truth = torch.tensor(targets, dtype=torch.float32, device=DEVICE)
    shares = truth[rows].mean(0).clamp(0.005, 0.995) if balanced else torch.full_like(truth[0], 0.5)
    places = _columns(tasks)

    def loss(batch: Tensor) -> Tensor:
        logits, total = network(*(tensor[batch].to(DEVICE) for tensor in tensors)), 0
        for task, columns in places.items():
            found, true, share = logits[:, columns], truth[batch, columns], shares[columns]
            total += (
                functional.cross_entropy(found + share.log(), true)
                if task in CLASSES
                else functional.binary_cross_entropy_with_logits(
                    found, true, pos_weight=1 / share - 1
                )
            )
        return total

    batches = shuffled_batches(rows, schedule.batch, schedule.epochs)
    fit(network.to(DEVICE), batches, loss, schedule.optimiser(network.parameters()))


def judged(
    network: nn.Module, inputs: Sequence[Array], labels: LabelSet, tasks: Sequence[str]
) -> Trained:
    """Calibrate on the validation memes, as the default is, and answer for all."""
    parts = zip(*(torch.from_numpy(array).split(256) for array in inputs), strict=True)
    with torch.no_grad():
        outputs = (
            torch.cat([network(*(t.to(DEVICE) for t in part)) for part in parts]).cpu().numpy()
        )
    rules: Rules = {}
    logits = {}
    for task, columns in _columns(tasks).items():
        rows, truth = labels.rows("validation", task), labels.of(task)
        rule = rules[task] = {"columns": [columns.start, columns.stop]}
        if task in MISOGYNY_TYPES:  # asked only of misogynous memes
            rows = rows[labels.of("misogyny")[rows] > 0]
            rule["reliable"] = type_is_reliable(truth[labels.rows("train", task)])
        (scale,), shift = best_mix(
            task, outputs[None, rows, columns], targets_of(task, truth[rows])
        )
        rule |= {"scale": max(float(scale), 0.05), "shift": shift.tolist()}
        logits[task] = parsed(Calibration, rule).logits(outputs)
        rule |= rule_of(task, [(truth[rows], probabilities(task, logits[task][rows]))])
    answers = _decided(logits, parsed(MethodSettings, {"tasks": rules}).tasks)
    rows = labels.rows("validation", tasks[0])
    return Trained(
        network, rules, answers, macro_f1(labels.of(tasks[0])[rows], answers[tasks[0]][rows])
    )


def on_test(
    labels: LabelSet,
    tasks: Sequence[str],
    found: Mapping[str, Labels],
    default: Mapping[str, Labels],
) -> tuple[Array, Array, Array]:
    """The truth, a system's answers and the default's, with a column a task if there are several."""
    rows, truth = labels.rows("test", *tasks), {task: labels.of(task) for task in tasks}

    def picked(answers: Mapping[str, Labels]) -> Array:
        matrix = np.column_stack([answers[task][rows] for task in tasks])
        return matrix if len(tasks) > 1 else matrix[:, 0]

    return picked(truth), picked(found), picked(default)


class Standardised(nn.Module):
    """A backbone's features, centred and scaled. A missing picture's zeros stay zeros."""

    def __init__(self, vectors: Array) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(vectors.mean(0)))
        self.register_buffer("spread", torch.tensor(vectors.std(0) + vectors.std() / 10 + 1e-9))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.spread * (x.abs().sum(1, keepdim=True) > 0)


def _columns(tasks: Sequence[str]) -> dict[str, slice]:
    ends = np.cumsum([0] + [targets_of(task, np.zeros(1, int)).shape[1] for task in tasks]).tolist()
    return dict(zip(tasks, map(slice, ends, ends[1:]), strict=True))


def _decided(logits: Mapping[str, Numbers], rules: Mapping[str, Rule]) -> dict[str, Labels]:
    answers: dict[str, Labels] = {task: rule.answers(logits[task]) for task, rule in rules.items()}
    parents = {task: parent for task in answers if (parent := task_named(task).parent)}
    return answers | {task: answers[task] * answers[parent] for task, parent in parents.items()}
