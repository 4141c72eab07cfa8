"""The pipeline's stages, each loaded once, on first use."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

from memeapp.encoders.captions import MULTILINGUAL, CaptionEncoder, StandIn
from memeapp.encoders.descriptions import DESCRIPTIONS, DescriptionEncoder
from memeapp.encoders.language import LanguageEncoder, LanguageSettings
from memeapp.encoders.vision import VisionEncoder
from memeapp.faces.expression import ExpressionReader
from memeapp.faces.mesh import FaceFinder
from memeapp.ocr.engines import EasyOCR, Engine, Tesseract
from memeapp.ocr.ppocr import PPOCR
from memeapp.runtime.devices import Device, choose_device
from memeapp.schema.errors import BundleError, DeviceError, UsageError
from memeapp.schema.features import BundleId
from memeapp.schema.options import OCR_ENGINES
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store, recipe

Stage = TypeVar("Stage")
Arguments = ParamSpec("Arguments")


class Stages:
    def __init__(self, store: Store, device: Device) -> None:
        self.store, self.device = store, device
        self._loaded: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._lost_gpu = False
        self.pulls_for_captions = True  # whether one in another language may start a download
        _ALIVE.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the models itself, once, however often it is sent these stages."""
        return shared_stages, (self.store.home, self.store.offline, self.device.name)

    def after_fork(self) -> None:
        """A child has its parent's models, and none of its threads."""
        self._loaded = {k: v for k, v in self._loaded.items() if not isinstance(v, Executor)}
        self._locks = defaultdict(threading.Lock)
        self._lost_gpu = self.device.name != "cpu"

    def once(
        self, load: Callable[Arguments, Stage], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Stage:
        """What `load` gives for these arguments. It runs for the first thread that asks."""
        if self._lost_gpu:
            raise DeviceError(
                "A forked process cannot use its parent's GPU. Start processes with "
                'multiprocessing.get_context("spawn"), or use analyze_many.'
            )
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

    def language(self, encoder: BundleId) -> CaptionEncoder:
        return self.once(self._load_language, encoder)

    def load_language_if_pulled(self, encoder: BundleId) -> None:
        """For a thread in the background, where a download could not be stopped."""
        if self.store.find(*encoder):
            self.language(encoder)

    def descriptions(self) -> DescriptionEncoder:
        return self.once(self._load_descriptions)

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

    def _load_language(self, encoder: BundleId) -> CaptionEncoder:
        english, ours = LanguageEncoder(self.bundle(*encoder), self.device), recipe(MULTILINGUAL)
        if ours is None or encoder not in ours.manifest.required.values():
            return CaptionEncoder(english, StandIn())
        languages = ours.settings_as(LanguageSettings).languages
        return CaptionEncoder(english, StandIn(languages, self._multilingual))

    def _multilingual(self) -> LanguageEncoder | None:
        """One try at pulling it. After that, it is used once someone else has pulled it."""
        is_pulled = self.pulls_for_captions and self.once(self._pull_multilingual)
        if is_pulled or self.store.find(MULTILINGUAL):
            return self.once(self._load_multilingual)
        return None

    def _pull_multilingual(self) -> bool:
        try:
            self.bundle(MULTILINGUAL)
        except BundleError as error:
            print(error, file=sys.stderr)
            return False
        return True

    def _load_multilingual(self) -> LanguageEncoder:
        return LanguageEncoder(self.bundle(MULTILINGUAL), self.device)

    def _load_descriptions(self) -> DescriptionEncoder:
        return DescriptionEncoder(self.bundle(DESCRIPTIONS))

    def _load_faces(self) -> FaceFinder:
        return FaceFinder(self.bundle("faces"), self.device)

    def _load_expression(self) -> ExpressionReader:
        return ExpressionReader(self.bundle("expression"), self.device)


_ALIVE: WeakSet[Stages] = WeakSet()


@cache
def shared_stages(home: Path, offline: bool, device: str) -> Stages:
    for stages in list(_ALIVE):  # a forked worker has the models already
        if (stages.store.home, stages.store.offline, stages.device.name) == (home, offline, device):
            return stages
    return Stages(Store(home, offline), choose_device(device))


def _after_fork() -> None:
    for stages in list(_ALIVE):
        stages.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
