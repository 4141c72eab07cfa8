"""Hands lines in a script that PP-OCR lacks to another engine, if one that has it is installed."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from memeapp.media.pictures import Picture, Pixels
from memeapp.ocr.engines import SHEET_LINE, EasyOCR, Tesseract
from memeapp.ocr.paper import paper_colour
from memeapp.ocr.recogniser import View
from memeapp.ocr.strips import Strip
from memeapp.schema.errors import MemeappError, MissingExtraError

# Tesseract's languages, of which the first installed one is used, and EasyOCR's.
LANGUAGES = {
    "cyrillic": (("rus", "ukr", "bul", "srp"), "ru"),
    "arabic": (("ara", "fas", "urd"), "ar"),
    "devanagari": (("hin", "mar", "nep"), "hi"),
}
_VIEW = View(SHEET_LINE, SHEET_LINE)
_LEAST_SCORE, _SURE = 0.7, 0.9
_CLEARLY_BETTER = 0.1  # or the try with English would turn look-alike words into Latin ones
_Lender = Tesseract | EasyOCR


class OtherScripts:
    def __init__(self) -> None:
        self._lenders: dict[tuple[str, bool], _Lender | None] = {}
        self._lock = threading.Lock()

    def read(self, picture: Picture, strips: Sequence[Strip]) -> list[Strip]:
        """A strip that could not be read keeps its `script`."""
        read: dict[Strip, Strip] = {}
        for script, mixed in product(LANGUAGES, (False, True)):
            done = {
                line for line, answer in read.items() if answer.score >= _SURE and not line.text
            }
            lines = [strip for strip in strips if strip.script == script and strip not in done]
            if lines and (lender := self._lender(script, mixed)):
                answers = _answers(lender, [_VIEW.of(picture, line) for line in lines])
                for line, (text, score) in zip(lines, answers, strict=True):
                    margin = _CLEARLY_BETTER if mixed and not line.text else 0
                    if score > margin + (read[line].score if line in read else _LEAST_SCORE):
                        read[line] = replace(line, text=text, score=score, script=None)
        return [read.get(strip, strip) for strip in strips]

    def _lender(self, script: str, mixed: bool) -> _Lender | None:
        with self._lock:
            if (script, mixed) not in self._lenders:
                self._lenders[script, mixed] = _installed(script, mixed)
        return self._lenders[script, mixed]


@cache
def advice(script: str) -> str:
    """What to do about a line of this script that was not read."""
    language = LANGUAGES[script][0][0]
    try:
        Tesseract([language])
    except MissingExtraError as error:
        return f"Tesseract can read it. {error} {Tesseract.data_hint([language])}"
    except MemeappError:
        return (
            f'Tesseract can read it with its "{language}" data. {Tesseract.data_hint([language])}'
        )
    return "Tesseract could not make it out either."


def _installed(script: str, mixed: bool) -> _Lender | None:
    """`mixed` adds English, as a second try: it would claim every Cyrillic look-alike."""
    for_tesseract, for_easyocr = LANGUAGES[script]
    for language in for_tesseract:
        with suppress(MemeappError):
            return Tesseract([language, "eng"] if mixed else [language])
    with suppress(MemeappError):
        return EasyOCR([for_easyocr, "en"] if mixed else [for_easyocr], gpu=False, offline=True)
    return None


def _answers(lender: _Lender, lines: list[Pixels]) -> list[tuple[str, float]]:
    if isinstance(lender, EasyOCR):
        return [lender.read_line(line) for line in lines]
    inks = [_inks(line) for line in lines]
    tries = [lender.read_lines(one_way) for one_way in zip(*inks, strict=True)]
    return [
        max(answers, key=lambda answer: len(answer[0]) * (answer[1] - 0.5))
        for answers in zip(*tries, strict=True)
    ]


def _inks(line: Pixels) -> tuple[Pixels, Pixels]:
    """Dark on light, as Tesseract wants it: for print on paper, and for outlined meme letters."""
    apart = abs(line.astype(np.int16) - paper_colour(line)).max(2)
    printed = 255 - 255 * apart / max(1, apart.max())
    grey = cv2.cvtColor(line, cv2.COLOR_RGB2GRAY)
    bright = grey > 0.7 * grey.max()
    _, patches = cv2.connectedComponents(np.pad(bright, 1, constant_values=True).astype(np.uint8))
    enclosed = bright & (patches[1:-1, 1:-1] != patches[0, 0])
    outlined = np.where(cv2.dilate(enclosed.astype(np.uint8), np.ones((3, 3))), 255 - grey, 255)
    return printed.astype(np.uint8), outlined.astype(np.uint8)
