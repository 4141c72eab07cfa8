"""FER2013's faces with FER+'s ten votes each, from `fer2013.csv` or from an archive of JPEGs."""

import io
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

EXPRESSIONS = (
    "neutral",
    "happiness",
    "surprise",
    "sadness",
    "anger",
    "disgust",
    "fear",
    "contempt",
)
# As in the keypoint paper: an index into negative, neutral, positive.
POLARITY = np.array([1, 2, 2, 0, 0, 0, 0, 0])
ORIGINAL_LABELS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
ORIGINAL_EXPRESSIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
_SPLITS = {"Training": "train", "PublicTest": "validation", "PrivateTest": "test"}


@dataclass(frozen=True)
class Faces:
    pixels: NDArray[np.uint8]  # (faces, 48, 48)
    votes: NDArray[np.float32]  # (faces, 8) shares, without lone votes
    label: NDArray[np.int64]  # the expression that has a majority, or -1, as FER+ scores it
    original: NDArray[np.int64]  # FER2013's own label
    split: NDArray[np.str_]


def fer_faces(data: Path) -> Faces:
    table = pd.read_csv(data / "ferplus/fer2013new.csv")
    if (data / "fer2013.csv").exists():
        rows = pd.read_csv(data / "fer2013.csv")
        pixels = [np.array(text.split(), np.uint8).reshape(48, 48) for text in rows.pixels]
        original = rows.emotion.tolist()
    else:
        rows = pd.read_csv(data / "ferplus/row_to_file.csv")
        with tarfile.open(data / "fer2013.tar.xz") as archive:
            files = {
                m.name.removeprefix("fer2013/"): f.read()
                for m in archive
                if (f := archive.extractfile(m))
            }
        pixels = [
            np.asarray(Image.open(io.BytesIO(files[name])).convert("L")) for name in rows.file
        ]
        original = [ORIGINAL_LABELS.index(name.split("/")[1]) for name in rows.file]
        table = table.loc[rows.row]
    counts = table[[*EXPRESSIONS, "unknown", "NF"]].to_numpy(np.float32)
    counts = np.where(counts > 1, counts, 0)
    shares = counts[:, :8] / counts.sum(1, keepdims=True).clip(1)
    label = np.where(shares.max(1) > 0.5, shares.argmax(1), -1)
    return Faces(
        np.array(pixels), shares, label, np.array(original), table.Usage.map(_SPLITS).to_numpy(str)
    )
