"""Picks the frames of a clip that deserve a closer look, from a tiny copy of every frame."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain, pairwise

import cv2
import numpy as np

from memeapp.media.clips import Frame, Glimpse
from memeapp.media.likeness import is_another_shot, is_identical, unexplained
from memeapp.media.pictures import Floats

_LONGEST_GAP = 0.95  # seconds between looks, so that nothing lasts a second unseen
_NOISE = 8  # the mean change in a cell, a square of a glimpse, that compression can cause
_STILL = 3  # and one that counts as none
_JERK = 20  # and the unexplained change that a jerk of the camera can cause
_SURPRISE = 2.5  # times the change that is usual in that place
_USUAL_HALF_LIFE, _RECENT_HALF_LIFE = 1.0, 0.3  # seconds
_PAUSE = 0.25  # seconds without change that count as rest
_CUT = 8  # the mean change of all cells from which a frame may belong to another shot
_INSET = 0.01  # the share of cells that makes a jump a change of picture
_AROUND = np.ones((5, 5), np.uint8)


class Change(Enum):
    PICTURE = auto()  # a cut, or something large that appears or goes at once
    DETAIL = auto()  # something small that does so, such as a word
    REST = auto()  # the picture has stopped changing, and is not as it was
    STIR = auto()  # motion begins
    TIME = auto()  # motion goes on, and the last look is nearly a second old


class Watcher:
    """Learns how much each part of the picture moves, so that only the unusual stands out."""

    def __init__(self) -> None:
        self._usual: Floats | float = 0.0
        self._recent: Floats | float = 0.0
        self._is_alert = False

    def stay_alert(self) -> None:
        """The last look found new words or an earlier scene, so what changed was not motion."""
        self._is_alert = True

    def watch(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Change | None]]:
        """Every frame, with the reason to look at it if there is one."""
        pairs = pairwise(chain(frames, [None]))
        first, following = next(pairs)
        assert first
        yield first, Change.PICTURE
        previous = looked = settled = first
        for frame, following in pairs:
            assert frame
            self._forget(frame.start - previous.start)
            difference = _difference(previous.glimpse, frame.glimpse)
            moves = difference.max() > _STILL  # many videos repeat frames
            if moves or _difference(settled.glimpse, frame.glimpse).max() > _STILL:
                settled = frame
            change, motion = None, None
            if difference.mean() > _CUT and is_another_shot(previous.glimpse, frame.glimpse):
                change = Change.PICTURE
            elif moves:
                motion = _moved(previous.glimpse, frame.glimpse, difference)
                change = self._sudden(motion, previous, frame, following or frame)
            change = change or _gradual(frame, looked, settled)
            self._is_alert = False
            yield frame, change
            if motion is not None and not self._is_alert:
                self._learn(_spread(motion))
            previous, looked = frame, frame if change else looked

    def _sudden(
        self, moved: Floats, previous: Frame, frame: Frame, following: Frame
    ) -> Change | None:
        unusual = moved > _NOISE + _SURPRISE * self._usual
        if not unusual.any():
            return None
        # Motion goes on in the next frame. What appears either stays, or leaves things as before.
        onward = np.minimum(
            *(_spread(_moved(each.glimpse, following.glimpse)) for each in (previous, frame))
        )
        jumped = unusual & (moved > _NOISE + _SURPRISE * onward)
        if not (jumped.any() or unusual[..., 1].any()):
            return None  # things only move, a little faster than they did
        if jumped[..., 1].mean() > _INSET:
            return Change.PICTURE
        is_alone = jumped.any() and (moved[..., 0] > _STILL).mean() < _INSET
        is_clear = (jumped[..., 1] & (moved[..., 1] > _JERK)).any()
        return Change.DETAIL if is_alone or is_clear else Change.STIR

    def _learn(self, motion: Floats) -> None:
        """One change by itself teaches nothing: a new caption must not hide the next."""
        self._usual = np.maximum(self._usual, np.minimum(self._recent, motion))
        self._recent = np.maximum(self._recent, motion)

    def _forget(self, seconds: float) -> None:
        self._usual *= 0.5 ** (seconds / _USUAL_HALF_LIFE)
        self._recent *= 0.5 ** (seconds / _RECENT_HALF_LIFE)


def _gradual(frame: Frame, looked: Frame, settled: Frame) -> Change | None:
    is_due = frame.end - looked.start > _LONGEST_GAP
    is_at_rest = frame.end - settled.start >= _PAUSE
    has_just_settled = is_at_rest and settled.start > looked.start
    if not (is_due or has_just_settled) or is_identical(looked.glimpse, frame.glimpse):
        return None
    return Change.REST if is_at_rest else Change.TIME


def _moved(before: Glimpse, after: Glimpse, difference: Floats | None = None) -> Floats:
    """(rows, columns, 2): each cell's change, and the part of it that no small motion explains."""
    difference = _difference(before, after) if difference is None else difference
    return np.asarray(cv2.merge([difference, _cells(unexplained(before, after))]))


def _difference(before: Glimpse, after: Glimpse) -> Floats:
    return _cells(cv2.absdiff(before, after))


def _cells(pixels: cv2.typing.MatLike) -> Floats:
    """The means of squares of four by four. Halving is what OpenCV does fastest."""
    for _ in range(2):
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels.astype(np.float32)


def _spread(moved: Floats) -> Floats:
    """What moves in one cell will next move in those around it."""
    return np.asarray(cv2.dilate(moved, _AROUND))
