"""A face's sentiment from one of five representations of its 97 keypoints."""

from dataclasses import replace

import numpy as np

from memeapp.faces.keypoints import EDGES, VECTORS, aligned
from memeapp.media.pictures import Floats, Picture
from memeapp.papers.system import System
from memeapp.schema.results import Choice, Face
from memeapp.schema.tasks import SENTIMENTS


def represented(shapes: Floats, representation: str) -> Floats:
    """(faces, features), from (faces, 97, 2) aligned points."""
    start, end = np.array(VECTORS if representation == "vectors" else EDGES).T
    steps = shapes[:, end] - shapes[:, start]
    # An edge's weight is its slope's angle. Unlike a full angle, that does not jump at level edges.
    angles = np.arctan2(steps[..., 1:] * np.sign(steps[..., :1]), abs(steps[..., :1]))
    forms = {
        "coordinates": shapes,
        "vectors": steps / np.linalg.norm(steps, axis=2, keepdims=True).clip(1e-6),
        "directed graph": steps,
        "weighted graph": angles,
        "weighted directed graph": np.concatenate([steps, angles], 2),
    }
    return forms[representation].reshape(len(shapes), -1)


class Keypoints(System):
    def face(self, picture: Picture, keypoints: Floats, default: Face) -> Face:
        (row,) = represented(aligned(keypoints)[None], self.settings["representation"])
        found = Choice.among(SENTIMENTS, self.network(row)[0], self.settings["sure_above"])
        return replace(default, sentiment=found, keypoint_sentiment=found)
