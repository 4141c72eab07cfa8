"""Meme templates without a caption: pictures that say nothing against anyone."""

from pathlib import Path

# Kept out of training, for the fairness checks. The sorting is model-labelled.
MEN = ("rollsafe", "blb", "ggg", "harold", "wonka", "success")
WOMEN = ("oag", "fwp", "agnes", "aint-got-time", "disastergirl", "oprah")
CATS = ("grumpycat",)


def blank(data: Path, name: str) -> Path:
    return data / f"templates/{name}.webp"


def training_blanks(data: Path) -> list[Path]:
    paths = sorted((data / "templates").glob("*.webp"))
    return [path for path in paths if path.stem not in (*MEN, *WOMEN, *CATS)]
