"""What a second opinion changes in a result that a file has. All else stays as its user left it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from memeapp.batch.columns import flat
from memeapp.opinions.cells import COLUMNS
from memeapp.schema.results import Analysis

_CHANGED = ("flagged", "reasons", "notes")


@dataclass(frozen=True, slots=True)
class Amendment:
    keys: dict[str, Any]  # of a whole result
    cells: dict[str, Any]  # of a flat row

    @classmethod
    def to(cls, result: Analysis) -> Self:
        whole, row = result.to_dict(), flat(result)
        keys = {name: whole[name] for name in (*_CHANGED, "second_opinion")}
        return cls(keys, {name: row.get(name) for name in (*_CHANGED, *COLUMNS)})


Amendments = Mapping[int, Amendment]  # by a result's index in its file
