"""Whether two memes whose pictures agree also say the same, compared line over line.

Where the two readings differ, the letters' shapes decide whether the OCR slipped. Words that really
differ must be cropped off, or lie under a watermark.
"""

from collections.abc import Sequence

from memeapp.reposts.alignment import Overlay
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.lettering import Lettering, lettering
from memeapp.reposts.lines import (
    Placed,
    Word,
    around,
    differences,
    placed_words,
    rows_of,
    texts,
    whole,
)
from memeapp.reposts.pairs import SIGNATURE, UNREAD, Pair
from memeapp.reposts.words import CERTAIN, are_real, is_slip, negations, words_of

_SHAKY, _SURE = 0.95, 0.975  # a line's score
_MOST_UNSEEN = 0.65  # of the caption's letters
_WHOLE = 0.85  # of a word
_LEGIBLE = 0.2  # of a line's height: a crop that leaves less leaves only its margin
# How much the shapes may differ: where two sure readings have other words, where one lacks a word
# or is cut, where one is doubtful, and under a watermark.
_SWAPPED, _OVERLOOKED, _MISREAD, _UNDER_A_MARK = 0.05, 0.18, 0.3, 0.38
# The likeness of the reliefs under words that only one has ink for, for them to be there in both.
# Outlined letters hardly show in a relief, so words that are large or clear need nearly all.
_ALIKE, _IDENTICAL = 0.88, 0.975
_LARGE = 0.06  # a line's height, of the meme's side
Change = tuple[list[Word], list[Word]]  # the original's words, and the repost's in their place


def say_the_same(original: Fingerprint, repost: Fingerprint, fit: Overlay) -> bool:
    if any(not any(line.box) for line in (*original.lines, *repost.lines)):
        return _same_without_places(original, repost)
    return _Comparison(original, repost, fit).agrees()


def _same_without_places(original: Fingerprint, repost: Fingerprint) -> bool:
    """A caption that was typed has no boxes, so nothing but a slip is excused."""
    ours, theirs = (words_of(each.caption) for each in (original, repost))
    score = min(line.score for line in (*original.lines, *repost.lines))
    return not (original.unreadable or repost.unreadable) and all(
        is_slip(ours[a], theirs[b], score) for a, b in differences(ours, theirs)
    )


class _Comparison:
    def __init__(self, original: Fingerprint, repost: Fingerprint, fit: Overlay) -> None:
        self._pair, self._fit = Pair(original, repost, fit.warp), fit
        self._inks, self._letterings = (original.inks, repost.inks), dict[Placed, Lettering]()
        self._unseen = 0  # letters of the original's caption

    def agrees(self) -> bool:
        pair = self._pair
        rows = (pair.without_asides(*row) for row in rows_of(pair.ours, pair.theirs))
        letters = sum(len("".join(line.words) or UNREAD) for line in pair.captions)
        return all(self._row_agrees(*row) for row in rows) and (
            self._unseen <= _MOST_UNSEEN * letters
        )

    def _row_agrees(self, ours: list[Placed], theirs: list[Placed]) -> bool:
        first, second = placed_words(ours), placed_words(theirs)
        score = min((line.line.score for line in (*ours, *theirs)), default=1)
        changes = [
            (first[a], second[b])
            for a, b in differences(texts(first), texts(second))
            if not (self._pair.english and is_slip(texts(first[a]), texts(second[b]), score))
        ]
        changes += [([whole(line)], []) for line in ours if not line.words]
        changes += [([], [whole(line)]) for line in theirs if not line.words]
        return all(self._looks_the_same(*change, [*ours, *theirs]) for change in changes) or (
            self._is_overwritten(ours, theirs, changes)
        )

    def _looks_the_same(self, before: list[Word], after: list[Word], row: list[Placed]) -> bool:
        """Whether the pictures agree where the readings do not, as far as both show the place."""
        words = [word.within(row) for word in (*before, *after)]
        score = min(word.line.line.score for word in (*before, *after))
        is_real = are_real(texts(words))
        is_sure = score >= (_SURE if is_real else CERTAIN)
        # No likeness of shapes outweighs a "not" that was well read, and that both could show.
        if negations(texts(before)) != negations(texts(after)) and any(
            negations([x.text]) and x.line.line.score >= _SHAKY and self._shown(x) > _WHOLE
            for x in (*before, *after)
        ):
            return False
        inkless = [word for word in words if not self._is_inked(word)]
        unseen = [word for word in inkless if self._shown(word) < 0.5]
        # What is gone without trace may never have been there.
        if negations(texts(inkless)) or any(
            x.line.lost(self._pair.our_frame) > 0.5 for x in unseen
        ):
            return False
        self._unseen += sum(len(x.text or UNREAD) for x in unseen if x.line in self._pair.captions)
        if missed := [word for word in inkless if word not in unseen]:
            is_plain = is_sure or any(map(self._is_large, missed))
            if self._fit.likeness_in(around(missed)) < (_IDENTICAL if is_plain else _ALIKE):
                return False
        is_swap = is_real and bool(before and after) and min(map(self._shown, words)) > _WHOLE
        most = _MISREAD if not is_sure else _SWAPPED if is_swap else _OVERLOOKED
        return all(self._lettering(word.line).gap <= most for word in words)

    def _is_overwritten(
        self, ours: list[Placed], theirs: list[Placed], changes: Sequence[Change]
    ) -> bool:
        """A watermark across a line is read as part of it, and the line shows through it."""
        added = texts([word for _, after in changes for word in after])
        denies = any(negations(texts([*before, *after])) for before, after in changes)
        is_whole = all(line.lost(self._pair.their_frame) <= 0.2 for line in ours)
        if not (self._pair.english and ours and added and is_whole) or denies:
            return False
        score = min(line.line.score for line in theirs)
        is_signed = any(SIGNATURE.search(line.line.text) for line in theirs)
        is_garbled = score < (_SHAKY if are_real(added) else CERTAIN)
        stands_out = is_signed or max(x.height for x in theirs) > 1.15 * max(x.height for x in ours)
        return (is_signed or is_garbled) and all(
            shapes.known.any() and (shapes.usual_gap if stands_out else shapes.gap) <= _UNDER_A_MARK
            for shapes in map(self._lettering, ours)
        )

    def _lettering(self, line: Placed) -> Lettering:
        if line not in self._letterings:
            self._letterings[line] = lettering(*self._inks, self._fit.warp, line.box, line.size)
        return self._letterings[line]

    def _shown(self, word: Word) -> float:
        return min(word.shown(self._pair.our_frame), word.shown(self._pair.their_frame))

    def _is_inked(self, word: Word) -> bool:
        """If one of the two is mirrored, a word's place may count from either end of its line."""
        shapes, ends = self._lettering(word.line), word.line.left + word.line.right
        seen = shapes.seen(word.left, word.right)
        if self._fit.warp[0, 0] < 0:
            seen = min(seen, shapes.seen(ends - word.right, ends - word.left))
        return seen >= max(_LEGIBLE, self._shown(word) / 2)

    def _is_large(self, word: Word) -> bool:
        return word.line.height > _LARGE * self._pair.side
