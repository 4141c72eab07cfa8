"""The definitions of a collection's own labels. The answers lie with its corrections."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from memeapp.collection.database import Database
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import Task, own_task


@dataclass(frozen=True)
class Code:
    name: str
    description: str = ""  # of the memes that a yes-or-no label applies to
    categories: dict[str, str] = field(default_factory=dict)  # each with its description
    # The descriptions among the vectors of those picture encoders, so that no model is needed later.
    directions: list[list[float]] = field(default_factory=list, repr=False)
    encoders: list[str] = field(default_factory=list, repr=False)

    @property
    def task(self) -> Task:
        return own_task(self.name, self.categories)

    @property
    def wording(self) -> str:
        return ", ".join(self.categories) or self.description or "yes or no"

    @property
    def descriptions(self) -> list[str]:
        """One for each of the task's outputs."""
        return list(self.categories.values()) or [self.description]


class Codes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[Code]:
        with self._database.reading() as sql:
            rows = sql.execute("SELECT definition FROM codes ORDER BY name").fetchall()
        return (Code(**json.loads(definition)) for (definition,) in rows)

    def __getitem__(self, name: str) -> Code:
        codes = {code.name: code for code in self}
        if name not in codes:
            known = f" It has: {', '.join(codes)}." if codes else ""
            raise InputError(f'The codebook has no label "{name[:60]}".{known}')
        return codes[name]

    def put(self, code: Code) -> None:
        with self._database.writing() as sql:
            sql.execute("REPLACE INTO codes VALUES (?, ?)", (code.name, json.dumps(asdict(code))))

    def remove(self, name: str) -> None:
        with self._database.writing() as sql:
            sql.execute("DELETE FROM codes WHERE name = ?", [self[name].name])
