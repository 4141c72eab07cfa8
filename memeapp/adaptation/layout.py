"""Many memes' features as one matrix: a row has the picture's vector and then the caption's."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from memeapp.media.pictures import Floats
from memeapp.schema.features import BundleId, Features, Vectors


@dataclass(frozen=True)
class Layout:
    encoders: tuple[BundleId | None, BundleId | None]  # None where no meme has that part
    widths: tuple[int, int]

    @classmethod
    def commonest(cls, seen: Collection[Features]) -> Self:
        pictures, captions = (
            _commonest(f.pictures for f in seen),
            _commonest(f.captions for f in seen),
        )
        return cls((pictures[0], captions[0]), (pictures[1], captions[1]))

    def stacked(self, seen: Collection[Features]) -> Floats:
        """NaN for a part that is missing, or that another encoder made."""
        rows = np.full((len(seen), sum(self.widths)), np.nan, np.float32)
        (picture, caption), start = self.encoders, self.widths[0]
        for row, features in zip(rows, seen, strict=True):
            if picture and picture in features.pictures:
                row[:start] = features.pictures[picture]
            if caption and caption in features.captions:
                row[start:] = features.captions[caption].mean(0)
        return rows


def _commonest(parts: Iterable[Mapping[BundleId, Vectors]]) -> tuple[BundleId | None, int]:
    counts = Counter((name, vector.shape[-1]) for part in parts for name, vector in part.items())
    return counts.most_common(1)[0][0] if counts else (None, 0)
