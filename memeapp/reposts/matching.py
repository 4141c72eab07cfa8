"""Whether one meme is a repost of another: the same picture, saying the same words."""

from collections.abc import Iterator
from itertools import islice

from rapidfuzz.distance import LCSseq

from memeapp.reposts.alignment import Overlay, overlay
from memeapp.reposts.captions import say_the_same
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.keys import shape_likeness
from memeapp.reposts.warps import moved
from memeapp.reposts.words import skeleton, words_of
from memeapp.schema.results import Box, Line

_LEAST_LIKENESS = 0.75
_MOST_ALTERED = 0.08  # of the area: room for a watermark, but not for another picture pasted in
_FEW_LETTERS, _MANY_LETTERS = 6, 40
_LEAST_SHAPE_LIKENESS = 0.85
_MOST_CROPPED = 0.24  # of the width or height
_ANCHORS = 2
_WELL_READ = 0.97  # a line's score


def is_repost(original: Fingerprint, repost: Fingerprint) -> bool:
    """Whether `repost` shows `original`, perhaps resized, cropped, mirrored, marked or framed.

    The order matters: a screenshot of a post shows the post's photograph, but not the reverse.
    """
    if original.blank or repost.blank:
        return False
    wordy = _share_words(original, repost)
    letters = min(sum(len(line.text) for line in _well_read(each)) for each in (original, repost))
    if not wordy and letters > _MANY_LETTERS:
        return False
    alike = shape_likeness(original, repost) >= _LEAST_SHAPE_LIKENESS
    anchors = list(islice(_anchors(original, repost), _ANCHORS))
    if not (alike or wordy or anchors):
        return False
    fit = overlay(original, repost, anchors, search=alike)
    if fit.likeness < _LEAST_LIKENESS or fit.altered > _MOST_ALTERED:
        return False
    return _mostly_shown(original, repost, fit) and say_the_same(original, repost, fit)


def same_meme(first: Fingerprint, second: Fingerprint) -> bool:
    """Whether either is a repost of the other."""
    return is_repost(first, second) or is_repost(second, first)


def _well_read(fingerprint: Fingerprint) -> list[Line]:
    return [x for x in fingerprint.lines if x.role == "caption" and x.score >= _WELL_READ]


def _share_words(original: Fingerprint, repost: Fingerprint) -> bool:
    """A quick look, before the pictures are laid over each other."""
    ours = words_of(" ".join(line.text for line in _well_read(original)))
    theirs = skeleton(words_of(" ".join(line.text for line in repost.lines)))
    shared = sum(len(word) for word in ours if len(word) > 2 and skeleton([word]) in theirs)
    return shared >= max(_FEW_LETTERS, 0.25 * len(skeleton(ours)))


def _anchors(original: Fingerprint, repost: Fingerprint) -> Iterator[tuple[Box, Box]]:
    """Squares on the lines that both have, the widest first: a line's height is read less well."""
    theirs = [(skeleton(words_of(line.text)), line.box) for line in repost.lines if any(line.box)]
    for line in sorted(original.lines, key=lambda line: line.box[0] - line.box[2]):
        letters = skeleton(words_of(line.text))
        for other, box in theirs:
            wide = min(line.box[2] - line.box[0], box[2] - box[0]) > 1
            if wide and len(letters) > 3 and LCSseq.normalized_similarity(letters, other) >= 0.9:
                yield _square(line.box), _square(box)
                break


def _square(box: Box) -> Box:
    left, top, right, bottom = box
    start = (top + bottom - (right - left)) // 2
    return left, start, right, start + right - left


def _mostly_shown(original: Fingerprint, repost: Fingerprint, fit: Overlay) -> bool:
    placed = moved(original.content, fit.warp).reshape(2, 2)
    shown = placed.clip(0, repost.size)
    whole = moved((0, 0, *original.size), fit.warp).reshape(2, 2)
    lost = (placed[1] - placed[0]) - (shown[1] - shown[0])
    return bool((lost <= _MOST_CROPPED * (whole[1] - whole[0])).all() and fit.shared.mean() > 0.2)
