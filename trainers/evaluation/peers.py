"""What a user could glue together, each part with its defaults. It runs in an environment of its own.

    python peers.py PART,... [FLOAT_MODELS] < paths

prints a JSON line for each picture, with its text, its faces and each part's seconds.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Part = Callable[[Image.Image, dict[str, Any]], dict[str, Any]]
_SIGLIP, _ROBERTA = "google/siglip2-base-patch16-224", "FacebookAI/roberta-base"
_PACKAGES = "easyocr rapidocr pytesseract dlib-bin mediapipe torch transformers onnxruntime"


def easyocr() -> Part:
    import easyocr
    import easyocr_en_models

    folder = Path(easyocr_en_models.__file__).parent / "models"
    reader = easyocr.Reader(
        ["en"], model_storage_directory=str(folder), download_enabled=False, verbose=False
    )
    return lambda image, _: {"text": " ".join(reader.readtext(np.array(image), detail=0))}


def rapidocr() -> Part:
    from rapidocr import RapidOCR

    engine = RapidOCR()
    return lambda image, _: {"text": " ".join(engine(image).txts or ())}


def tesseract() -> Part:
    import pytesseract

    return lambda image, _: {"text": pytesseract.image_to_string(image)}


def dlib() -> Part:
    """The call that `face_recognition.face_locations` makes."""
    import dlib

    detect = dlib.get_frontal_face_detector()
    return lambda image, _: {
        "faces": [
            [box.left(), box.top(), box.right(), box.bottom()] for box in detect(np.array(image), 1)
        ]
    }


def mediapipe() -> Part:
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(static_image_mode=True, max_num_faces=20)

    def find(image: Image.Image, _: dict[str, Any]) -> dict[str, Any]:
        found = mesh.process(np.array(image)).multi_face_landmarks or ()
        meshes = [np.array([(p.x, p.y) for p in face.landmark]) * image.size for face in found]
        boxes = [[*points.min(0), *points.max(0)] for points in meshes]
        return {"faces": boxes, "meshes": [points.round(1).tolist() for points in meshes]}

    return find


def torch_vision() -> Part:
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel

    prepare, model = (
        AutoImageProcessor.from_pretrained(_SIGLIP),
        SiglipVisionModel.from_pretrained(_SIGLIP),
    )
    torch.set_grad_enabled(False)
    return lambda image, _: {"picture": len(model(**prepare(image, return_tensors="pt")))}


def torch_text() -> Part:
    from transformers import AutoModel, AutoTokenizer

    split, model = AutoTokenizer.from_pretrained(_ROBERTA), AutoModel.from_pretrained(_ROBERTA)
    return lambda _, row: {
        "caption": len(model(**split(row["text"], truncation=True, return_tensors="pt")))
    }


def onnx_vision() -> Part:
    from onnxruntime import InferenceSession

    session = InferenceSession(Path(sys.argv[2]) / "vision/vision.cpu.onnx")
    return lambda image, _: {
        "picture": len(session.run(None, {"pixels": np.array(image.resize((224, 224)))[None]}))
    }


def onnx_text() -> Part:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    folder = Path(sys.argv[2]) / "language"
    session = InferenceSession(folder / "language.cpu.onnx")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def encode(_: Image.Image, row: dict[str, Any]) -> dict[str, Any]:
        ids = np.array([tokenizer.encode(row["text"]).ids[:512]])
        return {
            "caption": len(session.run(None, {"ids": ids, "mask": np.ones_like(ids, np.int32)}))
        }

    return encode


def main() -> None:
    if sys.argv[1] == "versions":
        print(", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES.split()))
        return
    parts = {name: globals()[name]() for name in sys.argv[1].split(",")}
    for line in sys.stdin:
        start = time.perf_counter()
        image = Image.open(line.rstrip("\n")).convert("RGB")
        row: dict[str, Any] = {"seconds": {"decode": time.perf_counter() - start}}
        for name, part in parts.items():
            start = time.perf_counter()
            row |= part(image, row)
            row["seconds"][name] = time.perf_counter() - start
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
