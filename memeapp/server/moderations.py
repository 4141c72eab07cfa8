"""OpenAI's moderation request and response, in terms of our tasks."""

import base64
import json
import re
import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from memeapp import __version__
from memeapp.encoders.wording import normalise
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, Flag
from memeapp.verdicts.risk import counting_scores

MAX_TEXTS, MAX_PICTURES = 256, 10
# A category needs one of its tasks from each group. One without a group cannot be answered.
_HATE, _VIOLENCE = ("hate", "misogyny"), ("violent", "violence")
CATEGORIES: dict[str, tuple[tuple[str, ...], ...]] = {
    "harassment": (("offence",),),
    "harassment/threatening": (("offence",), _VIOLENCE),
    "hate": (_HATE,),
    "hate/threatening": (_HATE, _VIOLENCE),
    "illicit": (),
    "illicit/violent": (),
    "self-harm": (("self_harm",),),
    "self-harm/instructions": (),
    "self-harm/intent": (),
    "sexual": (("sexual",),),
    "sexual/minors": (),
    "violence": (_VIOLENCE,),
    "violence/graphic": (),
}
_FORMS = '"input" must be a string, a list of strings, or a list of text and image_url parts.'
Judge = Callable[[Pipeline, bytes | None, str | None], Analysis]


class _Message(NamedTuple):
    text: str
    pictures: Sequence[bytes] = ()


class _Finding(NamedTuple):
    present: bool
    score: float


def answer(body: bytes, pipeline: Pipeline, judge: Judge) -> dict[str, Any]:
    try:
        given = json.loads(body)["input"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError('The request must be a JSON object with "input".') from error
    return {
        "id": f"modr-{secrets.token_hex(12)}",
        "model": f"memeapp-{__version__}",
        "results": [_moderation(message, pipeline, judge) for message in _messages(given)],
    }


def _messages(given: Any) -> list[_Message]:
    """Each string is a message of its own, where all the parts of a list make one."""
    parts = [given] if isinstance(given, str) else given
    if not (isinstance(parts, list) and parts):
        raise InputError(_FORMS)
    if len(parts) > MAX_TEXTS:
        raise InputError(f'"input" has {len(parts):,} entries, over the limit of {MAX_TEXTS}.')
    if all(isinstance(part, str) for part in parts):
        return [_Message(text) for text in parts]
    texts, pictures = [], []
    for part in parts:
        match part:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "image_url", "image_url": {"url": str(url)}}:
                pictures.append(_content(url))
            case _:
                raise InputError(_FORMS)
    if len(pictures) > MAX_PICTURES:
        raise InputError(f'"input" has {len(pictures)} pictures, over the limit of {MAX_PICTURES}.')
    return [_Message("\n".join(texts), pictures)]


def _content(url: str) -> bytes:
    if not (start := re.match(r"data:[^,]*;base64,", url, re.IGNORECASE)):
        raise InputError(
            "memeapp fetches no URL. Send the picture itself, as data:image/jpeg;base64,..."
        )
    try:
        return base64.b64decode(url[start.end() :])
    except ValueError as error:
        raise InputError(f"The data: URL is not valid base64 ({error}).") from error


def _moderation(message: _Message, pipeline: Pipeline, judge: Judge) -> dict[str, Any]:
    """Beside a picture, the text is its post. Of several pictures, the worst counts."""
    has_words = bool(normalise(message.text))
    if message.pictures:
        pipeline = pipeline.beside(message.text)
        results = [judge(pipeline, picture, None) for picture in message.pictures]
    else:  # bots pass on empty messages too
        results = [judge(pipeline, None, message.text)] if has_words else []
    findings = [_findings(pipeline, result) for result in results]
    worst = {
        category: _any([each[category] for each in findings if category in each])
        for category in CATEGORIES
    }
    kinds = [kind for kind, given in (("text", has_words), ("image", message.pictures)) if given]
    return {
        "flagged": any(result.flagged for result in results),
        "categories": {category: found.present for category, found in worst.items()},
        "category_scores": {category: found.score for category, found in worst.items()},
        "category_applied_input_types": {
            category: kinds if findings and category in findings[0] else [] for category in worst
        },
        "memeapp": {
            "risk": max((result.risk or 0.0 for result in results), default=0.0),
            "reasons": list(dict.fromkeys(r for result in results for r in result.reasons or ())),
            "notes": list(dict.fromkeys(note for result in results for note in result.notes)),
        },
    }


def _findings(pipeline: Pipeline, result: Analysis) -> dict[str, _Finding]:
    """By category. A task that counts toward risk is present where it is a reason for the flag."""
    assert result.text and result.features
    flags = {name: flag for name, flag in result.verdicts.items() if isinstance(flag, Flag)}
    tasks = {name: _Finding(flag.present, flag.score) for name, flag in flags.items()}
    # A result scores offence from level 1, and it counts from level 2.
    for name, score in counting_scores(pipeline.logits(result.text.value, result.features)).items():
        tasks[name] = _Finding(name in (result.reasons or ()), round(float(score), 4))
    findings = {}
    for category, groups in CATEGORIES.items():
        answered = [[tasks[name] for name in group if name in tasks] for group in groups]
        if answered and all(answered):
            present, scores = zip(*map(_any, answered), strict=True)
            counts = bool(result.flagged) or category == "sexual"
            findings[category] = _Finding(counts and all(present), min(scores))
    return findings


def _any(findings: Sequence[_Finding]) -> _Finding:
    scores = (found.score for found in findings)
    return _Finding(any(found.present for found in findings), max(scores, default=0.0))
