"""The optional OCR engines, behind the same interface as the default one."""

import math
import re
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Protocol

import numpy as np

from memeapp.media.pictures import Picture, Pixels
from memeapp.ocr.strips import Strip
from memeapp.schema.errors import MemeappError, MissingExtraError, UsageError
from memeapp.schema.install_hints import program_hint

_TESSERACT_FOR_WINDOWS = (
    'Run "winget install UB-Mannheim.TesseractOCR", and add its folder to PATH.'
)

SHEET_LINE = 40  # the height of the lines that `Tesseract.read_lines` takes
_GAP, _LINES_A_SHEET = 16, 200


class Engine(Protocol):
    def read(self, picture: Picture) -> list[Strip]:
        """Every line of text, in any order."""


class EasyOCR:
    def __init__(self, languages: Sequence[str], gpu: bool, offline: bool) -> None:
        try:
            import easyocr
        except ImportError as error:
            raise MissingExtraError(f"The package {error.name or 'easyocr'}", "easyocr") from error
        try:
            self._reader = easyocr.Reader(
                list(languages or ["en"]), gpu, download_enabled=not offline, verbose=False
            )
        except ValueError as error:
            raise UsageError(f"EasyOCR cannot read these languages: {error}") from error
        except OSError as error:
            raise MemeappError(
                f"EasyOCR could not get its models ({error}). Run it once while online."
            ) from error
        self._lock = threading.Lock()  # torch uses every core already

    def read(self, picture: Picture) -> list[Strip]:
        with self._lock:
            found = self._reader.readtext(picture.pixels)
        strips = []
        for box, text, score in found:
            # Its score is the product of n glyphs' to the power 2/√n. Ours is a glyph's mean.
            mean = float(score) ** (0.5 / math.sqrt(max(1, len(text))))
            strips.append(Strip.between(np.array(box, np.float32)[[0, 1, 3]], text, mean))
        return strips

    def read_line(self, line: Pixels) -> tuple[str, float]:
        return _joined(self.read(Picture(line)))


class Tesseract:
    def __init__(self, languages: Sequence[str]) -> None:
        program = program_hint("tesseract-ocr", "tesseract", _TESSERACT_FOR_WINDOWS)
        try:
            import pytesseract

            installed = pytesseract.get_languages()
        except ImportError as error:
            also = "" if shutil.which("tesseract") else f"Nor is the Tesseract program. {program}"
            raise MissingExtraError("The package pytesseract", "tesseract", also) from error
        except OSError as error:
            raise MissingExtraError("The Tesseract program", None, program) from error
        if missing := sorted(set(languages) - set(installed)):
            hint = self.data_hint(missing)
            if not all(re.fullmatch("[a-z]{3}(_[a-z]+)*", code) for code in missing):
                hint = "Its codes have three letters, such as eng."
            raise UsageError(
                f"Tesseract has no data for {', '.join(missing)}. It has: "
                f"{', '.join(installed)}. {hint}"
            )
        self._tesseract, self._languages = pytesseract, "+".join(languages) or None

    @staticmethod
    def data_hint(languages: Sequence[str]) -> str:
        packages = " ".join(f"tesseract-ocr-{code.replace('_', '-')}" for code in languages)
        return program_hint(packages, "tesseract-lang", "Run its installer again to add it.")

    def read(self, picture: Picture, options: str = "") -> list[Strip]:
        table = self._tesseract.image_to_data(
            picture.pixels, self._languages, options, output_type="dict"
        )
        lines = defaultdict(list)
        for values in zip(*table.values(), strict=True):
            word = dict(zip(table, values, strict=True))
            if word["text"].strip():
                lines[word["block_num"], word["par_num"], word["line_num"]].append(word)
        strips = []
        for words in lines.values():
            left, top = (min(word[side] for word in words) for side in ("left", "top"))
            right = max(word["left"] + word["width"] for word in words)
            bottom = max(word["top"] + word["height"] for word in words)
            corners = np.array([[left, top], [right, top], [left, bottom]], np.float32)
            score = fmean(word["conf"] for word in words) / 100
            strips.append(Strip.between(corners, " ".join(word["text"] for word in words), score))
        return strips

    def read_lines(self, inks: Sequence[Pixels]) -> list[tuple[str, float]]:
        """The text and score of each grey line. One sheet holds many, since every run is slow."""
        pitch, pieces = SHEET_LINE + _GAP, [list[Strip]() for _ in inks]
        for start in range(0, len(inks), _LINES_A_SHEET):
            some = inks[start : start + _LINES_A_SHEET]
            size = (len(some) * pitch + _GAP, max(ink.shape[1] for ink in some) + 2 * _GAP, 3)
            sheet = np.full(size, 255, np.uint8)
            for row, ink in enumerate(some):
                sheet[_GAP + row * pitch :][:SHEET_LINE, _GAP : _GAP + ink.shape[1]] = ink[
                    ..., None
                ]
            for piece in self.read(Picture(sheet), "--psm 6"):
                row = min(int(piece.centre[1] - _GAP / 2) // pitch, len(some) - 1)
                pieces[start + row].append(piece)
        return list(map(_joined, pieces))


def _joined(pieces: Sequence[Strip]) -> tuple[str, float]:
    return " ".join(p.text for p in pieces), fmean([p.score for p in pieces] or [0])
