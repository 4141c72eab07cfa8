"""From a picture's frames to its caption, whichever engine reads the lines."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from memeapp.media.pictures import Picture
from memeapp.ocr.engines import Engine
from memeapp.ocr.layout import reading_order
from memeapp.ocr.roles import is_stray, with_roles
from memeapp.ocr.strips import Strip
from memeapp.schema.results import Caption, Line

_CJK = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"


def read_caption(engine: Engine, frames: Sequence[Picture]) -> Caption:
    lines: list[Line] = []
    unreadable = False
    for frame in frames:
        strips = engine.read(frame)
        unreadable |= _mostly_unreadable(strips)
        marked = with_roles([strip for strip in strips if not is_stray(strip)], frame)
        caption = reading_order([strip for strip, role in marked if role == "caption"], frame)
        rest = sorted(
            (pair for pair in marked if pair[1] != "caption"), key=lambda p: p[0].centre[1]
        )
        found = [_line(strip, "caption", frame) for strip in caption]
        lines = _merged(lines, found + [_line(strip, role, frame) for strip, role in rest])
    return Caption(joined(lines), tuple(lines), unreadable)


def joined(lines: Sequence[Line]) -> str:
    value = " ".join(line.text for line in lines if line.role == "caption")
    return re.sub(f"(?<=[{_CJK}]) (?=[{_CJK}])", "", value)


def _line(strip: Strip, role: str, frame: Picture) -> Line:
    corners = np.clip(strip.corners, 0, [frame.width, frame.height]).round().astype(int)
    (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
    return Line(strip.text, (left, top, right, bottom), round(strip.score, 3), role, frame.frame)


def _mostly_unreadable(strips: Sequence[Strip]) -> bool:
    """A script that the engine does not know shows as long lines that it cannot spell."""
    long = [strip for strip in strips if strip.length > 3.5 * strip.height]
    lost = [s for s in long if s.score < 0.75 or len(s.text) < 0.6 * s.length / s.height]
    return sum(s.length * s.height for s in lost) > 0.4 * sum(s.length * s.height for s in long)


def _merged(earlier: list[Line], later: list[Line]) -> list[Line]:
    """Add a frame's lines. One that stays, or is typed out bit by bit, counts once, at its fullest."""
    merged = list(earlier)
    for line in later:
        same = next((i for i in range(len(earlier)) if _same(merged[i].text, line.text)), None)
        if same is None:
            merged.append(line)
        elif len(line.text) * line.score > len(merged[same].text) * merged[same].score * 1.02:
            merged[same] = line
    return merged


def _same(first: str, second: str) -> bool:
    short, long = sorted((re.sub(r"\W", "", text.lower()) for text in (first, second)), key=len)
    return long.startswith(short) or SequenceMatcher(None, short, long).ratio() > 0.92
