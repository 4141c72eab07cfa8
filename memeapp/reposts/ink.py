"""The shapes of a meme's letters: a second witness, for where two readings of them differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats
from memeapp.schema.results import Box, Line

_LINE_CELLS = 12  # in the height of a line's box
_RIM_ROWS, _RIM_CELLS = 8, 160  # the latter along a square as large as the meme
_SMOOTH = 0.3  # cells
_MOST_CELLS = 60_000
_LEVELS = 7  # above the darkest


@dataclass(frozen=True, eq=False)
class Ink:
    """A narrow band of a picture, in eight greys."""

    box: Box
    dark: int
    light: int
    cells: NDArray[np.uint8]  # (rows, columns), from 0 for `dark` to 7 for `light`

    @property
    def greys(self) -> Floats:
        return self.cells.astype(np.float32) * ((self.light - self.dark) / _LEVELS) + self.dark


def inks_of(
    grey: NDArray[np.uint8], size: tuple[int, int], content: Box, lines: Sequence[Line]
) -> tuple[Ink, ...]:
    """The top and bottom rim, where a crop leaves half letters that no OCR finds, then the lines.

    `grey` is the whole picture, perhaps shrunk. Of a wall of text only the largest lines are kept.
    """
    left, top, right, bottom = content
    cell = math.sqrt((right - left) * (bottom - top)) / _RIM_CELLS
    rim = min(_RIM_ROWS * cell, (bottom - top) / 2)
    bands: list[tuple[Sequence[float], float]] = [
        ((left, y, right, y + rim), cell) for y in (top, bottom - rim)
    ]
    sizes = [(type_size(line.box, line.text), line.box) for line in lines]
    for reach, (left, top, right, bottom) in sorted(sizes, reverse=True):
        # A short word at either end is what the OCR most often overlooks.
        bands.append(((left - reach, top, right + reach, bottom), reach / _LINE_CELLS))
    inks, room = [], _MOST_CELLS
    for box, cell in bands:
        if (ink := _ink(grey, size, box, cell)) and ink.cells.size <= room:
            inks.append(ink)
            room -= ink.cells.size
    return tuple(inks)


def type_size(box: Sequence[float], text: str) -> float:
    """The height of a line, which for a tilted one is less than its box's."""
    short, long = sorted((box[2] - box[0], box[3] - box[1]))
    return min(short, 4 * long / max(1, len(text)))


def _ink(
    grey: NDArray[np.uint8], size: tuple[int, int], box: Sequence[float], cell: float
) -> Ink | None:
    pixel = np.divide(size, grey.shape[::-1])
    corners = (np.reshape(box, (2, 2)) / pixel).round().clip(0, grey.shape[::-1]).astype(int)
    (left, top), (right, bottom) = corners.tolist()
    band, step = grey[top:bottom, left:right], max(1, cell / pixel[0])
    columns, rows = (round(side / step) for side in band.shape[::-1])
    if min(rows, columns) < 2:
        return None
    # Or thin outlines would fall on the cells differently in every copy.
    smooth = cv2.GaussianBlur(band, (0, 0), _SMOOTH * step)
    small = cv2.resize(smooth, (columns, rows), interpolation=cv2.INTER_AREA)
    dark, light = int(small.min()), int(small.max())
    cells = ((small - dark) * (_LEVELS / max(1, light - dark)) + 0.5).astype(np.uint8)
    return Ink(tuple((corners * pixel).round().astype(int).ravel().tolist()), dark, light, cells)
