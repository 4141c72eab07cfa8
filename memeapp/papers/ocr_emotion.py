"""A text detector that feeds Tesseract, and a face's expression in six classes."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memeapp.faces.expression import face_crop
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.detector import detect
from memeapp.ocr.engines import Engine, Tesseract
from memeapp.ocr.strips import Strip
from memeapp.papers.backbones import Backbones
from memeapp.papers.system import System
from memeapp.schema.results import Choice, Face
from memeapp.stages import Stages
from memeapp.store.network import Network
from memeapp.verdicts.rules import softmax

SIX = ("anger", "fear", "happiness", "sadness", "surprise", "neutral")
_DETECTOR_SIDE = 640
_HEIGHT, _GAP, _WIDEST = 40, 16, 3000
_LINES_A_SHEET = 200


class DetectedTesseract:
    """Tesseract reads a sheet on which the detected lines stand straight, one below another."""

    def __init__(self, stages: Stages, version: str | None) -> None:
        self._tesseract = Tesseract(())
        self._detector = Network(stages.bundle("ocr", version), "detector", stages.device)

    def read(self, picture: Picture) -> list[Strip]:
        scale = min(2, _DETECTOR_SIDE / max(picture.width, picture.height))
        strips = [strip for strip in detect(self._detector, picture, scale) if strip.score > 0.5]
        return [
            line
            for start in range(0, len(strips), _LINES_A_SHEET)
            for line in self._sheet(picture, strips[start : start + _LINES_A_SHEET])
        ]

    def _sheet(self, picture: Picture, strips: list[Strip]) -> list[Strip]:
        widths = [min(_WIDEST, round(_HEIGHT * s.length / s.height) + 1) for s in strips]
        pitch = _HEIGHT + _GAP
        sheet = np.full((len(strips) * pitch + _GAP, max(widths) + 2 * _GAP, 3), 255, np.uint8)
        for index, (strip, width) in enumerate(zip(strips, widths, strict=True)):
            darkest = picture.patch(strip.corners, width, _HEIGHT).min(2, keepdims=True)
            # Meme text is mostly white, and Tesseract wants dark on light.
            ink = darkest if np.median(darkest) > 200 else np.where(darkest > 200, 0, 255)
            sheet[_GAP + index * pitch :][:_HEIGHT, _GAP : _GAP + width] = ink
        lines = self._tesseract.read(Picture(sheet), "--psm 6")
        places = [min(int(line.centre[1] - _GAP / 2) // pitch, len(strips) - 1) for line in lines]
        return [
            replace(strips[place], text=line.text, score=line.score)
            for place, line in zip(places, lines, strict=True)
        ]


def densenet_features(backbones: Backbones, crop: NDArray[np.uint8], side: int) -> Floats:
    return backbones.pooled("densenet121", Picture(np.repeat(crop[..., None], 3, 2)), side)


class OcrEmotion(System):
    @classmethod
    @cache
    def check_extras(cls) -> None:
        Tesseract(())

    def engine(self) -> Engine:
        return self.stages.once(
            DetectedTesseract, self.stages, self.bundle.manifest.requires.get("ocr")
        )

    def face(self, picture: Picture, keypoints: Floats, default: Face) -> Face:
        crop, side = face_crop(picture, keypoints), self.settings.get("side")
        (logits,) = self.network(densenet_features(self.backbones, crop, side) if side else crop)
        found = Choice.among(
            SIX, softmax(logits * self.settings["scale"]), self.settings["sure_above"]
        )
        return replace(default, expression=found)
