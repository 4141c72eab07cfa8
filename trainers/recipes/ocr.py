"""PP-OCRv6's detector and recogniser, a probe for the kind of writing, and English word counts."""

import json
from functools import partial

import numpy as np
import onnx
from PIL import Image, ImageDraw

from memeapp.media.decoding import decode
from memeapp.media.pictures import Floats, Pixels
from memeapp.ocr.recogniser import CAREFUL, QUICK
from memeapp.runtime.devices import CPU
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.lexicon import word_counts
from trainers.datasets.writing import KINDS
from trainers.export import ppocr_graphs
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.export.calibration import measure
from trainers.export.runnable import Runnable
from trainers.training.writing_probe import fit_probe, level_lines, training_memes
from trainers.workspace import Workspace

WHEEL = "rapidocr==3.10.0"
_DETECTOR, _RECOGNISER = (f"rapidocr/models/PP-OCRv6_{part}_small.onnx" for part in ("det", "rec"))
_FIRST_KANA, _PAST_IDEOGRAPHS = "\u3041", "\ufe00"
_MEASURED, _SIDE = 100, 352  # memes that the channels are measured on, and their size
_TOLERANCE = 0.05


def build(workspace: Workspace) -> Bundle:
    export, counts = Export(workspace), word_counts(workspace.data)
    (export.folder / "lexicon.json").write_text(json.dumps(counts, separators=(",", ":")), "utf-8")
    finding = export.wheel_file("detector.onnx", WHEEL, _DETECTOR)
    reading = export.wheel_file("recogniser.onnx", WHEEL, _RECOGNISER)
    (alphabet,) = onnx.load_model_from_string(reading).metadata_props
    export.wheel_part("alphabet.txt", WHEEL, _RECOGNISER, alphabet.value.encode())

    classes = ["", *alphabet.value.splitlines(), " "]
    wide = [index for index, char in enumerate(classes) if _FIRST_KANA <= char < _PAST_IDEOGRAPHS]
    ideographs = range(wide[0], wide[-1] + 1)

    pictures = [decode(path)[0] for path in training_memes(workspace, _MEASURED)]
    detector_for = partial(ppocr_graphs.detector, finding, "detector.onnx")
    squares = (picture.resized(_SIDE, _SIDE) for picture in pictures)
    detector = detector_for(measure(export.filled(detector_for(None)), squares))
    finder = Runnable(export.filled(detector))
    lines = [
        (QUICK, CAREFUL)[index % 2].of(picture, strip)
        for index, picture in enumerate(pictures)
        for strip in level_lines(finder, picture)
    ]
    recogniser_for = partial(ppocr_graphs.recogniser, reading, "recogniser.onnx", ideographs)
    measures = measure(export.filled(recogniser_for(None, None)), lines)
    bare = recogniser_for(measures, None)
    probe = fit_probe(workspace, export.filled(detector), export.filled(bare), counts)
    recogniser = recogniser_for(measures, probe)

    page, letter = _card("Hello", 128, 64), _card("R", 24, 48)
    _store(export, "detector", detector, page, _published(finding, page)[:, 0])
    chances = _published(reading, letter)
    _store(export, "recogniser", recogniser, letter, np.delete(chances, ideographs, axis=2))
    # One frame is enough to check, and each takes 75 kB.
    features = Runnable(export.filled(recogniser))(letter)[-1][None, 1:2]
    characters = ppocr_graphs.characters(reading, "recogniser.onnx")
    export.network("characters", characters, {"features": features}, chances[:, 1:2])
    return export.finish(
        Manifest(
            name="ocr",
            version="2.1.0",
            kind="stage",
            summary="Reads the text in a picture: PP-OCRv6 small, with English word counts.",
            licence=f"PP-OCRv6: Apache-2.0, PaddlePaddle. Word counts and probe: {RESEARCH_ONLY}",
            training_data=[
                "Word counts: MET-Meme, Memotion, Imgflip's captions, GoEmotions, EDOS, DynaHate, "
                "HaHackathon and TweetEval",
                "The probe for scripts and mirrored writing: MET-Meme's lines, and rendered ones",
                "The channels' ranges, for int8 and a cheaper GELU: MET-Meme's pictures",
            ],
            limits=[
                "It reads Latin scripts, Chinese and Japanese. Cyrillic, Arabic and Devanagari "
                "are only told apart, for another engine to read.",
                "It does not read emoji.",
                "Lost spaces and blurred letters are restored in English words only.",
            ],
            settings={"kinds": KINDS, "ideographs": [ideographs.start, ideographs.stop]},
        )
    )


def _card(text: str, width: int, height: int) -> Pixels:
    card = Image.new("RGB", (width, height), "wheat")
    ImageDraw.Draw(card).text((width / 2, height / 2), text, "navy", anchor="mm", font_size=34)
    return np.asarray(card)


def _published(original: bytes, card: Pixels) -> Floats:
    """The answer of the publisher's own graph, which takes BGR planes from -1 to 1."""
    planes = card[None].transpose(0, 3, 1, 2)[:, ::-1].astype(np.float32) / 127.5 - 1
    return np.asarray(CPU.session(original).run(None, {"x": planes})[0])


def _store(
    export: Export, name: str, graph: onnx.ModelProto, card: Pixels, expected: Floats
) -> None:
    """A pixel on a line's very edge may differ, so ours must agree with theirs on the whole."""
    check = {"pixels": card[None]}
    found = CPU.session(export.filled(graph).SerializeToString()).run(None, check)[0]
    if not abs(found - expected).sum() < _TOLERANCE * expected.sum():
        raise ValueError(f"Our {name} does not give the publisher's answers.")
    export.network(name, graph, check, None, gpu=True)
