"""Finds where one meme's picture lies in another's, and how well the two agree there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats
from memeapp.reposts.fingerprint import FINER, Fingerprint
from memeapp.schema.results import Box

Warp = NDArray[np.floating[Any]]  # (3, 3), on columns (x, y, 1)
_PROMISING, _CERTAIN = 0.35, 0.85
WELL_READ = 0.97
_ZOOMS = 1.045 ** np.arange(-5, 6)
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)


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
        _softened(each.relief, 0.7 if each.coarse else blur) for each in (original, repost)
    )
    to_pixels, to_cells = _from_cells(original), np.linalg.inv(_from_cells(repost))

    def laid(cells: Warp) -> Overlay:
        warp = np.linalg.inv(to_cells) @ cells @ np.linalg.inv(to_pixels)
        return Overlay(original, warp, ours, *_laid_over(ours, theirs, cells))

    def best(guesses: Sequence[Warp]) -> Overlay:
        fit, cells = max(((laid(each), each) for each in guesses), key=lambda p: _merit(p[0]))
        if fit.likeness < _PROMISING:
            return fit
        return max(fit, laid(_refined(ours, theirs, cells)), key=_merit)

    wholes = (0, 0, *original.size), (0, 0, *repost.size)
    pairs = [(original.content, repost.content), (original.panel, repost.panel), wholes, *anchors]
    guesses = [
        to_cells @ _onto(*pair, flip) @ to_pixels for pair in pairs for flip in (False, True)
    ]
    fit = best(guesses)
    worth_it = (search or fit.likeness >= _PROMISING) and _merit(fit) < _CERTAIN
    if worth_it and (found := list(_searched(ours, theirs, guesses[:4]))):
        fit = max(fit, best(found), key=_merit)
    return _evened(fit, repost, float(np.sqrt(abs(np.linalg.det(to_cells @ fit.warp @ to_pixels)))))


def strokes_gap(original: Fingerprint, repost: Fingerprint, fit: Overlay) -> float:
    """How much the fine detail differs where it differs most, outside the lines that were read."""
    if original.strokes is None or repost.strokes is None:
        return np.inf
    ours, theirs = (_softened(each, 0.7) for each in (original.strokes, repost.strokes))
    to_pixels, from_theirs = _from_cells(original, FINER), _from_cells(repost, FINER)
    cells = _refined(ours, theirs, np.linalg.inv(from_theirs) @ fit.warp @ to_pixels)
    over, shared = _laid_over(ours, theirs, cells)
    for each, warp in ((original, np.eye(3)), (repost, np.linalg.inv(fit.warp))):
        for line in each.lines:
            if line.score >= WELL_READ:
                shared[_slices(moved(line.box, np.linalg.inv(to_pixels) @ warp))] = False
    return float(cv2.blur(np.square(ours - over) * shared, (7, 5)).max())


def moved(box: Sequence[float], warp: Warp) -> NDArray[np.float64]:
    corners = warp[:2, :2] @ np.reshape(box, (2, 2)).T + warp[:2, 2:]
    return np.sort(corners, axis=1).T.ravel()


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
    blurred = _softened(fit.ours, np.sqrt(1 / scale**2 - 1))
    sharpened = fit.theirs - 0.5 * _softened(fit.theirs, 3)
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
            yield _onto(
                np.subtract(box, 0.5).tolist(), np.subtract(max(fits)[1], 0.5).tolist(), flip
            )


def _refined(ours: Floats, theirs: Floats, cells: Warp) -> Warp:
    everywhere = np.ones(theirs.shape, np.uint8)
    try:
        _, found = cv2.findTransformECC(
            ours, theirs, cells[:2].astype(np.float32), cv2.MOTION_AFFINE, _STEPS, everywhere, 1
        )
    except cv2.error:  # it did not converge
        return cells
    # Reposts are not turned or sheared: keep the scales, and where the centre lands.
    centre = np.array(ours.shape[::-1]) / 2
    scales = found.diagonal().astype(float)
    if not (abs(scales / cells.diagonal()[:2] - 1) < 0.3).all():
        return cells
    x, y = found[:, :2] @ centre + found[:, 2] - scales * centre
    return np.array([[scales[0], 0, x], [0, scales[1], y], [0, 0, 1]])


def _onto(source: Sequence[float], target: Sequence[float], flip: bool = False) -> Warp:
    left, top, right, bottom = target
    if flip:
        left, right = right, left
    across, down = (
        (right - left) / (source[2] - source[0]),
        (bottom - top) / (source[3] - source[1]),
    )
    return np.array(
        [[across, 0, left - across * source[0]], [0, down, top - down * source[1]], [0, 0, 1]]
    )


def _laid_over(ours: Floats, theirs: Floats, cells: Warp) -> tuple[Floats, NDArray[np.bool_]]:
    """Theirs on our cells, and which cells both show."""
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, ours.shape[::-1]
    over, inside = (
        np.asarray(cv2.warpAffine(layer, cells[:2], size, flags=flags), np.float32)
        for layer in (theirs, _interior(theirs))
    )
    return over, inside * _interior(ours) > 0.9


def _slices(box: NDArray[np.floating[Any]]) -> tuple[slice, slice]:
    left, top, right, bottom = np.add(box, (0.5, 0.5, 1.5, 1.5)).clip(0).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _from_cells(fingerprint: Fingerprint, finer: int = 1) -> Warp:
    rows, columns = (finer * count for count in fingerprint.relief.shape)
    return _onto((-0.5, -0.5, columns - 0.5, rows - 0.5), fingerprint.content)


def _softened(relief: NDArray[Any], sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(relief.astype(np.float32), (0, 0), sigma), np.float32)


def _interior(relief: Floats) -> Floats:
    """The rim's relief depends on what lies around the picture."""
    inside = np.zeros_like(relief)
    inside[2:-2, 2:-2] = 1
    return inside


def _cosine(first: Floats, second: Floats) -> float:
    return float(first @ second) / max(1e-6, float(np.sqrt((first @ first) * (second @ second))))
