"""The one picture that a large model is shown of a meme. Some servers take no more than one."""

import math
from contextlib import closing
from itertools import takewhile

import numpy as np

from memeapp.media.clips import Clip
from memeapp.media.decoding import PictureLike, decode
from memeapp.media.pictures import Picture, Pixels, as_jpeg
from memeapp.schema.results import Analysis

SCENES = 4
_PIXELS, _LONGEST = 1_000_000, 2048


def shown(meme: PictureLike, result: Analysis) -> bytes:
    """A JPEG without the file's metadata. A clip's worst scenes lie in a grid, in order of time."""
    picture = decode(meme)[0]
    scenes = _worst_scenes(picture, result) if isinstance(picture, Clip) else []
    tiles = scenes or [picture.resized(*_size(picture, 1))]
    if len(tiles) < 3:
        return as_jpeg(np.hstack(tiles), 90)
    tiles += [np.zeros_like(tiles[0])] * (len(tiles) % 2)
    return as_jpeg(np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]), 90)


def _worst_scenes(clip: Clip, result: Analysis) -> list[Pixels]:
    """Of the frames that were judged."""
    judged, worst = set(result.frames), list[tuple[float, int, Pixels]]()
    last, size = max(judged, default=-1), _size(clip, min(len(judged), SCENES) or 1)
    with closing(clip.footage.frames()) as frames:
        for frame in takewhile(lambda frame: frame.number <= last, frames):
            if frame.number in judged:
                risk = _risk_at(result, (frame.start + frame.end) / 2)
                worst.append((risk, frame.number, frame.picture().resized(*size)))
                worst = sorted(worst, key=lambda scene: -scene[0])[:SCENES]
    return [pixels for _, _, pixels in sorted(worst, key=lambda scene: scene[1])]


def _risk_at(result: Analysis, time: float) -> float:
    return next((s.risk or 0 for s in result.scenes or () if s.start <= time < s.end), 0)


def _size(picture: Picture, count: int) -> tuple[int, int]:
    width, height = picture.width, picture.height
    scale = min(1, math.sqrt(_PIXELS / count / (width * height)), _LONGEST / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
