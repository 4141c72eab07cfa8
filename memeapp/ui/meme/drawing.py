"""A face's keypoints in each of the keypoint paper's five representations, ready to draw."""

import math
from dataclasses import dataclass

from memeapp.faces.keypoints import EDGES, REPRESENTATIONS, VECTORS
from memeapp.schema.results import Box, Face

Point = tuple[float, float]


@dataclass(frozen=True)
class Drawing:
    box: Box
    points: tuple[Point, ...]
    edges: list[tuple[Point, Point, str]]
    arrows: bool
    unit: float  # a line's width


def drawing(face: Face, representation: str) -> Drawing:
    """A weighted edge is coloured by its weight, which is its angle."""
    coordinates, vectors, *_ = REPRESENTATIONS
    pairs = {coordinates: [], vectors: VECTORS}.get(representation, EDGES)
    edges = []
    for start, end in ((face.keypoints[a], face.keypoints[b]) for a, b in pairs):
        hue = round(2 * math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))) % 360
        edges.append(
            (start, end, f"hsl({hue} 100% 60%)" if "weighted" in representation else "#fde047")
        )
    unit = round((face.box[2] - face.box[0]) / 190, 2)
    return Drawing(
        face.box,
        face.keypoints,
        edges,
        "directed" in representation or representation == vectors,
        unit,
    )
