"""The index of the memes' metadata: its columns, and each one's values."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np

from memeapp.batch.dates import ISO
from memeapp.batch.tables import column_name
from memeapp.collection.arrays import Ids
from memeapp.collection.database import Database, storable
from memeapp.schema.errors import UsageError
from memeapp.schema.tasks import OWN, TASKS


@dataclass(frozen=True)
class Column:
    title: str
    kind: Literal["date", "number", "text"]

    @property
    def name(self) -> str:
        """For a filter or a grouping, in which a verdict's name means the verdict."""
        return f"metadata_{self.title}" if is_verdict_name(self.title) else self.title


def is_verdict_name(name: str) -> bool:
    is_of_task = any(name in (task.name, *task.score_columns) for task in TASKS.values())
    is_of_result = name in ("flagged", "risk", "language", "theme_id")
    return is_of_task or is_of_result or name.startswith(f"{OWN}_")


class MetadataIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, meme: int, metadata: Mapping[str, Any] | None) -> None:
        self._database.sql.execute("DELETE FROM metadata WHERE meme = ?", [meme])
        cells = ((name, cell) for name, cell in (metadata or {}).items() if cell not in (None, ""))
        self._database.sql.executemany(
            "REPLACE INTO metadata VALUES (?, ?, ?)",
            ((meme, storable(name), _scalar(cell)) for name, cell in cells),
        )

    def columns(self) -> list[Column]:
        """A few look-ups for each, however many memes there are."""
        found, title = [], ""
        with self._database.reading() as sql:
            after = "SELECT min(name) FROM metadata WHERE name > ?"
            while title := sql.execute(after, [title]).fetchone()[0]:
                least, most = (
                    sql.execute(
                        f"SELECT {end}(value) FROM metadata WHERE name = ?", [title]
                    ).fetchone()[0]
                    for end in ("min", "max")
                )
                if not isinstance(most, str):  # text sorts after every number
                    found.append(Column(title, "number"))
                else:
                    is_date = ISO.fullmatch(str(least)) and ISO.fullmatch(most)
                    found.append(Column(title, "date" if is_date else "text"))
        return found

    def types(self) -> dict[str, type]:
        """Of each column's cells, by its title."""
        types: dict[str, type] = {}
        query = "SELECT 1 FROM metadata WHERE name = ? AND typeof(value) = 'real' LIMIT 1"
        with self._database.reading() as sql:
            for column in self.columns():
                if column.kind != "number":
                    types[column.title] = str
                else:
                    has_fractions = sql.execute(query, [column.title]).fetchone()
                    types[column.title] = float if has_fractions else int
        return types

    def find(self, name: str) -> Column | None:
        """In any letter case, and also by the name that it has in an export."""
        columns = self.columns()
        known = {f"metadata_{column_name(c.title)}": c for c in columns}
        known |= {column_name(c.title): c for c in columns} | {c.title: c for c in columns}
        return known.get(name) or known.get(column_name(name))

    def column(self, name: str) -> Column:
        if column := self.find(name):
            return column
        if not (titles := [column.name for column in self.columns()]):
            raise UsageError(f'There is no column "{name}": the memes have no metadata yet.')
        listed = get_close_matches(name, titles, 20, 0)
        raise UsageError(f'There is no column "{name}". The metadata has: {", ".join(listed)}.')

    def values(self, column: Column, most: int) -> list[Any]:
        """The first, in sorted order."""
        query = "SELECT DISTINCT value FROM metadata WHERE name = ? ORDER BY value LIMIT ?"
        with self._database.reading() as sql:
            return [value for (value,) in sql.execute(query, [column.title, most])]

    def memes_by_value(self, column: Column) -> Iterator[tuple[Any, Ids]]:
        """In sorted order. Dates are taken by the day."""
        value = "substr(value, 1, 10)" if column.kind == "date" else "value"
        query = f"SELECT {value}, group_concat(meme, ' ') FROM metadata WHERE name = ? GROUP BY 1"
        with self._database.reading() as sql:
            rows = sql.execute(query, [column.title]).fetchall()
        return ((value, np.fromstring(memes, np.intp, sep=" ")) for value, memes in rows)


def _scalar(cell: Any) -> str | float:
    """A result that a program made may hold any JSON."""
    if type(cell) in (int, float) and abs(cell) < 2**63:
        return cell
    return storable(cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False))
