"""Reads each strip the way it is written: turned, mirrored, stacked, or in an unknown script."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from memeapp.media.pictures import Picture
from memeapp.ocr.recogniser import CAREFUL, QUICK, Glyph, Reading, Recogniser, View
from memeapp.ocr.spelling import Speller
from memeapp.ocr.strips import Strip
from memeapp.runtime.workers import shared

SCRIPTS = ("cyrillic", "arabic", "devanagari", "other")
_LEAST_LEGIBLE = 12  # a line's height, in the picture's pixels, from which its script can be told
_SURE_GLYPH, _REVERSED = 0.8, 0.35
_SURE_HYPHEN = 0.95  # the picture, seen through a gap between words, can pass for one
_UNKNOWN = 10  # letters in unknown words, which may be words run together
_CONDENSED, _WIDE = 2.4, View(48, 56)  # glyphs in a length of one line height, and their view
_CRAMPED = 3  # from here on, even a sure line of known words may have lost a glyph
_STROKES, _TIGHT = "ITLl1|", 0.3  # what an I is taken for, and its margin in line heights
_STRETCH = 8  # frames in a row that must look foreign
_FOREIGN, _FOREIGN_IF_SHORT = 0.8, 0.95  # and how surely; short or tilted may be texture


class LineReader:
    def __init__(self, recogniser: Recogniser, speller: Speller) -> None:
        self._recogniser, self._speller = recogniser, speller

    def read(self, picture: Picture, strips: Sequence[Strip]) -> list[Strip]:
        readings = self._recogniser.read(picture, strips, QUICK)
        return shared(
            lambda read: self._line(picture, *read), list(zip(strips, readings, strict=True))
        )

    def _line(self, picture: Picture, strip: Strip, reading: Reading) -> Strip:
        strip, reading = self._righted(picture, strip, reading)
        if script := _script(strip, reading):
            return self._spelt(replace(strip, script=script), _known_words(reading))
        density = len(reading.glyphs) * strip.height / strip.length
        condensed = density > _CONDENSED
        if density < _CRAMPED and all(map(_is_sure, reading.glyphs)):
            line = self._spelt(strip, reading)
            unknown, first = self._speller.unknown_letters, line.text.partition(" ")[0]
            is_known = unknown(line.text) < (1 if condensed else _UNKNOWN)
            if is_known and not (first[:1] in "TL" and unknown(first)):
                return line
        view = _WIDE if condensed else CAREFUL
        (closer,) = self._recogniser.read(picture, [_from_first_glyph(strip, reading)], view)
        return self._spelt(strip, closer)

    def _spelt(self, strip: Strip, reading: Reading) -> Strip:
        return replace(strip, text=self._speller.spell(reading), score=reading.confidence)

    def _righted(self, picture: Picture, strip: Strip, reading: Reading) -> tuple[Strip, Reading]:
        """The recogniser makes sure nonsense of reversed writing, so the probe has a say."""
        on_end, tries = abs(strip.direction[0]) < 0.7, []
        if on_end and reading.share("stacked") > 0.5 and len(reading.glyphs) > 1:
            return replace(strip, stacked=True), reading
        if reading.share("mirrored") > _REVERSED:
            tries.append(strip.flipped())
        if reading.share("upside down") > _REVERSED or on_end:
            tries.append(strip.reversed())
        if on_end and strip.length < 4 * strip.height:  # perhaps one upright glyph
            tries += [strip.turned(), strip.turned().reversed()]
        others = zip(tries, self._recogniser.read(picture, tries, QUICK), strict=True)
        return max([(strip, reading), *others], key=lambda read: _fitness(read[1]))


def _is_sure(glyph: Glyph) -> bool:
    return glyph.score >= (_SURE_HYPHEN if glyph.char == "-" else _SURE_GLYPH)


def _from_first_glyph(strip: Strip, reading: Reading) -> Strip:
    """The network learnt on tight crops: after a wide margin, it takes an I for a T or an L."""
    if not reading.glyphs or reading.glyphs[0].char not in _STROKES:
        return strip
    margin = strip.length * (reading.glyphs[0].frame + 0.5) / len(reading.letters)
    cut = max(0, margin - _TIGHT * strip.height)
    return replace(strip, length=strip.length - cut).moved(strip.direction * cut / 2)


def _fitness(reading: Reading) -> float:
    reversed_share = reading.share("mirrored") + reading.share("upside down")
    return reading.merit - 0.15 * reversed_share * len(reading.glyphs)


def _script(strip: Strip, reading: Reading) -> str | None:
    foreign = np.sum([reading.kinds[script] for script in SCRIPTS], axis=0)
    stretches = np.convolve(foreign, np.ones(_STRETCH) / _STRETCH)
    short, tilted = len(foreign) <= 2 * _STRETCH, abs(strip.direction).max() < 0.98
    least = _FOREIGN_IF_SHORT if short or tilted else _FOREIGN
    if strip.height < _LEAST_LEGIBLE or (short and tilted) or stretches.max() < least:
        return None
    return max(SCRIPTS, key=reading.share)


def _known_words(reading: Reading) -> Reading:
    """Only the words that are plainly in a known script: the rest would be look-alike nonsense."""
    starts = [
        index for index, glyph in enumerate(reading.glyphs) if not index or glyph.space >= 0.5
    ]
    kept = []
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        word = reading.glyphs[start:end]
        plain = reading.kinds["plain"][[glyph.frame for glyph in word]].mean() > 0.7
        is_sure = min(glyph.score for glyph in word) > _SURE_GLYPH
        if plain and len(word) > 1 and is_sure and not _has_lost_a_letter(word, reading):
            kept += word
    return replace(reading, glyphs=kept)


def _has_lost_a_letter(word: Sequence[Glyph], reading: Reading) -> bool:
    chances = reading.letters[word[0].frame : word[-1].frame, : len(ascii_lowercase)].max(0)
    glimpsed = {ascii_lowercase[index] for index in np.flatnonzero(chances > 1 - _SURE_GLYPH)}
    return not glimpsed <= {glyph.char.lower() for glyph in word}
