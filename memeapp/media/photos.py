"""Large JPEGs, decoded at a fraction of their size until a stage needs fine detail."""

import math
import threading
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PIL import Image

from memeapp.media.colours import to_rgb
from memeapp.media.pictures import Picture, Pixels, turned
from memeapp.schema.errors import InputError

_LARGE = 8_000_000  # pixels; half of a smaller picture is too little for the OCR's closer look
_ENOUGH = 3_000_000  # pixels; no stage scans a whole picture at more
_MOST_ENLARGED = 2.5  # a patch of a smaller line or face comes from the full picture
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations


class Photo(Picture):
    """Which copy a view comes from depends on the view alone, and never on earlier ones."""

    def __init__(
        self, reduced: Pixels, shrink: int, size: tuple[int, int], in_full: Callable[[], Pixels]
    ) -> None:
        super().__init__(reduced)
        self.width, self.height = size
        self._shrink, self._in_full = shrink, in_full
        self._full: Picture | None = None
        self._decoding = threading.Lock()

    def cropped(self, box: tuple[int, int, int, int]) -> Picture:
        left, top, right, bottom = box
        x, y, to_x, to_y = (math.ceil(edge / self._shrink) for edge in box)
        size, reduced = (right - left, bottom - top), self.overview[y:to_y, x:to_x]
        return Photo(reduced, self._shrink, size, lambda: self.pixels[top:bottom, left:right])

    def _halved(self, shrink: float) -> Pixels:
        if shrink >= 0.95 * self._shrink:  # a view's size is rounded
            return super()._halved(min(shrink / self._shrink, *self.overview.shape[:2]))
        with self._decoding:
            self._full = self._full or Picture(self._in_full())
        return self._full._halved(shrink)

    def _for_patch(self, shrink: float) -> Pixels:
        is_coarse = shrink * _MOST_ENLARGED >= self._shrink
        return self._halved(max(shrink, self._shrink) if is_coarse else shrink)

    def _for_sample(self, shrink: float) -> Pixels:
        return self._for_patch(min(shrink, self._shrink))


def is_large_jpeg(image: Image.Image) -> bool:
    is_plain_jpeg = image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L")
    return is_plain_jpeg and image.width * image.height >= _LARGE


def reduced_photo(unread: Image.Image, jpeg: bytes) -> Photo:
    """`unread` is the same file, opened."""
    (width, height), orientation = unread.size, unread.getexif().get(0x0112, 1)
    shrink = 2 ** max(1, int(math.log(width * height / _ENOUGH, 4)))
    unread.draft(None, (width // shrink, height // shrink))
    size = (height, width) if orientation in _ON_ITS_SIDE else (width, height)
    return Photo(to_rgb(unread), shrink, size, partial(_decoded, jpeg, orientation))


def _decoded(jpeg: bytes, orientation: int) -> Pixels:
    # Twice as fast as Pillow, which copies so many pixels slowly.
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
    if pixels is None:
        raise InputError("The picture is truncated or damaged.")
    flips = orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
    return turned(np.asarray(pixels), orientation in _ON_ITS_SIDE, *flips)
