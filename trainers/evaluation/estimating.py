"""Whether the intervals of corrected shares hold the truth as often as they claim."""

from collections.abc import Iterator

import numpy as np

from memeapp.analyzer import Analyzer
from memeapp.collection.study.intervals import LEAST_CODED, Numbers, corrected, sample_alone
from memeapp.schema.tasks import SENTIMENTS, needs_review
from trainers.datasets.examples import PEOPLES_OFFENCE
from trainers.evaluation.markdown import table
from trainers.evaluation.scores import LEAST_POSITIVES, Answers
from trainers.evaluation.verdicts import model_labelled, readable_test_memes
from trainers.workspace import Workspace

SIZES = (LEAST_CODED, 100, 300)
DRAWS = 4000


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    yield from simulation(
        Answers(workspace, analyzer, readable_test_memes(workspace), transcripts=False)
    )


def simulation(memes: Answers) -> Iterator[str]:
    yield (
        f"## Corrected shares\n\nThe {len(memes.examples):,} test memes stand for a collection, and "
        f"their labels for a coder. For each size of [validation sample](research.md), {DRAWS:,} are "
        "drawn. A cell gives how often the 95% interval held the true share (give or take 0.7 "
        "points), and in brackets its mean width over that of the sample alone. The labels are "
        "model labels, but for the last row's, which are those of MET-Meme's annotators on its memes."
    )
    rows = (
        (
            name,
            f"{truth.mean():.1%}",
            f"{said.mean():.1%}",
            *(_cell(truth, scores, n) for n in SIZES),
        )
        for name, truth, said, scores in _verdicts(memes)
        if truth.sum() >= LEAST_POSITIVES
    )
    yield table(
        ("Verdict", "True share", "The model's count", *(f"{n} coded" for n in SIZES)), rows
    )


def _verdicts(memes: Answers) -> Iterator[tuple[str, Numbers, Numbers, Numbers]]:
    """Each with its truth, the model's verdicts, and its scores."""

    def labelled(name: str, task: str) -> tuple[str, Numbers, Numbers, Numbers]:
        known = memes.truth(task) >= 0
        truth, said = (
            np.asarray(each(task)[known] > 0, float) for each in (memes.truth, memes.found)
        )
        return name, truth, said, memes.chances(task)[known]

    to_review = np.array([needs_review(example.labels) for example in memes.examples], float)
    yield "flagged", to_review, np.array(memes.table.flagged, float), np.array(memes.table.risk)
    for index, label in enumerate(SENTIMENTS):
        truth, said = (each("sentiment") == index for each in (memes.truth, memes.found))
        yield label, truth.astype(float), said.astype(float), memes.chances("sentiment")[:, index]
    yield from (labelled(task, task) for task in model_labelled(memes) if task != "sentiment")
    known = memes.truth(PEOPLES_OFFENCE) >= 0
    truth, said = memes.truth(PEOPLES_OFFENCE)[known], memes.found("offence")[known] > 0
    yield (
        "offence, by people",
        truth.astype(float),
        said.astype(float),
        memes.chances("offence")[known],
    )


def _cell(truth: Numbers, scores: Numbers, size: int) -> str | None:
    if size >= len(truth):
        return None
    chance, mean_score, intervals = np.random.default_rng(0), float(scores.mean()), []
    for _ in range(DRAWS):
        drawn = chance.choice(len(truth), size, replace=False)
        ours = corrected(truth[drawn], scores[drawn], mean_score, len(truth))
        intervals.append((*ours[1:], *sample_alone(truth[drawn], len(truth))[1:]))
    low, high, plain_low, plain_high = np.transpose(intervals)
    held = np.mean((low <= truth.mean()) & (truth.mean() <= high))
    return f"{held:.1%} ({np.mean(high - low) / np.mean(plain_high - plain_low):.2f})"
