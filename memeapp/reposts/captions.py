"""Whether two memes whose pictures agree also say the same, compared line over line.

Every word that differs needs an excuse: it was misread, cropped off or overlooked, or it belongs to
a watermark or to the screen around the meme.
"""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from memeapp.reposts.alignment import Overlay, moved
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.lines import (
    Placed,
    Word,
    differences,
    overlap,
    placed_lines,
    placed_words,
    rows_of,
)
from memeapp.reposts.words import are_real, is_slip, negations, skeleton, words_of

_GUESS, _SURE = 0.9, 0.975  # a line's score
_MOST_UNSEEN = 0.7  # of the caption's letters
# The likeness of the pictures under some words, for them to be there in both: outlined letters
# hardly show in a relief, so words that were read clearly need nearly all.
_ALIKE, _CLOSE, _IDENTICAL = 0.88, 0.94, 0.975
_SMALL = 0.085  # a watermark's height, of the side of a square as large as the meme
_SCREEN_TYPE = 0.07  # a phone's lettering, of its width
_PHONE_SHAPE = 1.7
_SIGNATURE = re.compile(r"@\w|\bww+\b|\w\.(?:com?|net|org)\b|com/", re.I)


def say_the_same(original: Fingerprint, repost: Fingerprint, fit: Overlay) -> bool:
    if any(not any(line.box) for line in (*original.lines, *repost.lines)):
        return _same_without_places(original, repost)
    return _Comparison(original, repost, fit).agrees()


def _same_without_places(original: Fingerprint, repost: Fingerprint) -> bool:
    """A caption that was typed has no boxes, so nothing but a slip is excused."""
    ours, theirs = (words_of(each.caption) for each in (original, repost))
    score = min(line.score for line in (*original.lines, *repost.lines))
    return all(is_slip(ours[a], theirs[b], max(score, _SURE)) for a, b in differences(ours, theirs))


