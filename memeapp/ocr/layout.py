"""Reading order: lines join into blocks, and blocks follow the panels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.strips import Strip

CJK = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"
_SEAM_SIDE = 160


@dataclass(frozen=True)
class _Block:
    strips: list[Strip]
    low: Floats
    high: Floats


def reading_order(strips: Sequence[Strip], picture: Picture) -> list[Strip]:
    if len(strips) < 2:
        return list(strips)
    # Columns of Latin letters are read from the left, like upright blocks; Chinese from the right.
    given = {_as_block(strip): strip for strip in strips}
    return [given[strip] for strip in _in_order(list(given), picture)]


def _as_block(strip: Strip) -> Strip:
    latin = strip.stacked and not re.search(f"[{CJK}]", strip.text)
    return strip.turned().reversed() if latin else strip


def _in_order(strips: Sequence[Strip], picture: Picture) -> list[Strip]:
    # A picture that is tilted or on its side as a whole is read along its writing.
    longest = max(strips, key=lambda strip: strip.length)
    alike = all(strip.direction @ longest.direction > 0.98 for strip in strips)
    axes = longest.axes if alike else np.eye(2, dtype=np.float32)
    panels = _Panels(picture) if axes[0, 0] > 0.99 else None
    blocks = []
    for group in _groups(strips):
        corners = np.concatenate([strip.corners for strip in group]) @ axes.T
        slack = 0.25 * min(strip.height for strip in group)
        blocks.append(_Block(_by_rows(group), corners.min(0) + slack, corners.max(0) - slack))
    return [strip for block in _ordered(blocks, panels) for strip in block.strips]


def _groups(strips: Sequence[Strip]) -> list[list[Strip]]:
    """Lines that follow one another closely, and pieces of one line."""
    centres, axes = np.array([s.centre for s in strips]), np.array([s.axes for s in strips])
    lengths, heights = np.array([(s.length, s.height) for s in strips]).T
    along, down = np.abs(np.einsum("iab,ijb->aij", axes, centres[None] - centres[:, None]))
    gap = along - (lengths + lengths[:, None]) / 2
    lower, higher = np.minimum.outer(heights, heights), np.maximum.outer(heights, heights)
    similar = (axes[:, 0] @ axes[:, 0].T > 0.97) & (higher < 2 * lower)
    stacked = similar & (down > 0.5 * lower) & (down < (lower + higher) / 2 + 0.6 * lower)
    stacked &= -gap > 0.5 * np.minimum.outer(lengths, lengths)
    beside = similar & (down <= 0.5 * lower) & (gap < 0.3 * lower)
    # A heading over two columns touches both, and must not tie them together.
    for side in (1, -1):
        toward = stacked & (
            side * np.einsum("ib,ijb->ij", axes[:, 1], centres[None] - centres[:, None]) > 0
        )
        for index in np.flatnonzero(toward.sum(1) > 1):
            others = np.flatnonzero(toward[index])
            if ((gap > 0) & ~beside)[np.ix_(others, others)].any():
                stacked[index, others] = stacked[others, index] = False
    linked = stacked | stacked.T | beside
    groups, left = [], set(range(len(strips)))
    while left:
        members = [min(left)]
        left.remove(members[0])
        for member in members:
            joined = left.intersection(np.flatnonzero(linked[member]).tolist())
            left -= joined
            members += sorted(joined)
        groups.append([strips[index] for index in members])
    return groups


def _by_rows(group: list[Strip]) -> list[Strip]:
    along, down = max(group, key=lambda strip: strip.length).axes
    rows: list[list[Strip]] = []
    for strip in sorted(group, key=lambda strip: strip.centre @ down):
        first = rows[-1][0] if rows else None
        if first is None or (strip.centre - first.centre) @ down > 0.5 * min(
            strip.height, first.height
        ):
            rows.append([])
        rows[-1].append(strip)
    return [strip for row in rows for strip in sorted(row, key=lambda strip: strip.centre @ along)]


def _ordered(blocks: list[_Block], panels: "_Panels | None") -> list[_Block]:
    """Cut along empty bands: rows first, unless the blocks stand in panels side by side."""
    if len(blocks) == 1:
        return blocks
    columns, rows = _bands(blocks, 0), _bands(blocks, 1)
    if len(rows) > 1 and len(columns) > 1:
        stacked = panels is not None and panels.divide(rows, 1)
        one_each = len(columns) == len(blocks) > 2
        if not stacked and (one_each or (panels is not None and panels.divide(columns, 0))):
            rows = columns
    parts = rows if len(rows) > 1 else columns
    if len(parts) == 1:
        return sorted(blocks, key=lambda block: block.low[1])
    return [block for part in parts for block in _ordered(part, panels)]


def _bands(blocks: list[_Block], axis: int) -> list[list[_Block]]:
    bands: list[list[_Block]] = []
    reach = -np.inf
    for block in sorted(blocks, key=lambda block: block.low[axis]):
        if block.low[axis] > reach:
            bands.append([])
        bands[-1].append(block)
        reach = max(reach, block.high[axis])
    return bands


class _Panels:
    """Panel borders: straight edges that cross most of the picture."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture

    @cached_property
    def _seams(self) -> list[NDArray[np.float64]]:
        small = self._picture.resized(_SEAM_SIDE, _SEAM_SIDE).astype(np.int16)
        seams = []
        for view, size in (
            (small.swapaxes(0, 1), self._picture.width),
            (small, self._picture.height),
        ):
            sharp = (np.abs(view[2:] - view[:-2]).max(2) > 20).mean(1) > 0.7
            seams.append((np.flatnonzero(sharp) + 1.5) * size / _SEAM_SIDE)
        return seams

    def divide(self, bands: list[list[_Block]], axis: int) -> bool:
        seams = self._seams[axis]
        return any(
            (
                (seams > max(b.high[axis] for b in before))
                & (seams < min(b.low[axis] for b in after))
            ).any()
            for before, after in pairwise(bands)
        )
