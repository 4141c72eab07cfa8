"""Tells the OCR's slips from changed words."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from rapidfuzz.distance import Levenshtein

from memeapp.store.store import SHIPPED

CERTAIN = 0.993  # a line's score, from which even a word that does not exist is taken as read
_CJK = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")
_UNSEEN = re.compile("['’‘`´\u0300-\u036f]")
_TWINS = str.maketrans("l10", "iio")
_NEGATIONS = frozenset(
    """no not never none neither nor without cannot cant dont doesnt didnt isnt arent
    wasnt werent wont wouldnt shouldnt couldnt hasnt havent hadnt aint mustnt nicht kein keine nie
    ne pas jamais non nao nunca nem ni niet tidak bukan jangan nahi 不 没 别 非 无""".split()
)
_LEAST_COUNT, _LEAST_IF_SHORT = 3, 60  # the word list has stray short strings


def words_of(text: str) -> list[str]:
    """Without case, accents or punctuation. Each Chinese or Japanese sign is a word."""
    plain = unicodedata.normalize("NFKD", text.replace("≠", " not ")).casefold()
    return _WORD.findall(_UNSEEN.sub("", plain))


def skeleton(words: Sequence[str]) -> str:
    """The letters alone, with those that many fonts draw alike made one."""
    return "".join(words).translate(_TWINS)


def negations(words: Sequence[str]) -> int:
    return sum(word in _NEGATIONS for word in words)


def are_real(words: Sequence[str]) -> bool:
    return all(
        word.isdigit() or word in _vocabulary() or re.match(f"[{_CJK}]", word) for word in words
    )


def is_slip(first: Sequence[str], second: Sequence[str], score: float) -> bool:
    """Whether these may be two readings of the same words. `score` is the less sure reading's.

    A slip turns a word into one that does not exist: "love" and "live" are different words.
    """
    ours, theirs = skeleton(first), skeleton(second)
    if ours == theirs:
        return True
    if score >= CERTAIN or not (ours and theirs) or (are_real(first) and are_real(second)):
        return False
    longest, growth = max(len(ours), len(theirs)), abs(len(ours) - len(theirs))
    return growth <= 1 and Levenshtein.distance(ours, theirs) <= max(1, longest / 3)


@cache
def _vocabulary() -> frozenset[str]:
    counts = json.loads((SHIPPED / "ocr/lexicon.json").read_bytes())
    return _NEGATIONS.union(
        word.replace("'", "")
        for word, count in counts.items()
        if count >= (_LEAST_COUNT if len(word) > 3 else _LEAST_IF_SHORT)
        and (len(word) > 1 or word in "aiu")
    )
