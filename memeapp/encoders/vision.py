"""The picture encoder."""

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.pictures import Floats, Picture
from memeapp.runtime.devices import Device
from memeapp.schema.features import LAYOUT_SIDE
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network


class VisionEncoder:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._network = Network(bundle, "vision", device)
        self.side: int = bundle.settings["side"]

    def encode(self, picture: Picture) -> Floats:
        """A vector of unit length."""
        (embedding,) = self._network(picture.resized(self.side, self.side))
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32)


def layout_of(picture: Picture) -> NDArray[np.uint8]:
    """A tiny grey copy, to match templates by."""
    return np.asarray(cv2.cvtColor(picture.resized(LAYOUT_SIDE, LAYOUT_SIDE), cv2.COLOR_RGB2GRAY))
