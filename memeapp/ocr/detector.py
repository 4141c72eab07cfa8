"""Finds lines of text with PP-OCR's detector, at a size chosen by the caller."""

import math
from dataclasses import replace
from typing import Protocol

import cv2
import numpy as np

from memeapp.media.pictures import Floats, Picture, Pixels, tiles
from memeapp.ocr.paper import is_on_paper, padded
from memeapp.ocr.strips import Strip
from memeapp.runtime.padding import Padding
from memeapp.store.network import Arrays

_TILE, _OVERLAP = 1024, 128
PADDING = Padding((448, 704, _TILE), square=True)
_MARGIN = 8
_LEVEL = 1.1  # a level box is taken if it is at most this much larger than the tightest
_INK = 0.3  # the heat from which a pixel belongs to a line
_REACH = 0.8  # it leaves out a lone "I" at either end of a line, so look further, in line heights
_GROWTH = 1.5  # the network marks a line's core; this is PP-OCR's "unclip ratio"


class Detector(Protocol):
    """A bundle's network, or one that a trainer has not put in a bundle yet."""

    def __call__(self, pixels: Pixels, /) -> Arrays: ...


def detect(network: Detector, picture: Picture, scale: float) -> list[Strip]:
    """Each strip's score is the detector's."""
    # A margin helps with writing that touches the edge, but around a photograph it hides captions.
    margin = _MARGIN if is_on_paper(picture.scaled(min(1, scale))) else 0
    width, height = (
        32 * max(1, round((side * scale + 2 * margin) / 32))
        for side in (picture.width, picture.height)
    )
    inner = (width - 2 * margin, height - 2 * margin)
    heat = _heat(network, padded(picture.resized(*inner), width, height, margin))
    contours, _ = cv2.findContours(
        (heat > _INK).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    to_picture = np.array([picture.width, picture.height]) / inner
    strips = []
    for contour in contours:
        left, top, columns, rows = cv2.boundingRect(contour)
        if max(columns, rows) < 4:
            continue
        inside = np.zeros((rows, columns), np.uint8)
        cv2.fillPoly(inside, [contour - [left, top]], 1)
        score = cv2.mean(heat[top : top + rows, left : left + columns], inside)[0]
        outline = (contour[:, 0] + 0.5 - margin) * to_picture
        strips.append(replace(_strip(outline, 1 / scale), score=score))
    return strips


def _heat(network: Detector, pixels: Pixels) -> Floats:
    heat = np.zeros(pixels.shape[:2], np.float32)
    rows, columns = (
        [(32 * start, 32 * end) for start, end in tiles(side // 32, _TILE // 32, _OVERLAP // 32)]
        for side in map(int, heat.shape)
    )
    for top, bottom in rows:
        for left, right in columns:
            tile = network(pixels[top:bottom, left:right])[0][: bottom - top, : right - left]
            down, across = (_OVERLAP // 2 * (start > 0) for start in (top, left))
            heat[top + down : bottom, left + across : right] = tile[down:, across:]
    return heat


def _strip(outline: Floats, pixel: float) -> Strip:
    centre, (length, height), degrees = cv2.minAreaRect(outline.astype(np.float32))
    turns = round(degrees / 90)
    degrees -= 90 * turns
    if turns % 2:
        length, height = height, length
    # The tightest rectangle around a level line tilts by chance, and differently in every copy.
    low, high = outline.min(0), outline.max(0)
    if (high - low).prod() < _LEVEL * (length + pixel) * (height + pixel):
        centre, (length, height), degrees = (low + high) / 2, high - low, 0
    length, height = float(length + pixel), float(height + pixel)
    on_end = height > (2.2 if abs(degrees) < 20 else 1.1) * length
    margin = _GROWTH * length * height / (length + height)
    direction = np.array(
        [math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], np.float32
    )
    strip = Strip(
        np.array(centre, np.float32),
        direction,
        length + margin + _REACH * min(length, height),
        height + margin,
    )
    return strip.turned() if on_end else strip
