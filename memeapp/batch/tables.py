"""Reads a table of pictures as people save it: captions, labels and metadata alike."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memeapp.batch import sheets, telegram
from memeapp.batch.names import is_link, names_picture
from memeapp.batch.sheets import Record
from memeapp.schema.encodings import encoding_of
from memeapp.schema.errors import InputError

_VAGUE_COLUMNS = ("source", "name")  # as often a site or an author
FILE_COLUMNS = (
    *"path file_path filepath file file_name filename image image_name image_path".split(),
    *"img picture photo".split(),
    *_VAGUE_COLUMNS,
)
# In the order of preference: a corrected text wins over the one that it corrects.
TEXT_COLUMNS = (
    *"caption text_corrected corrected_text text".split(),
    *"text_transcription transcript transcription".split(),
)
POST_COLUMNS = ("post", "post_text")
# As Excel writes TRUE and FALSE in other languages.
TRANSLATED_TRUTHS = {
    **dict.fromkeys("wahr vrai verdadero verdadeiro vero waar ja oui sí si".split(), True),
    **dict.fromkeys("falsch faux falso onwaar nein non nee".split(), False),
}
_OPENING = 60  # lines, among which the header is sought
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_SUMMARY = re.compile(
    r"(?:(?:grand |sub-?)?totale?s?|sum|summe|gesamt\w*|average|mean|count|合计|合計|итого)\s*:?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=:_ ]*|`{3}\w*")  # a line drawn under the header, or a code fence
_JSON = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*(?:\[\s*)?\{\s*"')
_AS_TYPED = str.maketrans({"\u00a0": " ", "\u202f": " ", "\0": None})


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    cells: dict[str, str]  # by column name, in lower case with underscores

    def first(self, columns: Iterable[str]) -> str | None:
        return next((self.cells[name] for name in columns if name in self.cells), None)


@dataclass(frozen=True)
class Table(Sequence[Row]):
    """The rows that name a picture."""

    path: Path
    titles: dict[str, str]  # each column's name as its header has it
    file_column: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)  # for the user: what was guessed or left out
    unit: str = "line"  # what the number of a row counts
    other_pictures: Sequence[str] = ()  # that belong to an export, and are no memes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def column(self, names: Iterable[str]) -> str | None:
        """The first of these that it has."""
        return next((name for name in names if name in self.titles), None)


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a caption as a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def from_text_cell(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def column_name(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", _cleaned(title).strip("\ufeff# ").lower())


def read_table(path: Path, file_columns: Sequence[str] = FILE_COLUMNS) -> Table:
    """A workbook, text with any separator, or Telegram's export.

    The file column is known by its name or its cells.
    """
    if os.path.isfile(path / telegram.NAME):
        path /= telegram.NAME
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not content.strip():
        raise InputError(f"{path} is empty.")
    if sheets.is_workbook(content):
        return _from_workbook(path, file_columns)
    if _JSON.match(content[:200].replace(b"\0", b"")):
        export = telegram.Export(content, path)
        return from_telegram(path, export.rows, export.others, export.missing)
    encoding = encoding_of(content)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise InputError(f'{path} is not readable text. Save it as "CSV UTF-8".') from error
    openings = {each: sheets.opening_records(text, each, _OPENING) for each in sheets.SEPARATORS}
    if (header := _header(openings, file_columns)) is None:
        raise _no_header(path, file_columns)
    separator, line = header
    table = _table(path, sheets.records(text, separator, path, line), file_columns, separator)
    if not encoding.startswith(("utf", "ascii")):
        table.notes.append(
            f'{path} was read as {encoding}. If letters come out wrong, save it as "CSV UTF-8".'
        )
    return table


def from_telegram(
    path: Path, messages: list[dict[str, str]], others: list[str], missing: int
) -> Table:
    """From the parts of a `telegram.Export`."""
    ids = [int(cells["message_id"]) for cells in messages if cells["message_id"].isdecimal()]
    has_ids = len(set(ids)) == len(messages)  # each chat numbers its own messages
    numbers = ids if has_ids else range(1, len(messages) + 1)
    rows = [
        Row(number, cells["file"], {name: _cleaned(cell) for name, cell in cells.items()})
        for number, cells in zip(numbers, messages, strict=True)
    ]
    titles = {name: name for name in telegram.COLUMNS}
    note = f"{path}: photos that Telegram left out of this export: {missing:,}."
    unit = "message" if has_ids else "picture"
    return Table(path, titles, "file", rows, [note] * bool(missing), unit, others)


def _from_workbook(path: Path, file_columns: Sequence[str]) -> Table:
    tables = {
        name: _table(path, records[header[1] - 1 :], file_columns)
        for name, records in sheets.workbook_sheets(path).items()
        if (header := _header({"": records[:_OPENING]}, file_columns))
    }
    if not tables:
        raise _no_header(path, file_columns)
    of_pictures = [name for name, t in tables.items() if any(names_picture(r.file) for r in t)]
    first, *others = of_pictures or tables
    if others:
        raise InputError(
            f'{path} has a table on both sheets "{first}" and "{others[0]}". '
            "Put the rows on one sheet, or hide the other."
        )
    return tables[first]


def _header(
    openings: dict[str, list[Record]], file_columns: Sequence[str]
) -> tuple[str, int] | None:
    """Its separator and line. It lies above the first picture's name, so no caption passes for it."""
    known = {*file_columns, *TEXT_COLUMNS, *POST_COLUMNS}
    pictures = (
        line
        for records in openings.values()
        for line, cells in records
        if sum(map(bool, cells)) > 1 and any(map(names_picture, cells))
    )
    first_picture, ranks = min(pictures, default=None), {}
    for separator, records in openings.items():
        for line, cells in records[: first_picture - 1 if first_picture else None]:
            names = [name for name in map(column_name, cells) if name]
            is_named = not set(file_columns).isdisjoint(names)
            if len(names) < 2 or not (is_named or first_picture):
                continue
            # Export details above the table, such as "Source,Reddit", fit its rows less well.
            below = [row for _, row in records[line : line + 10] if any(row)]
            fits = not below or sum(len(row) == len(cells) for row in below) >= len(below) / 3
            is_last = first_picture and line > first_picture - 3
            rank = (is_named, fits, is_last, len(known.intersection(names)), len(names))
            ranks[separator, line] = (*rank, line if first_picture else -line)
    return max(ranks, key=ranks.__getitem__, default=None)


