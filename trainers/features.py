"""Cached features of training examples, computed by the product's own stages."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memeapp.decoding import decode
from memeapp.language import LanguageEncoder
from memeapp.models.devices import choose_device
from memeapp.ocr.ppocr import PPOCR
from memeapp.ocr.reader import read_caption
from memeapp.pictures import Floats
from memeapp.vision import VisionEncoder
from trainers.workspace import Workspace


def picture_vectors(workspace: Workspace, paths: Sequence[Path]) -> Floats:
    encoder = VisionEncoder(workspace.store.get("vision"), choose_device("auto"))
    label = f"pictures-{workspace.fingerprint('vision')}"
    return np.array(workspace.cached(label, paths, lambda path: encoder.encode(decode(path)[0])))


def read_captions(workspace: Workspace, paths: Sequence[Path]) -> list[str]:
    engine = PPOCR(workspace.store.get("ocr"), choose_device("auto"))
    label = f"captions-{workspace.fingerprint('ocr')}"
    return workspace.cached(label, paths, lambda path: read_caption(engine, decode(path)).value)


def caption_vectors(workspace: Workspace, captions: Sequence[str]) -> list[Floats | None]:
    """For each caption, a row for each of its passages."""
    encoder = LanguageEncoder(workspace.store.get("language"), choose_device("auto"))
    return workspace.cached(f"texts-{workspace.fingerprint('language')}", captions, encoder.encode)
