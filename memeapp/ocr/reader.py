"""From a picture to its caption, whichever engine reads the lines."""

import re
from collections.abc import Sequence

import numpy as np

from memeapp.media.borders import content_and_corner
from memeapp.media.pictures import Picture
from memeapp.ocr.engines import Engine
from memeapp.ocr.layout import CJK, reading_order
from memeapp.ocr.posts import with_furniture_mended
from memeapp.ocr.roles import is_stray, typical_height, with_roles
from memeapp.ocr.strips import Strip
from memeapp.schema.results import Box, Caption, Line

_LEAST_LEGIBLE = 14  # a line's height in pixels; a lower one is a speck, not a lost caption


def read_caption(engine: Engine, frame: Picture) -> Caption:
    strips = with_furniture_mended(engine.read(frame))
    kept = [strip for strip in strips if not is_stray(strip)]
    # An eye or a curl can make a sure small letter. A meme of one letter has a capital.
    is_texture = re.fullmatch("[a-z]", "".join(strip.text for strip in kept))
    marked = _sorted([] if is_texture else kept, frame)
    lost = _lost(strips, marked)
    lines = [_line(strip, role, frame) for strip, role in marked]
    scripts = sorted({strip.script for strip in lost if strip.script})
    # Beside writing that was lost, what passes for a stray mark may be a short word of it.
    unread = [strip for strip in strips if lost and (strip in lost or is_stray(strip))]
    boxes = tuple(_box(strip, frame) for strip in unread)
    return Caption(joined(lines), tuple(lines), bool(lost), tuple(scripts) or None, boxes or None)


def joined(lines: Sequence[Line]) -> str:
    value = " ".join(line.text for line in lines if line.role == "caption")
    return re.sub(f"(?<=[{CJK}]) (?=[{CJK}])", "", value)


def _sorted(strips: Sequence[Strip], frame: Picture) -> list[tuple[Strip, str]]:
    """With their roles: the caption in reading order, then the rest from the top."""
    content, corner = content_and_corner(frame)
    marked = with_roles([strip.moved(-corner) for strip in strips], content)
    caption = reading_order([strip for strip, role in marked if role == "caption"], content)
    rest = sorted((pair for pair in marked if pair[1] != "caption"), key=lambda p: p[0].centre[1])
    marked = [(strip, "caption") for strip in caption] + rest
    return [(strip.moved(corner), role) for strip, role in marked]


def _line(strip: Strip, role: str, frame: Picture) -> Line:
    return Line(strip.text, _box(strip, frame), round(strip.score, 3), role, frame.frame)


def _box(strip: Strip, frame: Picture) -> Box:
    bounds = np.clip(strip.bounds, 0, [frame.width, frame.height])
    left, top, right, bottom = bounds.round().astype(int).ravel().tolist()
    return left, top, right, bottom


def _lost(strips: Sequence[Strip], marked: Sequence[tuple[Strip, str]]) -> list[Strip]:
    """Lines large enough to belong to the caption, in an unknown script or long and not spelt."""
    caption = [strip for strip, role in marked if role == "caption"]
    main = typical_height(caption) if caption else 0
    return [
        strip
        for strip in strips
        if (strip.script and strip.height > 0.3 * main)
        or (_is_garbled(strip) and strip.height > max(_LEAST_LEGIBLE, 0.7 * main))
    ]


def _is_garbled(strip: Strip) -> bool:
    heights = strip.length / strip.height
    return heights > 4.5 and (strip.score < 0.7 or len(strip.text) < 0.6 * heights)
