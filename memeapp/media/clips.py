"""What videos and animations have in common: frames in time, which are decoded as they pass."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Picture, Pixels

Glimpse = NDArray[np.uint8]  # (height * 3 / 2, width): a tiny frame, its colour below its grey
_GLIMPSE_SIDE = 192  # of a square with the same area
_GLIMPSE_STEP = 8  # its sides are multiples of this
_COVER_WITHIN = 90  # frames


@dataclass(frozen=True)
class Frame:
    number: int
    start: float  # seconds
    end: float
    glimpse: Glimpse
    pixels: Callable[[], Pixels]  # most frames are never needed at full size

    def picture(self) -> Picture:
        return Picture(self.pixels(), self.number)


class Footage(Protocol):
    unjudged: tuple[str, ...]  # what else the file may hold, of "sound", "subtitles" and "tracks"
    damaged: bool  # some frames are lost; known once all have been asked for

    def frames(self) -> Generator[Frame]: ...

    def picture(self, number: int) -> Picture: ...


class Clip(Picture):
    """A video or an animation. As a picture it is its cover: the first frame that is not blank."""

    def __init__(self, footage: Footage) -> None:
        with closing(footage.frames()) as frames:
            cover = next(frames)
            if is_blank(cover.glimpse):
                later = islice(frames, _COVER_WITHIN)
                cover = next((frame for frame in later if not is_blank(frame.glimpse)), cover)
            super().__init__(cover.pixels(), cover.number)
        self.footage = footage


def glimpse_size(width: int, height: int) -> tuple[int, int]:
    steps = _GLIMPSE_SIDE / math.sqrt(width * height) / _GLIMPSE_STEP
    across, down = (_GLIMPSE_STEP * max(2, round(side * steps)) for side in (width, height))
    return across, down


def glimpse_of(pixels: Pixels, size: tuple[int, int]) -> Glimpse:
    return np.asarray(cv2.cvtColor(Picture(pixels).resized(*size), cv2.COLOR_RGB2YUV_I420))


def is_blank(glimpse: Glimpse) -> bool:
    return bool(np.ptp(cv2.cvtColor(glimpse, cv2.COLOR_YUV2RGB_I420), (0, 1)).max() < 16)
