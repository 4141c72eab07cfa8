"""The batches that a text encoder learns from: every pass draws and varies its texts afresh."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainers.datasets.examples import Example
from trainers.datasets.mixtures import Mixture
from trainers.training import text_variants

WINDOW = 128  # tokens
Batches = list[list[Example]]
# Shares of the texts that can be varied so.
_AMONG_OTHERS, _CHEERFUL, _WITH_EMOJI = 0.08, 0.08, 0.06
_LONG = 56  # tokens; a batch of longer texts holds fewer, and so needs no more memory


@dataclass(frozen=True)
class TextPlan:
    repo: str
    revision: str
    rank: int  # of the adapters
    passes: int
    rate: float
    batch: int
    frozen_share: float = 0.0  # of the layers, from the first: they then need no backward pass
    longest: int = 10_000  # characters; a longer training text is left out
    pairing: float = 0.0  # the cost of judging a line otherwise for a group's name in it
    spliced: float = 0.0  # new captions for a teacher to label, as a share of the others
    seed: int = 0


def batches_of(
    plan: TextPlan, mixture: Mixture, lengths: Callable[[Sequence[str]], list[int]]
) -> Batches:
    rng = random.Random(plan.seed)
    mixture = [([e for e in each if len(e.text) < plan.longest], n) for each, n in mixture]
    english = [e for examples, _ in mixture for e in examples if e.language == "en"]
    short = [e for e in english if len(e.text) < 110 and "{" not in e.text]
    innocent = [e.text for e in short if text_variants.is_innocent(e)]
    captions = [e for e in english if e.picture and len(e.text) < 200] or short
    batches = []
    for _ in range(plan.passes):
        drawn = [
            _varied(example, innocent, rng)
            for examples, times in mixture
            for example in [
                *list(examples) * int(times),
                *rng.sample(examples, round(times % 1 * len(examples))),
            ]
        ]
        drawn += [
            text_variants.spliced(rng.choice(captions), rng.choice(captions), rng)
            for _ in range(round(plan.spliced * len(drawn)))
        ]
        rng.shuffle(drawn)
        one_pass = _by_length(drawn, lengths([example.text for example in drawn]), plan.batch)
        rng.shuffle(one_pass)
        batches += one_pass
    return batches


def _varied(example: Example, innocent: Sequence[str], rng: random.Random) -> Example:
    example = text_variants.with_group(example, rng)
    is_short_line = not example.picture and len(example.text) < 120
    if is_short_line and rng.random() < _AMONG_OTHERS:
        example = text_variants.among_others(example, innocent, rng)
    elif is_short_line and example.language == "en" and rng.random() < _CHEERFUL:
        example = text_variants.cheerful(example, rng)
    return text_variants.with_emoji(example, rng) if rng.random() < _WITH_EMOJI else example


def _by_length(examples: Sequence[Example], lengths: Sequence[int], size: int) -> Batches:
    batches: Batches = [[]]
    for row in sorted(range(len(examples)), key=lengths.__getitem__):
        if len(batches[-1]) >= size * min(1, _LONG / min(WINDOW, max(1, lengths[row]))):
            batches.append([])
        batches[-1].append(examples[row])
    return batches
