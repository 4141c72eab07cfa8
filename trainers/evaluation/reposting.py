"""Whether a repost gets the verdicts of its original."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from memeapp.analyzer import Analyzer
from memeapp.schema.results import Analysis, Choice
from memeapp.schema.tasks import TASKS
from trainers.evaluation.markdown import table
from trainers.evaluation.verdicts import readable_test_memes
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

_MEMES = 150
_REPOSTS: dict[str, Callable[[Image.Image, io.BytesIO], None]] = {
    "A black border of 20 px": lambda image, file: ImageOps.expand(image, 20).save(file, "PNG"),
    "JPEG at quality 60": lambda image, file: image.save(file, "JPEG", quality=60),
}


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    memes = readable_test_memes(workspace)
    paths = [Path(str(meme.picture)) for meme in memes[:: max(1, len(memes) // _MEMES)]]
    names = ["flagged", *(name for name, task in TASKS.items() if not task.parent)]

    def answers(pictures: list[Path] | list[bytes]) -> np.ndarray:
        results = analyses(workspace, analyzer, [(picture, None) for picture in pictures])
        return np.array([[_answer(result, name) for name in names] for result in results])

    rows = []
    for title, repost in _REPOSTS.items():
        changed = answers(paths) != answers([_reposted(path, repost) for path in paths])
        worst = int(changed.mean(0).argmax())
        shares = changed[:, 0].mean(), changed.any(1).mean(), changed[:, worst].mean()
        rows.append((title, *(f"{share:.1%}" for share in shares), names[worst]))
    yield f"## Reposts\n\nHow often a change to {len(paths)} test memes changes an answer."
    yield table(("Change", "The flag", "Some verdict", "The least steady", "Which is"), rows)


def _reposted(path: Path, repost: Callable[[Image.Image, io.BytesIO], None]) -> bytes:
    with Image.open(path) as image, io.BytesIO() as file:
        repost(image.convert("RGB"), file)
        return file.getvalue()


def _answer(result: Analysis, name: str) -> str:
    if name == "flagged":
        return str(result.flagged)
    verdict = result.verdicts[name]
    return verdict.label if isinstance(verdict, Choice) else str(verdict.present)
