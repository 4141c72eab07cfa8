"""The pipeline's stages, each loaded once, on first use."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

from memeapp.encoders.language import LanguageEncoder
from memeapp.encoders.vision import VisionEncoder
from memeapp.faces.expression import ExpressionReader
from memeapp.faces.mesh import FaceFinder
from memeapp.ocr.engines import EasyOCR, Engine, Tesseract
from memeapp.ocr.ppocr import PPOCR
from memeapp.runtime.devices import Device
from memeapp.schema.errors import UsageError
from memeapp.schema.features import BundleId
from memeapp.schema.options import OCR_ENGINES
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store

Stage = TypeVar("Stage")
Arguments = ParamSpec("Arguments")


class Stages:
    def __init__(self, store: Store, device: Device) -> None:
        self.store, self.device = store, device
        self._loaded: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def once(
        self, load: Callable[Arguments, Stage], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Stage:
        """What `load` gives for these arguments. It runs for the first thread that asks."""
        key = (load, given, *named.items())
        with self._locks[key]:
            if key not in self._loaded:
                self._loaded[key] = load(*given, **named)
        stage: Stage = self._loaded[key]
        return stage

    def bundle(self, name: str, version: str | None = None) -> Bundle:
        """Without a version, the one in use."""
        return self.once(self.store.get, name, version)

    def ocr(self, engine: str = "default", languages: tuple[str, ...] = ()) -> Engine:
        return self.once(self._load_ocr, engine, languages)

    def vision(self, encoder: BundleId) -> VisionEncoder:
        return self.once(self._load_vision, encoder)

    def language(self, encoder: BundleId) -> LanguageEncoder:
        return self.once(self._load_language, encoder)

    def faces(self) -> FaceFinder:
        return self.once(self._load_faces)

    def expression(self) -> ExpressionReader:
        return self.once(self._load_expression)

    def _load_ocr(self, engine: str, languages: tuple[str, ...]) -> Engine:
        engines: dict[str, Callable[[], Engine]] = {
            "default": lambda: PPOCR(self.bundle("ocr"), self.device),
            "easyocr": lambda: EasyOCR(languages, self.device.name == "cuda", self.store.offline),
            "tesseract": lambda: Tesseract(languages),
        }
        if engine not in engines:
            raise UsageError(
                f'Unknown OCR engine "{engine}". Choose from: {", ".join(OCR_ENGINES)}.'
            )
        return engines[engine]()

    def _load_vision(self, encoder: BundleId) -> VisionEncoder:
        return VisionEncoder(self.bundle(*encoder), self.device)

    def _load_language(self, encoder: BundleId) -> LanguageEncoder:
        return LanguageEncoder(self.bundle(*encoder), self.device)

    def _load_faces(self) -> FaceFinder:
        return FaceFinder(self.bundle("faces"))

    def _load_expression(self) -> ExpressionReader:
        return ExpressionReader(self.bundle("expression"))
