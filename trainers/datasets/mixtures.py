"""What the text encoders learn from, and how often a pass takes each set."""

from pathlib import Path

from trainers.datasets import abuse, texts, written
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import imgflip, labelled_memes
from trainers.datasets.relabelled import relabelled

Mixture = list[tuple[list[Example], float]]


def english(data: Path) -> tuple[list[Mixture], Mixture]:
    """For the encoder's ten rounds, which take in turn everything and mostly hard cases, and for
    the one pass of its teacher."""
    parallel, short = (
        [line for line in written.parallel_lines(file) if line.language == "en"]
        for file in ("parallel.csv", "short.csv")
    )
    posts = [
        (texts.edos(data), (0.84, 0.3, 0.8, 0.3, 0.55, 1.3, 0.45, 0.25, 1.3, 0.15), 0.3),
        (abuse.dynahate(data), (0.7, 0.13, 0.85, 0.18, 0.35, 0.6, 0.2, 0.12, 0.6, 0.08), 0.07),
        (abuse.hatexplain(data), (0.105, 0, 0.06, 0, 0, 0.03, 0, 0, 0.03, 0), 0),
        (abuse.hatemoji(data), (0.32, 0, 0.3, 0.05, 0.1, 0.15, 0.1, 0.05, 0.25, 0.05), 0),
        (texts.goemotions(data), (0.09, 0, 0.04, 0, 0.02, 0.04, 0.015, 0.01, 0.04, 0.01), 0),
        (texts.hahackathon(data), (0.18, 0, 0.12, 0, 0.03, 0.05, 0, 0, 0.05, 0), 0),
        (texts.tweeteval(data), (0.05, 0, 0.04, 0, 0.02, 0.02, 0, 0, 0.02, 0), 0),
    ]
    ours = relabelled([post for examples, *_ in posts for post in examples])
    sets = [
        (labelled_memes(data), (1.44, 0.7, 1.0, 0.5, 0.8, 0.5, 1.0, 0.5, 1.4, 0.5), 1.15),
        (imgflip(data), (0.9, 0.14, 0.7, 0.18, 0.35, 0.55, 0.33, 0.14, 0.8, 0.15), 0.33),
        (written.harmless(), (1.35, 1.8, 1.6, 1.0, 0.8, 0.8, 0.4, 0.3, 1.0, 0.3), 0.2),
        (written.hard_lines(), (1.6, 1.9, 2.2, 1.1, 0.6, 0.8, 0.3, 0.2, 0.7, 0.2), 0.25),
        (written.mistakes(), (0, 0, 0, 2.4, 1.6, 1.1, 0.5, 0.45, 1.2, 0.35), 0.3),
        (written.captions(), (0, 0, 0, 0, 1.5, 1.0, 1.2, 0.4, 1.4, 0.3), 0.4),
        (written.twins(), (0, 0, 0, 0, 0, 1.6, 0.9, 0.35, 1.0, 0.3), 0),
        (written.tones(), (0, 0, 0, 0, 0, 0, 0, 2.5, 3.0, 0.7), 0),
        (written.hints(), (0, 0, 0, 0, 0, 0, 0, 0, 0, 2.5), 0),
        (written.voices(), (0, 0, 0, 0, 0, 0, 0, 0, 0, 3.0), 0),
        (written.views(), (0, 0, 0, 0, 0, 0, 0, 0, 0, 3.0), 0),
        (written.signs(), (0, 0, 0, 0, 0, 0, 0, 0, 0, 3.0), 0),
        (written.distress(), (0, 0, 0, 0, 0, 0, 0, 0, 0, 3.0), 0),
        (parallel, (1.6, 0.7, 1.2, 0.5, 0.3, 0.4, 0.15, 0.1, 0.4, 0.1), 0),
        (short, (0, 0, 0, 0, 0, 0, 1.5, 0.5, 2.0, 1.0), 0),
        (contrast_sentences(), (0.3, 0.2, 0.25, 0.15, 0.1, 0.15, 0.1, 0.1, 0.2, 0.05), 0),
        *posts,
        (ours, (0, 0, 0, 0, 1.3, 0.8, 0.25, 0.15, 0.9, 0.1), 0.3),
    ]
    rounds = [_for_training(*((each, times[n]) for each, times, _ in sets)) for n in range(10)]
    return rounds, _for_training(*((each, times) for each, _, times in sets))


def multilingual(data: Path) -> Mixture:
    posts = abuse.other_languages(data)
    lines = written.parallel_lines() + written.parallel_lines("translated.csv")
    rounds, _ = english(data)
    last_two = zip(*rounds[-2:], strict=True)
    return [(examples, 0.2 * (a + b)) for (examples, a), (_, b) in last_two] + _for_training(
        ([line for line in written.parallel_lines("short.csv") if line.language != "en"], 2.0),
        ([line for line in lines if line.language != "en"], 1.0),
        ([post for post in posts if post.source == "gahd"], 0.8),
        ([post for post in posts if post.source != "gahd"], 0.15),
        (texts.foreign_sentiment(data), 0.6),
    )


def _for_training(*sets: tuple[list[Example], float]) -> Mixture:
    return [([e for e in in_split(examples, "train") if e.text.strip()], n) for examples, n in sets]
