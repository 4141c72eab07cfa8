"""Restores the spaces that the recogniser lost, in English and in the other judged languages."""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from memeapp.ocr.lexicon import Lexicon
from memeapp.ocr.recogniser import Glyph

FOREIGN_COUNTS = Path(__file__).with_name("foreign_counts.json")  # by language, then by word
LATIN_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]+(?:['’][A-Za-zÀ-ÖØ-öø-ɏ]+)*")
ADDRESS = re.compile(r"[#@/_]|\w\.\w")
COMMON = 20  # a count that most of the English lexicon's stray foreign words stay under
# Costs are negative log probabilities; these were chosen on validation memes and lines.
_EVIDENCE, _SPLIT, _BLIND_SPLIT = 2.0, -5.5, 0.5
_MOST_IF_SHORT, _FOREIGN = 9.7, 6.0
_LEAST_PHRASE = 9  # letters


@cache
def foreign_lexicons() -> list[Lexicon]:
    return list(map(Lexicon, json.loads(FOREIGN_COUNTS.read_bytes()).values()))


def parted(lexicon: Lexicon, glyphs: Sequence[Glyph]) -> tuple[float, list[str]]:
    """The words of a run of letters, with their cost.

    A run of capitals that is a whole phrase is cut even where no gap can be seen.
    """
    run = "".join(glyph.char for glyph in glyphs)
    cuts = [0.0, *(_SPLIT - _EVIDENCE * math.log(glyph.space + 1e-12) for glyph in glyphs[1:])]
    if run.isupper() and len(run) >= _LEAST_PHRASE and not lexicon.count(run):
        cost, words = lexicon.cheapest(run, [min(cut, _BLIND_SPLIT) for cut in cuts])
        if len(words) >= 3 and all(_is_word(lexicon, word) for word in words):
            return cost, words
    return lexicon.cheapest(run, cuts)


def as_foreign(
    tokens: Sequence[Sequence[Glyph]], english: Lexicon, others: Sequence[Lexicon]
) -> str | None:
    """The line with its spaces, if another language's words explain it better than English ones."""
    texts = ["".join(glyph.char for glyph in glyphs) for glyphs in tokens]
    runs = [
        (index, run)
        for index, text in enumerate(texts)
        if len(text) == len(tokens[index]) and not ADDRESS.search(text)
        for run in LATIN_WORD.finditer(text)
    ]
    if all(english.count(run[0]) >= COMMON for _, run in runs):
        return None

    def spaced(lexicon: Lexicon) -> tuple[float, str]:
        total, line = 0.0, list(texts)
        for index, run in reversed(runs):
            cost, words = parted(lexicon, tokens[index][run.start() : run.end()])
            line[index] = line[index][: run.start()] + " ".join(words) + line[index][run.end() :]
            total += cost
        return total, " ".join(line)

    cost, line = min(map(spaced, others))
    return line if cost + _FOREIGN < spaced(english)[0] else None


def _is_word(lexicon: Lexicon, word: str) -> bool:
    """A lexicon has stray short strings, which any name could be cut into."""
    return bool(lexicon.count(word)) if len(word) > 3 else lexicon.cost(word) < _MOST_IF_SHORT
