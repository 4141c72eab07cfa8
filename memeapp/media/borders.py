"""Finds what lies inside a picture's plain borders, which say nothing about a meme."""

from weakref import WeakKeyDictionary

import cv2
import numpy as np

from memeapp.media.pictures import Floats, Picture, Pixels

_PLAIN = 24  # how far a plain line's values may differ: JPEG ripples beside an edge
_SMALLEST = 8  # pixels; a picture with less inside is plain all over, and stays whole
_STEP = 8  # lines looked at in one go, so that a picture without borders costs next to nothing
_INNER_BOXES: WeakKeyDictionary[Picture, tuple[int, int, int, int]] = WeakKeyDictionary()


def content_box(pixels: Pixels) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, without the outer rows and columns of one colour each.

    A meme's own plain margins go too, so it has the same content with a border as without.
    """
    height, width = pixels.shape[:2]
    left, top, right, bottom = box = whole = 0, 0, width, height
    while True:
        top += _plain_lines(pixels[top:bottom, left:right])
        bottom -= _plain_lines(pixels[top:bottom, left:right][::-1])
        left += _plain_lines(pixels[top:bottom, left:right].swapaxes(0, 1))
        right -= _plain_lines(pixels[top:bottom, left:right].swapaxes(0, 1)[::-1])
        if min(right - left, bottom - top) < _SMALLEST:
            return whole
        if box == (left, top, right, bottom):
            return box
        box = left, top, right, bottom


def inner_box(picture: Picture) -> tuple[int, int, int, int]:
    """`content_box`, found once for all stages, and without decoding a large photo in full."""
    if picture not in _INNER_BOXES:
        shrink = round(picture.width / picture.overview.shape[1])
        left, top, right, bottom = (edge * shrink for edge in content_box(picture.overview))
        _INNER_BOXES[picture] = left, top, min(right, picture.width), min(bottom, picture.height)
    return _INNER_BOXES[picture]


def trimmed(picture: Picture) -> Picture:
    return content_and_corner(picture)[0]


def content_and_corner(picture: Picture) -> tuple[Picture, Floats]:
    """What lies inside the plain borders, and where its top-left corner is."""
    box = inner_box(picture)
    content = picture if box == (0, 0, picture.width, picture.height) else picture.cropped(box)
    return content, np.array(box[:2], np.float32)


def _plain_lines(lines: Pixels) -> int:
    """How many of the first lines are plain."""
    for start in range(0, len(lines) if lines.size else 0, _STEP):
        some = np.ascontiguousarray(lines[start : start + _STEP])
        spread = cv2.reduce(some, 1, cv2.REDUCE_MAX) - cv2.reduce(some, 1, cv2.REDUCE_MIN)
        if (busy := np.flatnonzero(spread.max((1, 2)) > _PLAIN)).size:
            return start + int(busy[0])
    return len(lines)
