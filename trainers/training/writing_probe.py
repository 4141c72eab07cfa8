"""Teaches a small probe to tell, from the recogniser's features, what kind of writing it sees."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from memeapp.media.decoding import decode
from memeapp.media.pictures import Picture
from memeapp.ocr.detector import detect
from memeapp.ocr.recogniser import QUICK
from memeapp.ocr.strips import Strip
from trainers.datasets import OWN_DATA
from trainers.datasets.examples import in_split
from trainers.datasets.memes import labelled_memes
from trainers.datasets.writing import KINDS, Labelled, LineRenderer, turned
from trainers.export.runnable import Runnable
from trainers.features.keys import data_key
from trainers.training.perceptron import Perceptron, fit_perceptron
from trainers.workspace import Workspace

_MEMES, _RENDERED = 350, 3500
_Seen = tuple[NDArray[np.float16], NDArray[np.int64]]  # a line's frames: features and kinds


def training_memes(workspace: Workspace, count: int) -> list[Path]:
    """MET-Meme's, as only they are large enough to read."""
    memes = [m for m in in_split(labelled_memes(workspace.data), "train") if m.source == "met-meme"]
    return [Path(str(meme.picture)) for meme in memes[:: len(memes) // count]]


def level_lines(finder: Runnable, picture: Picture) -> list[Strip]:
    strips = detect(finder, picture, 400 / max(picture.width, picture.height))
    return [strip for strip in strips if strip.score > 0.45 and strip.direction[0] > 0.7]


def fit_probe(
    workspace: Workspace,
    detector: onnx.ModelProto,
    recogniser: onnx.ModelProto,
    english: dict[str, int],
) -> Perceptron:
    """On rendered lines, and on the lines of real memes: as they are, mirrored and upside down."""
    finder, reader = Runnable(detector), Runnable(recogniser)
    fonts = [font for font in workspace.fonts if font]
    renderer = LineRenderer(workspace.data, fonts, english)

    def seen(line: Labelled) -> _Seen:
        return reader(line[0])[1].astype(np.float16), line[1]

    def real(path: Path) -> list[_Seen]:
        picture, lines = decode(path)[0], []
        for index, strip in enumerate(level_lines(finder, picture)):
            pixels = QUICK.of(picture, strip)
            lines.append(turned(pixels, "plain"))
            if strip.score > 0.8 and strip.length > 2 * strip.height:
                lines.append(turned(pixels, KINDS[1 + index % 2]))
        return list(map(seen, lines))

    paths = training_memes(workspace, _MEMES)
    networks = data_key([detector.SerializeToString(), recogniser.SerializeToString()])[:8]
    by_meme = workspace.cached(f"real_lines-{networks}", paths, real)
    lines = [line for found in by_meme for line in found]
    label = f"rendered_lines-{networks}-{data_key([fonts, english, OWN_DATA / 'scripts.toml'])[:8]}"
    lines += workspace.cached(label, range(_RENDERED), lambda n: seen(renderer.line(n)))
    features, kinds = map(np.concatenate, zip(*lines, strict=True))
    return fit_perceptron(features, kinds, hidden=96, epochs=5)
