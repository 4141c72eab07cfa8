"""Turns glyphs into words: restores lost spaces, and mends look-alike and blurred letters.

A lexicon alone would split names. A change is made only where the gain in word probability
outweighs how sure the recogniser was of what it saw.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from anyascii import anyascii

from memeapp.media.pictures import Floats
from memeapp.ocr.lexicon import LONGEST_WORD, Lexicon, key
from memeapp.ocr.recogniser import LETTERS, Glyph, Reading
from memeapp.ocr.spacing import ADDRESS, COMMON, as_foreign, parted

_RUN = re.compile(r"[A-Za-z]+(?:['’][A-Za-z]+)*")
_PUNCTUATION = '.,!?:;"“”()*'
_STROKE = 0.4  # of the chance of a doubtful T or L that starts a word, what may be an I's
_LOOK_ALIKES = {"0": "o", "1": "il", "l": "i", "I": "l", "|": "il", "5": "s"}
_LIKELY_GAP = re.compile(r"[,.?!:;][^\W\d]|\d[A-Za-z]|[a-z]\d|.[@#]")
_IN_A_LIKELY_GAP = 0.02  # the chance from which a space is believed there
_ILLEGIBLE, _BLURRED = 0.55, 0.9  # a line's score, and a glyph's
_SURE_OF_UNKNOWN = 0.99  # a glyph's, in a word that the lexicon lacks


class Speller:
    """`foreign` has the words of the other languages that are judged."""

    def __init__(self, lexicon: Lexicon, foreign: Sequence[Lexicon]) -> None:
        self._lexicon, self._foreign = lexicon, foreign

    def spell(self, reading: Reading) -> str:
        tokens = [reading.glyphs[:1]]
        for before, glyph in pairwise(reading.glyphs):
            likely = _LIKELY_GAP.match(before.char + glyph.char)
            if glyph.space >= (_IN_A_LIKELY_GAP if likely else 0.5):
                tokens.append([])
            tokens[-1].append(glyph)
        if line := as_foreign(tokens, self._lexicon, self._foreign):
            return line  # the mending knows English alone
        words = [self._token(glyphs, reading) for glyphs in tokens]
        for index, glyphs in enumerate(tokens):
            if (other := self._in_english(glyphs)) and self._are_english(words, but=index):
                words[index] = other
        return " ".join(words)

    def unknown_letters(self, text: str) -> int:
        """How many letters stand in words that the lexicon lacks, addresses apart."""
        words = _RUN.findall(" ".join(t for t in text.split() if not ADDRESS.search(t)))
        return sum(len(word) for word in words if not self._lexicon.count(word))

    def _in_english(self, glyphs: Sequence[Glyph]) -> str | None:
        """The rival reading of a lone O or of an accent, which are rare in English alone."""
        text = "".join(glyph.char for glyph in glyphs)
        if text.strip(_PUNCTUATION) == "O":
            zero = any(glyph.rival == "0" and glyph.score < _BLURRED for glyph in glyphs)
            return text.replace("O", "0") if zero else None
        plain = "".join(g.rival if g.rival == anyascii(g.char) else g.char for g in glyphs)
        is_common = self._lexicon.count(plain.strip(_PUNCTUATION)) >= COMMON
        return plain if plain != text and is_common else None

    def _are_english(self, words: Sequence[str], but: int) -> bool:
        others = re.findall(r"[^\W\d]+(?:['’]\w+)?", " ".join([*words[:but], *words[but + 1 :]]))
        return 0 < len(others) < 1.5 * sum(self._lexicon.count(w) >= COMMON for w in others)

    def _token(self, glyphs: Sequence[Glyph], reading: Reading) -> str:
        text = "".join(glyph.char for glyph in glyphs)
        if len(text) != len(glyphs) or ADDRESS.search(text) or re.search(r"[À-ɏ]", text):
            return text

        def words(run: re.Match[str]) -> str:
            own = glyphs[run.start() : run.end()]
            _, parts = parted(self._lexicon, own)
            return self._sharpened(" ".join(parts), own, reading)

        return _RUN.sub(words, self._mended(text))

    def _mended(self, text: str) -> str:
        """An unknown word, with one look-alike changed if that gives a common word."""
        word, count = text.strip(_PUNCTUATION), self._lexicon.count
        if count(word) >= 10 or sum(char.isalpha() for char in word) < 2:
            return text
        options = []
        capitals = sum(map(str.isupper, word)) > len(word) / 2
        for at, char in enumerate(word):
            ordinal = char.isdigit() and at == 0
            for other in "" if ordinal else _LOOK_ALIKES.get(char, ""):
                other = other.upper() if capitals or (at == 0 and char == "l") else other
                options.append(word[:at] + other + word[at + 1 :])
        best = max(options, key=count, default=word)
        return text.replace(word, best) if count(best) >= 5 + 20 * count(word) else text

    def _sharpened(self, text: str, glyphs: Sequence[Glyph], reading: Reading) -> str:
        """Where the recogniser wavered, the known words that fit its evidence best."""
        sure = _SURE_OF_UNKNOWN if self.unknown_letters(text) else _BLURRED
        if len(glyphs) > 2 * LONGEST_WORD or min(g.score for g in glyphs) > sure:
            return text
        if reading.confidence < _ILLEGIBLE:
            return text
        if [glyph.char for glyph in glyphs] != list(text.replace(" ", "")):
            return text  # mended already
        first, last = glyphs[0].frame, glyphs[-1].frame
        before = max((g.frame for g in reading.glyphs if g.frame < first), default=-first - 2)
        after = min((g.frame for g in reading.glyphs if g.frame > last), default=last + 8)
        start = (before + first) // 2 + 1
        letters = reading.letters[start : (last + after + 1) // 2]
        if glyphs[0].char in "TL" and glyphs[0].rival == "I":
            letters = _nearer_to_i(letters, first - start, glyphs[0].char)
        found = self._lexicon.likeliest(letters, key(text))
        if found == key(text):
            return text
        if sum(map(str.isupper, text)) > len(text) / 2:
            return found.upper()
        return found.capitalize() if text[0].isupper() else found


def _nearer_to_i(letters: Floats, frame: int, char: str) -> Floats:
    """The network is too ready to see a bar on a bare stroke."""
    letters, barred = letters.copy(), LETTERS.index(char.lower())
    letters[frame, LETTERS.index("i")] += _STROKE * letters[frame, barred]
    letters[frame, barred] *= 1 - _STROKE
    return letters
