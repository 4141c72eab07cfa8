"""The answers that were given, so that nothing is asked twice. It holds no picture or caption."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memeapp.opinions.server import ServerFault


@dataclass(frozen=True)
class KeptAnswers:
    """By a digest of the whole question. Safe on many threads and programs."""

    path: Path

    def get(self, question: bytes) -> dict[str, Any] | None:
        with self._sql() as sql:
            row = sql.execute(
                "SELECT answer FROM answers WHERE question = ?", [question]
            ).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, question: bytes, answer: dict[str, Any]) -> None:
        with self._sql() as sql:
            sql.execute("REPLACE INTO answers VALUES (?, ?)", (question, json.dumps(answer)))

    @contextmanager
    def _sql(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, 60)) as sql, sql:
                sql.execute("CREATE TABLE IF NOT EXISTS answers (question PRIMARY KEY, answer)")
                yield sql
        except (sqlite3.Error, OSError) as error:
            why = getattr(error, "strerror", None) or error
            raise ServerFault(
                f"{self.path.name}, which keeps answers, is unusable: {why}."
            ) from error