def _no_header(path: Path, file_columns: Sequence[str]) -> InputError:
    return InputError(
        f"{path} has no header row with a file column ({', '.join(file_columns)}) and another column."
    )


def _table(
    path: Path, records: list[Record], file_columns: Sequence[str], separator: str = ""
) -> Table:
    (_, titles), *body = records
    names = list(map(column_name, titles))
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InputError(f'{path} has two columns called "{min(repeated)}". Rename one.')
    by_line = {}
    for line, values in body:
        _check_width(path, line, values, len(names), separator)
        if not all(map(_RULE.fullmatch, values)) and not _repeats(values, names):
            cells = (from_text_cell(value.strip()) for value in [*values, *[""] * len(names)])
            by_line[line] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if (column := _file_column(names, list(by_line.values()), file_columns)) is None:
        raise _no_header(path, file_columns)
    rows, left_out, last = [], [], max(by_line, default=0)
    for line, row in by_line.items():
        file, first = row[column], next(iter(row.values()))
        is_total = _SUMMARY.fullmatch(first if line == last and file.isdigit() else file)
        if file and not is_total:
            # A file's name stays as it is, since a disk may tell its two Unicode forms apart.
            rows.append(Row(line, file, {n: _cleaned(v) for n, v in row.items()} | {column: file}))
        else:
            left_out.append(line)
    named = {name: title.strip() for name, title in zip(names, titles, strict=True) if name}
    return Table(path, named, column, rows, [_left_out(path, left_out)] if left_out else [])


def _check_width(path: Path, line: int, values: list[str], width: int, separator: str) -> None:
    if any(value.strip() for value in values[width:]):
        raise InputError(
            f"{path}, line {line}: more cells than the header has. "
            f"Put text with {separator!r} in quotes."
        )
    for value in values if separator else ():
        # An opening quotation mark that a later row happens to close swallows the rows between.
        further = (later.split(separator) for later in value.split("\n")[1:])
        if any(len(cells) == width and names_picture(cells[0]) for cells in further):
            raise InputError(f"{path}, line {line}: a quotation mark opens and is not closed.")


def _repeats(values: list[str], names: list[str]) -> bool:
    """Whether it is the header again, as where files were joined."""
    return all(column_name(value) == name for value, name in zip(values, names, strict=False))


def _file_column(
    names: list[str], rows: list[dict[str, str]], file_columns: Sequence[str]
) -> str | None:
    def rank(name: str) -> tuple[bool, ...]:
        cells = [row[name] for row in rows[:1000] if row[name]]
        pictures = [cell for cell in cells if names_picture(cell)]
        holds_pictures = len(pictures) > len(cells) / 2
        is_clear = name in file_columns and name not in _VAGUE_COLUMNS
        is_local = holds_pictures and not any(map(is_link, pictures))
        return is_clear and bool(cells), is_local, holds_pictures, name in file_columns

    preferred = [name for name in dict.fromkeys([*file_columns, *names]) if name and name in names]
    best = max(preferred, key=rank)
    return best if any(rank(best)) else None


def _left_out(path: Path, lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if lines[5:] else "")
    return f"{path}, line{'s' if lines[1:] else ''} {listed}: left out, as no picture is named."


def _cleaned(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).translate(_AS_TYPED).replace("\r\n", "\n")
