"""The keypoint paper's 97 points and its graph.

The paper gives counts (18 brow, 32 eye, 47 lip points, and 90 edges) but no indices, so this is
a reconstruction: MediaPipe's contours, less each brow's outer tip, plus the lower lip's middle.
"""

from itertools import accumulate, pairwise

import numpy as np

from memeapp.media.pictures import Floats

# fmt: off
CHAINS = {  # indices into the 468-point mesh; left and right as seen in the picture
    "left brow": (70, 63, 105, 66, 107, 55, 65, 52, 53),
    "right brow": (300, 293, 334, 296, 336, 285, 295, 282, 283),
    "left eye": (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7),
    "right eye": (263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249),
    "outer lips": (61, 185, 40, 39, 37, 0, 267, 269, 270, 409,
                   291, 375, 321, 405, 314, 17, 84, 181, 91, 146),
    "inner lips": (78, 191, 80, 81, 82, 13, 312, 311, 310, 415,
                   308, 324, 318, 402, 317, 14, 87, 178, 88, 95),
    "lower lip": (90, 180, 85, 16, 315, 404, 320),
}
# fmt: on
REPRESENTATIONS = (
    "coordinates",
    "vectors",
    "directed graph",
    "weighted graph",
    "weighted directed graph",
)
MESH_INDICES = [index for chain in CHAINS.values() for index in chain]
_BOUNDS = pairwise(accumulate(map(len, CHAINS.values()), initial=0))
SPANS = {name: slice(*bounds) for name, bounds in zip(CHAINS, _BOUNDS, strict=True)}
EDGES = [edge for span in SPANS.values() for edge in pairwise(range(span.start, span.stop))]
VECTORS = [(s.start, end) for s in SPANS.values() for end in range(s.start + 1, s.stop)]


def face_axes(keypoints: Floats) -> tuple[Floats, Floats]:
    """The point between the eyes, and a matrix whose rows are the face's right and down.

    Their length is the distance between the eyes, or what it would be in a turned head.
    """
    left, right, mouth = (
        keypoints[SPANS[n]].mean(0) for n in ("left eye", "right eye", "outer lips")
    )
    middle, across = (left + right) / 2, right - left
    apart = np.linalg.norm(across)
    across *= max(apart, 0.85 * np.linalg.norm(mouth - middle)) / apart
    return middle, np.array([across, [-across[1], across[0]]])


def aligned(keypoints: Floats) -> Floats:
    """(97, 2) points without the face's place, size and tilt."""
    middle, axes = face_axes(keypoints)
    return np.asarray((keypoints - middle) @ np.linalg.inv(axes), np.float32)
