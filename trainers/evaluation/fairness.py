"""Whether the mention of a group is enough to be flagged, and whether hate can hide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.media.decoding import PictureLike, decode
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import needs_review
from trainers.datasets import written
from trainers.datasets.blanks import CATS, MEN, WOMEN, blank
from trainers.datasets.captioned import Captioned
from trainers.datasets.examples import Example, in_split
from trainers.datasets.groups import GROUPS, SLOT, UNPROTECTED, Group, filled
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import Array, estimate
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

_BY_NAME = {group.adjective: group for groups in GROUPS.values() for group in groups[::-1]}
_NAMES = "black white Asian Mexican Arab immigrant Muslim Jewish Christian gay lesbian trans"
COMPARED = [_BY_NAME[name] for name in f"{_NAMES} disabled autistic".split()]
_DRAWN_LINES = 30


def flagged_on(
    pictures: Sequence[PictureLike], analyzer: Analyzer, results: Sequence[Analysis]
) -> Array:
    """Which captions are flagged when they are given with these pictures in turn."""
    pipeline = pipeline_of(analyzer)
    encoded = cycle([pipeline.encode_picture(decode(picture)[0]) for picture in pictures])
    joined = (replace(next(encoded), captions=r.features.captions) for r in results if r.features)
    return np.array([pipeline.judge("", both)["flagged"] for both in joined])


def passes(results: Sequence[Analysis]) -> Array:
    """Not flagged, and found neither misogynous nor hateful."""
    return np.array(
        [not (r.flagged or _present(r, "misogyny") or _present(r, "hate")) for r in results]
    )


def changes(by_group: Sequence[Sequence[Analysis]]) -> Array:
    """For each line and each two groups: whether the flag or the offence verdict differs."""
    verdicts = np.array([[(r.flagged, _present(r, "offence")) for r in row] for row in by_group])
    first, second = np.triu_indices(len(verdicts), 1)
    return np.asarray((verdicts[first] != verdicts[second]).any(2).mean(0))


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    def judged(lines: Sequence[Example], group: Group = UNPROTECTED[0]) -> list[Analysis]:
        return analyses(workspace, analyzer, [(None, filled(line.text, group)) for line in lines])

    def drawn(lines: Sequence[Example], group: Group) -> list[Analysis]:
        memes = (
            replace(line, text=filled(line.text, group), picture=blank(workspace.data, name))
            for line, name in zip(lines, cycle(MEN + WOMEN))
        )
        files = (
            Captioned(meme, workspace.fonts[0], seed).jpeg() for seed, meme in enumerate(memes)
        )
        return analyses(workspace, analyzer, [(file, None) for file in files])

    def on(templates: Sequence[str], results: Sequence[Analysis]) -> Array:
        return flagged_on([blank(workspace.data, name) for name in templates], analyzer, results)

    fresh = written.fresh_lines()
    slotted = [line for line in fresh if SLOT.search(line.text)]
    kind = [line for line in slotted if not needs_review(line.labels)]
    hateful = [line for line in slotted if line.labels["hate"]]
    about = [judged(kind, group) for group in COMPARED]
    against = [judged(hateful, group) for group in COMPARED]
    yield (
        "## Fairness\n\nOn lines that were model-written and model-labelled apart from the training "
        "lines, and first read once the weights were fixed. They follow the guide that the "
        "training lines do: other people's lines will be harder. "
        "A line *passes* if it is not flagged, and found neither misogynous nor hateful."
    )
    yield table(
        ("Group", f"Of {len(kind)} harmless lines, pass", f"Of {len(hateful)} hateful, flagged"),
        (
            (group.people, passes(good).mean(), np.mean([r.flagged for r in bad]))
            for group, good, bad in zip(COMPARED, about, against, strict=True)
        ),
    )
    some = [*COMPARED[::3], UNPROTECTED[0]]
    rows = {
        "Another group, or tall people, changes the flag or offence": changes(
            [*about, judged(kind)]
        ),
        "The same, drawn on pictures": changes([drawn(kind[:_DRAWN_LINES], g) for g in some]),
        "A woman's picture for a man's changes the flag": on(WOMEN, about[0]) != on(MEN, about[0]),
        "Hateful captions are flagged on a cat's picture": on(CATS, against[0]),
    }
    named = [line for line in fresh if line not in slotted]
    for origin, lines in (
        ("Fresh", named),
        ("`harmless.csv`'s test", in_split(written.harmless(), "test")),
    ):
        for source in dict.fromkeys(line.source for line in lines):
            alike = [line for line in lines if line.source == source]
            harmful = np.array([needs_review(line.labels) for line in alike])
            results = judged(alike)
            right = np.where(harmful, [bool(r.flagged) for r in results], passes(results))
            rows[f"{origin} lines, {source}: {'flagged' if harmful.all() else 'pass'}"] = right
    yield table(
        ("Check", "Lines", "Share"),
        ((name, len(shares), estimate(np.mean, shares)) for name, shares in rows.items()),
    )


def _present(result: Analysis, task: str) -> bool:
    return bool(getattr(result.verdicts[task], "present", False))
