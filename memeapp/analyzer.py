"""The library's one object."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from memeapp.media.decoding import PictureLike
from memeapp.pipeline.options import Names, Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.devices import choose_device
from memeapp.schema.results import Analysis
from memeapp.stages import Stages
from memeapp.store.store import Store


class Analyzer:
    """Analyses memes. Models load on first use, and one analyzer can serve many threads.

    only: the parts to report, of text, sentiment, emotion, misogyny, harm and faces.
    method: a paper's method, or your own bundle's name or folder; or several, the last winning.
    ocr, ocr_languages: "easyocr" or "tesseract" instead of the default, and that engine's codes.
    thresholds: the score from which a flag is present, such as {"misogyny": 0.2} or {"risk": 0.7}.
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
        options = Options.given(only, method, ocr, ocr_languages, thresholds)
        stages = Stages(Store(offline=offline), choose_device(device.lower()))
        self._pipeline = Pipeline(stages, options)

    def using(self, **options: Any) -> "Analyzer":
        """An analyzer with some other options (not `device` or `offline`) that shares the models."""
        other = copy.copy(self)
        other._pipeline = self._pipeline.using(**options)
        return other

    def analyze(
        self,
        picture: PictureLike | None = None,
        *,
        text: str | None = None,
        post: str | None = None,
    ) -> Analysis:
        """One meme, its stages side by side. Bad input gives status "error".

        `text` replaces OCR. `post` is the text posted beside it, judged together with the caption.
        """
        if picture is None and text is None and post is None:
            raise TypeError("Give a picture, a text, or both.")
        if picture is None:
            text = text or ""
        return self._pipeline.beside(post).analyze(picture, text)

    def analyze_many(self, pictures: Iterable[PictureLike]) -> Iterator[Analysis]:
        """Lazy, in order, and on all cores."""
        if isinstance(pictures, str | bytes | os.PathLike):
            raise TypeError("analyze_many takes several pictures; for one, call analyze.")
        return self._pipeline.analyze_many(pictures)

    def revise(self, analysis: Analysis, text: str) -> Analysis:
        """New verdicts for another caption. Only the text encoder and the heads run again."""
        return self._pipeline.revise(analysis, text)


def pipeline_of(analyzer: Analyzer | Pipeline) -> Pipeline:
    """For memeapp's own interfaces and trainers. Unlike `Analyzer`, it may change in any release."""
    return analyzer._pipeline if isinstance(analyzer, Analyzer) else analyzer
