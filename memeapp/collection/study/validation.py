"""The library's face of a validation sample."""

import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from memeapp.collection.database import Database
from memeapp.collection.study.agreement import Agreement, agreements
from memeapp.collection.study.sample import Sample
from memeapp.collection.study.sheets import read_sheet
from memeapp.schema.options import listed

if TYPE_CHECKING:
    import pandas as pd


class Validation:
    """`Collection.sample`. The collection's `export` writes the "sheet" and the "answers"."""

    def __init__(self, database: Database) -> None:
        self._database, self._sample = database, Sample(database)

    def draw(
        self, size: int, verdicts: str | Iterable[str] = (), *, seed: int | None = None
    ) -> list[int]:
        """The `id` of each meme, in the order to code them. Answers that were given stay."""
        return self._sample.draw(size, list(listed(verdicts)), seed).memes.tolist()

    def read(self, sheet: str | os.PathLike[str], *, coder: str | None = None) -> list[str]:
        """Takes in a filled sheet. Returns remarks on it."""
        return read_sheet(self._database, Path(sheet).expanduser(), coder)

    def forget(self, coder: str) -> None:
        """Removes a coder's answers."""
        self._sample.forget(coder)

    def agreement(self) -> "pd.DataFrame":
        """A row for each verdict: among the coders, and of the model with them."""
        import pandas as pd

        self._sample.required()
        rows = list(map(asdict, agreements(self._database).values()))
        return pd.DataFrame(rows, columns=[field.name for field in fields(Agreement)])
