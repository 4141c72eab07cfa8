"""A face's expression and sentiment, from its aligned pixels and keypoints."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.faces.keypoints import aligned, face_axes
from memeapp.faces.mesh import Mesh
from memeapp.media.pictures import Floats, Picture
from memeapp.runtime.devices import Device
from memeapp.schema.results import Choice, Face
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

CROP_SIDE = 48
# The crop's corners in distances between the eyes. It frames a face as FER2013 does.
_CROP = np.array([[-1.2, -0.85], [1.2, -0.85], [-1.2, 1.55]], np.float32)


def face_crop(picture: Picture, keypoints: Floats) -> NDArray[np.uint8]:
    """(48, 48), grey and upright."""
    middle, axes = face_axes(keypoints)
    large = picture.patch(middle + _CROP @ axes, 2 * CROP_SIDE, 2 * CROP_SIDE)
    grey = cv2.cvtColor(large, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA))


class ExpressionReader:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._network = Network(bundle, "expression", device)
        self._settings = bundle.settings

    def read(self, picture: Picture, mesh: Mesh) -> Face:
        keypoints = mesh.keypoints
        expression, sentiment, by_keypoints = self._network(
            face_crop(picture, keypoints), aligned(keypoints)
        )
        left, top, right, bottom = np.clip(mesh.corners, 0, [picture.width, picture.height]).ravel()
        return Face(
            box=(round(left), round(top), round(right), round(bottom)),
            keypoints=tuple((round(x, 1), round(y, 1)) for x, y in keypoints.tolist()),
            expression=self._choice("expressions", expression, mesh),
            sentiment=self._choice("sentiments", sentiment, mesh),
            keypoint_sentiment=self._choice("sentiments", by_keypoints, mesh),
        )

    def _choice(self, labels: str, scores: Floats, mesh: Mesh) -> Choice:
        """The mesh draws a mouth even on a mask, and the network would be sure of that mouth."""
        choice = Choice.among(self._settings[labels], scores, self._settings["sure_above"])
        return choice if mesh.is_clear else replace(choice, unsure=True)
