"""Finds a credit on a plain bar at a picture's foot, which is too small for the detector's scale."""

from collections.abc import Callable

import numpy as np

from memeapp.media.pictures import Picture
from memeapp.ocr.strips import Strip

_HEIGHTS = range(5, 17)  # of its ink, in pixels
_INK = 64  # how far from the bar's colour
_WIDEST = 0.5  # of the picture
_SURE = 0.85


def with_small_print(
    content: Picture, lines: list[Strip], read: Callable[[Strip], Strip]
) -> list[Strip]:
    """It replaces any pieces of it that the detector did find."""
    if not (foot := _foot(content)):
        return lines
    pieces = [line for line in lines if foot.holds(line.centre) or line.holds(foot.centre)]
    if any(piece.length > 0.7 * foot.length for piece in pieces):
        return lines
    credit = read(foot)
    if credit.score < _SURE or len(credit.text) <= max(3, sum(len(p.text) for p in pieces)):
        return lines
    return [line for line in lines if line not in pieces] + [credit]


def _foot(content: Picture) -> Strip | None:
    """`content` is without its plain borders, so such a line's ink reaches its last row."""
    if content.overview.shape[1] != content.width or content.height < 2 * _HEIGHTS.stop:
        return None  # a large photo is not worth decoding in full for it
    rows = content.pixels[::-1][: _HEIGHTS.stop].astype(np.int16)
    ink = (abs(rows - rows[0, 0]) > _INK).any(2)
    inked = ink.any(1)
    height = 1 + int((inked[:-1] & ~inked[1:]).argmax())  # up to the first plain row above it
    columns = np.flatnonzero(ink[:height].any(0))
    if height not in _HEIGHTS or not 3 * height < np.ptp(columns) < _WIDEST * content.width:
        return None
    centre = np.array([(columns[0] + columns[-1] + 1) / 2, content.height - height / 2], np.float32)
    along = np.array([1, 0], np.float32)
    return Strip(centre, along, float(np.ptp(columns) + 1.5 * height), 1.5 * height)
