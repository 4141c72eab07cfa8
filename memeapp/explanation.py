"""Why a verdict was given: how its score moves when words or parts of the picture are taken away."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.media.decoding import PictureLike, decode
from memeapp.media.pictures import Picture, Pixels
from memeapp.pipeline.options import rule_key
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import UsageError
from memeapp.schema.features import Features
from memeapp.schema.results import Analysis, Box, Choice
from memeapp.schema.tasks import task_named
from memeapp.verdicts.rules import ChoiceRule, logit, softmax

_GRID = 4
_WORD_BUDGET = 1200  # words encoded in all; a longer caption is taken away in phrases
_SIDE = 448


@dataclass(frozen=True)
class Explanation:
    """Weights are in log-odds of `label`: positive ones speak for it."""

    label: str
    words: list[tuple[str, float]]
    regions: list[tuple[Box, float]]
    text_share: float  # of the evidence; the rest came from the picture
    frame: int = (
        0  # of a clip: the scene that speaks most for the verdict, which is what is explained
    )


def explain(
    analyzer: Analyzer | Pipeline, analysis: Analysis, task: str, picture: PictureLike | None = None
) -> Explanation:
    """`task` is any that the result has a verdict for, such as sentiment, sarcasm or misogyny."""
    pipeline = pipeline_of(analyzer).beside(analysis.post)
    key = rule_key(task, pipeline.rules)
    if key not in pipeline.rules or analysis.features is None or analysis.text is None:
        raise UsageError(
            f"Explaining needs a result with its text, and one of: {', '.join(pipeline.rules)}."
        )
    if picture is not None and len(analysis.frames) > 1 and not pipeline.can_revise(analysis):
        analysis = _with_its_scenes(pipeline, analysis, picture)
    assert analysis.text and analysis.features
    # A stored result may hold another encoder's vectors, and holds only its passages' mean.
    caption, features, number = _deciding(pipeline, key, analysis.text.value, analysis.features)
    number = number if number is not None else next(iter(analysis.frames), 0)
    frame = decode(picture, [number])[0] if picture is not None and analysis.frames else None
    if frame and not pipeline.can_revise(analysis):
        features = pipeline.encode_picture(frame)
    answer = analysis.verdicts.get(key) if analysis.features.scenes else None
    chosen = answer.label if isinstance(answer, Choice) else None
    odds = _Odds(pipeline, key, caption, pipeline.with_caption(features, caption), chosen)
    label, words = odds.label or task, _by_words(odds, caption, pipeline.workers)
    if frame is None:
        return Explanation(label, words, [], float(features.picture is None), number)
    from_text = abs(odds.whole - odds.with_text("")) if words else 0.0
    from_picture = abs(odds.whole - odds.with_picture(np.full((_SIDE, _SIDE, 3), 128, np.uint8)))
    regions = _by_regions(odds, frame, pipeline.workers)
    return Explanation(label, words, regions, from_text / (from_text + from_picture + 1e-9), number)


def _with_its_scenes(pipeline: Pipeline, stored: Analysis, clip: PictureLike) -> Analysis:
    """A stored clip has lost its scenes' vectors. A caption without lines was typed, not read."""
    typed = stored.text.value if stored.text and not stored.text.lines else None
    again = pipeline.analyze(clip, typed)
    return again if again.text and again.features else stored


def _deciding(
    pipeline: Pipeline, task: str, caption: str, features: Features
) -> tuple[str, Features, int | None]:
    """The caption, features and frame of the scene that speaks most for a clip's verdict."""
    if len(features.scenes) < 2:
        return caption, replace(features, scenes=()), None
    rule, about = pipeline.rules[task], task_named(task)
    chosen = int(rule.answers(pipeline.logits(caption, features)[task]))
    candidates = [(scene.caption, scene.features, scene.frame) for scene in features.scenes]

    def support(candidate: tuple[str, Features, int | None]) -> float:
        logits = pipeline.logits(*candidate[:2])[about.parent or task]
        return float(softmax(logits)[chosen] if isinstance(rule, ChoiceRule) else logits[0])

    as_one = [(caption, replace(features, scenes=()), None)] if about.worst_passage else []
    return max([*candidates, *as_one], key=support)


class _Odds:
    """The log-odds of one verdict, for the whole meme and with a part of it swapped."""

    def __init__(
        self, pipeline: Pipeline, task: str, caption: str, features: Features, label: str | None
    ) -> None:
        self._pipeline, self._task = pipeline, task
        self._caption, self._features = caption, features
        rule, logits = pipeline.rules[task], pipeline.logits(caption, features)[task]
        labels = rule.labels if isinstance(rule, ChoiceRule) else ()
        self._chosen = labels.index(label) if label else int(rule.answers(logits))
        self.label = rule.labels[self._chosen] if isinstance(rule, ChoiceRule) else None
        self.whole = self._of(caption, features)

    def with_text(self, text: str) -> float:
        text = text or "..."  # keeps the same heads in use
        return self._of(text, self._pipeline.with_caption(self._features, text, self._caption))

    def with_picture(self, pixels: Pixels) -> float:
        features = self._pipeline.encode_picture(Picture(pixels))
        return self._of(self._caption, replace(features, captions=self._features.captions))

    def _of(self, caption: str, features: Features) -> float:
        logits = self._pipeline.logits(caption, features)[self._task]
        return float(logit(softmax(logits)[self._chosen]) if self.label else logits[0])


def _by_words(odds: _Odds, caption: str, workers: int) -> list[tuple[str, float]]:
    words = caption.split()
    pieces = min(len(words), max(3, _WORD_BUDGET // max(1, len(words))))
    spans = list(pairwise(np.linspace(0, len(words), pieces + 1).round().astype(int).tolist()))
    shorter = (" ".join(words[:start] + words[end:]) for start, end in spans)
    return [
        (" ".join(words[start:end]), odds.whole - left)
        for (start, end), left in zip(
            spans, in_order(odds.with_text, shorter, workers), strict=True
        )
    ]


def _by_regions(odds: _Odds, frame: Picture, workers: int) -> list[tuple[Box, float]]:
    pixels, step = frame.resized(_SIDE, _SIDE), _SIDE // _GRID
    cells = list(product(range(_GRID), repeat=2))

    def with_covered(cell: tuple[int, ...] | None) -> float:
        copy = pixels.copy()
        if cell:
            row, column = cell
            patch = copy[row * step : (row + 1) * step, column * step : (column + 1) * step]
            patch[:] = patch.mean((0, 1))
        return odds.with_picture(copy)

    *left, uncovered = in_order(with_covered, [*cells, None], workers)
    xs, ys = (
        np.linspace(0, side, _GRID + 1).round().astype(int).tolist()
        for side in (frame.width, frame.height)
    )
    return [
        ((xs[column], ys[row], xs[column + 1], ys[row + 1]), uncovered - rest)
        for (row, column), rest in zip(cells, left, strict=True)
    ]
