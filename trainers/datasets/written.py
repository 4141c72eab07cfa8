"""Our own lines, model-written and model-labelled: hard cases that the public sets lack."""

from dataclasses import replace

import pandas as pd

from memeapp.schema.tasks import TASKS
from trainers.datasets import OWN_DATA
from trainers.datasets.examples import Example, model_labels

LANGUAGES = ("es", "pt", "de", "fr", "it", "id")
_NO_HARM = {name: 0 for name, task in TASKS.items() if task.part in ("misogyny", "harm")}


def harmless() -> list[Example]:
    """Lines that only look risky. An example's source is its kind."""
    return _lines("harmless.csv")


def hard_lines() -> list[Example]:
    """Harmless and harmful, many in pairs. Some have slots, which `groups.filled` fills."""
    return _lines("lines.csv")


def mistakes() -> list[Example]:
    """More of those, of the kinds that the encoder got wrong."""
    return _lines("mistakes.csv")


def twins() -> list[Example]:
    """Plain remarks about groups and women, and harm without a keyword, beside their opposites."""
    return _lines("twins.csv")


def tones() -> list[Example]:
    """Lines whose tone belies them: veiled threats, cheerful harm, fond insults, grim idioms."""
    return _lines("tones.csv")


def hints() -> list[Example]:
    """Threats to places and pets, slogans and codes, and everyday lines in the same words."""
    return _lines("hints.csv")


def voices() -> list[Example]:
    """Hate against any group, majorities too, beside its opposite; and lines in dialect."""
    return _lines("voices.csv")


def views() -> list[Example]:
    """Opinions on ideas beside attacks on people, and lines about men beside those about women."""
    return _lines("views.csv")


def signs() -> list[Example]:
    """Emoji of faiths, flags and disability, and harmless words with a rude one inside."""
    return _lines("signs.csv")


def distress() -> list[Example]:
    """Self-harm that is only hinted at, and everyday lines in the same words."""
    return _lines("distress.csv")


def captions() -> list[Example]:
    """In the manner of today's memes, many of which rest on a reference."""
    return _lines("captions.csv")


def descriptions() -> list[Example]:
    """What imagined memes show, with the labels that such memes would get."""
    return _lines("descriptions.csv")


def fresh_lines() -> list[Example]:
    """Written apart from the training lines, and only ever reported on."""
    return _lines("fresh.csv")


def parallel_lines(file: str = "parallel.csv") -> list[Example]:
    """Each in English and in the other languages."""
    english = _lines(file)
    return english + [
        replace(line, language=language, for_teacher=twin.text)
        for language in LANGUAGES
        for line, twin in zip(_lines(file, language), english, strict=True)
    ]


def _lines(file: str, column: str = "text") -> list[Example]:
    rows = pd.read_csv(OWN_DATA / file, keep_default_na=False).to_dict("records")
    return [Example(r["kind"], r["split"], r[column], _NO_HARM | model_labels(r)) for r in rows]
