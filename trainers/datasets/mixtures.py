"""What the text encoders learn from, and how often a pass takes each set."""

from pathlib import Path

from trainers.datasets import abuse, texts, written
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes

Mixture = list[tuple[list[Example], float]]


def english(data: Path) -> Mixture:
    parallel = [line for line in written.parallel_lines() if line.language == "en"]
    return _for_training(
        (labelled_memes(data), 1.44),
        (imgflip(data), 0.9),
        (written.harmless(), 1.35),
        (written.hard_lines() + parallel, 1.6),
        (contrast_sentences(), 0.3),
        (texts.edos(data), 0.84),
        (abuse.dynahate(data), 0.7),
        (abuse.hatexplain(data), 0.105),
        (abuse.hatemoji(data), 0.32),
        (texts.goemotions(data), 0.09),
        (texts.hahackathon(data), 0.18),
        (texts.tweeteval(data), 0.05),
    )


def hard_cases(data: Path) -> Mixture:
    """For a short last pass: our own lines and the real memes, with a reminder of the rest."""
    parallel = [line for line in written.parallel_lines() if line.language == "en"]
    return _for_training(
        (written.hard_lines(), 1.9),
        (written.harmless(), 1.8),
        (parallel, 0.7),
        (labelled_memes(data), 0.7),
        (imgflip(data), 0.14),
        (contrast_sentences(), 0.2),
        (texts.edos(data), 0.3),
        (abuse.dynahate(data), 0.13),
    )


def multilingual(data: Path) -> Mixture:
    posts = abuse.other_languages(data)
    return english(data) + _for_training(
        ([line for line in written.parallel_lines() if line.language != "en"], 3.0),
        ([post for post in posts if post.source == "gahd"], 1.3),
        ([post for post in posts if post.source != "gahd"], 0.3),
        (texts.foreign_sentiment(data), 1.0),
    )


def _for_training(*sets: tuple[list[Example], float]) -> Mixture:
    return [([e for e in in_split(examples, "train") if e.text.strip()], n) for examples, n in sets]
