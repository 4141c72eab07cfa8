"""PDQ, the 256-bit picture hash that moderation tools share.

The reference's Python binding has no wheels for Linux, so the published algorithm is written here.
"""

import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats

BYTES = 32
NEAR = 31  # differing bits up to which PDQ's authors call two pictures the same
_LEAST_QUALITY = 50  # and their quality, out of 100, below which a hash says too little
_SIDE = 64
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(1, 17), np.arange(_SIDE) + 0.5))


def pdq_hashes(grey: NDArray[np.uint8]) -> tuple[bytes, ...]:
    """The hash of a picture and that of its mirror image, or none if it is nearly featureless."""
    rows = _decimated(grey)
    plain, mirrored = _decimated(rows.T).T, _decimated(rows.T[::-1]).T
    steps = sum(int((abs(np.diff(plain, axis=axis)) * 100 // 255).sum()) for axis in (0, 1))
    return (_hash(plain), _hash(mirrored)) if steps // 90 >= _LEAST_QUALITY else ()


def near(hashes: NDArray[np.uint64], sought: bytes) -> NDArray[np.intp]:
    """Which columns of `hashes`, (4, count), are near a hash."""
    words = np.frombuffer(sought, np.uint64)
    half = np.bitwise_count(hashes[0] ^ words[0]) + np.bitwise_count(hashes[1] ^ words[1])
    close = np.flatnonzero(half <= NEAR)
    return close[np.bitwise_count(hashes[:, close] ^ words[:, None]).sum(0) <= NEAR]


def _decimated(lines: NDArray[np.uint8] | Floats) -> Floats:
    """64 evenly spaced lines, after two passes of a box filter across the lines."""
    window = -(-len(lines) // (2 * _SIDE))
    box = np.full(window, 1 / window, np.float32)
    centres = ((np.arange(_SIDE) + 0.5) * len(lines) / _SIDE).astype(int)
    taps = centres[:, None] + np.arange(2 * window - 1) - (window - 1) // 2 * 2
    near_centres = lines[taps.clip(0, len(lines) - 1)].astype(np.float32)
    return np.asarray(np.einsum("t,ltx->lx", np.convolve(box, box), near_centres))


def _hash(small: Floats) -> bytes:
    spectrum = (_COSINES @ small @ _COSINES.T).ravel()
    return np.packbits(spectrum[::-1] > np.partition(spectrum, 127)[127]).tobytes()
