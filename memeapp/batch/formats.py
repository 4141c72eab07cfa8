"""Writes results as lines of JSON, CSV or a printed table, and reads every format."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, AnyStr

from memeapp.batch import sheets
from memeapp.batch.columns import (
    blocklist_matches,
    column_types,
    custom_labels,
    flat,
    metadata_titles,
    printable,
)
from memeapp.batch.tables import TRANSLATED_TRUTHS, as_text_cell, from_text_cell
from memeapp.schema.encodings import open_text
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.migrations import check_result_format
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import Task, flags_of

_ENDINGS = {
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv"},
    **{".parquet": "parquet", ".xlsx": "xlsx", ".txt": "table", ".db": "db"},
}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False} | TRANSLATED_TRUTHS


@dataclass(frozen=True)
class Stored:
    row: dict[str, Any]  # flat
    result: Analysis | None  # whole; a CSV does not have it


class Lines:
    """A format with one line a result, so that a file can grow and be cut back to whole results."""

    def __init__(
        self, name: str, custom: Sequence[Task] = (), metadata: Mapping[str, type] | None = None
    ) -> None:
        self.name, self._columns = name, list(column_types(custom, metadata))
        self._separator = {"csv": ",", "tsv": "\t"}.get(name, "")

    def header(self) -> str:
        if self._separator:  # without the BOM, Excel guesses the encoding
            return "\ufeff" + self._joined(self._columns)
        if self.name == "table":
            return _TABLE.format(
                "source", "risk", "sentiment", "emotion type", "misogyny", "faces", "text"
            )
        return ""

    def line(self, result: Analysis) -> str:
        if self.name == "jsonl":
            return json.dumps(result.to_dict()) + "\n"
        return self.flat_line(flat(result))

    def flat_line(self, row: Mapping[str, Any]) -> str:
        return self._joined(map(row.get, self._columns)) if self._separator else _table_line(row)

    def changed(self, line: bytes, **values: Any) -> bytes:
        """A line of this format, with other values for some keys."""
        if not self._separator:
            return json.dumps(json.loads(line) | values).encode() + b"\n"
        cells: list[Any] = list(map(from_text_cell, self._cells(line)))
        for name, value in values.items():
            cells[self._columns.index(name)] = printable(value) if isinstance(value, str) else value
        return self._joined(cells).encode()

    def records(self, file: IO[bytes]) -> Iterator[bytes]:
        """What each result takes up, from where the file stands."""
        lines = map(b"".join, _by_row(file, b'"')) if self._separator else file
        return (line for line in lines if line.strip(b", \t\r\n"))

    def is_whole(self, line: bytes) -> bool:
        """Whether a last line lacks nothing but its line break."""
        if self._separator:
            cells = self._cells(line)
            return len(cells) == len(self._columns) and bool(cells[-1])
        try:
            return bool(json.loads(line))
        except ValueError:
            return False

    def _cells(self, line: bytes) -> list[str]:
        return next(csv.reader([line.decode(errors="replace")], delimiter=self._separator))

    def _joined(self, values: Iterable[Any]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._separator).writerow(
            as_text_cell(value) if isinstance(value, str) else value for value in values
        )
        return line.getvalue()


_TABLE = "{:<32} {:<12} {:<15} {:<30} {:<10} {:<5} {}\n"


def _table_line(row: Mapping[str, Any]) -> str:
    source = row["source"] or "(text)"
    if row["status"] != "ok":
        return f"{source:<32} error: {row['error']}\n"

    def marked(task: str, verdict: str) -> str:
        return verdict + "?" * row[f"{task}_unsure"]

    risk = sentiment = emotion = misogyny = "-"
    if row.get("risk") is not None:
        risk = f"{row['risk']:.2f}" + (" flagged" if row["flagged"] else "")
    if label := row.get("sentiment"):
        sentiment = marked("sentiment", f"{label} {row[f'sentiment_{label}']:.2f}")
    if "humour" in row:
        present = [task.name for task in flags_of("emotion") if row.get(task.name)]
        emotion = " ".join(marked(task, task) for task in present) or "none"
    if "misogyny" in row:
        misogyny = marked(
            "misogyny", f"{'yes' if row['misogyny'] else 'no'} {row['misogyny_score']:.2f}"
        )
    own = [
        printable(f"{task.title}: {row[task.name]}" if task.labels else task.title)
        for task in custom_labels(row)
        if row[task.name]
    ]
    harms = [task.name for task in flags_of("harm") if row.get(task.name)]
    reasons = (row.get("reasons") or "").split()
    tags = [f"[{name}]" for name in dict.fromkeys([*reasons, *harms, *own])]
    line = _TABLE.format(
        source,
        risk,
        sentiment,
        emotion,
        misogyny,
        row.get("faces", "-"),
        " ".join([*tags, row["text"] or ""]),
    )
    for match in blocklist_matches(row) or ():
        line += printable(f"  blocklist entry {match.id}: {match.note or '(no note)'}") + "\n"
    if model := row.get("second_opinion_model"):
        verdict = "flagged" if row["second_opinion_flagged"] else "not flagged"
        line += f"  second opinion, by {model}: {verdict}. {row['second_opinion_reason'] or ''}\n"
    return line + (textwrap.indent(f"note: {row['notes']}\n", "  ") if row["notes"] else "")


def format_for(path: Path | None, asked: str | None) -> str:
    """What to write: the file's ending and `--format` must not contradict each other."""
    if path is None:
        if asked in ("parquet", "xlsx"):
            raise UsageError(f"{asked} needs a file: add -o FILE.{asked}.")
        return asked or "table"
    ending = path.suffix.lower()
    named = _ENDINGS.get(ending)
    if asked and named not in (None, "table", asked):
        raise UsageError(f"{path} is named as {named}, and --format says {asked}. Change one.")
    if ending and not (asked or named):
        raise UsageError(
            f"memeapp writes no {ending} files. End the name in {', '.join(_ENDINGS)}, "
            "or give --format."
        )
    return asked or named or "jsonl"


