"""Writes a collection's results, its history of decisions, its labels or its sample to a file."""

import csv
import json
import re
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memeapp.adaptation.labels import write_labels
from memeapp.batch.columns import printable
from memeapp.batch.tables import as_text_cell
from memeapp.batch.whole_files import write_parquet, write_xlsx
from memeapp.collection.corrections import Correction, Corrections
from memeapp.collection.database import Database
from memeapp.collection.decisions import Decisions
from memeapp.collection.frames import result_columns, reviewed, table_columns, table_row
from memeapp.collection.memes import Meme, Memes
from memeapp.collection.model_labels import model_labels
from memeapp.collection.pictures import PictureFiles
from memeapp.collection.study import sheets
from memeapp.collection.words import file_name
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError, UsageError

ENDINGS = {
    "results": (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet", ".db"),
    "decisions": (".csv", ".tsv", ".xlsx", ".jsonl"),
    "labels": (".csv", ".zip"),
    "model-labels": (".csv", ".zip"),
    "sheet": (".csv", ".tsv", ".xlsx", ".zip"),
    "answers": (".csv", ".tsv", ".xlsx"),
}
_HISTORY = "at reviewer decision note file source id opened step undoes blocklist".split()
_LOST = "labels-without-pictures.csv"


def export(database: Database, path: Path, what: str = "results") -> list[str]:
    """In the format that the file's ending names. Returns what the user should know of it."""
    if what not in ENDINGS:
        raise UsageError(f"A collection exports its {', '.join(ENDINGS)}.")
    ending = path.suffix.lower()
    if ending not in ENDINGS[what]:
        raise UsageError(f"Name a file for the {what} that ends in {', '.join(ENDINGS[what])}.")
    if path.exists() and ending == ".db":
        raise UsageError(f"{path} exists, and a collection is never overwritten.")
    if path.exists() and what == "sheet":
        raise UsageError(f"{path} exists, and may hold a coder's work. Name another file.")
    with replacing(path) as scratch:
        if what in ("labels", "model-labels"):
            theirs = model_labels(database) if what == "model-labels" else ()
            labels = chain(Corrections(database), theirs)
            return (_label_package if ending == ".zip" else _label_table)(database, labels, scratch)
        if what == "sheet":
            return (_sheet_package if ending == ".zip" else _sheet)(database, scratch, ending)
        if what == "answers":
            _write_rows(scratch, ending, sheets.columns(database), sheets.answer_rows(database))
        elif what == "decisions":
            _write_rows(scratch, ending, _HISTORY, _history(database))
        else:
            _results(database, scratch, ending)
    return []


def _results(database: Database, path: Path, ending: str) -> None:
    if ending == ".db":
        with database.reading() as sql, closing(sqlite3.connect(path)) as copy:
            sql.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")
    elif ending == ".jsonl":
        _write_rows(path, ending, (), (m.result.to_dict() | r for m, r in reviewed(database)))
    elif ending == ".parquet":
        results = (meme.result for meme in Memes(database).each())
        write_parquet(results, path, result_columns(database))
    else:
        rows = (table_row(*each) for each in reviewed(database, features=False))
        _write_rows(path, ending, table_columns(database), rows)


def _history(database: Database) -> Iterator[dict[str, Any]]:
    memes = Memes(database)
    for record in Decisions(database):
        source = next(memes.each([record.meme], features=False)).result.source
        said = {"id": record.meme, "file": file_name(source), "source": source}
        yield {name: (asdict(record) | said)[name] for name in _HISTORY}


def _write_rows(
    path: Path, ending: str, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    if ending == ".jsonl":
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        return
    if ending == ".xlsx":
        write_xlsx(rows, columns, path)
        return
    names = list(columns)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if ending == ".tsv" else ",")
        for cells in chain([names], (map(row.get, names) for row in rows)):
            writer.writerow(as_text_cell(printable(c)) if isinstance(c, str) else c for c in cells)


def _sheet(database: Database, path: Path, ending: str) -> list[str]:
    """It names each picture by its full path."""
    rows = (row for _, row in sheets.blank_rows(database))
    _write_rows(path, ending, [*sheets.columns(database), *sheets.SHOWN], rows)
    return sheets.instructions(database)


def _sheet_package(database: Database, path: Path, _: str) -> list[str]:
    """The pictures come with it, under names that tell nothing."""
    rows = []
    with (
        zipfile.ZipFile(path, "w") as package,
        TemporaryDirectory() as scratch,
        closing(PictureFiles()) as files,
    ):
        for number, (meme, row) in enumerate(sheets.blank_rows(database), 1):
            ending = re.sub(r"[^\w.]", "", Path(file_name(meme.result.source)).suffix)[:8]
            rows.append(row | {"file": f"pictures/{number:04}{ending}"})
            try:
                package.writestr(rows[-1]["file"], files.content(meme))
            except InputError:
                rows[-1]["file"] = ""
        write_xlsx(rows, [*sheets.columns(database), *sheets.SHOWN], Path(scratch, "sheet"))
        package.write(Path(scratch, "sheet"), "sheet.xlsx")
        package.writestr("instructions.txt", "\n".join(sheets.instructions(database)))
    lost = sum(not row["file"] for row in rows)
    return [f"The collection lacks the pictures of {lost:,} of the sample's memes."] if lost else []


def _label_table(database: Database, labels: Iterable[Correction], path: Path) -> list[str]:
    """It names each picture by its full path."""
    labelled, lost = _labelled(database, labels)
    write_labels(path, [_cells(each, meme.place or each.file) for each, meme in labelled])
    return [_left_out(lost, "A .zip export lists them.")] if lost else []


def _label_package(database: Database, labels: Iterable[Correction], path: Path) -> list[str]:
    """The labels with their pictures and results, under names that no two share."""
    labelled, lost = _labelled(database, labels)
    tables: dict[str, list[dict[str, str]]] = {"labels.csv": []}
    with (
        zipfile.ZipFile(path, "w") as package,
        TemporaryDirectory() as scratch,
        closing(PictureFiles()) as files,
    ):
        results = []
        for correction, meme in labelled:
            name = (
                f"pictures/{meme.id}-"
                + re.sub(r"[^\w.-]", "_", file_name(meme.result.source))[-80:]
            )
            try:
                package.writestr(name, files.content(meme))
            except InputError:
                if meme.result.features is None:
                    lost.append(correction)
                    continue
            tables["labels.csv"].append(_cells(correction, name))
            results.append(json.dumps(replace(meme.result, source=name).to_dict()) + "\n")
        package.writestr("results.jsonl", "".join(results), zipfile.ZIP_DEFLATED)
        if lost:
            tables[_LOST] = [_cells(each, each.file) for each in lost]
        for name, rows in tables.items():
            write_labels(Path(scratch, name), rows)
            package.write(Path(scratch, name), name, zipfile.ZIP_DEFLATED)
    return [_left_out(lost, f"They are in {_LOST}.")] if lost else []


def _labelled(
    database: Database, labels: Iterable[Correction]
) -> tuple[list[tuple[Correction, Meme]], list[Correction]]:
    """The corrections that `adapt` can learn from, with their memes, and the others."""
    memes, labelled, lost = Memes(database), [], []
    for correction in labels:
        meme = memes[correction.meme] if correction.meme else None
        if meme and meme.current and meme.result.status == "ok":
            labelled.append((correction, meme))
        else:
            lost.append(correction)
    if not (labelled or lost):
        raise InputError("The collection has no labels. Correct some in the app first.")
    return labelled, lost


def _cells(correction: Correction, file: str) -> dict[str, str]:
    return {"file": file, "caption": correction.caption, **correction.labels}


def _left_out(lost: list[Correction], where: str) -> str:
    return f"The collection lacks the pictures of {len(lost):,} of the labelled memes. {where}"
