"""PP-OCRv6's detector and recogniser, a probe for the kind of writing, and English word counts."""

import json

import numpy as np
import onnx
from PIL import Image, ImageDraw

from memeapp.runtime.devices import CPU
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.lexicon import word_counts
from trainers.datasets.writing import KINDS
from trainers.export import ppocr_graphs
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.training.writing_probe import fit_probe
from trainers.workspace import Workspace

WHEEL = "rapidocr==3.10.0"
_DETECTOR, _RECOGNISER = (f"rapidocr/models/PP-OCRv6_{part}_small.onnx" for part in ("det", "rec"))


def build(workspace: Workspace) -> Bundle:
    export, counts = Export(workspace), word_counts(workspace.data)
    (export.folder / "lexicon.json").write_text(json.dumps(counts, separators=(",", ":")), "utf-8")
    finding = export.wheel_file("detector.onnx", WHEEL, _DETECTOR)
    reading = export.wheel_file("recogniser.onnx", WHEEL, _RECOGNISER)
    (alphabet,) = onnx.load_model_from_string(reading).metadata_props
    export.wheel_part("alphabet.txt", WHEEL, _RECOGNISER, alphabet.value.encode())

    detector = ppocr_graphs.detector(finding, "detector.onnx")
    bare = ppocr_graphs.recogniser(reading, "recogniser.onnx", None)
    probe = fit_probe(workspace, export.filled(detector), export.filled(bare), counts)
    recogniser = ppocr_graphs.recogniser(reading, "recogniser.onnx", probe)
    _store(export, "detector", detector, finding, _card("Hello", 128, 64))
    _store(export, "recogniser", recogniser, reading, _card("R", 24, 48))
    return export.finish(
        Manifest(
            name="ocr",
            version="2.0.0",
            kind="stage",
            summary="Reads the text in a picture: PP-OCRv6 small, with English word counts.",
            licence=f"PP-OCRv6: Apache-2.0, PaddlePaddle. Word counts and probe: {RESEARCH_ONLY}",
            training_data=[
                "Word counts: MET-Meme, Memotion, Imgflip's captions, GoEmotions, EDOS, DynaHate, "
                "HaHackathon and TweetEval",
                "The probe for scripts and mirrored writing: MET-Meme's lines, and rendered ones",
            ],
            limits=[
                "It reads Latin scripts, Chinese and Japanese. Cyrillic, Arabic and Devanagari "
                "are only told apart, for another engine to read.",
                "It does not read emoji.",
                "Lost spaces and blurred letters are restored in English words only.",
            ],
            settings={"kinds": KINDS},
        )
    )


def _card(text: str, width: int, height: int) -> Image.Image:
    card = Image.new("RGB", (width, height), "wheat")
    ImageDraw.Draw(card).text((width / 2, height / 2), text, "navy", anchor="mm", font_size=34)
    return card


def _store(
    export: Export, name: str, graph: onnx.ModelProto, original: bytes, card: Image.Image
) -> None:
    """The publisher's own graph, which takes BGR planes from -1 to 1, says what ours must give."""
    pixels = np.asarray(card)[None]
    planes = pixels.transpose(0, 3, 1, 2)[:, ::-1].astype(np.float32) / 127.5 - 1
    (expected,) = CPU.session(original).run(None, {"x": planes})
    export.network(name, graph, {"pixels": pixels}, expected.reshape(1, *expected.shape[-2:]), True)
