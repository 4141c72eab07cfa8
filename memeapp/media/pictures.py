"""Decoded pixels, and the resized and rotated views of them that the networks take."""

import math
import threading

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB, upright
Floats = NDArray[np.float32]


class Picture:
    """Keeps halved copies, so that every stage shrinks a large picture from the nearest size."""

    def __init__(self, pixels: Pixels, frame: int = 0) -> None:
        self.frame = frame
        self.height, self.width = pixels.shape[:2]
        self._halvings = [pixels]
        self._lock = threading.Lock()

    @property
    def pixels(self) -> Pixels:
        """At full size, which for a large photo means decoding it again: prefer a smaller view."""
        return self._halved(1)

    @property
    def overview(self) -> Pixels:
        """The largest copy that costs nothing: all the pixels, except of a large photo."""
        return self._halvings[0]

    def cropped(self, box: tuple[int, int, int, int]) -> "Picture":
        left, top, right, bottom = box
        return Picture(self.pixels[top:bottom, left:right], self.frame)

    def resized(self, width: int, height: int) -> Pixels:
        level = self._halved(min(self.width / width, self.height / height))
        shrinking = width * height < level.shape[0] * level.shape[1]
        method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(level, (width, height), interpolation=method))

    def scaled(self, scale: float) -> Pixels:
        return self.resized(max(1, round(self.width * scale)), max(1, round(self.height * scale)))

    def patch(self, corners: Floats, width: int, height: int) -> Pixels:
        """The rectangle with these top-left, top-right and bottom-left corners, straightened."""
        across, down = corners[1] - corners[0], corners[2] - corners[0]
        level = self._for_patch(min(math.hypot(*across) / width, math.hypot(*down) / height))
        scale = np.array([level.shape[1] / self.width, level.shape[0] / self.height])
        step_x, step_y = across * scale / width, down * scale / height
        origin = corners[0] * scale + (step_x + step_y) / 2 - 0.5  # OpenCV counts pixel centres
        matrix = np.column_stack([step_x, step_y, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(
                level, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
        )

    def sampled(self, corners: Floats, side: int, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """A square patch sampled as MediaPipe does: unsmoothed, and from pixel corners.

        Its mesh is sensitive enough that a better resampling moves the points by 2% and more.
        """
        level = self._for_sample(math.hypot(*(corners[1] - corners[0])) / side)
        shrink = np.array([self.width / level.shape[1], self.height / level.shape[0]])
        corners = (corners - (shrink - 1) / 2) / shrink
        matrix = np.column_stack([*((corners[1:] - corners[0]) / side), corners[0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(level, matrix, (side, side), flags=flags, borderMode=border)
        )

    def _for_patch(self, shrink: float) -> Pixels:
        return self._halved(shrink)

    def _for_sample(self, shrink: float) -> Pixels:
        return self.pixels

    def _halved(self, shrink: float) -> Pixels:
        times = int(math.log2(max(min(shrink, self.width, self.height), 1)))
        with self._lock:
            while len(self._halvings) <= times:
                last = self._halvings[-1]
                height, width = last.shape[0] // 2, last.shape[1] // 2
                even = last[: height * 2, : width * 2]
                half = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
                self._halvings.append(np.asarray(half))
        return self._halvings[times]


def turned(pixels: Pixels, transpose: bool, flip_across: bool, flip_down: bool) -> Pixels:
    """Any of the eight orientations. The flips come after the transposition."""
    if transpose:
        pixels = np.asarray(cv2.transpose(pixels))
    if flip_across or flip_down:
        pixels = np.asarray(cv2.flip(pixels, -1 if flip_across and flip_down else int(flip_across)))
    return pixels


def as_jpeg(pixels: Pixels, quality: int) -> bytes:
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def tiles(length: int, longest: int, overlap: int) -> list[tuple[int, int]]:
    """Equal overlapping spans that cover a length, as few as possible."""
    count = max(1, math.ceil((length - overlap) / (longest - overlap)))
    step = (length - overlap) / count
    return [(round(index * step), round((index + 1) * step) + overlap) for index in range(count)]
