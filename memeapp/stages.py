"""The pipeline's stages, each loaded once, on first use."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from memeapp.encoders.language import LanguageEncoder
from memeapp.encoders.vision import VisionEncoder
from memeapp.faces.expression import ExpressionReader
from memeapp.faces.mesh import FaceFinder
from memeapp.ocr.engines import EasyOCR, Engine, Tesseract
from memeapp.ocr.ppocr import PPOCR
from memeapp.runtime.devices import Device
from memeapp.schema.errors import BundleError, UsageError
from memeapp.schema.options import OCR_ENGINES
from memeapp.store.manifest import MANIFEST, Bundle
from memeapp.store.store import Store, shipped_bundles
from memeapp.verdicts.methods import Heads, Method

Stage = TypeVar("Stage")


class Stages:
    def __init__(self, store: Store, device: Device) -> None:
        self.store, self.device = store, device
        self._loaded: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def bundle(self, name: str) -> Bundle:
        return self.once(("bundle", name), lambda: self._fitting(self.store.get(name)))

    def ocr(self, engine: str, languages: tuple[str, ...]) -> Engine:
        engines: dict[str, Callable[[], Engine]] = {
            "default": lambda: PPOCR(self.bundle("ocr"), self.device),
            "easyocr": lambda: EasyOCR(languages, self.device.name == "cuda", self.store.offline),
            "tesseract": lambda: Tesseract(languages),
        }
        if engine not in engines:
            raise UsageError(
                f'Unknown OCR engine "{engine}". Choose from: {", ".join(OCR_ENGINES)}.'
            )
        return self.once(("ocr", engine, languages), engines[engine])

    def vision(self) -> VisionEncoder:
        return self.once("vision", lambda: VisionEncoder(self.bundle("vision"), self.device))

    def language(self) -> LanguageEncoder:
        return self.once("language", lambda: LanguageEncoder(self.bundle("language"), self.device))

    def faces(self) -> FaceFinder:
        return self.once("faces", lambda: FaceFinder(self.bundle("faces")))

    def expression(self) -> ExpressionReader:
        return self.once("expression", lambda: ExpressionReader(self.bundle("expression")))

    def methods(self) -> dict[str, Bundle]:
        """Those that can be chosen by name, whether pulled yet or not."""
        installed = {
            name: bundle for name in self.store.names() if (bundle := self.store.find(name))
        }
        bundles = shipped_bundles() | installed
        return {
            name: b for name, b in bundles.items() if b.manifest.kind != "stage" and name != "heads"
        }

    def method(self, name: str) -> Method:
        """By its name in the store, or the path of its folder."""

        def load() -> Method:
            if name == "heads" or name in self.methods():
                bundle = self.bundle(name)
            elif (Path(name) / MANIFEST).is_file():
                bundle = self._fitting(Bundle.open(Path(name)))
            else:
                raise UsageError(
                    f'Unknown method "{name}". Choose from: default, {", ".join(self.methods())}.'
                )
            if bundle.manifest.kind == "heads":
                return Heads(bundle)
            from memeapp.papers import paper_method

            return paper_method(bundle, self)

        return self.once(("method", name), load)

    def once(self, key: Hashable, load: Callable[[], Stage]) -> Stage:
        with self._locks[key]:
            if key not in self._loaded:
                self._loaded[key] = load()
        stage: Stage = self._loaded[key]
        return stage

    def _fitting(self, bundle: Bundle) -> Bundle:
        """Heads fitted on one encoder would answer nonsense on another's vectors."""
        for name, version in bundle.manifest.requires.items():
            found = self.bundle(name).manifest.version
            if found != version:
                raise BundleError(
                    f'Bundle "{bundle.manifest.name}" was fitted on "{name}" {version}, but {found} '
                    "is installed. Install the matching bundles, or fit it again."
                )
        return bundle
