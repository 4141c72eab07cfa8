"""Finds a clip's distinct scenes: each a picture and a caption, however often they come back."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

import numpy as np

from memeapp.media.changes import Change, Watcher
from memeapp.media.clips import Footage, Frame, Glimpse, is_blank
from memeapp.media.likeness import (
    has_same_writing,
    is_another_picture,
    is_another_shot,
    is_identical,
    is_mostly_identical,
)
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.strips import Strip
from memeapp.reposts.lines import differences
from memeapp.reposts.words import are_real, words_of
from memeapp.schema.results import Caption, Line

Locate = Callable[[Picture], Sequence[Strip]]
_FREE_READS, _READS_A_SECOND = 150, 3  # past these, a clip is looked at only once a second
_TYPING = 0.5  # seconds; a caption that grows sooner is being typed out
_FLEETING = 0.25  # seconds
_MISREAD = 2  # characters by which two readings of one caption may differ
_IN_MOTION = (Change.STIR, Change.TIME)


class ReadPicture(Picture):
    """A scene's picture, whose caption is known already."""

    def __init__(self, picture: Picture, caption: Caption) -> None:
        super().__init__(picture.pixels, picture.frame)
        self.caption = caption


@dataclass(eq=False)
class FoundScene:
    start: float  # of the frame that stands for it
    glimpse: Glimpse
    caption: Caption
    came_in_motion: bool
    spans: list[tuple[float, float]] = field(default_factory=list)  # seconds

    def __post_init__(self) -> None:
        self.letters = letters(self.caption.value)

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.spans)

    @property
    def weight(self) -> float:
        """How much it counts toward what the clip is like: a blank screen does not."""
        return 0.0 if not self.letters and is_blank(self.glimpse) else self.seconds

    @property
    def is_fleeting(self) -> bool:
        """It may be no more than a caption caught halfway through its entrance."""
        return self.came_in_motion and self.seconds < _FLEETING


class SceneFinder:
    """Holds two or three frames at a time, however long the clip is.

    `read` is the OCR, and `locate` its far cheaper search for where there is writing.
    """

    def __init__(self, read: Callable[[Picture], Caption], locate: Locate | None) -> None:
        self._read, self._locate = read, locate
        self._watcher = Watcher()
        self._scenes: list[FoundScene] = []
        self._words: set[str] = set()
        self._last_read: tuple[Picture, Caption] | None = None
        self._reads, self._last_look = 0, 0.0
        self.overwhelmed = False  # it changed too often for every change to be looked at

    def find(self, footage: Footage) -> Iterator[tuple[FoundScene, Picture]]:
        """Each scene once, when it first ends. Its `spans` grow until the clip ends."""
        current: FoundScene | None = None
        unreported: Picture | None = None
        began = 0.0
        for frame, change in self._watcher.watch(footage.frames()):
            if not change or not self._can_afford(frame):
                continue
            scene, picture = self._look(frame, change, current)
            if current and scene is not current:
                if unreported and picture and _is_typing(current, scene):
                    self._scenes.remove(current)
                else:
                    current.spans.append((began, frame.start))
                    began = frame.start
                    if unreported:
                        yield current, unreported
            if scene is not current:
                current, unreported = scene, picture
        assert current  # the first frame is always looked at
        current.spans.append((began, frame.end))
        if unreported:
            yield current, unreported

    def _can_afford(self, frame: Frame) -> bool:
        is_spent = self._reads > _FREE_READS + _READS_A_SECOND * frame.start
        if is_spent and frame.start - self._last_look < 1:
            self.overwhelmed = True
            return False
        self._last_look = frame.start
        return True

    def _look(
        self, frame: Frame, change: Change, current: FoundScene | None
    ) -> tuple[FoundScene, Picture | None]:
        """The frame's scene, and its picture if that scene is new."""
        for scene in self._scenes:
            if is_identical(scene.glimpse, frame.glimpse):
                if scene is not current:
                    self._last_read = None
                    self._watcher.stay_alert()
                return scene, None
        picture = frame.picture()
        if change is Change.REST and current:
            # Before a still camera every difference counts. One that has moved explains most.
            is_still = is_mostly_identical(current.glimpse, frame.glimpse)
            change = Change.PICTURE if is_still else Change.TIME
        is_unchanged = change in _IN_MOTION and self._has_same_writing(picture)
        caption = current.caption if current and is_unchanged else self._caption(picture)
        new = FoundScene(frame.start, frame.glimpse, caption, change in _IN_MOTION)
        if (
            current
            and change is Change.TIME
            and is_misreading(current.caption.value, caption.value)
        ):
            new.letters = current.letters
        for scene in [current, *self._scenes] if current else []:
            if scene.letters == new.letters and _shows_the_same(scene, frame, change):
                return scene, None
        if is_unchanged and self._last_read:  # the same strokes stand in the same places
            new = replace(new, caption=_in_frame(self._last_read[1], picture.frame))
        self._scenes.append(new)
        return new, picture

    def _caption(self, picture: Picture) -> Caption:
        caption = self._read(picture)
        self._last_read, self._reads = (picture, caption), self._reads + 1
        words = set(map(letters, caption.value.split()))
        if not words <= self._words:
            self._words |= words
            self._watcher.stay_alert()
        return caption

    def _has_same_writing(self, picture: Picture) -> bool:
        if self._last_read is None or self._locate is None:
            return False
        before, caption = self._last_read
        known = (_corners(line) for line in caption.lines if line.role == "caption")
        return has_same_writing(before, picture, known) and has_same_writing(
            before, picture, (strip.corners for strip in self._locate(picture))
        )


def letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _shows_the_same(scene: FoundScene, frame: Frame, change: Change) -> bool:
    """Where motion can account for a difference, only another shot is another picture."""
    is_another = is_another_picture if change is Change.PICTURE else is_another_shot
    return not is_another(scene.glimpse, frame.glimpse)


def _is_typing(earlier: FoundScene, later: FoundScene) -> bool:
    return (
        later.start - earlier.start < _TYPING
        and 0 < len(earlier.letters) < len(later.letters)
        and later.letters.startswith(earlier.letters)
        and not is_another_shot(earlier.glimpse, later.glimpse)
    )


def is_misreading(first: str, second: str) -> bool:
    """Whether these may be two readings of one caption. "Kiss" and "kill" are other words."""
    return _is_close(letters(first), letters(second)) and not _is_reworded(first, second)


def _is_reworded(first: str, second: str) -> bool:
    ours, theirs = words_of(first), words_of(second)
    return any(are_real([*ours[a], *theirs[b]]) for a, b in differences(ours, theirs))


def _is_close(first: str, second: str) -> bool:
    if min(len(first), len(second)) < 10 or abs(len(first) - len(second)) > _MISREAD:
        return False
    edits = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal") <= _MISREAD


def _in_frame(caption: Caption, frame: int) -> Caption:
    return replace(caption, lines=tuple(replace(line, frame=frame) for line in caption.lines))


def _corners(line: Line) -> Floats:
    left, top, right, bottom = line.box
    return np.array([[left, top], [right, top], [left, bottom]], np.float32)
