"""The files that are timed."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from memeapp.media.decoding import decode
from trainers.datasets import OWN_DATA
from trainers.datasets.layouts import pictures_by_stem

_PIXELS, _GRAIN = 12_000_000, 7  # the grain is in grey levels


def sampled_memes(data: Path, count: int) -> list[Path]:
    """From the test split of all eight collections, as only its pictures have their full size."""
    files = (
        pd.read_csv(OWN_DATA / "labels.csv").query("dataset == 'memes' and split == 'test'").file
    )
    pictures = pictures_by_stem(data / "memes/pictures")
    found = [pictures[stem] for file in sorted(files) if (stem := Path(file).stem) in pictures]
    return random.Random(0).sample(found, len(found))[:count]


def large_photos(memes: Sequence[Path], cache: Path) -> list[Path]:
    """Without grain, an enlarged picture would decode far faster than a camera's."""
    (folder := cache / "photos").mkdir(parents=True, exist_ok=True)
    photos = [folder / f"{meme.stem}.jpg" for meme in memes]
    for meme, photo in zip(memes, photos, strict=True):
        if not photo.exists():
            picture = decode(meme)[0]
            pixels = picture.scaled(math.sqrt(_PIXELS / (picture.width * picture.height)))
            grain = np.random.default_rng(0).integers(_GRAIN, size=pixels.shape[:2], dtype=np.uint8)
            grainy = cv2.subtract(pixels, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB))
            cv2.imwrite(str(photo), grainy[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])
    return photos
