"""The frames of a GIF, of an animated PNG, WebP or AVIF, and the pages of a TIFF."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from PIL import Image

from memeapp.media.clips import Frame, glimpse_of, glimpse_size
from memeapp.media.colours import to_rgb
from memeapp.media.limits import check_animation, check_pixels
from memeapp.media.pictures import Picture, Pixels
from memeapp.schema.errors import InputError


class Animation:
    unjudged: tuple[str, ...] = ()
    damaged = False  # a damaged one is an error, as a still picture is

    def __init__(self, open_image: Callable[[], AbstractContextManager[Image.Image]]) -> None:
        self._open = open_image
        with open_image() as image:
            self._count: int = getattr(image, "n_frames", 1)
            check_animation(self._count, *image.size)
            self._glimpse_size = glimpse_size(*image.size)

    def frames(self) -> Generator[Frame]:
        start = 0.0
        with self._open() as image:
            for number in range(self._count):
                pixels = _frame(image, number)
                check_animation(number + 1, *image.size)  # pages can differ in size
                end, glimpse = start + _seconds(image), glimpse_of(pixels, self._glimpse_size)
                yield Frame(number, start, end, glimpse, partial(np.asarray, pixels))
                start = end

    def picture(self, number: int) -> Picture:
        if not 0 <= number < self._count:
            raise InputError(f"The animation has no frame {number}.")
        with self._open() as image:
            return Picture(_frame(image, number), number)


def _frame(image: Image.Image, number: int) -> Pixels:
    image.seek(number)
    check_pixels(image)
    return to_rgb(image)


def _seconds(image: Image.Image) -> float:
    """A page counts as a second. Browsers show a frame of 10 ms or less for 100 ms."""
    milliseconds = float(image.info.get("duration", 0))
    return 1.0 if image.format == "TIFF" else milliseconds / 1000 if milliseconds > 10 else 0.1
