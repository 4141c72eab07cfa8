"""The picture encoder."""

import numpy as np

from memeapp.models.devices import Device
from memeapp.models.manifest import Bundle
from memeapp.models.network import Network
from memeapp.pictures import Floats, Picture


class VisionEncoder:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._network = Network(bundle, "vision", device)
        self.side: int = bundle.settings["side"]

    def encode(self, picture: Picture) -> Floats:
        """A vector of unit length."""
        (embedding,) = self._network(picture.resized(self.side, self.side))
        return np.asarray(embedding / np.linalg.norm(embedding), np.float32)
