"""What the text encoders learn from, and how often a pass takes each set."""

from collections.abc import Sequence
from pathlib import Path

from trainers.datasets import abuse, texts, written
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes
from trainers.datasets.relabelled import relabelled

Mixture = list[tuple[list[Example], float]]


def english(data: Path) -> list[Mixture]:
    """For five rounds: in turn everything, and mostly hard cases and real memes."""
    parallel = [line for line in written.parallel_lines() if line.language == "en"]
    posts = [
        (texts.edos(data), (0.84, 0.3, 0.8, 0.3, 0.55)),
        (abuse.dynahate(data), (0.7, 0.13, 0.85, 0.18, 0.35)),
        (abuse.hatexplain(data), (0.105, 0, 0.06, 0, 0)),
        (abuse.hatemoji(data), (0.32, 0, 0.3, 0.05, 0.1)),
        (texts.goemotions(data), (0.09, 0, 0.04, 0, 0.02)),
        (texts.hahackathon(data), (0.18, 0, 0.12, 0, 0.03)),
        (texts.tweeteval(data), (0.05, 0, 0.04, 0, 0.02)),
    ]
    sets = [
        (labelled_memes(data), (1.44, 0.7, 1.0, 0.5, 0.8)),
        (imgflip(data), (0.9, 0.14, 0.7, 0.18, 0.35)),
        (written.harmless(), (1.35, 1.8, 1.6, 1.0, 0.8)),
        (written.hard_lines(), (1.6, 1.9, 2.2, 1.1, 0.6)),
        (written.mistakes(), (0, 0, 0, 2.4, 1.6)),
        (written.captions(), (0, 0, 0, 0, 1.5)),
        (parallel, (1.6, 0.7, 1.2, 0.5, 0.3)),
        (contrast_sentences(), (0.3, 0.2, 0.25, 0.15, 0.1)),
        *posts,
        (relabelled([post for examples, _ in posts for post in examples]), (0, 0, 0, 0, 1.3)),
    ]
    return [_for_training(*((examples, times[n]) for examples, times in sets)) for n in range(5)]


def together(rounds: Sequence[Mixture], share: float) -> Mixture:
    """That share of all that the rounds take."""
    by_set = zip(*rounds, strict=True)
    return [(each[0][0], share * sum(times for _, times in each)) for each in by_set]


def multilingual(data: Path) -> Mixture:
    posts = abuse.other_languages(data)
    lines = written.parallel_lines() + written.parallel_lines("translated.csv")
    return [(examples, 0.4 * times) for examples, times in english(data)[-1]] + _for_training(
        ([line for line in lines if line.language != "en"], 1.0),
        ([post for post in posts if post.source == "gahd"], 0.8),
        ([post for post in posts if post.source != "gahd"], 0.15),
        (texts.foreign_sentiment(data), 0.6),
    )


def _for_training(*sets: tuple[list[Example], float]) -> Mixture:
    return [([e for e in in_split(examples, "train") if e.text.strip()], n) for examples, n in sets]
