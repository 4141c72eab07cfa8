"""The library's one object."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from memeapp.media.decoding import PictureLike
from memeapp.opinions.choosing import Budget, check_judged
from memeapp.opinions.large_model import LargeModel
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.pipeline.options import Names, Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.pipeline.trials import device_named
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Analysis
from memeapp.stages import Stages
from memeapp.store.store import Store


class Analyzer:
    """Analyses memes. Models load on first use, and one analyzer can serve many threads.

    only: the parts to report, of text, sentiment, emotion, misogyny, harm and faces.
    method: a paper's method, or your own bundle's name or folder; or several, the last winning.
    ocr, ocr_languages: "easyocr" or "tesseract" instead of the default, and that engine's codes.
    thresholds: the score from which a flag is present, such as {"misogyny": 0.2} or {"risk": 0.7}.
    second_opinion, second_opinion_url: a large model to ask too, and its server if not Ollama here.
    policy: a text file with a community's own rules, for that model.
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
        second_opinion: str | None = None,
        second_opinion_url: str | None = None,
        policy: str | os.PathLike[str] | None = None,
    ) -> None:
        options = Options.given(only, method, ocr, ocr_languages, thresholds)
        store = Store(offline=offline)
        self._pipeline = Pipeline(Stages(store, device_named(device.lower(), store)), options)
        self._consult(
            second_opinion=second_opinion, second_opinion_url=second_opinion_url, policy=policy
        )

    def using(self, **options: Any) -> "Analyzer":
        """An analyzer with some other options (not `device` or `offline`) that shares the models."""
        other = copy.copy(self)
        asking = {name: options.pop(name, value) for name, value in self._asking.items()}
        other._pipeline = self._pipeline.using(**options)
        is_ended = self._large and asking["second_opinion"] is None
        other._consult(**dict.fromkeys(asking) if is_ended else asking)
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
        It waits for the second opinion, if the analyzer has one.
        """
        if picture is None and text is None and post is None:
            raise TypeError("Give a picture, a text, or both.")
        if picture is None:
            text = text or ""
        result = self._pipeline.beside(post).analyze(picture, text)
        if self._large and result.status == "ok":
            return self._large.ask(Case.of(result, picture, text))
        return result

    def analyze_many(self, pictures: Iterable[PictureLike]) -> Iterator[Analysis]:
        """Lazy, in order, and on all cores. It never waits for a large model: see `second_opinions`."""
        if isinstance(pictures, str | bytes | os.PathLike):
            raise TypeError("analyze_many takes several pictures; for one, call analyze.")
        return self._pipeline.analyze_many(pictures)

    def second_opinions(
        self,
        results: Iterable[Analysis],
        pictures: Iterable[PictureLike | None] | None = None,
        *,
        share: float | None = None,
        seconds: float | None = None,
    ) -> list[Analysis]:
        """All these results, of which the neediest `share` now have a second opinion.

        `pictures` has one for each result. Without it, they are read from the results' files.
        """
        if self._large is None:
            raise UsageError("Name a model first: Analyzer(second_opinion=MODEL).")
        round_, found = Round(self._large, Budget(share, seconds)), list(results)
        given = [r.path or r.source for r in found] if pictures is None else list(pictures)
        if len(given) != len(found):
            raise UsageError(f"There are {len(found)} results, and {len(given)} pictures.")
        return round_.all_of(list(map(Case.of, found, given)))

    def revise(self, analysis: Analysis, text: str) -> Analysis:
        """New verdicts for another caption. Only the text encoder and the heads run again."""
        return self._pipeline.revise(analysis, text)

    def _consult(self, **asking: Any) -> None:
        self._asking = asking
        self._large = LargeModel.given(self._pipeline.store.home, **asking, pipeline=self._pipeline)
        if self._large:
            check_judged(self._pipeline.options)


def large_model_of(analyzer: Analyzer) -> LargeModel | None:
    """For memeapp's own interfaces and trainers, as `pipeline_of` is."""
    return analyzer._large


def pipeline_of(analyzer: Analyzer | Pipeline) -> Pipeline:
    """For memeapp's own interfaces and trainers. Unlike `Analyzer`, it may change in any release."""
    return analyzer._pipeline if isinstance(analyzer, Analyzer) else analyzer
