"""Tells a muzzle from a face. The mesh fits a dog about as well as a masked or turned person."""

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.faces.keypoints import face_axes
from memeapp.media.pictures import Floats, Picture

_SIDE = 48
_AROUND = np.array([[-1.2, -1.2], [1.2, -1.2], [-1.2, 1.2]], np.float32)  # in eye distances
# Of the brightness beside and above it, so that skin tone and lighting cancel out.
_DARK, _BLACK = 0.45, 0.22


def has_a_dark_nose(picture: Picture, keypoints: Floats, nose_tip: Floats) -> bool:
    """A spot much darker than both cheeks and the bridge: no mask, beard or shadow is like that."""
    _, axes = face_axes(keypoints)
    pixels = picture.patch(nose_tip + _AROUND @ axes, _SIDE, _SIDE)
    grey = cv2.blur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (7, 5)) + 10

    def darkness(row: NDArray[np.intp], column: NDArray[np.intp]) -> Floats:
        around = grey[row, column - 11], grey[row, column + 11], grey[row - 10, column]
        return np.asarray(grey[row, column] / np.min(around, axis=0))

    near = grey[19:31, 18:31]
    darkest = np.add(np.unravel_index(near.argmin(), near.shape), (19, 18))
    # The mesh may put its tip beside a muzzle. So far out, only a black spot is no eye or moustache.
    return bool(darkness(*darkest) < _DARK or darkness(*np.ogrid[16:30, 12:37]).min() < _BLACK)
