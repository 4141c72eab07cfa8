"""FER2013's faces as the product sees them: through its detector, mesh and crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from memeapp.faces.expression import face_crop
from memeapp.faces.keypoints import MESH_INDICES, aligned
from memeapp.faces.mesh import FaceFinder, Mesh
from memeapp.media.decoding import decode
from memeapp.media.pictures import Floats, Picture
from memeapp.store.network import Network
from trainers.datasets.examples import Example
from trainers.datasets.fer import Faces
from trainers.workspace import Workspace

Row = tuple[bool, NDArray[np.uint8], Floats, Floats]  # one face of `Seen`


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
    finder = FaceFinder(workspace.store.get("faces"))

    def see(content: bytes) -> Row:
        face = np.frombuffer(content, np.uint8).reshape(48, 48)
        picture = as_picture(face)
        proposals = finder.detector.propose_near(picture)
        return _row(picture, finder.confirmed(picture, proposals[0]) if proposals else None, face)

    label = f"faces-{workspace.fingerprint('faces')}"
    rows = workspace.cached(label, [face.tobytes() for face in faces.pixels], see)
    return Seen(*map(np.array, zip(*rows, strict=True)))


def faces_of_memes(workspace: Workspace, memes: Sequence[Example]) -> Seen:
    """Each meme's largest face."""
    finder = FaceFinder(workspace.store.get("faces"))

    def see(path: Path) -> Row:
        picture = decode(path)[0]
        return _row(picture, next(iter(finder.find(picture)), None), np.zeros((48, 48), np.uint8))

    label = f"largest_faces-{workspace.fingerprint('faces')}"
    rows = workspace.cached(label, [Path(str(meme.picture)) for meme in memes], see)
    return Seen(*map(np.array, zip(*rows, strict=True)))


def default_scores(workspace: Workspace, seen: Seen, rows: NDArray[np.intp]) -> list[Floats]:
    """The default's expression, sentiment and keypoint sentiment for these faces."""
    network = Network(workspace.store.get("expression"), "expression")
    found = network.each([(seen.crops[row], seen.shapes[row]) for row in rows])
    return list(map(np.array, zip(*found, strict=True)))


def _row(picture: Picture, mesh: Mesh | None, otherwise: NDArray[np.uint8]) -> Row:
    if mesh is None:
        nothing = np.zeros((len(MESH_INDICES), 2), np.float32)
        return False, otherwise, nothing, nothing
    return True, face_crop(picture, mesh.keypoints), mesh.keypoints, aligned(mesh.keypoints)