def format_of(path: Path) -> str:
    """By content, so that a renamed file still opens."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return "parquet"
    if sheets.is_workbook(start):
        return "xlsx"
    return "jsonl" if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0")[:1] in b"{" else "csv"


def holds_results(path: Path) -> bool:
    """Whether it is meant as a result file, even a damaged one, and not as some other table."""
    try:
        if (format_ := format_of(path)) == "parquet":
            return True
        if format_ == "xlsx":
            return any(
                rows and "bundles" in rows[0][1] for rows in sheets.workbook_sheets(path).values()
            )
        with _text(path) as file:
            opening = file.readline(100_000)
    except (OSError, InputError):
        return False
    marks = r'^\W*format":|"bundles":' if format_ == "jsonl" else r"\bstatus\b.*\bbundles\b"
    return bool(re.search(marks, opening))


def read_results(path: Path, name: str | None = None) -> Iterator[Stored]:
    """A last line that a killed run left unfinished is passed over."""
    count = 0
    try:
        readers = {
            "jsonl": _read_jsonl,
            "csv": _read_csv,
            "xlsx": _read_xlsx,
            "parquet": _read_parquet,
        }
        for stored in readers[format_of(path)](path):
            count += 1
            yield stored
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name or path} cannot be read: {error.strerror or error}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, csv.Error) as error:
        where = f"result {count + 1} is damaged" if count else "it is not a file of memeapp results"
        raise InputError(
            f"{name or path} cannot be read: {where} ({type(error).__name__}: {str(error)[:80]})."
        ) from error


def _stored(line: str | bytes) -> Stored:
    result = Analysis.from_dict(json.loads(line))
    return Stored(flat(result), result)


def _text(path: Path) -> IO[str]:
    return open_text(path, sample=4) if format_of(path) == "jsonl" else open_text(path)


def _read_jsonl(path: Path) -> Iterator[Stored]:
    with _text(path) as file:
        for line in filter(str.strip, file):
            try:
                yield _stored(line)
            except json.JSONDecodeError:
                if line.endswith("\n") or not '{"format": '.startswith(line[:11]):
                    raise


def _read_csv(path: Path) -> Iterator[Stored]:
    with _text(path) as file:
        header = file.readline()
        separator = max(",;\t", key=header.count)
        names = next(csv.reader([header], delimiter=separator))
        # PowerShell turns the byte order mark of what it redirects into other letters.
        names[0] = re.sub("^[^ -~]+", "", names[0])
        last = names.index("format") if "format" in names else 0
        lines = map("".join, _by_row(file, '"'))
        rows = ((next(csv.reader([line], delimiter=separator), []), line) for line in lines)
        yield from _flat_rows(
            names, (row for row, line in rows if any(row[last:]) or line.endswith("\n"))
        )


def _by_row(lines: Iterable[AnyStr], quote: AnyStr) -> Iterator[list[AnyStr]]:
    """A cell that its user edited may hold line breaks."""
    row, quotes = [], 0
    for line in lines:
        row.append(line)
        if (quotes := quotes + line.count(quote)) % 2 == 0:
            yield row
            row = []
    yield from [row] if row else []


def _read_xlsx(path: Path) -> Iterator[Stored]:
    found = [
        rows for rows in sheets.workbook_sheets(path).values() if rows and "bundles" in rows[0][1]
    ]
    if not found:
        raise KeyError("bundles")
    yield from _flat_rows(found[0][0][1], (cells for _, cells in found[0][1:]))


def _flat_rows(names: list[str], rows: Iterable[list[str]]) -> Iterator[Stored]:
    types, titles = column_types(custom_labels(names)), metadata_titles(names)
    if missing := {"source", "status", "bundles", "options", "format"} - set(names):
        raise KeyError(min(missing))
    for cells in (dict(zip(names, row, strict=False)) for row in rows if any(row)):
        check_result_format(_value(cells["format"], int))
        row = {name: _value(cells[name], kind) for name, kind in types.items() if cells.get(name)}
        row |= {name: _any_value(cells[name]) for name in titles if cells.get(name)}
        yield Stored({"source": None, "text": None, "error": None, "notes": ""} | row, None)


def _value(cell: str, kind: type) -> Any:
    """Also as a spreadsheet in another language saves it, or pandas, which writes 1 as 1.0."""
    if kind is bool:
        return _TRUTHS[cell.lower()]
    return from_text_cell(cell) if kind is str else kind(float(cell.replace(",", ".")))


def _any_value(cell: str) -> Any:
    """Of metadata, whose type a table does not record."""
    is_number = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", cell)
    return json.loads(cell) if is_number else from_text_cell(cell)


def _read_parquet(path: Path) -> Iterator[Stored]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        if "result" not in file.schema_arrow.names:
            raise InputError(
                f'{path} cannot be read: it lacks the column "result", which memeapp writes.'
            )
        for batch in file.iter_batches(2000, columns=["result"]):
            yield from map(_stored, batch["result"].to_pylist())
