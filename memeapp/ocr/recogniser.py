"""Reads strips with PP-OCR's recogniser, keeping the evidence that spelling needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.detector import network_input
from memeapp.ocr.strips import Strip
from memeapp.store.network import Network

_HEIGHT = 48
_WIDTH_STEP = 32  # few distinct widths let a GPU batch lines without padding
_WIDEST = 6400
_LEAST_RIVAL = 0.03


@dataclass(frozen=True)
class Glyph:
    char: str
    score: float
    space: float  # how likely a space stands before it
    rival: str  # the next most likely character, if it has a chance


class Recogniser:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._alphabet = ["", *network.metadata["character"].splitlines(), " "]

    def read(self, picture: Picture, strips: Sequence[Strip], stretch: float) -> list[list[Glyph]]:
        crops = []
        for strip in strips:
            steps = round(stretch * _HEIGHT * strip.length / strip.height / _WIDTH_STEP)
            width = min(_WIDEST, _WIDTH_STEP * max(1, steps))
            crops.append([network_input(picture.patch(strip.corners, width, _HEIGHT))])
        return [self._decoded(frames) for (frames,) in self._network.each(crops)]

    def _decoded(self, frames: Floats) -> list[Glyph]:
        """Greedy CTC decoding of (frames, alphabet) probabilities; the last class is the space."""
        best = frames.argmax(1)
        starts = np.flatnonzero(np.diff(best, prepend=-1)).tolist()
        glyphs: list[Glyph] = []
        previous = 0
        for start, end in zip(starts, [*starts[1:], len(best)], strict=True):
            index = best[start]
            if index in (0, len(self._alphabet) - 1):
                continue
            peak = start + int(frames[start:end, index].argmax())
            score, rival = float(frames[peak, index]), ""
            if score < 1 - _LEAST_RIVAL:
                others = np.flatnonzero(frames[peak, :-1] > _LEAST_RIVAL)
                others = others[(others != index) & (others != 0)]
                rival = self._alphabet[others[frames[peak, others].argmax()]] if len(others) else ""
            between = slice(previous + 1, max(peak, previous + 2))
            spaced = (best[between] == len(self._alphabet) - 1).any()
            space = max(float(frames[between, -1].max(initial=0)), 0.5 * spaced)
            glyphs.append(Glyph(self._alphabet[index], score, space if glyphs else 0.0, rival))
            previous = peak
        return glyphs
