"""The form in which the text encoder sees a caption, in training and in use."""

import re
import unicodedata

WORDLESS = "..."  # stands for a caption of which folding leaves nothing
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


def normalise(caption: str) -> str:
    """Fold case and styled letters: capitals say nothing in a meme, and cost twice the tokens."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", caption)).lower().split())
