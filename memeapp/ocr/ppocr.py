"""The default engine: one cheap pass of PP-OCRv6, and more only where that was not enough."""

import json
import math

import numpy as np

from memeapp.media.borders import content_and_corner
from memeapp.media.pictures import Picture
from memeapp.ocr.detector import PADDING, detect
from memeapp.ocr.lexicon import Lexicon
from memeapp.ocr.lines import LineReader
from memeapp.ocr.recogniser import Recogniser
from memeapp.ocr.scripts import OtherScripts
from memeapp.ocr.small_print import with_small_print
from memeapp.ocr.spacing import foreign_lexicons
from memeapp.ocr.spelling import Speller
from memeapp.ocr.stacks import with_stacks_joined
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
_SCRAP = 0.1  # of a picture's area


class PPOCR:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._detector = Network(bundle, "detector", device, PADDING)
        self._lines = LineReader(
            Recogniser(bundle, device),
            Speller(
                Lexicon(json.loads(bundle.file("lexicon.json").read_bytes())), foreign_lexicons()
            ),
        )
        self._other_scripts = OtherScripts()

    def read(self, picture: Picture) -> list[Strip]:
        content, corner = content_and_corner(picture)
        # A word or two, cut out tightly, may not pass for writing: they keep some of their page.
        if content.width * content.height < _SCRAP * picture.width * picture.height:
            room, size = min(content.width, content.height), (picture.width, picture.height)
            far = np.minimum(corner + np.array([content.width, content.height]) + room, size)
            corner = np.maximum(corner - room, 0)
            left, top, right, bottom = map(int, (*corner, *far))
            content = picture.cropped((left, top, right, bottom))
        lines = [line.moved(corner) for line in self._all_lines(content)]
        is_cut_down = 2 * content.width * content.height < picture.width * picture.height
        return self._all_lines(picture) if is_cut_down and not any(map(_is_sure, lines)) else lines

    def _all_lines(self, content: Picture) -> list[Strip]:
        def read(strip: Strip) -> Strip:
            return self._lines.read(content, [strip])[0]

        lines = with_stacks_joined(self._in_two_passes(content), read)
        return self._other_scripts.read(content, with_small_print(content, lines, read))

    def _in_two_passes(self, picture: Picture) -> list[Strip]:
        side, short = math.sqrt(picture.width * picture.height), min(picture.width, picture.height)
        least, most = _FIRST_SIDE
        scale = min(
            2, max(min(max(least, side / 2), most) / side, min(1, _LEAST_SHORT_SIDE / short))
        )
        found = detect(self._detector, picture, scale)
        small = [s for s in found if s.height * scale < _SMALL_TEXT and s.length > 2.5 * s.height]
        lines = self._recognised(picture, [strip for strip in found if strip not in small])
        sure = list(filter(_is_sure, lines))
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
        return self._lines.read(picture, strips)


def _is_sure(line: Strip) -> bool:
    return bool(line.script) or (line.score >= _SURE and len(line.text) > 1)


def _worth(lines: list[Strip]) -> float:
    return sum(len(line.text.replace(" ", "")) * (line.score - 0.7) for line in lines)
