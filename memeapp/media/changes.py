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
_CELL = 4  # pixels of a glimpse; changes are measured in squares of this side
_NOISE = 8  # a cell's mean change that compression can cause
_STILL = 3  # and one that counts as none
_SURPRISE = 2.5  # times the change that is usual in that place
_HALF_LIFE = 0.7  # seconds, of the memory of what is usual
_MOTION_GAP = 0.25  # seconds; changes so close together are motion, and so long a pause is rest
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
        self._last_change: tuple[Floats | float, float] = (0.0, 0.0)  # and when it was
        self._is_alert = False

    def stay_alert(self) -> None:
        """The last look found new words or an earlier scene, so what changed was not mere motion."""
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
            moved = _moved(previous.glimpse, frame.glimpse)
            self._usual *= 0.5 ** ((frame.start - previous.start) / _HALF_LIFE)
            is_cut = moved[0].mean() > _CUT and is_another_shot(previous.glimpse, frame.glimpse)
            sudden = None if is_cut else self._sudden(moved, previous, frame, following or frame)
            if settled is not previous:
                drifted = _cells(cv2.absdiff(settled.glimpse, frame.glimpse))
            else:
                drifted = moved[0]
            if drifted.max() > _STILL:
                settled = frame
            change = Change.PICTURE if is_cut else sudden or _gradual(frame, looked, settled)
            self._is_alert = False
            yield frame, change
            if not is_cut and not self._is_alert:
                self._learn(moved, frame.start)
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
        if jumped[1].mean() > _INSET:
            return Change.PICTURE
        return Change.DETAIL if jumped.any() else Change.STIR

    def _learn(self, moved: Floats, time: float) -> None:
        """One change by itself teaches nothing: a new caption must not hide the next."""
        if moved[0].max() > _STILL:  # many videos repeat frames
            (earlier, then), spread = self._last_change, _spread(moved)
            if time - then <= _MOTION_GAP:
                self._usual = np.maximum(self._usual, np.minimum(earlier, spread))
            self._last_change = spread, time


def _gradual(frame: Frame, looked: Frame, settled: Frame) -> Change | None:
    is_due = frame.end - looked.start > _LONGEST_GAP
    is_at_rest = frame.end - settled.start >= _MOTION_GAP
    has_just_settled = is_at_rest and settled.start > looked.start
    if not (is_due or has_just_settled) or is_identical(looked.glimpse, frame.glimpse):
        return None
    return Change.REST if is_at_rest else Change.TIME


def _moved(before: Glimpse, after: Glimpse) -> Floats:
    """(2, rows, columns): each cell's change, and the part of it that no small motion explains."""
    return np.stack([_cells(cv2.absdiff(before, after)), _cells(unexplained(before, after, 1))])


def _cells(pixels: cv2.typing.MatLike) -> Floats:
    means = cv2.blur(pixels, (_CELL, _CELL))[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
    return means.astype(np.float32)


def _spread(moved: Floats) -> Floats:
    """What moves in one cell will next move in those around it."""
    return np.stack([cv2.dilate(plane, _AROUND) for plane in moved])
