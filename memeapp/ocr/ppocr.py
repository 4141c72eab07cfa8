"""The default engine: one cheap pass of PP-OCRv6, and more only where that was not enough."""

import json
import math
from dataclasses import replace
from statistics import fmean

from memeapp.media.pictures import Picture
from memeapp.ocr.detector import detect
from memeapp.ocr.recogniser import Glyph, Recogniser
from memeapp.ocr.spelling import Speller
from memeapp.ocr.strips import Strip
from memeapp.runtime.devices import Device
from memeapp.schema.errors import InputError
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

MAX_LINES = 1_000
# Sides are those of a square with the same area, in the detector's pixels.
_FIRST_SIDE = (352, 576)  # for small and for large pictures
_SECOND_SIDE = 1280
_GLANCE_SIDE = 288
_LEAST_SHORT_SIDE = 288  # keeps long screenshots and strips legible
_SMALL_TEXT, _EASY_TEXT = 11, 17  # line heights
_LEAST_HEAT = 0.45
_SURE = 0.9
_LEAST_LEGIBLE = 14  # in the picture's pixels; a lower line gains nothing from another try
# Lines are read narrower than they are, which is faster and no worse, unless the font is condensed.
_SQUEEZED, _STRETCHED = 0.75, 1.125
_CONDENSED = 2.4  # glyphs in a length of one line height


class PPOCR:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._detector = Network(bundle, "detector", device)
        self._recogniser = Recogniser(Network(bundle, "recogniser", device))
        self._speller = Speller(json.loads(bundle.file("lexicon.json").read_bytes()))

    def read(self, picture: Picture) -> list[Strip]:
        side, short = math.sqrt(picture.width * picture.height), min(picture.width, picture.height)
        least, most = _FIRST_SIDE
        scale = min(
            2, max(min(max(least, side / 2), most) / side, min(1, _LEAST_SHORT_SIDE / short))
        )
        found = detect(self._detector, picture, scale)
        small = [s for s in found if s.height * scale < _SMALL_TEXT and s.length > 2.5 * s.height]
        lines = self._recognised(picture, [strip for strip in found if strip not in small])
        sure = [line for line in lines if line.score >= _SURE and len(line.text) > 1]
        muddled = [s for s in lines if s not in sure and s.length > 2.5 * s.height]
        wanted = max([1.7 * scale] + [_EASY_TEXT / strip.height for strip in small])
        closer = min(wanted, max(1.25, 640 / side), max(_SECOND_SIDE / side, 720 / short), 3)
        # One small line is usually a watermark, and is read well enough without a closer look.
        if (sure and len(small) <= 1 and not muddled) or closer < 1.25 * scale:
            return lines + self._recognised(picture, small)
        finer = detect(self._detector, picture, closer)
        again = self._recognised(
            picture, [s for s in finer if not any(line.holds(s.centre) for line in sure)]
        )
        for line in lines:
            if line not in sure:
                rivals = [s for s in again if line.holds(s.centre) or s.holds(line.centre)]
                if _worth([line]) > _worth(rivals):
                    again = [line, *(s for s in again if s not in rivals)]
        return sure + again

    def locate(self, picture: Picture) -> list[Strip]:
        """Where there is writing, for a third of what reading it costs."""
        scale = min(1, _GLANCE_SIDE / math.sqrt(picture.width * picture.height))
        return [s for s in detect(self._detector, picture, scale) if s.score >= _LEAST_HEAT]

    def _recognised(self, picture: Picture, strips: list[Strip]) -> list[Strip]:
        strips = [strip for strip in strips if strip.score >= _LEAST_HEAT]
        if len(strips) > MAX_LINES:
            raise InputError(
                f"The picture has {len(strips):,} lines of text, over the limit of {MAX_LINES:,}."
            )
        first = self._recogniser.read(picture, strips, _SQUEEZED)
        return [self._best(picture, *read) for read in zip(strips, first, strict=True)]

    def _best(self, picture: Picture, strip: Strip, glyphs: list[Glyph]) -> Strip:
        """Try a doubtful line wider, upside down, or (if it stands on end) as one upright glyph."""
        upright, legible = abs(strip.direction[0]) > 0.7, strip.height > _LEAST_LEGIBLE
        retries = []
        if len(glyphs) > _CONDENSED * strip.length / strip.height and legible:
            retries.append((strip, _STRETCHED))
        if (_confidence(glyphs) < 0.8 and legible) or not upright:
            retries.append((strip.reversed(), _SQUEEZED))
        if not upright and strip.length < 4 * strip.height:
            retries += [(strip.turned(), _SQUEEZED), (strip.turned().reversed(), _SQUEEZED)]
        for other, stretch in retries:
            (rival,) = self._recogniser.read(picture, [other], stretch)
            if _merit(rival) > _merit(glyphs):
                strip, glyphs = other, rival
        return replace(strip, text=self._speller.spell(glyphs), score=_confidence(glyphs))


def _confidence(glyphs: list[Glyph]) -> float:
    return fmean(glyph.score for glyph in glyphs) if glyphs else 0.0


def _worth(lines: list[Strip]) -> float:
    return sum(len(line.text.replace(" ", "")) * (line.score - 0.7) for line in lines)


def _merit(glyphs: list[Glyph]) -> float:
    """Rises with each sure glyph, and falls with each doubtful one."""
    return sum(glyph.score - 0.7 for glyph in glyphs)
