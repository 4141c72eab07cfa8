"""The app's collections: whose each is, where its files are, and what is still to be added."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Collection as Some
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memeapp.collection.database import CollectionError, Database, storable
from memeapp.collection.words import file_name

LOCAL = "local"  # the keeper of what is made in an app that is not shared
VISITOR = "visitor:"  # starts the name of a keeper without an account
_TABLES = """
CREATE TABLE IF NOT EXISTS collections (id TEXT PRIMARY KEY, name TEXT NOT NULL, keeper TEXT NOT NULL,
    shared INTEGER NOT NULL, linked BLOB, used REAL NOT NULL, expired INTEGER NOT NULL,
    uploaded INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS jobs (id TEXT, collection TEXT, state TEXT NOT NULL, options TEXT NOT NULL,
    trusted INTEGER NOT NULL, remarks TEXT NOT NULL, PRIMARY KEY (collection, id));
CREATE TABLE IF NOT EXISTS inputs (collection TEXT, job TEXT, path BLOB, name TEXT,
    PRIMARY KEY (collection, job, path));
"""
_REMEMBERED = 30 * 86400  # seconds for which an expired collection's visitor is told so


@dataclass(frozen=True)
class Shelved:
    id: str
    name: str
    keeper: str
    shared: bool  # with every account
    path: Path
    linked: bool  # a file of the user's own, which is never deleted
    used: float
    expired: bool
    uploaded: int  # bytes

    @property
    def expires(self) -> bool:
        return self.keeper.startswith(VISITOR)


@dataclass(frozen=True)
class Job:
    """One press of "Analyse"."""

    id: str
    collection: str
    state: str  # "waiting", "cancelled" or "done"
    options: dict[str, Any]  # for `Pipeline.using`
    trusted: bool  # its result files may name pictures on this machine
    remarks: list[str]


class Shelf:
    """A folder with a list, and a folder for each collection. Safe on many threads and programs."""

    def __init__(self, home: Path) -> None:
        self.folder = home.resolve() / "collections"
        self._list = self.folder / "shelf.db"

    def create(self, id_: str, name: str, keeper: str, linked: Path | None = None) -> Shelved:
        """An id that is there already stays as it is, unless it has expired."""
        if linked:
            Database(linked).close()  # refuses what is no collection
        with self._sql() as sql:
            sql.execute(
                "DELETE FROM collections WHERE id = ? AND expired AND keeper = ?", (id_, keeper)
            )
            row = id_, storable(name), keeper, linked and bytes(linked.resolve()), time.time()
            insert = "INSERT OR IGNORE INTO collections VALUES (?, ?, ?, 0, ?, ?, 0, 0)"
            if sql.execute(insert, row).rowcount and not linked:
                (self.folder / id_).mkdir(exist_ok=True)
                Database(self.folder / id_ / "collection.db", create=True).close()
        return self._where("id = ?", id_)[0]

    def get(self, id_: str) -> Shelved | None:
        return next(iter(self._where("id = ?", id_)), None)

    def listed(self, keepers: Some[str], shared: bool) -> list[Shelved]:
        """Theirs, and with `shared` those that others have shared. The last used is first."""
        where = "keeper IN (SELECT value FROM json_each(?)) OR (shared AND ?) ORDER BY used DESC"
        return self._where(where, json.dumps(list(keepers)), shared)

    def rename(self, id_: str, name: str) -> None:
        self._run("UPDATE collections SET name = ? WHERE id = ?", storable(name), id_)

    def share(self, id_: str, shared: bool) -> None:
        self._run("UPDATE collections SET shared = ? WHERE id = ?", shared, id_)

    def touch(self, id_: str) -> None:
        self._run("UPDATE collections SET used = ? WHERE id = ?", time.time(), id_)

    def delete(self, id_: str, expired: bool = False) -> None:
        """An `expired` one leaves a line in the list, to tell its visitor why it is gone."""
        shutil.rmtree(self.folder / id_, ignore_errors=True)
        with self._sql() as sql:
            for table in ("jobs", "inputs"):
                sql.execute(f"DELETE FROM {table} WHERE collection = ?", [id_])
            sql.execute("UPDATE collections SET expired = 1, name = '' WHERE id = ?", [id_])
            sql.execute(
                "DELETE FROM collections WHERE (id = ? AND NOT ?) OR (expired AND used < ?)",
                (id_, expired, time.time() - _REMEMBERED),
            )

    def unused(self, seconds: float) -> list[Shelved]:
        """The visitors' collections that have not been open for so long."""
        where = "keeper LIKE ? AND NOT expired AND used < ?"
        return self._where(where, f"{VISITOR}%", time.time() - seconds)

    def size(self, keeper: str) -> int:
        """The bytes of an account's collections, or of all visitors' together."""
        ours = "keeper LIKE ?" if keeper.startswith(VISITOR) else "keeper = ?"
        sought = f"{VISITOR}%" if keeper.startswith(VISITOR) else keeper
        found = self._where(f"{ours} AND NOT expired", sought)
        return sum(each.uploaded + each.path.stat().st_size for each in found if each.path.exists())

    def place_for(self, id_: str, sha256: str, name: str) -> Path:
        """The same file under the same name has the same place, so it is not added twice."""
        folder = hashlib.sha256(ascii((sha256, name)).encode()).hexdigest()[:24]
        plain = re.sub(r"[^\w.-]", "_", file_name(name), flags=re.ASCII)[-60:].rstrip(".")
        return self.folder / id_ / "files" / folder / (plain if plain[:2] == "._" else f"_{plain}")

    def note_input(self, id_: str, job: str, path: Path, name: str | None, size: int = 0) -> None:
        """`name` is an upload's. A path on this machine has none."""
        with self._sql() as sql:
            row = id_, job, bytes(path), name and storable(name)
            sql.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, ?)", row)
            sql.execute("UPDATE collections SET uploaded = uploaded + ? WHERE id = ?", (size, id_))

    def inputs(self, id_: str, job: str) -> list[tuple[str, str | None]]:
        query = (
            "SELECT path, name FROM inputs WHERE collection = ? AND job = ? ORDER BY name, rowid"
        )
        return [(os.fsdecode(path), name) for path, name in self._run(query, id_, job)]

    def local_inputs(self, id_: str) -> list[Path]:
        query = "SELECT DISTINCT path FROM inputs WHERE collection = ? AND name IS NULL"
        return [Path(os.fsdecode(path)) for (path,) in self._run(query, id_)]

    def add_job(self, id_: str, job: str, options: Mapping[str, Any], trusted: bool) -> None:
        """A second call with the same job does nothing."""
        insert = "INSERT OR IGNORE INTO jobs VALUES (?, ?, 'waiting', ?, ?, '[]')"
        self._run(insert, job, id_, json.dumps(options), trusted)

    def jobs(self, id_: str | None = None) -> list[Job]:
        """A collection's, or else all that are waiting. The oldest is first."""
        where, values = ("collection = ?", [id_]) if id_ else ("state = 'waiting'", [])
        rows = self._run(f"SELECT * FROM jobs WHERE {where} ORDER BY rowid", *values)
        return [Job(*r[:3], json.loads(r[3]), bool(r[4]), json.loads(r[5])) for r in rows]  # type: ignore[call-arg]

    def move_jobs(self, id_: str, old: str, new: str) -> None:
        self._run("UPDATE jobs SET state = ? WHERE collection = ? AND state = ?", new, id_, old)

    def finish(self, job: Job, remarks: list[str]) -> None:
        update = "UPDATE jobs SET state = 'done', remarks = ? WHERE collection = ? AND id = ?"
        self._run(update, json.dumps(remarks), job.collection, job.id)

    def _where(self, where: str, *values: Any) -> list[Shelved]:
        return [
            Shelved(
                id_,
                name,
                keeper,
                bool(shared),
                Path(os.fsdecode(linked)) if linked else self.folder / id_ / "collection.db",
                bool(linked),
                used,
                bool(expired),
                uploaded,
            )
            for id_, name, keeper, shared, linked, used, expired, uploaded in self._run(
                f"SELECT * FROM collections WHERE {where}", *values
            )
        ]

    def _run(self, query: str, *values: Any) -> list[Any]:
        """Until a collection is made, nothing is written to the disk."""
        if not self._list.exists():
            return []
        with self._sql() as sql:
            return sql.execute(query, values).fetchall()

    @contextmanager
    def _sql(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._list, 60)) as sql, sql:
                sql.executescript(_TABLES)
                yield sql
        except (sqlite3.Error, OSError) as error:
            raise CollectionError(f"The list of collections cannot be used: {error}.") from error
