"""The pipeline that the app, the command line, the library and the trainers all run."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from memeapp.encoders.vision import layout_of
from memeapp.encoders.wording import normalise
from memeapp.media.decoding import PictureLike, decode
from memeapp.media.pictures import Floats, Picture
from memeapp.ocr.engines import Engine
from memeapp.ocr.reader import read_caption
from memeapp.runtime.devices import Device, choose_device
from memeapp.runtime.workers import cores, in_order, now
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.options import PARTS, listed
from memeapp.schema.results import Analysis, Caption, Face, Features
from memeapp.stages import Stages
from memeapp.store.store import Store
from memeapp.verdicts.methods import Method
from memeapp.verdicts.rules import Verdicts

MAX_CAPTION = 20_000  # characters
Names = str | Iterable[str] | None

_FOREIGN = "The caption does not look like English, the only language that the models can judge."
_UNREADABLE = "Much of the writing could not be read; it may be in a script that the OCR lacks."
_GPU_WORKERS = 4  # a core: most of them wait for a batch to come back


class Analyzer:
    """Analyses memes. Models load on first use, and one analyzer can serve many threads.

    only: the parts to report, of text, sentiment, emotion, misogyny and faces.
    method: a paper's method, or your own bundle's name or folder; or several, the last winning.
    ocr, ocr_languages: "easyocr" or "tesseract" instead of the default, and that engine's codes.
    thresholds: the score from which a flag is present, such as {"misogyny": 0.2}.
    """

    def __init__(
        self,
        *,
        only: Names = None,
        method: Names = None,
        ocr: str = "default",
        ocr_languages: Names = None,
        thresholds: Mapping[str, float] | None = None,
        device: str = "auto",
        offline: bool = False,
    ) -> None:
        self.stages = Stages(Store(offline=offline), choose_device(device.lower()))
        self._pool = ThreadPoolExecutor(max(2, cores()), "memeapp")
        self._arguments: dict[str, Any] = {
            "only": only,
            "method": method,
            "ocr": ocr,
            "ocr_languages": ocr_languages,
            "thresholds": thresholds,
        }
        self._configure(**self._arguments)

    def using(self, **options: Any) -> "Analyzer":
        """An analyzer with some other options (not `device` or `offline`) that shares the models."""
        other = copy.copy(self)
        other._arguments = self._arguments | options
        other._configure(**other._arguments)
        return other

    @property
    def device(self) -> Device:
        return self.stages.device

    @property
    def workers(self) -> int:
        """How many memes to have in hand at once."""
        return cores() * (1 if self.device.name == "cpu" else _GPU_WORKERS)

    def analyze(self, picture: PictureLike | None = None, *, text: str | None = None) -> Analysis:
        """One meme, its stages side by side. `text` replaces OCR. Bad input gives status "error"."""
        if picture is None and text is None:
            raise TypeError("Give a picture, a text, or both.")
        return self._analyze(picture, text, self._pool.submit)

    def analyze_many(self, pictures: Iterable[PictureLike]) -> Iterator[Analysis]:
        """Lazy, in order, and on all cores."""
        if isinstance(pictures, str | bytes | os.PathLike):
            raise TypeError("analyze_many takes several pictures; for one, call analyze.")
        return in_order(self.analyze_here, pictures, self.workers)

    def analyze_here(self, picture: PictureLike | None, text: str | None = None) -> Analysis:
        """`analyze` on the calling thread alone, for callers that fill the cores themselves."""
        return self._analyze(picture, text, now)

    def revise(self, analysis: Analysis, text: str) -> Analysis:
        """New verdicts for another caption. Only the text encoder and the heads run again."""
        if analysis.features is None:
            raise UsageError("Only a result that has verdicts can be revised.")
        try:
            _check_caption(text, analysis.width is not None)
        except InputError as error:
            return self.failure(analysis.source, error)
        features = replace(analysis.features, caption=self.stages.language().encode(text))
        return self._judged(analysis, Caption(text), features)

    def failure(self, source: str | None, error: InputError) -> Analysis:
        return Analysis(source, "error", str(error), options=self.options)

    def logits(self, caption: str, features: Features) -> dict[str, Floats]:
        return {
            task: row
            for method in self.methods
            for task, row in method.logits(caption, features).items()
        }

    def see(self, picture: Picture) -> Features:
        """All that the verdicts need of a picture."""
        seen = {method.name: method.see(picture) for method in self.methods}
        return Features(self.stages.vision().encode(picture), None, layout_of(picture), seen)

    def load(self, pictures: bool = True) -> None:
        """Pull and load now what would otherwise wait for the first meme."""
        stages = self.stages
        loaders: list[Callable[[], object]] = [stages.language] if self._judging else []
        if pictures:
            loaders += [stages.vision] if self._judging else []
            loaders += [self._engine] if self._reading else []
            loaders += [stages.faces, stages.expression] if "faces" in self.parts else []
        list(self._pool.map(lambda load: load(), loaders))

    def bundles(self, picture: bool = True, read: bool = True) -> dict[str, str]:
        """The version of each bundle that an analysis uses."""
        names = ["ocr"] if picture and read and self._reading and self._ocr[0] == "default" else []
        names += ["vision"] * picture + ["language"] if self._judging else []
        names += ["faces", "expression"] if picture and "faces" in self.parts else []
        used = [*map(self.stages.bundle, names), *(method.bundle for method in self.methods)]
        return {bundle.manifest.name: bundle.manifest.version for bundle in used}

    def _configure(
        self, only: Any, method: Any, ocr: Any, ocr_languages: Any, thresholds: Any
    ) -> None:
        self.parts = frozenset(part.lower() for part in listed(only) or PARTS)
        if unknown := self.parts.difference(PARTS):
            raise UsageError(f'Unknown part "{min(unknown)}". Choose from: {", ".join(PARTS)}.')
        self._reading = self.parts != {"faces"}
        self._judging = bool(self.parts - {"text", "faces"})
        self._ocr = (ocr.lower(), listed(ocr_languages))
        if self._ocr[0] != "default":
            self.stages.ocr(*self._ocr)  # a missing engine fails now, not on every file
        elif self._ocr[1]:
            raise UsageError("Languages are for easyocr and tesseract; the default OCR needs none.")
        names = ["heads"] * self._judging + [name for name in listed(method) if name != "default"]
        self.methods: list[Method] = [self.stages.method(name) for name in names]
        self.rules = {task: dict(rule) for m in self.methods for task, rule in m.tasks.items()}
        for task, threshold in (thresholds or {}).items():
            if "thresholds" not in self.rules.get(task, {}):
                flags = ", ".join(name for name, rule in self.rules.items() if "thresholds" in rule)
                raise UsageError(f'"{task}" has no threshold to move. These have: {flags}.')
            if not 0 <= threshold <= 1:
                raise UsageError(f"A threshold lies between 0 and 1, and {threshold} does not.")
            self.rules[task]["thresholds"] = [threshold, *self.rules[task]["thresholds"][1:]]
        chosen = {
            "only": [part for part in PARTS if part in self.parts] if listed(only) else None,
            "method": [method.name for method in self.methods if method.name != "heads"],
            "ocr": self._ocr[0] if self._ocr[0] != "default" else None,
            "ocr_languages": list(self._ocr[1]),
            "thresholds": dict(thresholds or {}),
        }
        self.options = {name: value for name, value in chosen.items() if value}

    def _analyze(
        self, source: PictureLike | None, text: str | None, start: Callable[..., Future[Any]]
    ) -> Analysis:
        result = Analysis(
            source=os.fspath(source) if isinstance(source, str | os.PathLike) else None
        )
        caption, features = Caption(text or ""), Features(None, None)
        try:
            if text is not None:
                _check_caption(text, source is not None)
            if source is not None:
                frames = _main_first(decode(source))
                seeing = start(self.see, frames[0]) if self._judging else None
                finding = start(self._faces, frames[0]) if "faces" in self.parts else None
                if text is None and self._reading:
                    caption = read_caption(self._engine(), sorted(frames, key=lambda f: f.frame))
                    _check_caption(caption.value, True)
                used = tuple(frame.frame for frame in frames)
                result = replace(
                    result, width=frames[0].width, height=frames[0].height, frames=used
                )
        except InputError as error:
            return self.failure(result.source, error)
        words = self.stages.language().encode(caption.value) if self._judging else None
        faces: tuple[Face, ...] | None = () if "faces" in self.parts else None
        if source is not None:
            features = seeing.result() if seeing else features
            faces = finding.result() if finding else None
        result = replace(
            result, faces=faces, bundles=self.bundles(source is not None, text is None)
        )
        return self._judged(result, caption, replace(features, caption=words))

    def _engine(self) -> Engine:
        chosen = [engine for method in self.methods if (engine := method.engine())]
        return chosen[-1] if chosen and self._ocr[0] == "default" else self.stages.ocr(*self._ocr)

    def _faces(self, picture: Picture) -> tuple[Face, ...]:
        faces = []
        for mesh in self.stages.faces().find(picture):
            face = self.stages.expression().read(picture, mesh)
            for method in self.methods:
                face = method.face(picture, mesh.keypoints, face)
            faces.append(face)
        return tuple(faces)

    def _judged(self, result: Analysis, caption: Caption, features: Features) -> Analysis:
        doubts = [_UNREADABLE] if caption.unreadable else []
        if self._judging:
            doubts += [] if self.stages.language().can_judge(caption.value) else [_FOREIGN]
            verdicts = Verdicts(self.logits(caption.value, features), self.rules, bool(doubts))
            result = replace(
                result,
                sentiment=verdicts.choice("sentiment") if "sentiment" in self.parts else None,
                emotion=verdicts.emotion() if "emotion" in self.parts else None,
                feeling=verdicts.choice("feeling") if "emotion" in self.parts else None,
                misogyny=verdicts.misogyny() if "misogyny" in self.parts else None,
                custom=verdicts.custom(),
                features=features,
            )
        notes = (*doubts, *_remarks(result))
        return replace(
            result,
            text=caption if "text" in self.parts else None,
            notes=notes,
            options=self.options,
        )


def _check_caption(text: str, has_picture: bool) -> None:
    if len(text) > MAX_CAPTION:
        raise InputError(
            f"The caption has {len(text):,} characters, over the limit of {MAX_CAPTION:,}."
        )
    if not has_picture and not normalise(text):
        raise InputError("There is nothing to analyse: no picture, and an empty text.")


def _main_first(frames: list[Picture]) -> list[Picture]:
    """An animation that fades in starts with a blank frame, which says nothing about it."""
    if len(frames) == 1:
        return frames
    main = next(
        (frame for frame in frames if frame.resized(32, 32).std((0, 1)).max() > 4), frames[0]
    )
    return [main, *(frame for frame in frames if frame is not main)]


def _remarks(result: Analysis) -> Iterator[str]:
    if len(result.frames) > 1:
        frames, main = ", ".join(map(str, sorted(result.frames))), result.frames[0]
        yield f"Animation: frames {frames} were sampled; picture and faces are from frame {main}."
    types = result.misogyny.types if result.misogyny and result.misogyny.present else {}
    if rare := [name for name, kind in types.items() if not kind.reliable]:
        yield f"Too few memes were there to learn from to trust these types: {', '.join(rare)}."
