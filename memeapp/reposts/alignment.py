"""Finds where one meme's picture lies in another's, and how well the two agree there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.reposts.warps import Warp, laid_over, moved, onto, refined, softened
from memeapp.schema.results import Box

_PROMISING, _CERTAIN = 0.35, 0.85
_ZOOMS = 1.045 ** np.arange(-5, 6)
_REACH = (0.3, 0.3, 8, 8)


@dataclass(frozen=True)
class Overlay:
    """A repost laid over the original's relief."""

    original: Fingerprint
    warp: Warp  # from the original's pixels to the repost's
    ours: Floats  # the original's relief, and the repost's on the same cells
    theirs: Floats
    shared: NDArray[np.bool_]  # the cells that both show

    @property
    def likeness(self) -> float:
        return _cosine(self.ours[self.shared], self.theirs[self.shared])

    @property
    def altered(self) -> float:
        """The share of the cells around which the two show different things."""
        gaps = np.square(self.ours - self.theirs) * self.shared
        return float((cv2.blur(gaps, (5, 5)) > 0.3).sum() / max(1, self.shared.sum()))

    def likeness_in(self, box: Sequence[float]) -> float:
        """The likeness within a box of the original."""
        cells = _slices(moved(box, np.linalg.inv(_from_cells(self.original))))
        shared = self.shared[cells]
        return _cosine(self.ours[cells][shared], self.theirs[cells][shared])


def overlay(
    original: Fingerprint, repost: Fingerprint, anchors: Sequence[tuple[Box, Box]], search: bool
) -> Overlay:
    """The best fit. `anchors` are boxes that may show the same thing, such as a line of text.

    With `search`, or where a guess is promising, other zooms and places are tried as well.
    """
    blur = 1.6 if original.coarse != repost.coarse else 0.7
    ours, theirs = (
        softened(each.relief, 0.7 if each.coarse else blur) for each in (original, repost)
    )
    to_pixels, to_cells = _from_cells(original), np.linalg.inv(_from_cells(repost))
    interiors = _interior(ours), _interior(theirs)

    def laid(cells: Warp) -> Overlay:
        warp = np.linalg.inv(to_cells) @ cells @ np.linalg.inv(to_pixels)
        shared = laid_over(ours, interiors[1], cells) * interiors[0] > 0.9
        return Overlay(original, warp, ours, laid_over(ours, theirs, cells), shared)

    def best(guesses: Sequence[Warp]) -> Overlay:
        fit, cells = max(((laid(each), each) for each in guesses), key=lambda p: _merit(p[0]))
        if fit.likeness < _PROMISING:
            return fit
        return max(fit, laid(refined(ours, theirs, cells, interiors, _REACH)), key=_merit)

    wholes = (0, 0, *original.size), (0, 0, *repost.size)
    pairs = [(original.content, repost.content), (original.panel, repost.panel), wholes, *anchors]
    guesses = [to_cells @ onto(*pair, flip) @ to_pixels for pair in pairs for flip in (False, True)]
    fit = best(guesses)
    worth_it = (search or fit.likeness >= _PROMISING) and _merit(fit) < _CERTAIN
    if worth_it and (found := list(_searched(ours, theirs, guesses[:4]))):
        fit = max(fit, best(found), key=_merit)
    return _evened(fit, repost, float(np.sqrt(abs(np.linalg.det(to_cells @ fit.warp @ to_pixels)))))


def _evened(fit: Overlay, repost: Fingerprint, scale: float) -> Overlay:
    """In a screenshot the meme has fewer cells, so less detail, and the screen shows in its rim."""
    around = moved(repost.content, np.linalg.inv(fit.warp @ _from_cells(fit.original)))
    rows, columns = fit.ours.shape
    framed = np.array([-around[0], -around[1], around[2] - columns, around[3] - rows]) > 1
    left, top, right, bottom = (framed * min(8, round(5.5 / scale))).tolist()
    inside = np.zeros_like(fit.shared)
    inside[top : rows - bottom, left : columns - right] = True
    fit = replace(fit, shared=fit.shared & inside)
    if scale > 0.9:
        return fit
    blurred = softened(fit.ours, np.sqrt(1 / scale**2 - 1))
    sharpened = fit.theirs - 0.5 * softened(fit.theirs, 3)
    return replace(fit, ours=blurred, theirs=sharpened)


def _merit(fit: Overlay) -> float:
    """A sliver agrees with anything."""
    return fit.likeness * min(1.0, float(fit.shared.mean()) / 0.45)


def _searched(ours: Floats, theirs: Floats, guesses: Sequence[Warp]) -> Iterator[Warp]:
    """For each guess at the scale, the zoom and place at which our middle fits best."""
    rows, columns = ours.shape
    for guess in guesses:
        flip = guess[0, 0] < 0
        middle = ours[rows // 5 : rows - rows // 5, columns // 5 : columns - columns // 5]
        box = columns // 5, rows // 5, columns - columns // 5, rows - rows // 5
        middle = np.ascontiguousarray(middle[:, ::-1] if flip else middle)
        fits = []
        for zoom in _ZOOMS:
            width, height = (
                (abs(guess.diagonal()[:2]) * zoom * middle.shape[::-1]).round().astype(int)
            )
            if 6 <= width <= theirs.shape[1] and 6 <= height <= theirs.shape[0]:
                scores = cv2.matchTemplate(
                    theirs, cv2.resize(middle, (width, height)), cv2.TM_CCORR_NORMED
                )
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                fits.append((score, (x, y, x + width, y + height)))
        if fits:
            yield onto(
                np.subtract(box, 0.5).tolist(), np.subtract(max(fits)[1], 0.5).tolist(), flip
            )


def _slices(box: NDArray[np.floating[Any]]) -> tuple[slice, slice]:
    left, top, right, bottom = np.add(box, (0.5, 0.5, 1.5, 1.5)).clip(0).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _from_cells(fingerprint: Fingerprint) -> Warp:
    rows, columns = fingerprint.relief.shape
    return onto((-0.5, -0.5, columns - 0.5, rows - 0.5), fingerprint.content)


def _interior(relief: Floats) -> Floats:
    """The rim's relief depends on what lies around the picture."""
    inside = np.zeros_like(relief)
    inside[2:-2, 2:-2] = 1
    return inside


def _cosine(first: Floats, second: Floats) -> float:
    return float(first @ second) / max(1e-6, float(np.sqrt((first @ first) * (second @ second))))
