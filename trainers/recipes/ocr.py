"""PP-OCRv6's detector and recogniser, unchanged, and the word counts that restore lost spaces."""

import json

from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.lexicon import word_counts
from trainers.export.bundle import RESEARCH_ONLY, Export
from trainers.workspace import Workspace

WHEEL = "rapidocr==3.10.0"


def build(workspace: Workspace) -> Bundle:
    export = Export(workspace)
    export.publishers_network("detector", WHEEL, "rapidocr/models/PP-OCRv6_det_small.onnx")
    export.publishers_network("recogniser", WHEEL, "rapidocr/models/PP-OCRv6_rec_small.onnx")
    lexicon = json.dumps(word_counts(workspace.data), separators=(",", ":"))
    (export.folder / "lexicon.json").write_text(lexicon, encoding="utf-8")
    return export.finish(
        Manifest(
            name="ocr",
            version="1.0.0",
            kind="stage",
            summary="Reads the text in a picture: PP-OCRv6 small, "
            "with English word counts for spacing.",
            licence=f"PP-OCRv6: Apache-2.0, PaddlePaddle. The word counts: {RESEARCH_ONLY}",
            training_data=[
                "Word counts: MET-Meme, Memotion, GoEmotions, EDOS, HaHackathon and TweetEval"
            ],
            limits=[
                "It reads Latin scripts, Chinese and Japanese; not Cyrillic, Arabic or Indic scripts.",
                "It does not read emoji.",
                "Lost spaces are restored between English words only.",
            ],
        )
    )
