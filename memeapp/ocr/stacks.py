"""Words whose letters stand one below another, which the detector often finds in pieces."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from memeapp.ocr.strips import Strip

_LEAST_LETTERS = 3
_LARGEST_GAP = 1.6  # in widths of the column: room for a thin letter that was not found
_REACH = 0.9  # beyond the ends, for the same reason
_ON_THEIR_SIDE = str.maketrans("一-—_1|0○〇", "IIIIIIOOO")


def with_stacks_joined(strips: Sequence[Strip], read: Callable[[Strip], Strip]) -> list[Strip]:
    """Each column of pieces is read again as a whole, and replaces them if that gives more."""
    strips = list(strips)
    for pieces in _columns([strip for strip in strips if _is_piece(strip)]):
        letters = sum(map(str.isalpha, "".join(piece.text for piece in pieces)))
        if letters < 2:
            continue
        tries = [read(_column(pieces, reach)) for reach in (0, _REACH)]
        word = max(tries, key=lambda line: len(line.text) * (line.score - 0.7) * line.stacked)
        if word.stacked and len(word.text) >= max(letters, _LEAST_LETTERS):
            strips = [s for s in strips if s not in pieces and not _lies_in(s, word)] + [word]
    return [_with_thin_letters(strip) if strip.stacked else strip for strip in strips]


def _is_piece(strip: Strip) -> bool:
    return strip.stacked or (len(strip.text) <= 1 and strip.length < 2.5 * strip.height)


def _lies_in(strip: Strip, word: Strip) -> bool:
    return word.holds(strip.centre) and strip.length < 2 * word.height


def _columns(pieces: Sequence[Strip]) -> list[list[Strip]]:
    columns: list[list[Strip]] = []
    for piece in sorted(pieces, key=lambda strip: strip.centre[1]):
        column = next((column for column in columns if _follows(piece, column)), None)
        if column is None:
            columns.append(column := [])
        column.append(piece)
    return columns


def _follows(piece: Strip, column: Sequence[Strip]) -> bool:
    above = _column(column, 0)
    width = max(above.height, _column([piece], 0).height)
    gap = piece.bounds[0][1] - above.bounds[1][1]
    return bool(abs(piece.centre[0] - above.centre[0]) < 0.4 * width and gap < _LARGEST_GAP * width)


def _column(pieces: Sequence[Strip], reach: float) -> Strip:
    corners = np.concatenate([piece.corners for piece in pieces])
    width, height = np.ptp(corners, axis=0).tolist()
    centre, down = (corners.min(0) + corners.max(0)) / 2, np.array([0, 1], np.float32)
    return Strip(centre, down, height + 2 * reach * width, width)


def _with_thin_letters(word: Strip) -> Strip:
    """The recogniser sees a column on its side, where an I is a dash."""
    text = unicodedata.normalize("NFKC", word.text)
    mended = text.translate(_ON_THEIR_SIDE)
    if re.search("[A-Z].*[A-Z]", text) and re.fullmatch(r"[A-Za-z ]+\W*", mended):
        return replace(word, text=mended.upper())
    return word
