"""Large JPEGs, decoded at a fraction of their size until a stage needs fine detail."""

import math
import threading

import cv2
import numpy as np
from PIL import Image

from memeapp.media.colours import to_rgb
from memeapp.media.pictures import Picture, Pixels, turned
from memeapp.schema.errors import InputError

_LARGE = 8_000_000  # pixels; half of a smaller picture is too little for the OCR's closer look
_ENOUGH = 3_000_000  # pixels; no stage scans a whole picture at more
_MOST_ENLARGED = 2.5  # a patch of a smaller line or face comes from the full picture


class Photo(Picture):
    """Which copy a view comes from depends on the view alone, and never on earlier ones."""

    def __init__(self, unread: Image.Image, jpeg: bytes) -> None:
        width, height = unread.size
        self._shrink = 2 ** max(1, int(math.log(width * height / _ENOUGH, 4)))
        self._jpeg, self._orientation = jpeg, unread.getexif().get(0x0112, 1)
        unread.draft(None, (width // self._shrink, height // self._shrink))
        super().__init__(to_rgb(unread))
        is_on_its_side = self._orientation in (5, 6, 7, 8)
        self.width, self.height = (height, width) if is_on_its_side else (width, height)
        self._full: Picture | None = None
        self._decoding = threading.Lock()

    def _halved(self, shrink: float) -> Pixels:
        if shrink >= 0.95 * self._shrink:  # a view's size is rounded
            return super()._halved(shrink / self._shrink)
        with self._decoding:
            self._full = self._full or Picture(self._decoded())
        return self._full._halved(shrink)

    def _for_patch(self, shrink: float) -> Pixels:
        is_coarse = shrink * _MOST_ENLARGED >= self._shrink
        return self._halved(max(shrink, self._shrink) if is_coarse else shrink)

    def _for_sample(self, shrink: float) -> Pixels:
        return self._for_patch(min(shrink, self._shrink))

    def _decoded(self) -> Pixels:
        # Twice as fast as Pillow, which copies so many pixels slowly.
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = cv2.imdecode(np.frombuffer(self._jpeg, np.uint8), flags)
        if pixels is None:
            raise InputError("The picture is truncated or damaged.")
        turn = self._orientation
        return turned(
            np.asarray(pixels), turn in (5, 6, 7, 8), turn in (2, 3, 6, 7), turn in (3, 4, 7, 8)
        )


def is_large_jpeg(image: Image.Image) -> bool:
    is_plain_jpeg = image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L")
    return is_plain_jpeg and image.width * image.height >= _LARGE
