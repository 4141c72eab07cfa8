"""A collection's SQLite file: its format, its tables and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from memeapp.schema.errors import InputError, MemeappError
from memeapp.schema.migrations import COLLECTION_FORMAT

_APPLICATION = int.from_bytes(b"meme")
_WAIT = 60  # seconds, for another program's write
_CAUSES = {
    sqlite3.SQLITE_CORRUPT: "is damaged, or was not copied whole. Use another copy of it.",
    sqlite3.SQLITE_NOTADB: "is not a memeapp collection, or its start is damaged.",
}

# Opening a file gives it the tables that it lacks, so a new table needs no new format.
# Results, history, corrections, codes and the sample are the record. All else follows from them.
TABLES = {
    # `place` is where its picture is. One that has none is known by its `key`. A meme is `current`
    # until its file holds another picture. `flat` has the cells of a table that fit no result.
    "memes": "(id INTEGER PRIMARY KEY, current INTEGER NOT NULL, key BLOB UNIQUE, place BLOB,"
    " sha256 TEXT, name TEXT, flat TEXT, result TEXT NOT NULL);"
    " CREATE INDEX memes_by_name ON memes (name) WHERE current;"
    " CREATE INDEX memes_by_place ON memes (place, sha256) WHERE current",
    "features": "(meme INTEGER PRIMARY KEY, features TEXT NOT NULL)",
    "metadata": "(meme INTEGER, name TEXT, value, PRIMARY KEY (meme, name)) WITHOUT ROWID;"
    " CREATE INDEX metadata_by_value ON metadata (name, value)",
    # The validation sample: one row for how it was drawn, its memes in order, and coders' answers.
    "draws": "(id INTEGER PRIMARY KEY, seed INTEGER NOT NULL, questions TEXT NOT NULL,"
    " last INTEGER NOT NULL, population INTEGER NOT NULL, at TEXT NOT NULL)",
    "sample": "(rank INTEGER PRIMARY KEY, meme INTEGER UNIQUE NOT NULL)",
    "answers": "(meme INTEGER, coder TEXT, question TEXT, answer TEXT, at TEXT NOT NULL,"
    " PRIMARY KEY (meme, coder, question)) WITHOUT ROWID",
    "history": "(id INTEGER PRIMARY KEY, meme INTEGER NOT NULL, step INTEGER NOT NULL,"
    " opened INTEGER NOT NULL, decision TEXT, note TEXT NOT NULL, reviewer TEXT NOT NULL,"
    " at TEXT NOT NULL, undoes INTEGER, blocklist INTEGER);"
    " CREATE INDEX history_by_meme ON history (meme, id);"
    " CREATE INDEX history_by_step ON history (step)",
    "corrections": "(id INTEGER PRIMARY KEY, meme INTEGER UNIQUE, key TEXT UNIQUE, file TEXT,"
    " caption TEXT, labels TEXT NOT NULL, author TEXT NOT NULL, at TEXT NOT NULL)",
    "codes": "(name TEXT PRIMARY KEY, definition TEXT NOT NULL)",
    "themes": "(id INTEGER PRIMARY KEY, words TEXT NOT NULL, examples TEXT NOT NULL)",
    "claims": "(original INTEGER PRIMARY KEY, seat TEXT NOT NULL, until REAL NOT NULL)",
    "settings": "(id INTEGER PRIMARY KEY, bundles TEXT, options TEXT, UNIQUE (bundles, options))",
    "arrays": "(name TEXT, block INTEGER, data BLOB NOT NULL, PRIMARY KEY (name, block))",
    "vectors": "(name TEXT, block INTEGER, data BLOB NOT NULL, PRIMARY KEY (name, block))",
    "encoders": "(id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, width INTEGER NOT NULL)",
    "templates": "(id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL)",
    # Folded before they come here, so the tokenizer only has to split at spaces.
    "words": "USING fts5 (caption, post, name, tokenize = ascii)",
}


class CollectionError(MemeappError):
    """A collection cannot be read or written."""


class Database:
    """One connection, which threads take turns at. Other programs may have the file open too."""

    # On a shared app, where its uploads lie. All other pictures are then named without their folders.
    uploads: Path | None = None

    def __init__(self, path: Path | None, create: bool = False) -> None:
        """Without a path it lives in a scratch file, which goes when it is closed."""
        self.path, self._lock = path, threading.RLock()
        with self._explained():
            self.sql = sqlite3.connect(
                _address(path, create), _WAIT, 0, None, check_same_thread=False, uri=True
            )
            try:
                self._prepare(create or path is None)
            except BaseException:
                self.sql.close()
                raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All that is read within it is of one moment."""
        with self._transaction("BEGIN"):
            yield self.sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """On disk when it ends, whole or not at all. It may hold others, but not lie in a read."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield self.sql

    def close(self) -> None:
        with self._lock:
            self.sql.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self.sql.in_transaction:
                yield
                return
            self.sql.execute(begin)
            with self.sql:
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = self.path.name if self.path else "The scratch collection"
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0), f"cannot be used: {error}.")
            raise CollectionError(f"{name} {cause}") from error

    def _prepare(self, create: bool) -> None:
        with self.reading():
            present = self._tables()
            application, version = (
                self.sql.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
        if application != _APPLICATION and (present or not create):
            cause = "is not a memeapp collection" if present else "is empty, and so no collection"
            raise InputError(f"{self.path} {cause}.")
        if version > COLLECTION_FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this memeapp reads up to "
                f"{COLLECTION_FORMAT}. Upgrade memeapp."
            )
        self.sql.execute(f"PRAGMA synchronous = {'FULL' if self.path else 'OFF'}")
        self.sql.execute("PRAGMA trusted_schema = OFF")
        if not present:
            self.sql.execute("PRAGMA page_size = 16384")  # vectors are read by the megabyte
            self.sql.execute("PRAGMA journal_mode = WAL")
        if not present.issuperset(TABLES):
            self._add_tables()

    def _tables(self) -> set[str]:
        return {name for (name,) in self.sql.execute("SELECT name FROM sqlite_master")}

    def _add_tables(self) -> None:
        """For a file that cannot be written they are made, empty, in a scratch file."""
        frozen = self.path is not None and not _writable(self.path)
        with self.reading() if frozen else self.writing():
            present = self._tables()
            for name in (name for name in TABLES if name not in present):
                table, *indexes = TABLES[name].split(";")
                kind = "VIRTUAL TABLE" if table.startswith("USING") else "TABLE"
                self.sql.execute(f"CREATE {kind} {'temp' if frozen else 'main'}.{name} {table}")
                for index in indexes:
                    self.sql.execute(index)
            if not present:
                self.sql.execute(f"PRAGMA application_id = {_APPLICATION}")
                self.sql.execute(f"PRAGMA user_version = {COLLECTION_FORMAT}")


def is_database(path: Path) -> bool:
    """By content, so that a renamed file still opens."""
    if not path.is_file():
        return False
    # SQLite must do the looking: closing another handle on the file would drop our locks on it.
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as sql:
            sql.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return path.stat().st_size > 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def storable(text: str) -> str:
    """SQLite takes only valid Unicode, which a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()


def _writable(path: Path) -> bool:
    return os.access(path.resolve().parent, os.W_OK) and (
        os.access(path, os.W_OK) or not path.exists()
    )


def _address(path: Path | None, create: bool) -> str:
    if path is None:
        return ""
    if _writable(path) or not path.exists():
        mode = "mode=rwc" if create else "mode=rw"
    else:  # readers share a log beside the file, and there may be no way to make one
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return f"{path.resolve().as_uri()}?{mode}"
