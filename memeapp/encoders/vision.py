"""The picture encoder."""

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.media.borders import trimmed
from memeapp.media.pictures import Floats, Picture, Pixels
from memeapp.runtime.devices import Device
from memeapp.schema.features import LAYOUT_SIDE
from memeapp.schema.validation import model
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network


@model
class VisionSettings:
    side: int
    trims: bool = False  # it was tuned on pictures without their plain borders


class VisionEncoder:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._network = Network(bundle, "vision", device)
        self._settings = bundle.settings_as(VisionSettings)

    def encode(self, picture: Picture) -> Floats:
        """A vector of unit length."""
        side = self._settings.side
        pixels = (
            content_pixels(picture, side) if self._settings.trims else picture.resized(side, side)
        )
        (embedding,) = self._network(pixels)
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32)


def content_pixels(picture: Picture, side: int) -> Pixels:
    return trimmed(picture).resized(side, side)


def layout_of(picture: Picture) -> NDArray[np.uint8]:
    """A tiny grey copy, to match templates by."""
    return np.asarray(cv2.cvtColor(picture.resized(LAYOUT_SIDE, LAYOUT_SIDE), cv2.COLOR_RGB2GRAY))
