"""A text detector that feeds Tesseract, and a face's expression in six classes."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memeapp.faces.expression import face_crop
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.detector import detect
from memeapp.ocr.engines import SHEET_LINE, Engine, Tesseract
from memeapp.ocr.strips import Strip
from memeapp.papers.backbones import Backbones
from memeapp.papers.system import System
from memeapp.schema.results import Choice, Face
from memeapp.stages import Stages
from memeapp.store.network import Network
from memeapp.verdicts.rules import softmax

SIX = ("anger", "fear", "happiness", "sadness", "surprise", "neutral")
_DETECTOR_SIDE = 640
_WIDEST = 3000


class DetectedTesseract:
    """Tesseract reads a sheet on which the detected lines stand straight, one below another."""

    def __init__(self, stages: Stages) -> None:
        self._tesseract = Tesseract(())
        self._detector = Network(stages.bundle("ocr"), "detector", stages.device)

    def read(self, picture: Picture) -> list[Strip]:
        scale = min(2, _DETECTOR_SIDE / max(picture.width, picture.height))
        strips = [strip for strip in detect(self._detector, picture, scale) if strip.score > 0.5]
        answers = self._tesseract.read_lines([_ink(picture, strip) for strip in strips])
        return [
            replace(strip, text=text, score=score)
            for strip, (text, score) in zip(strips, answers, strict=True)
            if text
        ]


def _ink(picture: Picture, strip: Strip) -> NDArray[np.uint8]:
    """Meme text is mostly white, and Tesseract wants dark on light."""
    width = min(_WIDEST, round(SHEET_LINE * strip.length / strip.height) + 1)
    darkest = picture.patch(strip.corners, width, SHEET_LINE).min(2)
    ink = darkest if np.median(darkest) > 200 else np.where(darkest > 200, 0, 255)
    return np.asarray(ink, np.uint8)


def densenet_features(backbones: Backbones, crop: NDArray[np.uint8], side: int) -> Floats:
    return backbones.pooled("densenet121", Picture(np.repeat(crop[..., None], 3, 2)), side)


class OcrEmotion(System):
    @classmethod
    @cache
    def check_extras(cls) -> None:
        Tesseract(())

    def engine(self) -> Engine:
        return self.stages.once(DetectedTesseract, self.stages)

    def face(self, picture: Picture, keypoints: Floats, default: Face) -> Face:
        crop, side = face_crop(picture, keypoints), self.settings.get("side")
        (logits,) = self.network(densenet_features(self.backbones, crop, side) if side else crop)
        found = Choice.among(
            SIX, softmax(logits * self.settings["scale"]), self.settings["sure_above"]
        )
        return replace(default, expression=found)
