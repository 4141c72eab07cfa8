"""Integer keys under which a meme's reposts can be looked up, so that nothing is compared in bulk.

Keys come from runs of letters, which survive crops and screenshots, and from the main panel's
broad shape, for memes with few words. They are stored, so a change here is a change of format.
"""

import zlib
from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from memeapp.reposts.fingerprint import TONES_SIDE, Fingerprint
from memeapp.reposts.words import skeleton, words_of

_RUN, _WINDOW = 8, 4  # letters in a run; of so many runs in a row, one is kept
_STORED_RUNS, _SOUGHT_RUNS = 16, 96
_FEW_LETTERS = 24
_WAVES, _DOUBTFUL_BITS = 5, 5
_SPANS = ((0, 1), (0.05, 0.95), (0, 0.92), (0.08, 1))  # what a crop may leave of a side
# Of a meme with many words, only the shapes for when none is read: whole, and cropped all round.
_WITHOUT_CAPTION = (0, 5, 16)
_SHAPE = 1 << 32  # sets the keys of shapes apart from those of letters


def index_keys(fingerprint: Fingerprint) -> list[int]:
    """The keys to store a meme under: at most 34."""
    if fingerprint.blank:
        return []
    lines = _letters(line.text for line in fingerprint.lines if line.role == "caption")
    shapes = _signs(_shapes(fingerprint.tones))
    if sum(map(len, lines)) >= _FEW_LETTERS and not fingerprint.unreadable:
        shapes = [shapes[at] for at in _WITHOUT_CAPTION]
    return sorted({*_runs(lines)[:_STORED_RUNS], *shapes, _exact(fingerprint)})


def lookup_keys(fingerprint: Fingerprint) -> list[int]:
    """The keys to seek a meme under. The more of them a stored meme has, the likelier it is."""
    if fingerprint.blank:
        return []
    keys = set(_runs(_letters(line.text for line in fingerprint.lines))[:_SOUGHT_RUNS])
    keys.add(_exact(fingerprint))
    for tones in (fingerprint.tones, fingerprint.tones[:, ::-1]):
        shapes = _shapes(tones)
        variants = _signs(shapes)
        flipped = variants[:1]
        for bit in np.argsort(abs(shapes[0]))[:_DOUBTFUL_BITS].tolist():
            flipped += [key ^ 1 << bit for key in flipped]
        keys.update(variants, flipped)
    return sorted(keys)


def shape_likeness(first: Fingerprint, second: Fingerprint) -> float:
    """The best cosine between the main panels, over crops of either and mirroring."""
    ours = _shapes(first.tones)
    theirs = np.concatenate([_shapes(second.tones), _shapes(second.tones[:, ::-1])])
    lengths = np.outer(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
    return float((ours @ theirs.T / lengths.clip(1e-6)).max())


def _exact(fingerprint: Fingerprint) -> int:
    """Words and shape together, for a meme whose words and whose template are both common."""
    letters = skeleton(words_of(fingerprint.caption)).encode()
    return zlib.crc32(letters, _signs(_shapes(fingerprint.tones))[0] - _SHAPE) + 2 * _SHAPE


def _letters(texts: Iterable[str]) -> list[str]:
    return [skeleton(words_of(text)) for text in texts]


def _runs(lines: list[str]) -> list[int]:
    kept = set()
    for letters in filter(None, lines):
        starts = range(max(1, len(letters) - _RUN + 1))
        hashes = [zlib.crc32(letters[at : at + _RUN].encode()) for at in starts]
        kept |= {
            min(hashes[at : at + _WINDOW]) for at in starts[: max(1, len(starts) - _WINDOW + 1)]
        }
    return sorted(kept)


def _shapes(tones: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(crops, 24): the longest waves of the panel, first whole and then as each crop leaves it."""
    return np.asarray(_projections() @ (tones.ravel() - tones.mean()))


def _signs(shapes: NDArray[np.float64]) -> list[int]:
    return list(((shapes > 0) @ (1 << np.arange(shapes.shape[1])) + _SHAPE).tolist())


@cache
def _projections() -> NDArray[np.float64]:
    centres = (np.arange(TONES_SIDE) + 0.5) / TONES_SIDE
    orders = np.arange(TONES_SIDE)

    def waves(start: float, end: float) -> NDArray[np.float64]:
        places = start + centres * (end - start)
        cosines = np.cos(np.pi * np.outer(centres, orders))
        resampled = np.cos(np.pi * np.outer(places, orders)) @ np.linalg.inv(cosines)
        return np.asarray((cosines.T @ resampled)[:_WAVES] * np.sqrt(1 + orders[:_WAVES, None]))

    crops = [*product(_SPANS, repeat=2), ((0.09, 0.91),) * 2]
    return np.array([np.kron(waves(*down), waves(*across))[1:] for down, across in crops])
