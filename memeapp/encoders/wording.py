"""The form in which the text encoder sees a caption, in training and in use."""

import re
import unicodedata
from collections.abc import Container

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


def normalise(caption: str) -> str:
    """Fold case and styled letters: capitals say nothing in a meme, and cost twice the tokens."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", caption)).lower().split())


def looks_foreign(caption: str, english: Container[str]) -> bool:
    """Whether most of its letters are outside common English words, or outside the Latin script."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"['’]|[#@]\S+", "", normalise(caption)))
    letters = "".join(words)
    if sum(ord(letter) > 0x24F for letter in letters) > 0.25 * len(letters):
        return True
    known = sum(len(word) for word in words if word in english)
    return len(words) > 1 and known < (0.42 if len(words) > 3 else 0.25) * len(letters)
