"""The sheets on which coders answer away from the app. They show nothing that the model said."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memeapp.adaptation.labels import labels_of
from memeapp.batch.matching import RowIndex
from memeapp.batch.tables import FILE_COLUMNS, Row, Table, read_table
from memeapp.collection.database import Database
from memeapp.collection.joining import table_names
from memeapp.collection.memes import Meme, Memes
from memeapp.collection.study.questions import NO_YES, Question
from memeapp.collection.study.sample import CANNOT_TELL, Draw, Sample
from memeapp.collection.words import file_name
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import task_named

SHOWN = ("caption", "post")  # a blank sheet's last columns


def columns(database: Database) -> list[str]:
    asked = Sample(database).required().questions
    return ["item", "file", "coder", *(question.plain_name for question in asked)]


def item_of(meme: Meme) -> str:
    """A name that gives nothing away, and that no other collection's meme is likely to have."""
    known = ascii(meme.result.sha256 or (file_name(meme.result.source), meme.result.width))
    return f"m{meme.id}-{hashlib.sha256(known.encode()).hexdigest()[:4]}"


def blank_rows(database: Database) -> Iterator[tuple[Meme, dict[str, str]]]:
    draw = Sample(database).required()
    for meme in Memes(database).each(draw.memes, features=False):
        result = meme.result
        row = {"item": item_of(meme), "file": meme.place or result.source or ""}
        yield (
            meme,
            row | {"caption": result.text.value if result.text else "", "post": result.post or ""},
        )


def instructions(database: Database) -> list[str]:
    asked = (
        f"{question.plain_name}: {question.prompt} ({' / '.join(question.answers)})"
        for question in Sample(database).required().questions
    )
    lines = (
        'Write your name in the first row, under "coder". Then work from the top, skipping no row.',
        f'Write {CANNOT_TELL} where you cannot tell. An empty cell is unanswered, and not a "no".',
    )
    return [*lines, *asked]


def answer_rows(database: Database) -> Iterator[dict[str, str]]:
    """A row for each coder and meme, which `read_sheet` reads too."""
    sample = Sample(database)
    draw = sample.required()
    for coder in sample.coders():
        given = sample.of(coder)
        for meme in Memes(database).each([m for m in draw.memes.tolist() if m in given], False):
            row = {"item": item_of(meme), "file": meme.result.source or "", "coder": coder}
            yield row | {q.plain_name: given[meme.id].get(q.name, "") for q in draw.questions}


def read_sheet(database: Database, path: Path, coder: str | None = None) -> list[str]:
    """Takes all of its answers or none. `coder` is for a sheet that names none. Returns remarks."""
    sample, table = Sample(database), read_table(path, ("item", *FILE_COLUMNS))
    draw = sample.required()
    asked = {
        q: n for q in draw.questions for n, title in table.titles.items() if q.is_called(title)
    }
    if not asked:
        listed = ", ".join(question.plain_name for question in draw.questions)
        raise InputError(f"{path} has no column for what the sample asks: {listed}.")
    filled = [row for row in table if any(row.cells[name] for name in asked.values())]
    if not filled:
        raise InputError(f"{path} has no answers yet.")
    memes, coders = _memes(database, draw, table), _coders(table, filled, coder)
    found: dict[str, dict[int, dict[str, str]]] = {}
    for row in (row for row in filled if row.line in memes):
        given = found.setdefault(coders[row.line], {}).setdefault(memes[row.line], {})
        for question, name in asked.items():
            answer = row.cells[name] and _answer(question, row, name, path)
            if answer and given.setdefault(question.name, answer) != answer:
                raise InputError(f"{path}, line {row.line}: an earlier row has another answer.")
    if not found:
        raise InputError(f"No row of {path} is a meme of this collection's sample.")
    remarks = list(table.notes)
    if strangers := [row for row in filled if row.line not in memes]:
        remarks.append(
            f"{path}: rows left out, as they are not in the sample: {len(strangers):,}, "
            f'the first being "{strangers[0].file}" on line {strangers[0].line}.'
        )
    with database.writing():
        for name, answers in found.items():
            before = sample.of(name := sample.coder(name))
            sample.record(name, answers)
            changed = sum(
                before.get(meme, {}).get(question, answer) != answer
                for meme, given in answers.items()
                for question, answer in given.items()
            )
            done = f"{sample.finished(draw, name).sum():,} of {len(draw.memes):,}"
            replaced = f" Earlier answers that it changed: {changed:,}." if changed else ""
            remarks.append(f"{path}: {name} has now coded {done} memes.{replaced}")
    return remarks


def _memes(database: Database, draw: Draw, table: Table) -> dict[int, int]:
    """By line. A sheet of the user's own names files in place of items."""
    if table.file_column == "item":
        items = {item_of(meme): meme.id for meme in Memes(database).each(draw.memes, False)}
        return {row.line: items[row.file.lower()] for row in table if row.file.lower() in items}
    names, sampled = table_names(database), set(draw.memes.tolist())
    rows = RowIndex(table, table.path).match_all(names.values())
    return {row.line: m for m in sampled & names.keys() for row in rows.get(names[m], ())}


def _coders(table: Table, rows: list[Row], given: str | None) -> dict[int, str]:
    """By line. A name that stands alone in its column is every row's."""
    named = {row.cells.get("coder", "") for row in table} - {""}
    if not (named or given):
        raise InputError(f'{table.path} does not say who coded it. Write a name under "coder".')
    only = "" if len(named) > 1 else next(iter(named), given or "")
    if given and only.casefold() != given.strip().casefold():
        raise InputError(f'{table.path} is by {", ".join(sorted(named))}, and not by "{given}".')
    coders = {row.line: row.cells.get("coder") or only for row in rows}
    if unnamed := [line for line, name in coders.items() if not name]:
        raise InputError(f"{table.path}, line {unnamed[0]}: which of its coders answered this?")
    return coders


def _answer(question: Question, row: Row, column: str, path: Path) -> str:
    task = task_named(question.name)
    task = replace(task, kind="choice", labels=question.labels) if question.labels else task
    cells = {question.plain_name: row.cells[column]}
    found = labels_of(replace(row, cells=cells), {question.plain_name: task}, path)
    if not found:
        return CANNOT_TELL
    (value,) = found.values()
    return question.labels[value] if question.labels else NO_YES[min(value, 1)]  # or a level
