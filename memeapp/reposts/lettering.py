"""Lays the inks of two memes over each other along a line, and finds where its letters differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats
from memeapp.reposts.ink import Ink
from memeapp.reposts.warps import Warp, laid_over, moved, onto, refined, softened

# Lengths are in cells of the grid on which the two are compared.
_CELLS, _LONGEST_SIDE, _MOST_CELLS = 18, 2048, 40_000  # the first in a line's height
_SLACK = 4  # by which the fit of the pictures may be off
_REACH = (0.04, 0, 2, 1)
_WINDOW = (11, _CELLS)  # a letter or two
_BLUR, _COARSEST = 0.9, 4  # an ink with larger cells than the latter shows no letters
_FAINT = 6.0  # grey levels


@dataclass(frozen=True)
class Lettering:
    """By column, from the left."""

    places: NDArray[np.float64]  # in the original's pixels
    known: Floats  # the share of the line's height for which both have ink
    gaps: Floats  # 0 for the same shapes, and about 1 for unrelated ones

    def seen(self, left: float, right: float) -> float:
        known = self.known[(left <= self.places) & (self.places <= right)]
        return float(known.sum()) / max(1, len(known))

    @property
    def gap(self) -> float:
        return float(self.gaps.max())

    @property
    def usual_gap(self) -> float:
        """Large if a word was added or dropped, as that moves the others."""
        return float(np.median(self.gaps[self.known > 0]))


@dataclass(frozen=True)
class _Drawing:
    greys: Floats
    known: Floats  # 1 where an ink gave the grey
    grain: float  # the size of the inks' cells


def lettering(
    ours: Sequence[Ink], theirs: Sequence[Ink], warp: Warp, box: Sequence[float], size: float
) -> Lettering:
    """`box` holds letters of this `size`. `warp` leads from our pixels to theirs."""
    left, top, width, height = box[0], box[1], max(1, box[2] - box[0]), max(1, box[3] - box[1])
    cell = max(
        size / _CELLS, max(width, height) / _LONGEST_SIDE, math.sqrt(width * height / _MOST_CELLS)
    )
    columns, rows = (max(5, round(side / cell)) for side in (width, height))
    places = left + cell * (np.arange(columns) + 0.5)
    to_pixels = np.array([[cell, 0, left + cell / 2], [0, cell, top + cell / 2], [0, 0, 1]])
    first = _drawn(ours, to_pixels, columns, rows)
    wider = warp @ to_pixels @ _shifted(-_SLACK, -_SLACK)
    second = _drawn(theirs, wider, columns + 2 * _SLACK, rows + 2 * _SLACK)
    if not (first.known.any() and second.known.any()):
        return Lettering(places, *np.zeros((2, columns), np.float32))
    return Lettering(places, *_compared(first, second))


def _compared(first: _Drawing, second: _Drawing) -> tuple[Floats, Floats]:
    # The finer one is blurred until it is no sharper than the other.
    grain = max(first.grain, second.grain)
    our_blur, their_blur = (
        math.sqrt(_BLUR**2 + 0.3 * (grain**2 - each.grain**2)) for each in (first, second)
    )
    ours = _strokes(first.greys, first.known, our_blur)
    theirs = _strokes(second.greys, second.known, their_blur)
    masks = first.known, second.known
    cells = refined(ours, theirs, _best_shift(ours, theirs, *masks), masks, _REACH)
    known = first.known * (laid_over(ours, second.known, cells) > 0.99)
    ours = _strokes(first.greys, known, our_blur)
    theirs = _strokes(laid_over(ours, second.greys, cells), known, their_blur)
    energy = np.asarray(cv2.blur(ours**2 + theirs**2, _WINDOW), np.float32)
    # Between the letters there is little to agree on, so a gap is weighed against the whole line.
    floor = 0.3 * np.percentile(energy, 90) + _FAINT**2
    gaps = cv2.blur((ours - theirs) ** 2, _WINDOW) / (energy + floor)
    return known.mean(0), gaps.max(0) * (known.sum(0) > 2)


def _drawn(inks: Sequence[Ink], to_pixels: Warp, columns: int, rows: int) -> _Drawing:
    """A finer ink covers a coarser."""
    greys, grains = np.zeros((2, rows, columns), np.float32)
    left, top, right, bottom = moved((0, 0, columns, rows), to_pixels).tolist()
    for ink in sorted(inks, key=lambda ink: len(ink.cells) / (ink.box[3] - ink.box[1])):
        if ink.box[0] >= right or ink.box[1] >= bottom or ink.box[2] <= left or ink.box[3] <= top:
            continue
        height, width = ink.cells.shape
        cells = onto(ink.box, (-0.5, -0.5, width - 0.5, height - 0.5)) @ to_pixels
        if (grain := 1 / cells[1, 1]) <= _COARSEST:
            source = softened(ink.greys, 0.5 / grain) if grain < 1 else ink.greys
            cover = laid_over(greys, np.ones_like(source), cells)
            np.divide(laid_over(greys, source, cells), cover, out=greys, where=cover > 0.7)
            grains[cover > 0.7] = max(1, grain)
    known = (grains > 0).astype(np.float32)
    return _Drawing(greys, known, float(grains.sum() / max(1, known.sum())))


def _strokes(greys: Floats, known: Floats, blur: float) -> Floats:
    """How much lighter each cell is than those beside it: a crop may take those above or below."""
    near = softened(greys * known, blur) / (softened(known, blur) + 1e-6)
    beside = cv2.blur(near * known, (9, 1)) / (cv2.blur(known, (9, 1)) + 1e-6)
    return np.asarray((near - beside) * known)


def _best_shift(ours: Floats, theirs: Floats, known: Floats, shown: Floats) -> Warp:
    shared, our_energy, their_energy = (
        cv2.matchTemplate(wide, narrow, cv2.TM_CCORR)
        for wide, narrow in ((theirs, ours), (shown, ours**2), (theirs**2, known))
    )
    energy = our_energy + their_energy
    _, _, _, (x, y) = cv2.minMaxLoc(shared / (energy + 0.1 * energy.mean() + 1))
    return _shifted(x, y)


def _shifted(x: int, y: int) -> Warp:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)
