"""Reads a table of pictures as people save it: any separator, letter case, title or blank rows."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from memeapp.schema.errors import InputError

FILE_COLUMNS = (
    "source",
    "path",
    "file_path",
    "file",
    "file_name",
    "filename",
    "image",
    "image_name",
    "picture",
    "name",
)
TEXT_COLUMNS = (
    "caption",
    "text",
    "text_transcription",
    "text_corrected",
    "corrected_text",
    "transcript",
    "transcription",
)
_TITLE_ROWS = 50
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    cells: dict[str, str]  # by column name, in lower case with underscores

    def first(self, columns: Iterable[str]) -> str | None:
        return next((self.cells[name] for name in columns if name in self.cells), None)


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a caption as a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def from_text_cell(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def read_table(path: Path, file_columns: Sequence[str] = FILE_COLUMNS) -> list[Row]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    found = [header for separator in ",;\t|" if (header := _header(text, separator, file_columns))]
    if not found:
        raise InputError(
            f"{path} has no header row with a file column ({', '.join(file_columns)}) and another "
            "column."
        )
    _, start, separator, names = max(found, key=lambda header: (header[0], -header[1]))
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InputError(f'{path} has two columns called "{min(repeated)}". Rename one.')
    lines = io.StringIO(text, newline="").readlines()[start + 1 :]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    try:
        for values in reader:
            line = start + 1 + reader.line_num
            if any(value.strip() for value in values[len(names) :]):
                raise InputError(
                    f"{path}, line {line}: more cells than the header has. "
                    f"Put text with {separator!r} in quotes."
                )
            cells = dict.fromkeys(names, "") | dict(
                zip(names, (from_text_cell(value.strip()) for value in values), strict=False)
            )
            if any(cells.values()) and list(map(_column, values)) != names:
                rows.append(
                    Row(line, next(cells[name] for name in file_columns if name in cells), cells)
                )
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start + 1 + reader.line_num}: a quotation mark is out of place ({error})."
        ) from error
    return rows


def _header(
    text: str, separator: str, file_columns: Sequence[str]
) -> tuple[int, int, str, list[str]] | None:
    """The first line that names a file column and another: its filled cells, index and names."""
    for index, line in zip(range(_TITLE_ROWS), io.StringIO(text, newline=""), strict=False):
        names = [
            _column(name)
            for name in next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)
            )
        ]
        if (filled := sum(map(bool, names))) > 1 and set(names) & set(file_columns):
            return filled, index, separator, names
    return None


def _column(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


class RowIndex:
    """Finds a picture's row by as much of the end of its path as the row gives."""

    def __init__(self, rows: Iterable[Row], table: Path) -> None:
        self._table = table
        self._by_stem: dict[str, list[tuple[list[str], Row]]] = defaultdict(list)
        self.unmatched: dict[int, Row] = {}
        for row in rows:
            parts = _parts(row.file)
            self._by_stem[_stem(parts)].append((parts, row))
            self.unmatched[row.line] = row

    def find(self, source: str) -> Row | None:
        parts, ranked = _parts(source), defaultdict(list)
        for given, row in self._by_stem.get(_stem(parts), ()):
            shared = min(len(given), len(parts))
            if given[-shared:-1] == parts[-shared:-1] and (given[-1] in (parts[-1], _stem(parts))):
                ranked[given[-1] == parts[-1], shared, source.endswith(row.file)].append(row)
        if not ranked:
            return None
        first, *others = ranked[max(ranked)]
        for other in others:
            if other.cells != first.cells:
                raise InputError(
                    f"{self._table}, lines {first.line} and {other.line}: both fit {source}, "
                    "and they differ."
                )
        for row in (first, *others):
            self.unmatched.pop(row.line, None)
        return first


def _parts(path: str) -> list[str]:
    folded = unicodedata.normalize("NFC", path).casefold()
    return [part for part in re.split(r"[\\/]", folded) if part not in ("", ".", "..")] or [""]


def _stem(parts: list[str]) -> str:
    return re.sub(r"\.(?:jpe?g|png|webp|gif|bmp|tiff?|avif|hei[cf])$", "", parts[-1])
