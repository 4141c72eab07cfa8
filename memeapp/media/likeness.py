"""Whether two frames of a clip show the same thing."""

from collections.abc import Iterable

import cv2
import numpy as np

from memeapp.media.clips import Glimpse
from memeapp.media.pictures import Floats, Picture

_RIPPLE = 12  # how far compression moves a pixel of a glimpse
_GRAIN = 3  # and how far it moves most of them
_CLEAR = 24  # a difference that anyone would see
_INSET = 0.01  # the share of pixels that makes another picture
_MOSTLY = 0.25  # and the share that may differ before a still camera
_OUTLINE, _PAN = 20, 4  # a shot's outline, and how far it may shift, in its pixels
_NEAR, _FAR = 6, 48  # the distances of two outlines between which their correlation decides
_ALIKE = 0.6
_LINE_HEIGHT, _RIM = 20, 5  # pixels at which lines of writing are compared
_LETTER_CHANGED = 0.5  # of the energy of a line's strokes


def is_identical(first: Glimpse, second: Glimpse) -> bool:
    return cv2.norm(first, second, cv2.NORM_INF) <= _RIPPLE


def is_mostly_identical(first: Glimpse, second: Glimpse) -> bool:
    """Whether the camera has not moved."""
    return bool((cv2.absdiff(first, second) > _GRAIN).mean() < _MOSTLY)


def unexplained(before: Glimpse, after: Glimpse) -> Glimpse:
    """How far each pixel lies outside all the values that were around it before."""
    near = np.ones((3, 3), np.uint8)
    brighter = cv2.subtract(after, cv2.dilate(before, near))
    return np.asarray(cv2.max(brighter, cv2.subtract(cv2.erode(before, near), after)))


def is_another_picture(first: Glimpse, second: Glimpse) -> bool:
    """Whether one has something that the other lacks."""
    either = np.maximum(unexplained(first, second), unexplained(second, first))
    return bool((either > _CLEAR).mean() > _INSET)


def is_another_shot(first: Glimpse, second: Glimpse) -> bool:
    """Whether they differ by more than the moves of a camera, or of what it films."""
    whole, other = _outline(first), _outline(second)
    middle = other[_PAN:-_PAN, _PAN:-_PAN]
    squares = cv2.matchTemplate(whole, middle, cv2.TM_SQDIFF).min() / middle.size
    if not _NEAR**2 < squares < _FAR**2:
        return bool(squares > _NEAR**2)
    return bool(cv2.matchTemplate(whole, middle, cv2.TM_CCOEFF_NORMED).max() < _ALIKE)


def has_same_writing(first: Picture, second: Picture, lines: Iterable[Floats]) -> bool:
    """Whether these lines, each given by its corners, have the same strokes in both.

    Letters have sharper edges than what moves behind them, so a changed word stands out.
    """
    for corners in lines:
        length, height = np.linalg.norm(corners[1:3] - corners[0], axis=1).clip(1)
        width = int(np.clip(_LINE_HEIGHT * length / height, 4, 2000))
        before, after = (_strokes(picture, corners, width) for picture in (first, second))
        changed, present = (
            cv2.blur(energy.mean(0, keepdims=True), (_LINE_HEIGHT // 2, 1)).max()
            for energy in ((before - after) ** 2, (before**2 + after**2) / 2)
        )
        if changed > _LETTER_CHANGED * present + 1:
            return False
    return True


def _outline(glimpse: Glimpse) -> Floats:
    pixels = np.asarray(cv2.cvtColor(glimpse, cv2.COLOR_YUV2RGB_I420), np.uint8)
    return Picture(pixels).resized(_OUTLINE, _OUTLINE).astype(np.float32)


def _strokes(picture: Picture, corners: Floats, width: int) -> Floats:
    """The fine detail of a line, without its margins."""
    grey = cv2.cvtColor(picture.patch(corners, width, _LINE_HEIGHT), cv2.COLOR_RGB2GRAY)
    end = min(_LINE_HEIGHT // 2, width // 4)
    strokes = (grey.astype(np.float32) - cv2.blur(grey, (5, 5)))[_RIM:-_RIM, end:-end]
    return np.asarray(strokes)
