"""Reads strips with PP-OCR's recogniser, keeping the evidence that spelling needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats, Picture, Pixels
from memeapp.ocr.paper import line_pixels
from memeapp.ocr.strips import Strip
from memeapp.runtime.devices import Device
from memeapp.runtime.padding import Padding
from memeapp.runtime.shortlist import Shortlist
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

LETTERS = f"{ascii_lowercase}'"
FRAME = 8  # columns of a line for each of the network's answers
_PADDING = Padding((256, 512, 1024, 6400), batch_pixels=32 * 4096)
_LEAST_RIVAL = 0.02
_CONVINCING, _LEAST_IDEOGRAPH = 14, 0.05  # a logit, and a chance


@dataclass(frozen=True)
class View:
    """The size at which a line is shown to the network."""

    height: int
    stretch: int  # columns for a length of one line height

    def of(self, picture: Picture, strip: Strip) -> Pixels:
        frames = max(4, round(self.stretch * strip.length / strip.height / FRAME))
        return line_pixels(picture, strip, min(_PADDING.sides[-1], FRAME * frames), self.height)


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
    """Ideographs are most of the alphabet, so they are weighed only where nothing else convinces."""

    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._kinds = bundle.settings["kinds"]
        self._alphabet = ["", *bundle.file("alphabet.txt").read_text("utf-8").splitlines(), " "]
        cases = (LETTERS, f"{LETTERS[:-1].upper()}’")
        self._cases = [[self._alphabet.index(char) for char in case] for case in cases]
        self._classes = np.arange(len(self._alphabet))
        self._ideographs = slice(*bundle.settings["ideographs"])  # they come after the letters
        self._others = np.delete(self._classes, self._ideographs)
        # The best four hold a glyph and its rival, even if no glyph and a space are among them.
        self._shortlist = Shortlist([0, *np.ravel(self._cases), len(self._others) - 1], best=4)
        self._network = Network(bundle, "recogniser", device, _PADDING, self._shortlist)
        self._characters = Network(bundle, "characters")

    def read(self, picture: Picture, strips: Sequence[Strip], view: View) -> list[Reading]:
        crops = [view.of(picture, strip) for strip in strips]
        answers = self._network.each([[crop] for crop in crops])
        return [
            self._reading(*(output[: crop.shape[1] // FRAME] for output in outputs))
            for crop, outputs in zip(crops, answers, strict=True)
        ]

    def _reading(self, *outputs: Floats) -> Reading:
        if len(outputs) == 4:
            (frames, kinds, best_logits, features), classes = outputs, self._others
        else:
            kinds, best_logits, features = outputs[:3]
            frames, columns = self._shortlist.table(*outputs[3:])
            classes = self._others[columns]
        if self._has_ideographs(features[best_logits < _CONVINCING]):
            (frames,), classes = self._characters(features), self._classes
        lower, upper = classes.searchsorted(self._cases)
        letters = np.hstack([frames[:, lower] + frames[:, upper], frames[:, [-1, 0]]])
        glyphs = self._glyphs(frames, classes)
        return Reading(glyphs, letters, dict(zip(self._kinds, kinds.T, strict=True)))

    def _has_ideographs(self, features: Floats) -> bool:
        if not len(features):
            return False
        (frames,) = self._characters(features)
        return bool(frames[:, self._ideographs].sum(1).max() > _LEAST_IDEOGRAPH)

    def _glyphs(self, frames: Floats, classes: NDArray[np.intp]) -> list[Glyph]:
        """Greedy CTC decoding of (frames, classes) probabilities; the last class is the space."""
        best, last = frames.argmax(1), len(classes) - 1
        scores = frames[np.arange(len(best)), best].tolist()
        spaces = np.maximum(frames[:, last], 0.5 * (best == last)).tolist()
        starts = np.flatnonzero(np.diff(best, prepend=-1)).tolist()
        glyphs: list[Glyph] = []
        for start, end in zip(starts, [*starts[1:], len(best)], strict=True):
            if 0 < best[start] < last:
                peak = max(range(start, end), key=scores.__getitem__)
                after = glyphs[-1].frame + 1 if glyphs else len(best)
                space = max(spaces[after : max(peak, after + 1)], default=0.0)
                other = _rival(frames[peak]) if scores[peak] < 1 - _LEAST_RIVAL else 0
                char, rival = self._alphabet[classes[best[start]]], self._alphabet[classes[other]]
                glyphs.append(Glyph(char, scores[peak], space, peak, rival))
        return glyphs


def _rival(chances: Floats) -> int:
    """The column of the second most likely character, or that of no glyph."""
    likely = 1 + np.flatnonzero(chances[1:-1] > _LEAST_RIVAL)
    return int(likely[chances[likely].argsort()[-2]]) if len(likely) > 1 else 0
