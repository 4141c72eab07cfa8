"""Finds lines of text with PP-OCR's detector, at a size chosen by the caller."""

import math
from dataclasses import replace

import cv2
import numpy as np

from memeapp.media.pictures import Floats, Picture, Pixels, tiles
from memeapp.ocr.strips import Strip
from memeapp.store.network import Network

_TILE, _OVERLAP = 1024, 128
_INK = 0.3  # the heat from which a pixel belongs to a line
_REACH = 0.5  # it leaves out a lone "I" at either end of a line, so look further, in line heights
_GROWTH = 1.5  # the network marks a line's core; this is PP-OCR's "unclip ratio"


def network_input(pixels: Pixels) -> Floats:
    """PP-OCR's networks take BGR planes from -1 to 1."""
    return np.asarray(pixels.transpose(2, 0, 1)[::-1].astype(np.float32, order="C") / 127.5 - 1)


def detect(network: Network, picture: Picture, scale: float) -> list[Strip]:
    """Each strip's score is the detector's."""
    width, height = (
        32 * max(1, round(side * scale / 32)) for side in (picture.width, picture.height)
    )
    heat = _heat(network, picture.resized(width, height))
    contours, _ = cv2.findContours(
        (heat > _INK).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    to_picture = np.array([picture.width / width, picture.height / height], np.float32)
    strips = []
    for contour in contours:
        left, top, columns, rows = cv2.boundingRect(contour)
        if max(columns, rows) < 4:
            continue
        inside = np.zeros((rows, columns), np.uint8)
        cv2.fillPoly(inside, [contour - [left, top]], 1)
        score = cv2.mean(heat[top : top + rows, left : left + columns], inside)[0]
        strips.append(replace(_strip((contour[:, 0] + 0.5) * to_picture, 1 / scale), score=score))
    return strips


def _heat(network: Network, pixels: Pixels) -> Floats:
    heat = np.zeros(pixels.shape[:2], np.float32)
    rows, columns = (
        [(32 * start, 32 * end) for start, end in tiles(side // 32, _TILE // 32, _OVERLAP // 32)]
        for side in map(int, heat.shape)
    )
    for top, bottom in rows:
        for left, right in columns:
            (tile,) = network(network_input(pixels[top:bottom, left:right]))
            down, across = (_OVERLAP // 2 * (start > 0) for start in (top, left))
            heat[top + down : bottom, left + across : right] = tile[0, down:, across:]
    return heat


def _strip(outline: Floats, pixel: float) -> Strip:
    centre, (length, height), degrees = cv2.minAreaRect(outline.astype(np.float32))
    turns = round(degrees / 90)
    degrees -= 90 * turns
    if turns % 2:
        length, height = height, length
    length, height = length + pixel, height + pixel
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
