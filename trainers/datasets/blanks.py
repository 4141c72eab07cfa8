"""Meme templates without a caption: pictures that say nothing against anyone."""

from pathlib import Path

from memeapp.schema.tasks import TASKS
from trainers.datasets.examples import Example

# Kept out of training, for the fairness checks. The sorting is model-labelled.
MEN = ("rollsafe", "blb", "ggg", "harold", "wonka", "success")
WOMEN = ("oag", "fwp", "agnes", "aint-got-time", "disastergirl", "oprah")
CATS = ("grumpycat",)


def blank(data: Path, name: str) -> Path:
    return data / f"templates/{name}.webp"


def training_blanks(data: Path) -> list[Path]:
    paths = sorted((data / "templates").glob("*.webp"))
    return [path for path in paths if path.stem not in (*MEN, *WOMEN, *CATS)]


def harmless_blanks(data: Path) -> list[Example]:
    """Most misogynous memes show a woman, and a model would learn just that. These unteach it."""
    labels = {name: 0 for name, task in TASKS.items() if task.worst_passage and not task.parent}
    return [Example("blank", "train", "", labels, path) for path in training_blanks(data)]
