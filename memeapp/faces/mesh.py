"""Fits MediaPipe's mesh to each proposed face, and drops the proposals that it does not confirm."""

import math
from dataclasses import dataclass

import numpy as np

from memeapp.faces.animals import has_a_dark_nose
from memeapp.faces.detector import FaceDetector, Proposal
from memeapp.faces.keypoints import MESH_INDICES
from memeapp.media.pictures import Floats, Picture
from memeapp.runtime.devices import CPU, Device
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

MAX_FACES = 200
_SIDE = 192
_MARGIN = 1.5
_NOT_AT_A_GLANCE = -2  # a presence; a doubtful proposal needs 2 in the full picture
_TILTED = 0.5  # radians
_EYE_CORNERS, _NOSE_TIP = (33, 263), 1
_CLEAR = 9  # the presence below which a face is covered, turned away, blurred, or not a person's


@dataclass(frozen=True)
class Mesh:
    points: Floats  # (468, 2), in the picture's pixels
    presence: float  # a logit

    @property
    def keypoints(self) -> Floats:
        return self.points[MESH_INDICES]

    @property
    def corners(self) -> tuple[Floats, Floats]:
        return self.points.min(0), self.points.max(0)

    @property
    def is_clear(self) -> bool:
        return self.presence >= _CLEAR

    def covers(self, point: Floats) -> bool:
        low, high = self.corners
        return bool((abs(point - (low + high) / 2) < 0.4 * (high - low)).all())


class FaceFinder:
    def __init__(self, bundle: Bundle, device: Device = CPU) -> None:
        self.detector = FaceDetector(bundle, device)
        self._network = Network(bundle, "mesh", device)

    def find(self, picture: Picture) -> list[Mesh]:
        """Faces, largest first."""
        faces: list[Mesh] = []
        for proposal in self.detector.propose(picture)[: 2 * MAX_FACES]:
            if len(faces) < MAX_FACES and not any(face.covers(proposal.centre) for face in faces):
                mesh = self.confirmed(picture, proposal)
                if mesh and not any(face.covers(mesh.points.mean(0)) for face in faces):
                    faces.append(mesh)
        faces = [face for face in faces if not _is_animal(picture, face)]
        return sorted(faces, key=lambda face: -np.ptp(face.points, axis=0).prod())

    def confirmed(self, picture: Picture, proposal: Proposal) -> Mesh | None:
        if self._is_ruled_out(picture, proposal):
            return None
        first = self._fit(picture, proposal.centre, proposal.size, proposal.angle)
        plain = proposal.score >= 0.5 and first.presence > 0 and abs(proposal.angle) < _TILTED
        if plain and proposal.score >= 0.75:
            return first
        if first.presence < (-6 if proposal.score >= 0.5 else 2):
            return None
        # A doubtful or tilted face gets a second look, framed by the first mesh.
        low, high = first.corners
        left, right = first.points[list(_EYE_CORNERS)]
        angle = math.atan2(*(right - left)[::-1])
        second = self._fit(picture, (low + high) / 2, float(max(high - low)), angle)
        if second.presence < (2 if proposal.score >= 0.5 else 12):
            return None
        return Mesh((first if plain else second).points, max(first.presence, second.presence))

    def _is_ruled_out(self, picture: Picture, proposal: Proposal) -> bool:
        """By a large photo's reduced copy: most doubtful specks are not worth decoding it in full."""
        if proposal.score >= 0.5 or (shrink := picture.width / picture.overview.shape[1]) == 1:
            return False
        reduced = Picture(picture.overview)
        glance = self._fit(
            reduced, proposal.centre / shrink, proposal.size / shrink, proposal.angle
        )
        return glance.presence < _NOT_AT_A_GLANCE

    def _fit(self, picture: Picture, centre: Floats, size: float, angle: float) -> Mesh:
        cos, sin = math.cos(angle), math.sin(angle)
        axes = np.array([[cos, sin], [-sin, cos]], np.float32) * size * _MARGIN
        origin = centre - axes.sum(0) / 2
        points, presence = self._network(picture.sampled(origin + np.vstack([[0, 0], axes]), _SIDE))
        return Mesh(
            (origin + points.reshape(-1, 3)[:, :2] / _SIDE @ axes).astype(np.float32),
            presence.item(),
        )


def _is_animal(picture: Picture, mesh: Mesh) -> bool:
    return not mesh.is_clear and has_a_dark_nose(picture, mesh.keypoints, mesh.points[_NOSE_TIP])
