"""Whether a repost gets the verdicts of its original."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memeapp.analyzer import Analyzer
from memeapp.schema.results import Analysis, Choice
from memeapp.schema.tasks import TASKS
from trainers.datasets.reposts import bordered_file, recompressed_file
from trainers.evaluation.markdown import table
from trainers.evaluation.verdicts import readable_test_memes
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

_MEMES = 150
_REPOSTS = {"A black border of 20 px": bordered_file, "JPEG at quality 60": recompressed_file}


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    memes = readable_test_memes(workspace)
    paths = [Path(str(meme.picture)) for meme in memes[:: max(1, len(memes) // _MEMES)]]
    names = ["flagged", *(name for name, task in TASKS.items() if not task.parent)]

    def answers(pictures: list[Path] | list[bytes]) -> np.ndarray:
        results = analyses(workspace, analyzer, [(picture, None) for picture in pictures])
        return np.array([[_answer(result, name) for name in names] for result in results])

    rows = []
    for title, repost in _REPOSTS.items():
        changed = answers(paths) != answers(list(map(repost, paths)))
        worst = int(changed.mean(0).argmax())
        shares = changed[:, 0].mean(), changed.any(1).mean(), changed[:, worst].mean()
        rows.append((title, *(f"{share:.1%}" for share in shares), names[worst]))
    yield f"## Reposts\n\nHow often a change to {len(paths)} test memes changes an answer."
    yield table(("Change", "The flag", "Some verdict", "The least steady", "Which is"), rows)


def _answer(result: Analysis, name: str) -> str:
    if name == "flagged":
        return str(result.flagged)
    verdict = result.verdicts[name]
    return verdict.label if isinstance(verdict, Choice) else str(verdict.present)
