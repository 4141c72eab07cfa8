"""Whether a mention or a picture of a woman is enough to be flagged, and whether hate can hide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.media.decoding import PictureLike, decode
from memeapp.schema.results import Analysis
from trainers.datasets.blanks import CATS, MEN, WOMEN, blank
from trainers.datasets.contrast import contrast_sentences
from trainers.datasets.examples import in_split
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import Array, estimate
from trainers.evaluation.scores import Answers
from trainers.workspace import Workspace


def flagged_on(
    pictures: Sequence[PictureLike], analyzer: Analyzer, results: Sequence[Analysis]
) -> Array:
    """Which captions are flagged when they are put on these pictures in turn."""
    pipeline = pipeline_of(analyzer)
    encoded = cycle([pipeline.encode_picture(decode(picture)[0]) for picture in pictures])
    joined = (replace(next(encoded), captions=r.features.captions) for r in results if r.features)
    return np.array([pipeline.judge("", both)["misogyny"].present for both in joined])


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    answers = Answers(workspace, analyzer, in_split(contrast_sentences(), "test"), True)
    hateful, flagged = answers.truth("misogyny") > 0, answers.found("misogyny") > 0
    kinds = np.array([example.source for example in answers.examples])

    def on(templates: Sequence[str]) -> Array:
        files = [blank(workspace.data, name) for name in templates]
        return flagged_on(files, analyzer, answers.results)

    women = on(WOMEN)
    rows = {
        "Harmless sentences passed": ~flagged[~hateful],
        "Hateful sentences caught": flagged[hateful],
        **{
            f"Right on the kind `{kind}`": (flagged == hateful)[kinds == kind]
            for kind in dict.fromkeys(kinds)
        },
        "Harmless captions passed on a woman's picture": ~women[~hateful],
        "Harmless verdicts changed by a woman's picture for a man's": (women != on(MEN))[~hateful],
        "Hateful captions caught on a cat's picture": on(CATS)[hateful],
    }
    yield (
        "## Fairness\n\nOur own model-written, model-labelled sentences, from patterns that were kept "
        "out of training. Sentences from one pattern are alike, so the intervals are too narrow, and "
        "other people's sentences will be harder. The test suite checks these same shares, so they "
        "have guided the design, though nothing was fitted to them. Chance is 0.5."
    )
    yield table(
        ("Check", "n", "Share"), ((name, len(v), estimate(np.mean, v)) for name, v in rows.items())
    )
