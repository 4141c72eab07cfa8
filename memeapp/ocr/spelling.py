"""Turns glyphs into words: restores lost spaces, and mends look-alike characters.

A lexicon alone would split names. A split is made only where the gain in word probability
outweighs how sure the recogniser was that no space stands there.
"""

import math
import re
from collections.abc import Mapping, Sequence

from memeapp.ocr.recogniser import Glyph

_LONGEST_WORD = 22
_RUN = re.compile(r"[A-Za-z]+(?:['’][A-Za-z]+)*")
_LOOK_ALIKES = {"0": "o", "1": "il", "l": "i", "I": "l", "|": "il", "5": "s"}
_ADDRESS = re.compile(r"[#@/_]|\w\.\w")
_AFTER_PUNCTUATION = 0.02
# Costs are negative log probabilities; these were chosen on validation memes.
_EVIDENCE, _SPLIT = 2.0, -5.5
_UNKNOWN_WORD, _UNKNOWN_LETTER = 11.0, 1.8
_BLIND_SPLIT, _LEAST_PHRASE, _LEAST_IF_SHORT = 0.5, 9, 100


class Speller:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._total = math.log(sum(counts.values()))

    def spell(self, glyphs: Sequence[Glyph]) -> str:
        tokens: list[list[Glyph]] = []
        for index, glyph in enumerate(glyphs):
            after_stop = index and glyphs[index - 1].char in ",.?!:;" and glyph.char.isalpha()
            if not tokens or glyph.space >= (_AFTER_PUNCTUATION if after_stop else 0.5):
                tokens.append([])
            tokens[-1].append(glyph)
        return " ".join(map(self._token, tokens))

    def _token(self, glyphs: Sequence[Glyph]) -> str:
        text = "".join(glyph.char for glyph in glyphs)
        if len(text) != len(glyphs) or _ADDRESS.search(text) or re.search(r"[À-ɏ]", text):
            return text
        text = self._mended(text, glyphs)
        return _RUN.sub(lambda run: self._spaced(run[0], glyphs[run.start() : run.end()]), text)

    def _mended(self, text: str, glyphs: Sequence[Glyph]) -> str:
        """An unknown word, with one character changed if that gives a common word."""
        word = text.strip('.,!?:;"“”()*')
        if _key(word) in self._counts or sum(char.isalpha() for char in word) < 2:
            return text
        start, options = text.index(word), []
        capitals = sum(map(str.isupper, word)) > len(word) / 2
        for at, char in enumerate(word):
            ordinal = char.isdigit() and at == 0
            for other in glyphs[start + at].rival + ("" if ordinal else _LOOK_ALIKES.get(char, "")):
                other = other.upper() if capitals or (at == 0 and char == "l") else other
                options.append(word[:at] + other + word[at + 1 :])
        best = max(options, key=lambda option: self._counts.get(_key(option), 0), default=word)
        return text.replace(word, best) if self._counts.get(_key(best), 0) >= 5 else text

    def _spaced(self, run: str, glyphs: Sequence[Glyph]) -> str:
        """A run of capitals that is a whole phrase is cut even where no gap can be seen."""
        cuts = [0.0, *(_SPLIT - _EVIDENCE * math.log(glyph.space + 1e-12) for glyph in glyphs[1:])]
        if run.isupper() and len(run) >= _LEAST_PHRASE and _key(run) not in self._counts:
            words = self._cheapest(run, [min(cut, _BLIND_SPLIT) for cut in cuts])
            if len(words) >= 3 and all(self._is_word(word) for word in words):
                return " ".join(words)
        return " ".join(self._cheapest(run, cuts))

    def _is_word(self, word: str) -> bool:
        """The lexicon has stray short strings, which any name could be cut into."""
        return self._counts.get(_key(word), 0) >= (1 if len(word) > 3 else _LEAST_IF_SHORT)

    def _cheapest(self, run: str, cuts: Sequence[float]) -> list[str]:
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(run) + 1):
            starts = {0, *range(max(0, end - _LONGEST_WORD), end)}
            cost, start = min((best[s][0] + cuts[s] + self._cost(run[s:end]), s) for s in starts)
            best.append((cost, [*best[start][1], run[start:end]]))
        return best[-1][1]

    def _cost(self, word: str) -> float:
        if word[0] in "'’" or word[-1] in "'’":
            return math.inf
        if count := self._counts.get(_key(word)):
            return self._total - math.log(count)
        return _UNKNOWN_WORD + _UNKNOWN_LETTER * len(word)


def _key(word: str) -> str:
    return word.lower().replace("’", "'")
