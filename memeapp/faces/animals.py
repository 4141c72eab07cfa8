"""Tells a muzzle from a face. The mesh fits a dog about as well as a masked or turned person."""

import cv2
import numpy as np

from memeapp.faces.keypoints import face_axes
from memeapp.media.pictures import Floats, Picture

_SIDE = 48
_AROUND = np.array([[-1.2, -1.2], [1.2, -1.2], [-1.2, 1.2]], np.float32)  # in eye distances
_DARK = 0.45  # of the brightness beside and above it, so that skin tone and lighting cancel out


def has_a_dark_nose(picture: Picture, keypoints: Floats, nose_tip: Floats) -> bool:
    """A spot much darker than both cheeks and the bridge: no mask, beard or shadow is like that."""
    _, axes = face_axes(keypoints)
    pixels = picture.patch(nose_tip + _AROUND @ axes, _SIDE, _SIDE)
    grey = cv2.blur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (7, 5)) + 10
    near = grey[19:31, 18:31]
    row, column = np.add(np.unravel_index(near.argmin(), near.shape), (19, 18))
    around = min(grey[row, column - 11], grey[row, column + 11], grey[row - 10, column])
    return bool(near.min() < _DARK * around)
