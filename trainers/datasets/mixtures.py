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
        (labelled_memes(data), 1.6),
        (imgflip(data), 1.0),
        (written.harmless(), 1.5),
        (written.hard_lines() + parallel, 2.0),
        (contrast_sentences(), 0.6),
        (texts.edos(data), 1.2),
        (abuse.dynahate(data), 1.0),
        (abuse.hatexplain(data), 0.35),
        (abuse.hatemoji(data), 0.8),
        (texts.goemotions(data), 0.3),
        (texts.hahackathon(data), 0.6),
        (texts.tweeteval(data), 0.5),
    )


def multilingual(data: Path) -> Mixture:
    posts = abuse.other_languages(data)
    return [(examples, times / 2) for examples, times in english(data)] + _for_training(
        ([line for line in written.parallel_lines() if line.language != "en"], 3.0),
        ([post for post in posts if post.source == "gahd"], 1.3),
        ([post for post in posts if post.source != "gahd"], 0.3),
        (texts.foreign_sentiment(data), 1.0),
    )


def _for_training(*sets: tuple[list[Example], float]) -> Mixture:
    return [([e for e in in_split(examples, "train") if e.text.strip()], n) for examples, n in sets]
