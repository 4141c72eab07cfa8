"""Brings a result file of any release, or another collection, into a collection."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from memeapp.batch.columns import blocklist_matches, custom_labels, metadata_titles
from memeapp.batch.formats import Stored, holds_results, read_results
from memeapp.batch.inputs import real_place
from memeapp.collection.codes import Codes
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database, is_database
from memeapp.collection.decisions import Decisions
from memeapp.collection.memes import Entry, Memes
from memeapp.opinions.cells import opinion_in
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis, Caption, Choice, Flag, Verdict, verdict_fields
from memeapp.schema.tasks import Task, all_tasks

_BATCH = 1000
Progress = Callable[[int], object]  # is told how many more were read, and may raise to stop it


def holds_collection(path: Path, name: str | None = None) -> bool:
    """Whether it is meant as a collection, even if only its name is left to say so."""
    is_named = (name or path.name).lower().endswith(".db") and path.is_file()
    return is_database(path) or (is_named and not holds_results(path))


def import_file(
    database: Database,
    path: Path,
    name: str | None = None,
    trusted: bool = True,
    progress: Progress = int,
) -> None:
    """A result that is there already is left as it is.

    From a file that is not `trusted`, the places of the pictures are not taken over.
    """
    if holds_collection(path, name):
        with closing(Database(path)) as other:
            return _merge(database, other, trusted, progress)
    entries: Iterable[Entry] = map(_entry, read_results(path, name))
    if trusted:
        entries = (replace(entry, place=_place(entry.result, path)) for entry in entries)
    add_all(database, entries, progress)
    return Corrections(database).link()


def stored_in(path: Path) -> Iterator[Stored]:
    """A result file's results, or a collection's, which are then named by where their pictures are."""
    if not holds_collection(path):
        yield from read_results(path)
        return
    with closing(Database(path)) as database:
        for meme in Memes(database).each():
            yield Stored(meme.row, replace(meme.result, source=meme.place or meme.result.source))


def add_all(database: Database, entries: Iterable[Entry], progress: Progress = int) -> list[int]:
    """A batch at a time, so that reviewers can work meanwhile."""
    memes, numbers, entries = Memes(database), [], iter(entries)
    while batch := list(islice(entries, _BATCH)):
        numbers += memes.add(batch)
        progress(len(batch))
    return numbers


def _merge(database: Database, other: Database, trusted: bool, progress: Progress) -> None:
    theirs = Memes(other)
    ids = theirs.ids().tolist()
    entries = (Entry(m.result, m.place if trusted else None, m.cells) for m in theirs.each(ids))
    ours = dict(zip(ids, add_all(database, entries, progress), strict=True))
    with database.writing():
        Decisions(database).adopt(
            replace(record, meme=ours[record.meme], opened=ours.get(record.opened, 0))
            for record in Decisions(other)
            if record.meme in ours
        )
        named = {code.name for code in Codes(database)}
        for code in (code for code in Codes(other) if code.name not in named):
            Codes(database).put(code)
        for each in Corrections(other):
            key = hashlib.sha256(ascii((each.file, each.caption, each.at)).encode()).hexdigest()
            Corrections(database).adopt(key, replace(each, meme=ours.get(each.meme or 0)))


def _place(result: Analysis, file: Path) -> str | None:
    """1.0.0 kept only the path as typed, which leads from the file's folder or the current one."""
    if result.path or not result.source or "\0" in result.source:
        return result.path
    first = Path(result.source).parts[:1]
    beside = os.path.exists(file.parent.joinpath(*first))
    return real_place(os.path.join(file.parent if beside else "", result.source))


def _entry(stored: Stored) -> Entry:
    if stored.result:
        return Entry(stored.result)
    try:
        result = _from_row(stored.row)
    except (KeyError, ValueError, TypeError) as error:
        source = stored.row["source"] or "a text"
        raise InputError(f"The row for {source} is damaged ({error!r}).") from error
    counted = {name: stored.row[name] for name in stored.row.keys() & {"faces", "expressions"}}
    return Entry(result, cells=counted or None)


def _from_row(row: Mapping[str, Any]) -> Analysis:
    """All that a table has: no lines, faces or vectors."""
    copied = "source status error flagged risk width height post language path sha256".split()
    fields: dict[str, Any] = {name: row.get(name) for name in copied}
    return Analysis(
        **fields,
        text=Caption(row["text"] or "") if row["status"] == "ok" else None,
        reasons=None if row.get("flagged") is None else tuple(row.get("reasons", "").split()),
        second_opinion=opinion_in(row),
        blocklist=blocklist_matches(row),
        notes=(row["notes"],) if row["notes"] else (),
        metadata={title: row[name] for name, title in metadata_titles(row).items()} or None,
        bundles=json.loads(row["bundles"]),
        options=json.loads(row["options"]),
        **verdict_fields(dict(_verdicts(row, all_tasks(custom_labels(row))))),
    )


def _verdicts(row: Mapping[str, Any], tasks: Iterable[Task]) -> Iterator[tuple[str, Verdict]]:
    for task in (task for task in tasks if row.get(task.name) is not None):
        name, scores = task.name, [row[column] for column in task.score_columns]
        if task.labels:
            named = dict(zip(task.labels, scores, strict=True))
            yield name, Choice(row[name], named, row[f"{name}_unsure"])
        else:
            yield name, Flag(row[name], scores[0], row[f"{name}_unsure"], row.get(f"{name}_level"))
