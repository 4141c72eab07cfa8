"""How far coders agree with each other, and the model with them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from memeapp.collection.database import Database
from memeapp.collection.study.intervals import Numbers
from memeapp.collection.study.questions import Question, judged
from memeapp.collection.study.sample import Coded, Draw, Sample

_RESAMPLES = 1000


@dataclass(frozen=True)
class Agreement:
    """A figure is None where it has no meaning, as when every answer was the same."""

    verdict: str
    coders: int
    coded: int  # memes with an answer
    coded_twice: int
    coders_agree: float | None  # the share of pairs of answers
    alpha: float | None  # Krippendorff's, for nominal data
    alpha_low: float | None
    alpha_high: float | None
    kappa: float | None  # Cohen's, as the mean over pairs of coders
    # Against each coder's answer, with every meme counting once.
    model_agrees: float | None
    model_kappa: float | None
    model_precision: float | None
    model_recall: float | None


def agreements(database: Database) -> dict[Question, Agreement]:
    sample = Sample(database)
    with database.reading():
        if (draw := sample.drawn()) is None:
            return {}
        return {q: _agreement(database, draw, q, sample.coded(draw, q)) for q in draw.questions}


def alpha(votes: NDArray[np.intp], weights: NDArray[np.intp] | int = 1) -> float | None:
    """`votes` counts each answer, for each meme that has two or more."""
    counts = votes.sum(1)
    totals = (votes.T * weights).sum(1)
    observed = np.sum(weights * (counts**2 - (votes**2).sum(1)) / (counts - 1))
    expected = totals.sum() ** 2 - (totals**2).sum()
    return float(1 - (totals.sum() - 1) * observed / expected) if expected else None


def kappa(table: Numbers) -> float | None:
    """Of a table of counts: one rater's answers by the other's."""
    total, chance = table.sum(), table.sum(0) @ table.sum(1)
    return _ratio(total * np.trace(table) - chance, total**2 - chance)


def _agreement(database: Database, draw: Draw, question: Question, coded: Coded) -> Agreement:
    counts, kinds = coded.votes.sum(1), np.arange(len(question.answers))
    twice, given = coded.votes[counts > 1], counts[counts > 1]
    agree = np.sum((twice * (twice - 1)).sum(1) / (given * (given - 1)))
    ticks = (coded.answers[..., None] == kinds).astype(float)
    kappas = [k for a, b in combinations(ticks, 2) if (k := kappa(a.T @ b)) is not None]
    table = _model(database, draw, question).T @ (coded.votes / np.maximum(counts, 1)[:, None])
    is_flag = not question.labels
    return Agreement(
        *(question.plain_name, len(coded.coders), int(np.sum(counts > 0)), len(twice)),
        *(_ratio(agree, len(twice)), alpha(twice), *_alpha_interval(twice)),
        _ratio(sum(kappas), len(kappas)),
        *(_ratio(np.trace(table), table.sum()), kappa(table)),
        _ratio(table[1, 1], table[1].sum()) if is_flag else None,
        _ratio(table[1, 1], table[:, 1].sum()) if is_flag else None,
    )


def _model(database: Database, draw: Draw, question: Question) -> Numbers:
    """(meme, answer): 1 for the model's."""
    each = [judged(database, verdict) for verdict in question.verdicts]
    others = [] if question.labels else [each[0].known & ~each[0].given]
    return np.column_stack([*others, *(one.given for one in each)])[draw.memes].astype(float)


def _alpha_interval(votes: NDArray[np.intp]) -> tuple[float | None, float | None]:
    """A bootstrap over memes, which says nothing where no two answers differ."""
    if alpha(votes) in (None, 1):
        return None, None
    patterns, counts = np.unique(votes, axis=0, return_counts=True)
    resampled = np.random.default_rng(0).multinomial(len(votes), counts / len(votes), _RESAMPLES)
    alphas = [found for weights in resampled if (found := alpha(patterns, weights)) is not None]
    low, high = np.quantile(alphas, [0.025, 0.975])
    return float(low), float(high)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 1e-9 else None
