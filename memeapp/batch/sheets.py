"""A spreadsheet's cells as text, from a workbook or from a text file with separators."""

import csv
import io
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path

from memeapp.schema.errors import InputError

Record = tuple[int, list[str]]  # its first line, counted from 1, and its cells
SEPARATORS = ",;\t|"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(content: bytes) -> bool:
    return content.startswith(_WORKBOOK_STARTS)


def workbook_sheets(path: Path) -> dict[str, list[Record]]:
    """The visible sheets of an .xlsx, .xls or .ods file, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            found = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            sheets = {name: sheet.to_python(skip_empty_area=False) for name, sheet in found.items()}
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}.") from error
    return {
        name: [(line, list(map(_as_text, row))) for line, row in enumerate(rows, 1)]
        for name, rows in sheets.items()
    }


def records(text: str, separator: str, path: Path, first_line: int = 1) -> list[Record]:
    """From `first_line` on. What lies above it need not be well formed."""
    lines = io.StringIO(text, newline=None).readlines()[first_line - 1 :]
    try:
        return list(_quoted_records(lines, separator, path, first_line))
    except InputError:
        # Programs write tabs without quoting, and then a quotation mark is part of the text.
        if separator != "\t" or len({line.count("\t") for line in lines if line.strip()}) > 1:
            raise
    return [(n, line.rstrip("\n").split("\t")) for n, line in enumerate(lines, first_line)]


def opening_records(text: str, separator: str, count: int) -> list[Record]:
    """The first lines, each split by itself, so that a stray quotation mark spoils only its own."""
    lines = zip(range(1, count + 1), io.StringIO(text, newline=None), strict=False)
    return [
        (number, next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)))
        for number, line in lines
    ]


def _quoted_records(lines: list[str], separator: str, path: Path, first: int) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is out of place ({error})."
        ) from error


def _as_text(value: object) -> str:
    """As a CSV would hold it. Dates are in ISO form."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date | datetime | time) else str(value)
