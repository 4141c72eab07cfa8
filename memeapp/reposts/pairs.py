"""Two overlaid memes' lines, and which are no part of what they say: marks, clutter, a screen."""

import math
import re

import numpy as np

from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.lines import Placed, overlap, placed_lines
from memeapp.reposts.warps import Warp, moved
from memeapp.reposts.words import are_real, negations, words_of

SIGNATURE = re.compile(r"@\w|\bww+\b|\w\.(?:com?|net|org)\b|com/", re.I)
UNREAD = "?" * 12  # what an unreadable line counts for, where letters are counted
_GUESS = 0.9  # a line's score
_SMALL = 0.085  # a watermark's height, of `side`
_SCREEN_TYPE = 0.085  # a phone's lettering, of its width
_PHONE_SHAPE = 1.7


class Pair:
    """The lines and frames of an original ("ours") and a repost, all in the original's pixels."""

    def __init__(self, original: Fingerprint, repost: Fingerprint, warp: Warp) -> None:
        back = np.linalg.inv(warp)
        self.our_frame = (0.0, 0.0, *map(float, original.size))
        self.their_frame = tuple(moved((0, 0, *repost.size), back).tolist())
        self._contents = original.content, tuple(moved(repost.content, back).tolist())
        self.side = math.sqrt(math.prod(original.size))  # of a square as large as the meme
        self.ours = placed_lines(original, np.eye(3))
        self.theirs = self._without_screen(placed_lines(repost, back))
        self.captions = [line for line in self.ours if line.line.role == "caption"]
        heights = [line.height for line in self.captions for _ in line.line.text or UNREAD]
        self._usual_height = float(np.median(heights or [0]))
        known = [are_real([word]) for word in words_of(original.caption)]
        self.english = sum(known) >= 0.75 * len(known) and not original.unreadable

    def without_asides(
        self, ours: list[Placed], theirs: list[Placed]
    ) -> tuple[list[Placed], list[Placed]]:
        """Of lines that lie over each other. A mark that both have may be a label, so it stays."""
        if not (ours and theirs):
            return list(filter(self._says_something, ours)), list(
                filter(self._says_something, theirs)
            )
        shared = {word for line in ours for word in line.words}
        shared &= {word for line in theirs for word in line.words}
        row = [*ours, *theirs]
        # One mark may have replaced another, but "Me" is no mark in place of "You".
        is_plain = all(line.line.role == "caption" and are_real(line.words) for line in row)
        if all(
            line.line.role == "furniture"
            or (line.line.role == "watermark" and len(line.words) < 4)
            or (not (shared or is_plain) and self._is_mark(line) and self._in_corner(line))
            for line in row
        ):
            return [], []
        added = [x for x in theirs if shared and shared.isdisjoint(x.words) and self._is_mark(x)]
        return ours, [line for line in theirs if line not in added]

    def _without_screen(self, theirs: list[Placed]) -> list[Placed]:
        """Lines around the meme belong to a screenshot, or else they are a new caption."""
        around = [line for line in theirs if line.lost(self._contents[0]) > 0.7]
        around = [line for line in around if not any(overlap(line, ours) for ours in self.ours)]
        left, top, right, bottom = self.their_frame
        above = sum(line.top < self._contents[0][1] for line in around)
        phone = bottom - top > _PHONE_SHAPE * (right - left) and 0 < above < len(around)
        if not phone and not any(line.line.role == "furniture" for line in around):
            return theirs
        return [x for x in theirs if x not in around or x.height >= _SCREEN_TYPE * (right - left)]

    def _says_something(self, line: Placed) -> bool:
        return line.line.role == "caption" and not (self._is_mark(line) or self._is_clutter(line))

    def _is_clutter(self, line: Placed) -> bool:
        """Texture, a logo, an emoji, or print too small to read, beside a caption that was read."""
        if len("".join(line.words)) == 1:
            return not negations(line.words)
        is_minor = line.height < 0.8 * self._usual_height or 0 < len(line.words) < 3
        is_real = bool(line.words) and are_real(line.words)
        return self.english and is_minor and line.line.score < _GUESS and not is_real

    def _is_mark(self, line: Placed) -> bool:
        """A few words, so small or so far aside that they sign the meme and are no part of it."""
        if negations(line.words) or len(line.words) > 4:
            return False
        if SIGNATURE.search(line.line.text):
            return line.height < 1.5 * _SMALL * self.side
        if line.height > _SMALL * self.side:
            return False
        if line.height < 0.6 * self._usual_height:
            return True
        if self.english and not are_real(line.words):
            return len(line.words) <= 3 and (
                self._in_corner(line) or line.height < self._usual_height
            )
        return 0 < len(line.words) <= 2 and self._in_corner(line) and not self._continues(line)

    def _continues(self, line: Placed) -> bool:
        """Whether it stands right above or below a line in the same type."""
        return any(
            abs(line.top - other.top) < 1.5 * line.height
            and 0.75 < line.height / max(1, other.height) < 1.33
            and min(line.right, other.right) > max(line.left, other.left)
            for other in (self.ours if line in self.ours else self.theirs)
            if other is not line
        )

    def _in_corner(self, line: Placed) -> bool:
        for left, top, right, bottom in (self.our_frame, self.their_frame, *self._contents):
            near_side = min(line.left - left, right - line.right) < 0.05 * (right - left)
            near_end = min(line.top - top, bottom - line.bottom) < 0.03 * (bottom - top)
            if near_side and near_end and line.right - line.left < 0.5 * (right - left):
                return True
        return False
