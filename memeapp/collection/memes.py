"""The results in a collection, and where their pictures are. Writing one keeps every index right."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from memeapp.batch.columns import flat
from memeapp.collection.arrays import MAX_MEMES, Arrays, Ids
from memeapp.collection.database import Database
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.standing import numbers_of
from memeapp.collection.vectors import VectorIndex
from memeapp.collection.words import WordIndex, file_name
from memeapp.schema.errors import InputError
from memeapp.schema.features import Features
from memeapp.schema.results import Analysis
from memeapp.verdicts.second_opinion import with_opinion, without_opinion

_PAGE = 500


@dataclass(frozen=True)
class Entry:
    """A result on its way in."""

    result: Analysis
    place: str | None = None  # of its picture, as `Item.place`
    cells: Mapping[str, Any] | None = None  # of a table, which has more than its result shows

    @property
    def key(self) -> bytes | None:
        """A result that does not name its file and content is known by what it says."""
        result = without_opinion(self.result)
        if self.place and result.sha256:
            return None
        seen = result.features.picture if result.features else None
        said = (result.source, result.path, result.sha256, result.error, result.post)
        made = (result.text and result.text.value, result.bundles, result.options)
        # A table's result has no vector, and two pictures may have one name and one caption.
        marks = ascii(numbers_of(result)).encode() if seen is None else seen.astype("<f2").tobytes()
        return hashlib.sha256(json.dumps([said, made]).encode() + marks).digest()[:16]


@dataclass(frozen=True)
class Meme:
    id: int
    result: Analysis
    current: bool  # false once its file holds another picture
    place: str | None
    cells: dict[str, Any] | None

    @property
    def row(self) -> dict[str, Any]:
        """Its flat columns."""
        return flat(self.result) | (self.cells or {})


class Memes:
    """Memes are numbered from 1, and a number is never given twice."""

    def __init__(self, database: Database) -> None:
        self._database, self._arrays = database, Arrays(database)
        self._words, self._vectors = WordIndex(database), VectorIndex(database)

    def ids(self) -> Ids:
        return np.flatnonzero(self._arrays.marked("current"))

    def __getitem__(self, meme: int) -> Meme:
        for found in self.each([meme] if 0 < meme <= MAX_MEMES else []):
            return found
        raise InputError(f"The collection has no meme {meme}.")

    def each(self, ids: Ids | Sequence[int] | None = None, features: bool = True) -> Iterator[Meme]:
        """In the order given, a page at a time. Leaving out the features halves the time."""
        wanted = np.asarray(self.ids() if ids is None else ids, np.intp)
        held = "(SELECT features FROM features WHERE meme = memes.id)" if features else "NULL"
        query = (
            f"SELECT memes.id, current, place, flat, result, {held}"
            " FROM json_each(?) AS wanted CROSS JOIN memes ON memes.id = wanted.value"
        )
        for start in range(0, len(wanted), _PAGE):
            with self._database.reading() as sql:
                rows = sql.execute(query, [json.dumps(wanted[start:][:_PAGE].tolist())]).fetchall()
            yield from (_as_shown(_meme(*row), self._database.uploads) for row in rows)

    def features(self, ids: Ids | Sequence[int]) -> dict[int, Features]:
        """Of those that have any, without reading their results."""
        query = "SELECT meme, features FROM json_each(?) CROSS JOIN features ON meme = value"
        with self._database.reading() as sql:
            rows = sql.execute(query, [json.dumps(np.asarray(ids, np.intp).tolist())])
            return {meme: Features.from_dict(json.loads(stored)) for meme, stored in rows}

    def at(self, place: str) -> list[Meme]:
        return self._where("place", os.fsencode(place))

    def named(self, name: str) -> list[Meme]:
        """Those whose file has this name, in any folder, up to a page of them."""
        return self._where("name", name)

    def holding(self, sha256: str) -> list[Meme]:
        """Those whose file has this content. It reads the whole index of places."""
        return self._where("place IS NOT NULL AND sha256", sha256)

    def add(self, entries: Iterable[Entry]) -> list[int]:
        """The number of each one's meme. One that is here already only takes a second opinion."""
        with self._database.writing() as sql:
            ids, new, opinions = [], dict[int, Analysis](), {}
            for entry in entries:
                key, place = entry.key, entry.place and os.fsencode(entry.place)
                where = "key = ?" if key else "current AND place = ? AND sha256 = ?"
                sought = (key,) if key else (place, entry.result.sha256)
                found = sql.execute(f"SELECT id FROM memes WHERE {where}", sought).fetchone()
                ids.append(found[0] if found else self._inserted(entry, key))
                new |= {} if found else {ids[-1]: entry.result}
                if found and entry.result.second_opinion:
                    opinions[found[0]] = entry.result.second_opinion
            self._write(new, {})
            self._arrays.put("current", list(new), 1)
            again = self.each(list(opinions), features=False)
            self.update({meme.id: with_opinion(meme.result, opinions[meme.id]) for meme in again})
        return ids

    def retire(self, memes: Sequence[int]) -> None:
        """For memes whose file holds another picture now. They stay only in the history."""
        with self._database.writing() as sql:
            update = "UPDATE memes SET current = 0, key = NULL WHERE id = ?"
            sql.executemany(update, zip(memes))
            self._arrays.put("current", memes, 0)

    def update(self, results: Mapping[int, Analysis]) -> None:
        """Other results for the same pictures. One without features leaves the stored ones."""
        with self._database.writing():
            old = {meme.id: meme.result for meme in self.each(list(results), features=False)}
            if missing := results.keys() - old.keys():
                raise InputError(f"The collection has no meme {min(missing)}.")
            if self._database.uploads:
                results = {meme: self._with_folders(meme, each) for meme, each in results.items()}
            self._write(results, old)

    def move(self, meme: int, place: str) -> None:
        with self._database.writing() as sql:
            sql.execute("UPDATE memes SET place = ? WHERE id = ?", (os.fsencode(place), meme))

    def _where(self, column: str, value: str | bytes) -> list[Meme]:
        with self._database.reading() as sql:
            query = f"SELECT id FROM memes WHERE current AND {column} = ? LIMIT {_PAGE}"
            found = sql.execute(query, [value])
            return list(self.each([meme for (meme,) in found], features=False))

    def _with_folders(self, meme: int, result: Analysis) -> Analysis:
        """What was hidden from its reader is not lost when the result is written back."""
        query = "SELECT result FROM memes WHERE id = ?"
        stored = json.loads(self._database.sql.execute(query, [meme]).fetchone()[0])
        return replace(result, source=stored.get("source"), path=stored.get("path"))

    def _inserted(self, entry: Entry, key: bytes | None) -> int:
        place, cells = entry.place and os.fsencode(entry.place), entry.cells and _json(entry.cells)
        meme = self._database.sql.execute(
            "INSERT INTO memes VALUES (NULL, 1, ?, ?, ?, ?, ?, '')",
            (key, place, entry.result.sha256, file_name(entry.result.source), cells),
        ).lastrowid
        if not meme or meme > MAX_MEMES:
            raise InputError(f"A collection holds up to {MAX_MEMES:,} memes. Start another.")
        return meme

    def _write(self, results: Mapping[int, Analysis], old: Mapping[int, Analysis]) -> None:
        sql, rows = self._database.sql, {}
        for meme, result in results.items():
            stored = result.to_dict()
            if features := stored.pop("features"):
                sql.execute("REPLACE INTO features VALUES (?, ?)", (meme, _json(features)))
            sql.execute("UPDATE memes SET result = ? WHERE id = ?", (_json(stored), meme))
            if meme in old:
                sql.execute(
                    "UPDATE memes SET name = ?, sha256 = ?, flat = iif(?, NULL, flat) WHERE id = ?",
                    (file_name(result.source), result.sha256, bool(features), meme),
                )
            self._words.put(meme, result)
            if result.metadata or meme in old:
                MetadataIndex(self._database).put(meme, result.metadata)
            cleared = dict.fromkeys(numbers_of(old[meme]), np.nan) if meme in old else {}
            rows[meme] = cleared | numbers_of(result) | {"settings": self._settings(result)}
        self._arrays.put_rows(rows)
        self._vectors.put({meme: r.features for meme, r in results.items() if r.features})

    def _settings(self, result: Analysis) -> int:
        sql, made = self._database.sql, (json.dumps(result.bundles), json.dumps(result.options))
        known = sql.execute("SELECT id FROM settings WHERE bundles = ? AND options = ?", made)
        insert = "INSERT INTO settings VALUES (NULL, ?, ?) RETURNING id"
        return int((known.fetchone() or sql.execute(insert, made).fetchall()[0])[0])


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _as_shown(meme: Meme, uploads: Path | None) -> Meme:
    """A result that was uploaded without its picture has its sender's path, and keeps it."""
    if uploads is None or meme.place is None:
        return meme
    source = meme.result.source
    if source and (os.path.isabs(source) or not Path(meme.place).is_relative_to(uploads)):
        source = file_name(source)
    return replace(meme, result=replace(meme.result, source=source, path=None))


def _meme(
    meme: int,
    current: int,
    place: bytes | None,
    cells: str | None,
    stored: str,
    features: str | None,
) -> Meme:
    try:
        result = Analysis.from_dict(
            json.loads(stored) | {"features": json.loads(features or "null")}
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"Meme {meme} of the collection is damaged ({error}).") from error
    return Meme(
        meme, result, bool(current), os.fsdecode(place or "") or None, json.loads(cells or "null")
    )
