"""Zooms and shifts between two grids. Reposts are not turned or sheared, but may be mirrored."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats

Warp = NDArray[np.floating[Any]]  # (3, 3), on columns (x, y, 1)
_MOST_STEPS, _STRIDE, _SETTLED = 12, 1.3, 0.03  # the last in cells
_LONGEST = np.array([0.05, 0.05, 1, 1])  # of one step


def moved(box: Sequence[float], warp: Warp) -> NDArray[np.float64]:
    corners = warp[:2, :2] @ np.reshape(box, (2, 2)).T + warp[:2, 2:]
    return np.sort(corners, axis=1).T.ravel()


def onto(source: Sequence[float], target: Sequence[float], flip: bool = False) -> Warp:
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


def laid_over(ours: Floats, theirs: Floats, cells: Warp) -> Floats:
    """Theirs on our cells."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(theirs, cells[:2], ours.shape[::-1], flags=flags), np.float32)


def softened(relief: NDArray[Any], sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(relief.astype(np.float32), (0, 0), sigma), np.float32)


def refined(
    ours: Floats, theirs: Floats, cells: Warp, known: tuple[Floats, Floats], reach: Sequence[float]
) -> Warp:
    """A close fit made closer, by Gauss-Newton steps over the cells that are `known` in both.

    `reach` limits the zoom across and down, then the shift across and down. OpenCV's own has no
    limits, and pushes what does not fit apart until nothing is left to compare.
    """
    ys, xs = np.nonzero(known[0])
    if not len(xs):
        return cells
    centre, limits = np.array([xs.mean(), ys.mean()]), np.array(reach)
    across, down = (slope[ys, xs] for slope in np.gradient(ours)[::-1])
    slopes = np.stack([across * (xs - centre[0]), down * (ys - centre[1]), across, down], 1)
    slopes *= limits > 0
    both, wanted, change, fit = np.dstack([theirs, known[1]]), ours[ys, xs], np.zeros(4), cells
    for _ in range(_MOST_STEPS):
        over, shown = laid_over(ours, both, fit)[ys, xs].T
        used = slopes * (shown > 0.99)[:, None]
        curvature = used.T @ used
        damping = (1e-3 * curvature[2:, 2:].trace() + 1e-9) * np.diag([10, 10, 1, 1])
        step = _STRIDE * np.linalg.solve(curvature + damping, used.T @ (wanted - over))
        before, change = change, (change + step.clip(-_LONGEST, _LONGEST)).clip(-limits, limits)
        zoom, (x, y) = change[:2], change[2:] - change[:2] * centre
        fit = cells @ np.array([[1 + zoom[0], 0, x], [0, 1 + zoom[1], y], [0, 0, 1]])
        if (abs(change - before) * (*centre, 1, 1)).max() < _SETTLED:
            break
    return fit
