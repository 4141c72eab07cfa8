"""What the text encoders learn from, and how often a pass takes each set."""

from pathlib import Path

from trainers.datasets import abuse, texts, written
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes

Mixture = list[tuple[list[Example], float]]


def english(data: Path) -> list[Mixture]:
    """For four rounds: in turn everything, and mostly hard cases and real memes."""
    parallel = [line for line in written.parallel_lines() if line.language == "en"]
    sets = [
        (labelled_memes(data), (1.44, 0.7, 1.0, 0.5)),
        (imgflip(data), (0.9, 0.14, 0.7, 0.18)),
        (written.harmless(), (1.35, 1.8, 1.6, 1.0)),
        (written.hard_lines(), (1.6, 1.9, 2.2, 1.1)),
        (written.mistakes(), (0, 0, 0, 4.0)),
        (parallel, (1.6, 0.7, 1.2, 0.5)),
        (contrast_sentences(), (0.3, 0.2, 0.25, 0.15)),
        (texts.edos(data), (0.84, 0.3, 0.8, 0.3)),
        (abuse.dynahate(data), (0.7, 0.13, 0.85, 0.18)),
        (abuse.hatexplain(data), (0.105, 0, 0.06, 0)),
        (abuse.hatemoji(data), (0.32, 0, 0.3, 0.05)),
        (texts.goemotions(data), (0.09, 0, 0.04, 0)),
        (texts.hahackathon(data), (0.18, 0, 0.12, 0)),
        (texts.tweeteval(data), (0.05, 0, 0.04, 0)),
    ]
    return [_for_training(*((examples, times[n]) for examples, times in sets)) for n in range(4)]


def multilingual(data: Path) -> Mixture:
    posts = abuse.other_languages(data)
    lines = written.parallel_lines() + written.parallel_lines("translated.csv")
    return [(examples, 0.3 * times) for examples, times in english(data)[2]] + _for_training(
        (written.mistakes(), 0.8),
        ([line for line in lines if line.language != "en"], 1.1),
        ([post for post in posts if post.source == "gahd"], 0.9),
        ([post for post in posts if post.source != "gahd"], 0.2),
        (texts.foreign_sentiment(data), 0.9),
    )


def _for_training(*sets: tuple[list[Example], float]) -> Mixture:
    return [([e for e in in_split(examples, "train") if e.text.strip()], n) for examples, n in sets]
