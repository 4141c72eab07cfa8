"""The blocklist: one SQLite file of fingerprints and PDQ hashes, in the store's home."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memeapp.reposts import pdq
from memeapp.reposts.fingerprint import Fingerprint, fingerprint_of
from memeapp.reposts.index import RepostIndex
from memeapp.reposts.matching import is_repost
from memeapp.schema.errors import InputError, MemeappError
from memeapp.schema.results import Analysis, BlocklistMatch
from memeapp.store.store import Store

FORMAT = 1
FILE = "blocklist.db"
_WAIT = 120  # seconds, for another program's write
_TABLES = (
    # AUTOINCREMENT: results hold these numbers, so none is ever given twice.
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,"
    " added TEXT NOT NULL, note TEXT, pdq BLOB, fingerprint TEXT)",
    "CREATE INDEX entries_by_pdq ON entries (pdq)",
    "CREATE INDEX bare_hashes ON entries (id, pdq, fingerprint) WHERE fingerprint IS NULL",
)


class BlocklistError(MemeappError):
    """The blocklist cannot be read or written."""


@dataclass(frozen=True)
class Entry:
    """One from another tool has a PDQ hash alone, and one from an old result has no hash."""

    fingerprint: str | None  # packed
    pdq: bytes | None
    note: str | None = None
    added: str | None = None  # ISO 8601
    id: int = 0

    @classmethod
    def of(cls, fingerprint: Fingerprint, note: str | None = None) -> "Entry":
        if fingerprint.blank:
            raise InputError("The picture is blank, so there is nothing to know it by.")
        return cls(fingerprint.pack(), next(iter(fingerprint.pdq), None), note)


class Blocklist:
    """Safe on many threads and in many programs. Each call sees the list as it is then.

    To block a meme from its result, with no need of its picture:

        number = Blocklist().add(result, note="spam wave")
        Blocklist().remove(number)  # to undo it

    Adding the same meme again gives the same number. A result with no picture raises InputError.
    """

    def __init__(self, home: Path | None = None) -> None:
        self.path = Store(home).home / FILE
        self._lock = threading.Lock()
        self._reader: sqlite3.Connection | None = None
        self._stamp: tuple[int, ...] | None = None
        self._bare: tuple[int, list[int], NDArray[np.uint64]] | None = None

    def add(self, meme: Analysis | Fingerprint, note: str | None = None) -> int:
        fingerprint = meme if isinstance(meme, Fingerprint) else fingerprint_of(meme)
        if fingerprint is None:
            raise InputError("This result has no picture's fingerprint. Analyse the picture anew.")
        with self._writing() as connection:
            number, _ = _insert(connection, Entry.of(fingerprint, note))
            if note:
                connection.execute("UPDATE entries SET note = ? WHERE id = ?", (note, number))
        return number

    def extend(self, entries: Iterable[Entry]) -> int:
        """All of them or, on an error, none. Returns how many were new."""
        with self._writing() as connection:
            return sum(_insert(connection, entry)[1] for entry in entries)

    def remove(self, number: int) -> None:
        with self._writing() as connection:
            query = "DELETE FROM entries WHERE id = ? RETURNING fingerprint"
            found = connection.execute(query, (number,)).fetchall() if 0 < number < 2**63 else []
            if not found:
                raise InputError(
                    f'The blocklist has no entry {number}. "memeapp blocklist list" shows them.'
                )
            if packed := found[0][0]:
                RepostIndex(connection).remove(number, Fingerprint.unpack(packed))

    def __iter__(self) -> Iterator[Entry]:
        """A page at a time, so that a slow reader holds up no writer."""
        last = 0
        query = "SELECT fingerprint, pdq, note, added, id FROM entries WHERE id > ? ORDER BY id"
        while True:
            with self._reading() as connection:
                rows = (
                    connection.execute(f"{query} LIMIT 1000", (last,)).fetchall()
                    if connection
                    else []
                )
            if not rows:
                return
            yield from (Entry(*row) for row in rows)
            last = rows[-1][-1]

    def __bool__(self) -> bool:
        with self._reading() as connection:
            return bool(
                connection and connection.execute("SELECT 1 FROM entries LIMIT 1").fetchall()
            )

    def matches(self, fingerprint: Fingerprint) -> tuple[BlocklistMatch, ...]:
        """The entries of which this meme is a repost, by number."""
        with self._reading() as connection:
            if connection is None:
                return ()
            numbers = {*RepostIndex(connection).candidates(fingerprint)}
            numbers.update(self._near_hashes(connection, fingerprint))
            query = "SELECT id, note, fingerprint FROM entries WHERE id = ?"
            rows = [
                row for number in sorted(numbers) for row in connection.execute(query, (number,))
            ]
        return tuple(
            BlocklistMatch(number, note)
            for number, note, packed in rows
            if packed is None or is_repost(Fingerprint.unpack(packed), fingerprint)
        )

    def checked(self, result: Analysis, *packed: str | None) -> Analysis:
        """With the matches of its scenes' fingerprints. One flags it, whatever the models say."""
        if not any(packed):
            return result
        prints = map(Fingerprint.unpack, filter(None, set(packed))) if self else ()
        found = {match.id: match for each in prints for match in self.matches(each)}
        matches = tuple(found[number] for number in sorted(found))
        if not matches:
            return replace(result, blocklist=())
        others = (reason for reason in result.reasons or () if reason != "blocklist")
        return replace(result, blocklist=matches, flagged=True, reasons=("blocklist", *others))

    def _near_hashes(self, connection: sqlite3.Connection, fingerprint: Fingerprint) -> list[int]:
        """Of the entries that are a hash alone. No index beats a scan at 32 bytes an entry."""
        (version,) = connection.execute("PRAGMA data_version").fetchone()
        if self._bare is None or self._bare[0] != version:
            query = "SELECT id, pdq FROM entries INDEXED BY bare_hashes WHERE fingerprint IS NULL"
            rows = connection.execute(query).fetchall()
            hashes = np.frombuffer(b"".join(row[1] for row in rows), np.uint64).reshape(-1, 4)
            self._bare = version, [row[0] for row in rows], np.ascontiguousarray(hashes.T)
        _, numbers, hashes = self._bare
        return [numbers[at] for sought in fingerprint.pdq for at in pdq.near(hashes, sought)]

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """None while there is no list. The file may be made, replaced or deleted at any time."""
        with self._lock, self._explained():
            try:
                status = self.path.stat()
                stamp = status.st_ino, status.st_mtime_ns, status.st_size
            except (FileNotFoundError, NotADirectoryError):
                stamp = None
            if stamp != self._stamp:
                if self._reader:
                    self._reader.close()
                self._reader, self._stamp, self._bare = None, None, None
                self._reader, self._stamp = self._connect() if stamp else None, stamp
            yield self._reader if self._reader and self._format(self._reader) else None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(self._connect()) as connection, connection:
                # A long import would otherwise shut out every analysis until it ends.
                connection.execute("PRAGMA cache_spill = OFF")
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("BEGIN IMMEDIATE")
                if not self._format(connection):
                    for statement in (*_TABLES, f"PRAGMA user_version = {FORMAT}"):
                        connection.execute(statement)
                    RepostIndex(connection).create()
                yield connection

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, _WAIT, isolation_level=None, check_same_thread=False)

    def _format(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise BlocklistError(
                f"A newer memeapp wrote the blocklist {self.path}. Upgrade memeapp."
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise BlocklistError(
                f"The blocklist {self.path} cannot be used: {error}. "
                "If it is damaged, move it away and import your last export."
            ) from error


def _insert(connection: sqlite3.Connection, entry: Entry) -> tuple[int, bool]:
    """Its number, and whether it is new. A hash adds nothing to an entry that has it already."""
    digest = hashlib.sha256((entry.fingerprint or "").encode() or entry.pdq or b"").digest()[:16]
    known = connection.execute(
        "SELECT id FROM entries WHERE digest = ? OR pdq = ?",
        (digest, None if entry.fingerprint else entry.pdq),
    ).fetchone()
    if known:
        return known[0], False
    added = entry.added or datetime.now(UTC).isoformat(timespec="seconds")
    ((number,),) = connection.execute(
        "INSERT INTO entries (digest, added, note, pdq, fingerprint)"
        " VALUES (?, ?, ?, ?, ?) RETURNING id",
        (digest, added, entry.note, entry.pdq, entry.fingerprint),
    )
    if entry.fingerprint:
        RepostIndex(connection).add(number, Fingerprint.unpack(entry.fingerprint))
    return number, True
