"""Why a verdict was given: how its score moves when words or parts of the picture are taken away."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from memeapp.analyzer import Analyzer
from memeapp.media.decoding import PictureLike, decode
from memeapp.media.pictures import Picture
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import UsageError
from memeapp.schema.results import Analysis, Box, Features
from memeapp.verdicts.rules import logit, softmax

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


def explain(
    analyzer: Analyzer, analysis: Analysis, task: str, picture: PictureLike | None = None
) -> Explanation:
    """`task` is sentiment, feeling, humour, sarcasm, offence, motivation or misogyny."""
    features = analysis.features
    if task not in analyzer.rules or features is None or analysis.text is None:
        raise UsageError(
            f"Explaining needs a result with its text, and one of: {', '.join(analyzer.rules)}."
        )
    caption, rule, language = analysis.text.value, analyzer.rules[task], analyzer.stages.language()
    labels = rule.get("labels")
    chosen = (
        int(np.argmax(softmax(analyzer.logits(caption, features)[task]) * rule["weights"]))
        if labels
        else 0
    )

    def odds(text: str, given: Features) -> float:
        logits = analyzer.logits(text, given)[task]
        return float(logit(softmax(logits)[chosen]) if labels else logits[0])

    def with_text(text: str) -> float:
        text = text or "..."  # keeps the same heads in use
        return odds(text, replace(features, caption=language.encode(text)))

    def with_picture(pixels: np.ndarray) -> float:
        return odds(caption, replace(analyzer.see(Picture(pixels)), caption=features.caption))

    whole, words = odds(caption, features), caption.split()
    pieces = min(len(words), max(3, _WORD_BUDGET // max(1, len(words))))
    spans = list(pairwise(np.linspace(0, len(words), pieces + 1).round().astype(int).tolist()))
    shorter = (" ".join(words[:start] + words[end:]) for start, end in spans)
    by_words = [whole - left for left in in_order(with_text, shorter, analyzer.workers)]
    weighted = [
        (" ".join(words[start:end]), w) for (start, end), w in zip(spans, by_words, strict=True)
    ]
    label = labels[chosen] if labels else task
    if picture is None or features.picture is None:
        return Explanation(label, weighted, [], float(features.picture is None))

    frame = next(frame for frame in decode(picture) if frame.frame == analysis.frames[0])
    pixels, step = frame.resized(_SIDE, _SIDE), _SIDE // _GRID
    cells = list(product(range(_GRID), repeat=2))

    def covered(cell: tuple[int, ...]) -> float:
        copy = pixels.copy()
        patch = copy[cell[0] * step : (cell[0] + 1) * step, cell[1] * step : (cell[1] + 1) * step]
        patch[:] = patch.mean((0, 1))
        return with_picture(copy)

    *left, plain = in_order(
        lambda cell: covered(cell) if cell else with_picture(pixels),
        [*cells, None],
        analyzer.workers,
    )
    xs, ys = (
        np.linspace(0, side, _GRID + 1).round().astype(int).tolist()
        for side in (frame.width, frame.height)
    )
    regions = [
        ((xs[c], ys[r], xs[c + 1], ys[r + 1]), plain - rest)
        for (r, c), rest in zip(cells, left, strict=True)
    ]
    from_text = abs(whole - with_text("")) if words else 0.0
    from_picture = abs(whole - with_picture(np.full_like(pixels, 128)))
    return Explanation(label, weighted, regions, from_text / (from_text + from_picture + 1e-9))
