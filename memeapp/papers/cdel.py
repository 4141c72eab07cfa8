"""Cluster-based deep ensemble learning: a face's cluster, joined to picture and text features."""

import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from memeapp.encoders.wording import normalise
from memeapp.media.pictures import Floats, Picture
from memeapp.papers.system import MemeSystem, numbered, word_ids
from memeapp.schema.errors import MissingExtraError
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.store.network import Arrays

FACELESS, UNFAMILIAR = 0, 1  # the clusters that come before those with a centre
_SAME_PERSON = 0.6  # dlib's own tolerance
_SIDE = 448


class FaceEncoder:
    """face_recognition's detector and encodings, by the dlib calls that it makes.

    The package itself imports `pkg_resources`, and exits the process where setuptools lacks it.
    """

    def __init__(self) -> None:
        folder = _dlib_models()
        import dlib

        self._detector = dlib.get_frontal_face_detector()
        self._shape = dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(
            str(folder / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self._lock = threading.Lock()

    def encode(self, picture: Picture) -> Floats | None:
        """128 numbers for the largest face."""
        pixels = picture.scaled(_SIDE / max(picture.width, picture.height))
        with self._lock:
            if not (boxes := list(self._detector(pixels))):
                return None
            shape = self._shape(pixels, max(boxes, key=lambda box: box.area()))
            return np.array(self._network.compute_face_descriptor(pixels, shape), np.float32)


def _dlib_models() -> Path:
    models = find_spec("face_recognition_models")
    if models is None or find_spec("dlib") is None:
        missing = "dlib" if find_spec("dlib") is None else "face_recognition_models"
        raise MissingExtraError(f"{missing}, which the cdel method needs,", "cdel")
    return Path(str(models.origin)).parent / "models"


def cluster_of(encoding: Floats | None, centres: Floats) -> int:
    if encoding is None:
        return FACELESS
    distances = np.linalg.norm(centres - encoding, axis=1)
    return 2 + int(distances.argmin()) if (distances < _SAME_PERSON).any() else UNFAMILIAR


class Cdel(MemeSystem):
    def __init__(self, bundle: Bundle, stages: Stages) -> None:
        super().__init__(bundle, stages)
        self._faces = stages.once(FaceEncoder)
        self._centres = load_file(bundle.file("clusters.safetensors"))["centres"]
        self._vocabulary = numbered(self.settings["words"].split())

    @classmethod
    def check_extras(cls) -> None:
        _dlib_models()

    def picture_features(self, picture: Picture) -> tuple[Floats, int]:
        vector = self.backbones.pooled(self.settings["picture"], picture, self.settings["side"])
        return vector, cluster_of(self._faces.encode(picture), self._centres)

    def inputs(self, caption: str, features: tuple[Floats, int] | None) -> Arrays:
        vector, cluster = features or (np.zeros(self.settings["width"], np.float32), FACELESS)
        if self.settings["text"] == "lstm":
            return word_ids(caption, self._vocabulary), vector, np.array(cluster)
        return self.backbones.token_states(normalise(caption)).mean(0), vector, np.array(cluster)