class _Comparison:
    def __init__(self, original: Fingerprint, repost: Fingerprint, fit: Overlay) -> None:
        back = np.linalg.inv(fit.warp)
        self.fit = fit
        self.ours, self.theirs = placed_lines(original, np.eye(3)), placed_lines(repost, back)
        self.our_frame = (0.0, 0.0, *map(float, original.size))
        self.their_frame = tuple(moved((0, 0, *repost.size), back).tolist())
        self.contents = original.content, tuple(moved(repost.content, back).tolist())
        self.side = math.sqrt(math.prod(original.size))
        captions = [line for line in self.ours if line.line.role == "caption"]
        heights = [line.height for line in captions for _ in "".join(line.words)]
        self.lettering = float(np.median(heights or [0]))
        known = [are_real([word]) for word in words_of(original.caption)]
        self.english = sum(known) >= 0.75 * len(known)
        scores = [line.line.score for line in captions for _ in "".join(line.words)]
        self.legible = bool(np.median(scores or [1]) >= _GUESS)
        self.agreed = self.unseen = 0  # letters; the unseen ones were cropped off or garbled

    def agrees(self) -> bool:
        screen = self._screen()
        rows = rows_of(self.ours, [line for line in self.theirs if line not in screen])
        return all(self._row_agrees(*row) for row in rows) and (
            self.unseen <= _MOST_UNSEEN * (self.unseen + self.agreed)
        )

    def _screen(self) -> list[Placed]:
        """The lines around the meme, if it is in a screenshot. Otherwise they are a new caption."""
        around = [line for line in self.theirs if line.lost(self.contents[0]) > 0.7]
        around = [line for line in around if not any(overlap(line, ours) for ours in self.ours)]
        left, top, right, bottom = self.their_frame
        above = sum(line.top < self.contents[0][1] for line in around)
        phone = bottom - top > _PHONE_SHAPE * (right - left) and 0 < above < len(around)
        if not phone and not any(line.line.role == "furniture" for line in around):
            return []
        return [line for line in around if line.height < _SCREEN_TYPE * (right - left)]

    def _row_agrees(self, ours: list[Placed], theirs: list[Placed]) -> bool:
        if not ours or not theirs:
            return all(self._may_be_missing(line, bool(ours)) for line in ours or theirs)
        first, second = placed_words(ours), placed_words(theirs)
        spans = list(differences([w.text for w in first], [w.text for w in second]))
        self.agreed += sum(len(word.text) for word in first if word.line.line.role == "caption")
        intact = 1 - sum(a.stop - a.start for a, _ in spans) / len(first)
        return all(self._excused(first[a], second[b], [*ours, *theirs], intact) for a, b in spans)

    def _may_be_missing(self, line: Placed, is_ours: bool) -> bool:
        """A whole line that only one of the two has."""
        if line.line.role != "caption" or self._is_mark(line) or self._is_clutter(line):
            return True
        denies = negations(line.words) > 0
        frame = self.their_frame if is_ours else self.our_frame
        lost = line.lost(frame)
        if lost > 0.2 or self._cut_at_side(placed_words([line]), [], frame, denies):
            self.unseen += len("".join(line.words))
            if lost > 0.95:  # a line that is gone without trace may never have been there
                return is_ours and not denies
            return not denies or len(line.words) > 1
        clear = denies or (line.line.score >= _SURE and are_real(line.words) and not _is_sign(line))
        return self.fit.likeness_in(line.box) >= (_IDENTICAL if clear else self._least_likeness)

    def _excused(
        self, ours: list[Word], theirs: list[Word], row: list[Placed], intact: float
    ) -> bool:
        """Words that differ within a line. `intact` is the share of its words that do not."""
        first, second = [word.text for word in ours], [word.text for word in theirs]
        lines = {word.line for word in (*ours, *theirs)}
        score = min(line.line.score for line in row)
        real = are_real(first) and are_real(second)
        turned = negations(first) != negations(second)
        if (
            is_slip(first, second, score if self.legible else max(score, _SURE))
            or all(line.line.role != "caption" for line in lines)
            or self._cut_at_side(ours, second, self.their_frame, turned)
            or self._cut_at_side(theirs, first, self.our_frame, turned)
        ):
            return True
        if turned and real and intact >= 0.5:
            return False
        if all(map(self._is_mark, lines)) and (
            len(row) > 2
            if not (first and second)
            else not intact and all(map(self._in_corner, lines))
        ):
            return True
        if not turned and any(map(self._is_clutter, lines)) and all(map(self._is_minor, lines)):
            return True
        lost = max(line.lost(frame) for line in row for frame in (self.our_frame, self.their_frame))
        garbled = score < _GUESS or (score < _SURE and not real)
        if self.legible:
            self.unseen += len("".join(first))
            self.agreed -= len("".join(first))
        if lost > 0.4 or (lost > 0.1 and garbled and not real):
            return True
        # A watermark across a caption is read as part of it, and garbles more than a letter or two.
        signed = any(_SIGNATURE.search(line.line.text) for line in lines)
        overwritten = (
            first and not are_real(second) and len("".join(second)) > len("".join(first)) + 2
        )
        if not (garbled or signed or (overwritten and not turned)):
            return False
        boxes = [(w.left, w.line.top, w.right, w.line.bottom) for w in (*ours, *theirs)]
        around = (*np.min(boxes, 0)[:2], *np.max(boxes, 0)[2:])
        least = (
            self._least_likeness if score < _GUESS or signed else max(_CLOSE, self._least_likeness)
        )
        return self.fit.likeness_in(around) >= least

    @property
    def _least_likeness(self) -> float:
        """Under words that were badly read. In a script that the OCR lacks, they all are."""
        return _ALIKE if self.legible else _IDENTICAL

    def _is_clutter(self, line: Placed) -> bool:
        """Texture, a logo, an emoji, or print too small to read, beside a caption that was read."""
        doubtful = line.line.score < _GUESS or _is_sign(line)
        return doubtful and not are_real(line.words) and self._is_minor(line)

    def _is_minor(self, line: Placed) -> bool:
        return _is_sign(line) or (
            self.legible and (line.height < 0.8 * self.lettering or len(line.words) < 3)
        )

    def _cut_at_side(
        self, words: list[Word], rest: list[str], frame: Sequence[float], turned: bool
    ) -> bool:
        """Whether `rest` is what the edge of a frame leaves of some words."""
        if not words:
            return False
        whole, left = skeleton([word.text for word in words]), skeleton(rest)
        letter = sum(word.right - word.left for word in words) / len(whole)
        outside = sum(
            max(0, min(word.right, frame[0]) - word.left)
            + max(0, word.right - max(word.left, frame[2]))
            for word in words
        ) / max(letter, 1e-6)
        if outside < 0.25 or (turned and not left) or len(left) > len(whole) + 1:
            return False
        kept = sum(block.size for block in SequenceMatcher(None, whole, left).get_matching_blocks())
        return len(whole) - kept <= outside + 1.5 and len(left) - kept <= 1 + (len(left) > 4)

    def _is_mark(self, line: Placed) -> bool:
        """A few words, so small or so far aside that they sign the meme and are no part of it."""
        if negations(line.words) or len(line.words) > 4 or line.height > _SMALL * self.side:
            return False
        if _SIGNATURE.search(line.line.text) or line.height < 0.6 * self.lettering:
            return True
        if self.english and not are_real(line.words):
            return len(line.words) <= 3 and (self._in_corner(line) or line.height < self.lettering)
        return len(line.words) <= 2 and self._in_corner(line) and not self._continues(line)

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
        for left, top, right, bottom in (self.our_frame, self.their_frame, *self.contents):
            near_side = min(line.left - left, right - line.right) < 0.05 * (right - left)
            near_end = min(line.top - top, bottom - line.bottom) < 0.03 * (bottom - top)
            if near_side and near_end and line.right - line.left < 0.5 * (right - left):
                return True
        return False


def _is_sign(line: Placed) -> bool:
    """Mostly a logo, or a shape that looks like a letter."""
    return len("".join(line.words)) == 1
