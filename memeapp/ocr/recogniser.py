"""Reads strips with PP-OCR's recogniser, keeping the evidence that spelling needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from string import ascii_lowercase

import numpy as np

from memeapp.media.pictures import Floats, Picture, Pixels
from memeapp.ocr.paper import line_pixels, padded
from memeapp.ocr.strips import Strip
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

LETTERS = f"{ascii_lowercase}'"
FRAME = 8  # columns of a line for each of the network's answers
_GPU_WIDTHS = (256, 512, 1024, 6400)  # a GPU plans anew for every shape, and batches equal ones
_LEAST_RIVAL = 0.02


@dataclass(frozen=True)
class View:
    """The size at which a line is shown to the network."""

    height: int
    stretch: int  # columns for a length of one line height

    def of(self, picture: Picture, strip: Strip) -> Pixels:
        frames = max(4, round(self.stretch * strip.length / strip.height / FRAME))
        return line_pixels(picture, strip, min(_GPU_WIDTHS[-1], FRAME * frames), self.height)


QUICK, CAREFUL = View(32, 42), View(48, 44)


@dataclass(frozen=True)
class Glyph:
    char: str
    score: float
    space: float  # how likely a space stands before it
    frame: int
    rival: str = ""  # the next most likely character, if it has a chance


@dataclass(frozen=True)
class Reading:
    glyphs: list[Glyph]
    letters: Floats  # (frames, 29): the chances of `LETTERS` in either case, a space, and no glyph
    kinds: dict[str, Floats]  # for each frame, the chance of each kind of writing

    @property
    def confidence(self) -> float:
        return fmean(glyph.score for glyph in self.glyphs) if self.glyphs else 0.0

    @property
    def merit(self) -> float:
        """Rises with each sure glyph, and falls with each doubtful one."""
        return sum(glyph.score - 0.7 for glyph in self.glyphs)

    def share(self, kind: str) -> float:
        return float(self.kinds[kind].mean())


class Recogniser:
    def __init__(self, network: Network, bundle: Bundle) -> None:
        self._network, self._kinds = network, bundle.settings["kinds"]
        self._alphabet = ["", *bundle.file("alphabet.txt").read_text("utf-8").splitlines(), " "]
        cases = (LETTERS, f"{LETTERS[:-1].upper()}’")
        self._cases = [[self._alphabet.index(char) for char in case] for case in cases]

    def read(self, picture: Picture, strips: Sequence[Strip], view: View) -> list[Reading]:
        crops = [view.of(picture, strip) for strip in strips]
        answers = self._network.each([[self._shaped(crop)] for crop in crops])
        return [
            self._reading(*(output[: crop.shape[1] // FRAME] for output in outputs))
            for crop, outputs in zip(crops, answers, strict=True)
        ]

    def _shaped(self, crop: Pixels) -> Pixels:
        if not self._network.batched:
            return crop
        return padded(crop, next(w for w in _GPU_WIDTHS if w >= crop.shape[1]), len(crop))

    def _reading(self, frames: Floats, kinds: Floats) -> Reading:
        lower, upper = self._cases
        letters = np.hstack([frames[:, lower] + frames[:, upper], frames[:, [-1, 0]]])
        return Reading(self._glyphs(frames), letters, dict(zip(self._kinds, kinds.T, strict=True)))

    def _glyphs(self, frames: Floats) -> list[Glyph]:
        """Greedy CTC decoding of (frames, alphabet) probabilities; the last class is the space."""
        best, last = frames.argmax(1), len(self._alphabet) - 1
        scores = frames[np.arange(len(best)), best].tolist()
        spaces = np.maximum(frames[:, last], 0.5 * (best == last)).tolist()
        starts = np.flatnonzero(np.diff(best, prepend=-1)).tolist()
        glyphs: list[Glyph] = []
        for start, end in zip(starts, [*starts[1:], len(best)], strict=True):
            if 0 < best[start] < last:
                peak = max(range(start, end), key=scores.__getitem__)
                after = glyphs[-1].frame + 1 if glyphs else len(best)
                space = max(spaces[after : max(peak, after + 1)], default=0.0)
                rival = self._rival(frames[peak]) if scores[peak] < 1 - _LEAST_RIVAL else ""
                glyphs.append(Glyph(self._alphabet[best[start]], scores[peak], space, peak, rival))
        return glyphs

    def _rival(self, chances: Floats) -> str:
        likely = 1 + np.flatnonzero(chances[1:-1] > _LEAST_RIVAL)
        return self._alphabet[likely[chances[likely].argsort()[-2]]] if len(likely) > 1 else ""
