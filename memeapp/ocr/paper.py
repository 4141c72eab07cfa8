"""Fills in what lies beyond a picture's content from that content alone, never from a border."""

import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Picture, Pixels
from memeapp.ocr.strips import Strip

_SAME_COLOUR, _MOSTLY = 32, 0.6


def paper_colour(pixels: Pixels) -> NDArray[np.uint8]:
    rim = _rim(pixels)
    return np.asarray(np.sort(rim, axis=0)[len(rim) // 2])


def is_on_paper(pixels: Pixels) -> bool:
    """Whether one colour takes most of the rim, as around a page of text."""
    differences = abs(_rim(pixels).astype(np.int16) - paper_colour(pixels)).max(1)
    return bool((differences < _SAME_COLOUR).mean() > _MOSTLY)


def _rim(pixels: Pixels) -> NDArray[np.uint8]:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def padded(pixels: Pixels, width: int, height: int, margin: int = 0) -> Pixels:
    """Laid on a sheet of their own background, `margin` from its top and left."""
    if pixels.shape[:2] == (height, width):
        return pixels
    sheet = np.tile(paper_colour(pixels), (height, width, 1))
    sheet[margin : margin + pixels.shape[0], margin : margin + pixels.shape[1]] = pixels
    return sheet


def line_pixels(picture: Picture, strip: Strip, width: int, height: int) -> Pixels:
    """A straightened line. What juts out of the picture is paper, where a smear would be a glyph."""
    corners, size = strip.corners, (picture.width, picture.height)
    pixels = picture.patch(corners, width, height)
    if (corners >= 0).all() and (corners <= size).all():
        return pixels
    across = np.linspace(0, corners[1] - corners[0], 2 * width + 1)[1::2]
    down = np.linspace(corners[0], corners[2], 2 * height + 1)[1::2]
    outside = np.zeros((height, width), bool)
    for axis, side in enumerate(size):
        outside |= abs(across[:, axis] + down[:, axis, None] - side / 2) > side / 2
    if not outside.all():
        pixels[outside] = np.median(pixels[~outside][::7], axis=0)
    return pixels
