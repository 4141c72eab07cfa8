"""Proposes faces with MediaPipe's two detectors, at as many scales as the picture needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from memeapp.media.pictures import Floats, Picture, Pixels, tiles
from memeapp.runtime.devices import Device
from memeapp.runtime.workers import shared
from memeapp.store.manifest import Bundle
from memeapp.store.network import Network

_Scan = tuple[Pixels, tuple[int, int], float]  # a tile, its corner, and its scale
_NEAR_SIDE, _FAR_SIDE = 128, 192
_FINEST_SCALE = 0.45  # shows a 30 px face at the least size that the far detector finds
_LARGEST_SCAN = 610_000  # pixels; past 3 megapixels, the least face grows with the picture
_SCALE_STEP = 3
LEAST_SCORE = 0.35


@dataclass(frozen=True)
class Proposal:
    score: float
    centre: Floats
    size: float
    angle: float  # of the line through the eyes, in radians


class FaceDetector:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._near, self._far = Network(bundle, "near", device), Network(bundle, "far", device)

    def propose(self, picture: Picture) -> list[Proposal]:
        """The near detector's finds come first: MediaPipe's own mesh starts from them."""
        found = shared(lambda scan: _detections(self._far, *scan), list(self._scans(picture)))
        return self.propose_near(picture) + _merged(np.concatenate(found))

    def propose_near(self, picture: Picture) -> list[Proposal]:
        side = max(picture.width, picture.height)
        origin = (np.array([picture.width, picture.height], np.float32) - side) / 2
        corners = origin + np.array([[0, 0], [side, 0], [0, side]], np.float32)
        pixels, scale = picture.sampled(corners, _NEAR_SIDE, cv2.BORDER_CONSTANT), _NEAR_SIDE / side
        return _merged(_detections(self._near, pixels, origin * scale, scale))

    def _scans(self, picture: Picture) -> Iterator[_Scan]:
        scale = min(_FINEST_SCALE, math.sqrt(_LARGEST_SCAN / (picture.width * picture.height)))
        whole = _FAR_SIDE / max(picture.width, picture.height)
        scale = max(scale, whole)
        while scale > 0.5 * whole:
            pixels = picture.scaled(scale)
            height, width = pixels.shape[:2]
            for top, bottom in tiles(height, 640, 48):
                for left, right in tiles(width, 640, 48):
                    tile = pixels[top:bottom, left:right]
                    tile = np.pad(
                        tile, [(0, -tile.shape[0] % 32), (0, -tile.shape[1] % 32), (0, 0)]
                    )
                    yield tile, (left, top), scale
            scale /= _SCALE_STEP


def _detections(network: Network, pixels: Pixels, origin: ArrayLike, scale: float) -> Floats:
    """Rows of score, centre, size, and the two eyes, in the picture's pixels."""
    maps = network(pixels)
    found = []
    for logits, boxes in zip(maps[: len(maps) // 2], maps[len(maps) // 2 :], strict=True):
        row, column, anchor = np.nonzero(logits > math.log(LEAST_SCORE / (1 - LEAST_SCORE)))
        points = boxes.reshape(*logits.shape, 8, 2)[row, column, anchor, :4]
        cells = (np.column_stack([column, row]) + 0.5) * (pixels.shape[0] / logits.shape[0])
        points[:, [0, 2, 3]] += (cells + origin)[:, None]
        scores = 1 / (1 + np.exp(-logits[row, column, anchor]))
        found.append(np.column_stack([scores, (points / scale).reshape(-1, 8)]))
    return np.concatenate(found).astype(np.float32)


def _merged(detections: Floats) -> list[Proposal]:
    """Overlapping detections averaged by score, best first, as MediaPipe does."""
    rest = detections[detections[:, 3:5].min(1) > 0]
    rest = rest[np.argsort(-rest[:, 0], kind="stable")]
    proposals = []
    while len(rest):
        low, high = rest[:, 1:3] - rest[:, 3:5] / 2, rest[:, 1:3] + rest[:, 3:5] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
        areas = rest[:, 3:5].prod(1)
        same = shared > 0.3 * (areas + areas[0] - shared)
        voters = rest[same & (rest[:, 0] >= min(0.5, rest[0, 0]))]
        centre, size, left, right = np.average(voters[:, 1:], 0, voters[:, 0]).reshape(4, 2)
        proposals.append(
            Proposal(
                float(rest[0, 0]), centre, float(size.max()), math.atan2(*(right - left)[::-1])
            )
        )
        rest = rest[~same]
    return proposals
