"""FER2013's faces as the product sees them: through its detector, mesh and crop."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.faces.expression import face_crop
from memeapp.faces.keypoints import MESH_INDICES, aligned
from memeapp.faces.mesh import FaceFinder
from memeapp.pictures import Floats, Picture
from trainers.datasets.fer import Faces
from trainers.workspace import Workspace


@dataclass(frozen=True)
class Seen:
    found: NDArray[np.bool_]
    crops: NDArray[np.uint8]  # (faces, 48, 48); the dataset's own crop where no face was found
    keypoints: Floats  # (faces, 97, 2), in the pixels of `as_picture`; zeros where none was found
    shapes: Floats  # the same, aligned


def as_picture(face: NDArray[np.uint8]) -> Picture:
    """Enlarged and with room around it, like a face in a meme."""
    large = cv2.resize(face, (144, 144), interpolation=cv2.INTER_CUBIC)
    return Picture(np.repeat(np.pad(large, 48, mode="edge")[..., None], 3, 2))


def see_faces(workspace: Workspace, faces: Faces) -> Seen:
    finder = FaceFinder(workspace.store.get("keypoints"))
    nothing = np.zeros((len(MESH_INDICES), 2), np.float32)

    def see(content: bytes) -> tuple[bool, NDArray[np.uint8], Floats, Floats]:
        face = np.frombuffer(content, np.uint8).reshape(48, 48)
        picture = as_picture(face)
        for proposal in finder.detector.propose_near(picture)[:1]:
            if mesh := finder.confirmed(picture, proposal):
                return (
                    True,
                    face_crop(picture, mesh.keypoints),
                    mesh.keypoints,
                    aligned(mesh.keypoints),
                )
        return False, face, nothing, nothing

    label = f"faces-{workspace.fingerprint('keypoints')}"
    rows = workspace.cached(label, [face.tobytes() for face in faces.pixels], see)
    return Seen(*map(np.array, zip(*rows, strict=True)))
